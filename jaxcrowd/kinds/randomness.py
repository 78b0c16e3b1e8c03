"""Whether gold can be taken for a random sample of a job, and how it seems to have been drawn."""

from collections.abc import Mapping
from typing import NamedTuple

import jax
import numpy as np
import polars as pl

from jaxcrowd.inference import design, gold_sample
from jaxcrowd.io import names
from jaxcrowd.io.notices import quoted
from jaxcrowd.numerics.padding import bucket, pad_rows

_MIN_CLUSTERS = 20
_MAX_COLUMNS = 30
_MAX_CELLS = 2_000_000  # The job's own means and variances need no more.
_differs = jax.jit(gold_sample.differs)


class Drawing(NamedTuple):
    """How the gold items were drawn.

    Attributes:
        chance: `[I]`, that of each item; 0 for those that could not be drawn.
        units: `[I]`, a number that the items drawn together share.
        cluster: The column whose values were drawn whole, if any.
        is_stratified: Whether the chance differs between strata.
        flaw: Why it is no random sample, if it plainly is none.
    """

    chance: np.ndarray
    units: np.ndarray
    cluster: str | None = None
    is_stratified: bool = False
    flaw: str | None = None


def by_columns(
    item_data: pl.DataFrame, eligible: np.ndarray, sampled: np.ndarray, stratum: np.ndarray | None
) -> Drawing:
    """What the items' own columns say. Each `stratum [I]` may be sampled at its own rate."""
    found = Drawing(eligible * sampled.sum() / eligible.sum(), np.arange(len(sampled)))
    if stratum is not None and design.most_uneven(stratum, sampled, found.chance) is not None:
        rate = np.bincount(stratum, sampled) / np.maximum(np.bincount(stratum, eligible), 1)
        found = found._replace(chance=eligible * rate[stratum], is_stratified=True)
    columns = {c.name: names.factorize(c) for c in item_data[:, :_MAX_COLUMNS] if _can_group(c)}
    size = sampled.sum()
    for title, (code, _) in columns.items():
        # An empty cell is a cluster of its own.
        units = np.where(code < 0, len(code) + np.arange(len(code)), code)
        count = len(np.unique(units[sampled]))
        if _MIN_CLUSTERS <= count < size and design.is_clustered(units, sampled, found.chance):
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
            return found._replace(flaw=flaw)
    return found


def _can_group(column: pl.Series) -> bool:
    return not column.dtype.is_nested() and column.dtype not in (pl.Object, pl.Null)


def unusual_trait(
    traits: Mapping[str, np.ndarray], sampled: np.ndarray, drawing: Drawing
) -> str | None:
    """The first of `traits`, each `[I, W]`, whose mean on the sample is not that of the job."""
    worth = len(np.unique(drawing.units[sampled])) / sampled.sum()
    values = list(traits.values())
    widths = [each.shape[1] for each in values]
    limits = np.repeat([design.plainly_among(width) for width in widths], widths) / np.sqrt(worth)
    job, own = np.flatnonzero(drawing.chance), np.flatnonzero(sampled)
    if len(job) > (most := max(_MAX_CELLS // sum(widths), 20 * len(own))):
        job = np.random.RandomState(0).choice(job, most, replace=False)
    rows = np.concatenate([job, own])
    table = np.concatenate([each[rows] for each in values], axis=1, dtype=np.float32)
    among, weights = np.zeros((2, len(rows)), np.float32)
    among[: len(job)], weights[len(job) :] = 1, 1 / drawing.chance[own]
    size = bucket(max(len(rows), 1024))
    differs = np.asarray(_differs(*(pad_rows(x, size) for x in (table, among, weights)), limits))
    return str(np.repeat(list(traits), widths)[differs.argmax()]) if differs.any() else None
