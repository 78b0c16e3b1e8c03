"""Before a refusal advises flags, they are tried: one that fails or misreads is not advised."""

import contextlib
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from jaxcrowd.annotations import Annotations
from jaxcrowd.errors import InputError
from jaxcrowd.io.jobs import Job
from jaxcrowd.io.layouts import signs
from jaxcrowd.io.notices import ListLike, Misfit, listing
from jaxcrowd.io.refusals import Ambiguity, Reading

_MAX_TRIALS, _MAX_SHOWN, _MANY_ANSWERS = 24, 4, 100


@contextlib.contextmanager
def tried(
    trial_fn: Callable[[Reading], Sequence[Job]], view_fn: Callable[[], str]
) -> Iterator[None]:
    """Gives an `Ambiguity` that passes through the table's view, and the readings that work."""
    try:
        yield
    except Ambiguity as refusal:
        found = _working(refusal.readings, trial_fn)
        refusal.view = view_fn()
        refusal.readings = [reading for reading, _ in found]
        refusal.outcomes = ["; ".join(map(_outcome, jobs)) for _, jobs in found]
        if refusal.view:
            refusal.add_note(refusal.view)
        for reading, outcome in zip(refusal.readings, refusal.outcomes, strict=True):
            keywords = ", ".join(f"{name}={value!r}" for name, value in reading.items())
            refusal.add_note(f"{keywords} reads {outcome}")
        raise


def _working(
    readings: Sequence[Reading], trial_fn: Callable[[Reading], Sequence[Job]]
) -> list[tuple[Reading, Sequence[Job]]]:
    pending, found = list(readings), list[tuple[Reading, Sequence[Job]]]()
    for _ in range(_MAX_TRIALS):
        if not pending or len(found) == _MAX_SHOWN:
            break
        reading = pending.pop(0)
        try:
            jobs = trial_fn(reading)
        except Ambiguity as further:  # One flag settled, and another is needed.
            pending[:0] = [
                {**reading, **more}
                for more in further.readings[:_MAX_SHOWN]
                if set(more) - set(reading)
            ]
        except InputError:
            continue
        else:
            misfits = [n for job in jobs for n in job.notices if isinstance(n, Misfit)]
            if any(isinstance(notice, ListLike) for notice in misfits) and "kind" not in reading:
                pending.insert(0, {**reading, "kind": "tags"})
            elif (
                not misfits
                and not any(map(_is_noise, jobs))
                and reading not in [each for each, _ in found]
            ):
                found.append((reading, jobs))
    compared = [each for each in found if all(job.num_answers.max() > 1 for job in each[1])]
    return compared or found


def _is_noise(job: Job) -> bool:
    """Whether single choices are free text, or agree no more than by chance."""
    answers = job.annotations
    if not isinstance(answers, Annotations) or job.num_answers.sum() < _MANY_ANSWERS:
        return False
    label = np.asarray(answers.label)
    if (np.bincount(label) == 1).sum() > len(label) / 2:
        return True
    return signs.agreement(np.asarray(answers.item), job.classes.gather(label)) < 0.05


def _outcome(job: Job) -> str:
    return job.counts + f" ({listing(job.classes, limit=4)})" * bool(len(job.classes))
