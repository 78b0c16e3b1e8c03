"""The one trainer: many runs of a `Method`, vmapped, and sharded over all devices."""

import dataclasses
import functools
import warnings
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

import jax
import numpy as np
from jax.sharding import Mesh

from jaxcrowd.errors import CrowdWarning
from jaxcrowd.learning import matching, parallel_runs, programs
from jaxcrowd.learning.crowd import Crowd
from jaxcrowd.learning.method import Params
from jaxcrowd.learning.settings import settings_of, with_settings
from jaxcrowd.learning.steps import Features, Plan, Rates, State, Variables
from jaxcrowd.numerics import placement
from jaxcrowd.numerics.padding import pad_rows
from jaxcrowd.numerics.shapes import check_shape

T = TypeVar("T")
_CHUNK_BYTES = 64 << 20


@dataclasses.dataclass(frozen=True)
class Predictor:
    """The networks of finished runs; every array has the runs on its first axis.

    Attributes:
        model: The parameters, over latent classes.
        class_order: `[runs, K]`, the latent class that stands for each label.
    """

    plan: Plan
    model: Variables
    class_order: np.ndarray

    def predict(self, features: Features) -> np.ndarray:
        """`[runs, items, K]` class probabilities, or `[runs, items, 1]` scores."""
        num_runs = len(self.class_order)
        mesh = parallel_runs.mesh_for_runs(num_runs, 1)
        model = parallel_runs.place_runs(self.model, mesh)
        latent = _predict_all(
            programs.KeyedPlan(self.plan), mesh, model, self._own_settings(), features, num_runs
        )
        return np.take_along_axis(latent, self.class_order[:, None, :], axis=2)

    def _own_settings(self) -> dict[str, np.ndarray]:
        return {}


@dataclasses.dataclass(frozen=True)
class Trained(Predictor):
    """Finished runs, with their diagnostics.

    Attributes:
        losses: `[runs, epochs]`, the mean training loss.
        diverged: `[runs]`, whether the loss exploded or anything stopped being finite.
        vanished: `[runs, K]`, the classes that annotators use and the model hardly predicts.
        settings: `[runs]` for each of the method's attributes that `Rates.settings` replaced.
    """

    losses: np.ndarray
    diverged: np.ndarray
    vanished: np.ndarray
    settings: dict[str, np.ndarray] = dataclasses.field(default_factory=dict)

    def _own_settings(self) -> dict[str, np.ndarray]:
        return self.settings

    def confusion(self) -> np.ndarray | None:
        """`[runs, annotators, given, true]`, if the method learns confusion matrices."""
        latent = self._of_each_run("confusion", None)
        if latent is None:
            return None
        return np.take_along_axis(np.asarray(latent), self.class_order[:, None, None, :], axis=3)

    def annotator_params(self) -> Params:
        """The annotators' parameters, with the runs first, as the method's loss takes them."""
        return jax.device_get(self._of_each_run("annotator_params", {}))

    def _of_each_run(self, name: str, without_crowd: Any) -> Any:
        def one(params: Params, settings: Any) -> Any:
            return getattr(with_settings(self.plan.method, settings), name)(params)

        has_crowd = bool(jax.tree.leaves(self.model.crowd))
        return jax.vmap(one)(self.model.crowd, self.settings) if has_crowd else without_crowd

    def problems(self) -> list[tuple[int, str]]:
        """`(run, what went wrong)`, in words."""
        found = []
        for run, (diverged, vanished) in enumerate(zip(self.diverged, self.vanished, strict=True)):
            if diverged:
                found.append((run, "training diverged; lower the learning rates"))
            elif vanished.any():
                classes = ", ".join(map(str, np.flatnonzero(vanished)))
                found.append((run, f"class {classes} vanished: it is hardly ever predicted"))
        return found


class Trainer:
    """Holds the runs' data on the devices, and advances their `State`.

    Args:
        seeds: `[runs]` integers. A run depends on its own seed, rates and crowd alone.
        crowd: One crowd for all runs, or one each along a leading axis.
        stream: Whether the features stay on the host; by default, if they need over a quarter of
            a device's memory.
    """

    def __init__(
        self,
        seeds: Iterable[int],
        plan: Plan,
        features: Features,
        crowd: Crowd,
        *,
        rates: Rates | None = None,
        stream: bool | None = None,
    ) -> None:
        keys = np.asarray(list(seeds), np.uint32)
        self.plan, self.keyed, self.num_runs = plan, programs.KeyedPlan(plan), len(keys)
        self._crowd = crowd.repeated(self.num_runs) if crowd.labels.ndim == 2 else crowd
        num_rows, num_items = self._crowd.item.shape[1], crowd.num_items
        if min(self.num_runs, plan.num_epochs, plan.batch_size, num_rows) < 1:
            raise ValueError("training needs at least one seed, epoch, item a batch and answer")
        rows = (len(keys), None, ...)
        check_shape("crowd.item", self._crowd.item, rows, "[rows] or [seeds, rows]")
        check_shape("features", features.values, (num_items, ...), f"[{num_items} items, ...]")
        if parallel_runs.convolves_on_cpu(plan):
            stream = True
        elif stream is None:
            stream = features.values.nbytes > placement.device_memory() // 4
        self._stream, self.features = stream, features
        self._mesh = parallel_runs.mesh_for_runs(self.num_runs, min(plan.batch_size, num_rows))
        each = functools.partial(np.full, self.num_runs, dtype=np.float32)
        rates = jax.tree.map(each, rates or Rates())
        own = settings_of(plan.method)
        self._settings: Any = {k: v for k, v in (rates.settings or {}).items() if k in own}
        runs = parallel_runs.place_runs((keys, rates, self._crowd), self._mesh)
        with placement.exclusive(self._mesh):
            self._runs = jax.block_until_ready(programs.prepare(self.keyed, self._mesh, *runs))
        resident = features._replace(values=features.values[:1]) if stream else features
        self._resident = placement.place(resident, self._mesh)

    def run(self) -> Trained:
        """Trains from start to end."""
        with placement.exclusive(self._mesh):
            return self.finish(self.advance(self.init(), 0, self.plan.total_epochs))

    def init(self) -> State:
        return programs.init(self.keyed, self._mesh, self._runs, self._resident)

    def advance(self, state: State, start: int, stop: int) -> State:
        """Trains epochs `start` to `stop - 1`. The old state is consumed."""
        if stop > self.plan.total_epochs:
            raise ValueError(f"the plan has {self.plan.total_epochs} epochs, not {stop}")
        runs, split = self._runs, self.plan.num_epochs
        for second, first, last in (
            (False, start, min(stop, split)),
            (True, max(start, split), stop),
        ):
            stage = programs.Stage(self.keyed, self._mesh, second)
            if self._stream:
                for rows, values in _prefetch(self._chunks(range(first, last))):
                    features = self._resident._replace(values=values)
                    state = programs.train_chunk(stage, state, runs, features, rows)
                    if jax.default_backend() == "cpu":
                        # Queued programs can take the threads that a collective is waiting for.
                        jax.block_until_ready(state)
            elif first < last:
                state = programs.train_epochs(stage, state, runs, self._resident, first, last)
        return state

    def predict(self, state: State, features: Features) -> np.ndarray:
        """`[runs, items, K]` probabilities of the latent classes."""
        return _predict_all(
            self.keyed, self._mesh, state.model, self._settings, features, self.num_runs
        )

    def fetch(self, tree: T) -> T:
        """A state, or a part of one, as host arrays."""
        return parallel_runs.fetch_runs(tree, self.num_runs)

    def restore(self, state: State) -> State:
        """The inverse of `fetch`."""
        return parallel_runs.place_runs(state, self._mesh)

    def finish(self, state: State) -> Trained:
        """Matches the latent classes to the annotators' labels, and looks for failures."""
        probabilities = self.predict(state, self.features)
        votes = np.asarray(programs.votes(self.keyed, self._crowd))
        model = self.fetch(state.model)
        first_loss, losses = map(np.asarray, self.fetch((state.first_loss, state.losses)))
        order = np.tile(np.arange(self._crowd.num_classes), (self.num_runs, 1))
        if self.plan.method.latent:
            order = np.stack(list(map(matching.match_classes, probabilities, votes)))
        probabilities = np.take_along_axis(probabilities, order[:, None, :], axis=2)
        vanished = np.stack(list(map(matching.vanished_classes, probabilities, votes)))
        finite = np.isfinite(losses).all(1) & np.isfinite(probabilities).all((1, 2))
        exploded = losses[:, self.plan.num_epochs - 1] > 3 * np.abs(first_loss) + 1
        diverged = ~finite | exploded
        return Trained(self.plan, model, order, losses, diverged, vanished, settings=self._settings)

    def _chunks(self, epochs: range) -> Iterator[tuple[jax.Array, jax.Array]]:
        """The rows and features of a few steps at a time."""
        values, item = self.features.values, np.asarray(self._crowd.item)
        row_bytes = item[0, 0].size * values[0].nbytes
        # Inside a compiled loop, a CPU runs convolutions tens of times slower.
        chunk_bytes = 0 if parallel_runs.convolves_on_cpu(self.plan) else _CHUNK_BYTES
        # Orders are drawn here, not in the loading thread: collectives must keep their order.
        orders = [
            self.fetch(programs.epoch_rows(self.keyed, self._mesh, self._runs, e)) for e in epochs
        ]

        def load() -> Iterator[tuple[jax.Array, jax.Array]]:
            for order in orders:
                length = max(1, chunk_bytes // (order[:, 0].size * row_bytes))
                for first in range(0, order.shape[1], length):
                    rows = order[:, first : first + length]
                    items = item[np.arange(self.num_runs)[:, None, None], rows % item.shape[1]]
                    yield parallel_runs.place_runs((rows, values[items]), self._mesh)

        return load()


def train(
    seeds: Iterable[int],
    plan: Plan,
    features: Features,
    crowd: Crowd,
    *,
    rates: Rates | None = None,
    stream: bool | None = None,
) -> Trained:
    """Trains one run a seed, all in one compiled program; warns of any that went wrong."""
    seeds = list(seeds)
    trainer = Trainer(seeds, plan, features, crowd, rates=rates, stream=stream)
    trained = trainer.run()
    trainer.keyed.note_traced()
    for run, problem in trained.problems():
        warnings.warn(f"seed {seeds[run]}: {problem}", CrowdWarning, stacklevel=2)
    return trained


def _prefetch(chunks: Iterator[T]) -> Iterator[T]:
    """Loads the next chunk while the current one trains."""
    with ThreadPoolExecutor(1) as pool:
        pending = pool.submit(next, chunks, None)
        while (chunk := pending.result()) is not None:
            pending = pool.submit(next, chunks, None)
            yield chunk


def _predict_all(
    keyed: programs.KeyedPlan,
    mesh: Mesh,
    model: Variables,
    settings: Any,
    features: Features,
    num_runs: int,
) -> np.ndarray:
    # Convolutions' activations are large; one batch size means one compiled program.
    plan = keyed.plan
    size = plan.batch_size if getattr(plan.network, "convolutional", False) else 1024
    values, parts = features.values, []
    settings = parallel_runs.place_runs(settings, mesh)
    for first in range(0, max(len(values), 1), size):
        batch = features._replace(values=pad_rows(np.asarray(values[first : first + size]), size))
        predicted = programs.predict(keyed, mesh, model, placement.place(batch, mesh), settings)
        parts.append(parallel_runs.fetch_runs(predicted, num_runs))
    return np.concatenate(parts, axis=1)[:, : len(values)]
