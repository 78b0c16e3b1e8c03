"""Training a group of seeds with a progress bar, learning curves and checkpoints."""

import contextlib
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import rich.console
import rich.progress
from jax.experimental.multihost_utils import broadcast_one_to_all

from jaxcrowd.experiments import processes
from jaxcrowd.learning import Features, Trained
from jaxcrowd.learning.trainer import Trainer
from jaxcrowd.store import checkpoints

_MAX_CURVE_POINTS = 25


def train_and_test(
    trainer: Trainer,
    test: Features,
    truth: np.ndarray,
    *,
    title: str,
    folder: Path | None,
    checkpoint_seconds: float,
) -> tuple[Trained, dict[str, Any]]:
    """Trains to the end, from the checkpoint in `folder` if there is one.

    Returns:
        The runs, and their results as lists with one entry a seed.
    """
    total = trainer.plan.total_epochs
    stride = -(-total // _MAX_CURVE_POINTS)
    tested = [*range(stride, total, stride), total]
    # Predictions are kept, not accuracies, as the classes are matched only at the end.
    predicted = np.zeros((trainer.num_runs, len(tested), len(truth)), np.int32)
    state, epoch = trainer.init(), 0
    if folder and (epoch := processes.on_first(checkpoints.latest_step, folder) or 0):
        stored: dict[str, Any] = {"state": trainer.fetch(state), "predicted": predicted}
        processes.on_first(lambda: stored.update(checkpoints.restore(folder, epoch, stored)))
        stored = broadcast_one_to_all(stored)
        state, predicted = trainer.restore(stored["state"]), np.array(stored["predicted"])

    saved_at, step = time.monotonic(), 1
    with _progress(title, epoch, total) as show:
        while epoch < total:
            point = int(np.searchsorted(tested, epoch, side="right"))
            start, stop = time.monotonic(), min(epoch + step, tested[point])
            state = trainer.advance(state, epoch, stop)
            losses = trainer.fetch(state.losses)[:, stop - 1]
            # About a second of epochs a call: little overhead, yet regular progress and saves.
            seconds = (time.monotonic() - start) / (stop - epoch)
            step, epoch = int(broadcast_one_to_all(np.int32(1 + 1 // (seconds + 1e-3)))), stop
            if epoch == tested[point]:
                predicted[:, point] = trainer.predict(state, test).argmax(-1)
            show(epoch, float(losses.mean()))
            due = np.int32(time.monotonic() - saved_at >= checkpoint_seconds)
            if folder and epoch < total and broadcast_one_to_all(due):
                stored = {"state": trainer.fetch(state), "predicted": predicted}
                processes.on_first(checkpoints.save, folder, epoch, stored)
                saved_at = time.monotonic()

    trained = trainer.finish(state)
    curves = (predicted == trained.class_order[:, None, truth]).mean(-1)
    return trained, {
        "test_accuracy": curves[:, -1],
        "diverged": trained.diverged,
        "vanished_classes": [np.flatnonzero(vanished) for vanished in trained.vanished],
        "train_loss": trained.losses,
        "curve_epochs": [tested] * trainer.num_runs,
        "curve_accuracy": curves,
    }


@contextlib.contextmanager
def _progress(title: str, done: int, total: int) -> Iterator[Callable[[int, float], None]]:
    """A bar on a terminal; in a log, a line every ten seconds and one at the end."""
    console = rich.console.Console(stderr=True, quiet=not processes.is_first(), highlight=False)
    columns = (rich.progress.TextColumn("{task.description}"), rich.progress.BarColumn())
    started = logged = time.monotonic()
    if done:
        console.print(f"{title}: resuming after epoch {done}")
    with rich.progress.Progress(*columns, console=console, disable=not console.is_terminal) as bar:
        task = bar.add_task(f"{title}: compiling", total=total, completed=done)

        def show(epoch: int, loss: float) -> None:
            nonlocal logged
            now = time.monotonic()
            minutes, seconds = divmod(round((now - started) / (epoch - done) * (total - epoch)), 60)
            text = f"{title}: epoch {epoch}/{total}, loss {loss:.4g}, {minutes}:{seconds:02} left"
            bar.update(task, completed=epoch, description=text)
            if not console.is_terminal and (now - logged >= 10 or epoch == total):
                console.print(text, soft_wrap=True)
                logged = now

        yield show
