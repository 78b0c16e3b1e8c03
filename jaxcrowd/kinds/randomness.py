"""Whether gold can be taken for a random sample of a job, and how it seems to have been drawn."""

from typing import NamedTuple

import jax
import numpy as np
import polars as pl

from jaxcrowd.inference import design, gold_sample
from jaxcrowd.io import names
from jaxcrowd.io.notices import quoted
from jaxcrowd.kinds.estimate import Estimate
from jaxcrowd.numerics.padding import bucket, pad_rows

_MIN_CLUSTERS = 20
_WHOLE = 0.8  # An expert may leave a few rows of a cluster blank.
_MAX_COLUMNS = 30
_MAX_CELLS = 2_000_000  # The job's own means and variances need no more.
_differs = jax.jit(gold_sample.differs)


class Drawing(NamedTuple):
    """How the gold items were drawn.

    Attributes:
        chance: `[I]`, that of each item; 0 for those that could not be drawn.
        units: `[I]`, a number that the items drawn together share.
        cluster: The column whose values were drawn whole, if any.
        is_stratified: Whether the chance plainly differs between strata.
        flaw: What is unusual about the sample, if anything.
        is_plain: Whether the flaw is beyond doubt.
    """

    chance: np.ndarray
    units: np.ndarray
    cluster: str | None = None
    is_stratified: bool = False
    flaw: str | None = None
    is_plain: bool = False


def by_columns(
    item_data: pl.DataFrame, eligible: np.ndarray, sampled: np.ndarray, stratum: np.ndarray | None
) -> Drawing:
    """What the items' own columns say. Each `stratum [I]` may be sampled at its own rate."""
    found = Drawing(eligible * sampled.sum() / eligible.sum(), np.arange(len(sampled)))
    if stratum is not None:
        rate = np.bincount(stratum, sampled) / np.maximum(np.bincount(stratum, eligible), 1)
        is_uneven = design.most_uneven(stratum, sampled, found.chance) is not None
        # Weights do a random sample no harm, and mend what is too slight to be seen.
        if is_uneven or rate[stratum[eligible]].all():
            found = found._replace(chance=eligible * rate[stratum], is_stratified=is_uneven)
    columns = {c.name: names.factorize(c) for c in item_data[:, :_MAX_COLUMNS] if _can_group(c)}
    size = sampled.sum()
    for title, (code, _) in columns.items():
        # An empty cell is a cluster of its own.
        units = np.where(code < 0, len(code) + np.arange(len(code)), code)
        count = len(drawn := np.unique(units[sampled]))
        if not _MIN_CLUSTERS <= count < size:
            continue
        are_whole = sampled.sum() >= _WHOLE * np.isin(units[eligible], drawn).sum()
        if are_whole and design.is_clustered(units, sampled, found.chance):
            found, size = found._replace(units=units, cluster=title), count
    # Items that were drawn together are one piece of evidence.
    worth = size / sampled.sum()
    for title, (code, values) in columns.items():
        uneven = design.most_uneven(code + 1, worth * sampled, worth * found.chance)
        if uneven is None and not found.cluster:
            crowded = design.is_clustered(code + 1, sampled, found.chance)
            uneven = int(np.bincount(code + 1, sampled).argmax()) if crowded else None
        if uneven is not None:
            chosen, value = code + 1 == uneven, quoted(values[uneven - 1]) if uneven else "empty"
            flaw = (
                f"{sampled[chosen].sum():,} of them have the {quoted(title)} {value}, where chance "
                f"gives about {found.chance[chosen].sum():,.0f}"
            )
            return found._replace(flaw=flaw, is_plain=True)
    return found


def _can_group(column: pl.Series) -> bool:
    return not column.dtype.is_nested() and column.dtype not in (pl.Object, pl.Null)


def by_answers(
    estimate: Estimate,
    predicted: np.ndarray,
    confidence: np.ndarray,
    sampled: np.ndarray,
    drawing: Drawing,
) -> Drawing:
    """Adds what the answers say, and the model's `predicted [I, V]` and `confidence [I]`."""
    agreeing, answers = np.zeros((2, len(sampled)))
    for subtask in estimate.subtasks():
        cell = subtask.item.astype(np.int64) * subtask.num_classes + subtask.label
        votes = np.bincount(cell, minlength=subtask.probabilities.size).reshape(len(sampled), -1)
        agreeing += votes.max(1)
        answers += votes.sum(1)
    traits = {
        "they have more answers than other items, or fewer": np.log1p(estimate.job.num_answers),
        "annotators agree more on them than on other items, or less": agreeing / answers.clip(1),
        "their labels are surer than other items', or more doubtful": confidence,
        "their labels have other shares than the job's": predicted,
    }
    values = [each.reshape(len(sampled), -1) for each in traits.values()]
    widths = [each.shape[1] for each in values]
    arrays = _compared(values, sampled, drawing.chance)
    # Items that were drawn together are one piece of evidence.
    spread = np.sqrt(sampled.sum() / len(np.unique(drawing.units[sampled])))

    def odd_trait(limit: float) -> str | None:
        limits = np.repeat([spread * design.limit_among(width, limit) for width in widths], widths)
        differs = np.asarray(_differs(*arrays, limits))
        return str(np.repeat(list(traits), widths)[differs.argmax()]) if differs.any() else None

    if flaw := odd_trait(design.PLAINLY):
        return drawing._replace(flaw=flaw, is_plain=True)
    if design.is_bunched(sampled / spread**2, drawing.chance / spread**2):
        flaw = "their ids lie close together, as those of a file's first rows or of one batch do"
        # In ids that were shuffled, any stretch is a random sample.
        if any(design.drifts(each[drawing.chance > 0]) for each in values):
            flaw += ", and the answers change along the ids"
            return drawing._replace(flaw=flaw, is_plain=True)
        return drawing._replace(flaw=f"{flaw}. Unless the ids are in random order, draw afresh")
    if flaw := odd_trait(design.SUSPECT):
        flaw += ", as in about one random sample of a hundred. If any were picked, leave those out"
    return drawing._replace(flaw=flaw)


def _compared(
    values: list[np.ndarray], sampled: np.ndarray, chance: np.ndarray
) -> list[np.ndarray]:
    """The job's rows of `values` above the sample's, and the weights that pick out each."""
    job, own = np.flatnonzero(chance), np.flatnonzero(sampled)
    most = max(_MAX_CELLS // sum(each.shape[1] for each in values), 20 * len(own))
    if len(job) > most:
        job = np.random.RandomState(0).choice(job, most, replace=False)
    rows = np.concatenate([job, own])
    table = np.concatenate([each[rows] for each in values], axis=1, dtype=np.float32)
    among, weights = np.zeros((2, len(rows)), np.float32)
    among[: len(job)], weights[len(job) :] = 1, 1 / chance[own]
    return [pad_rows(each, bucket(max(len(rows), 1024))) for each in (table, among, weights)]
