"""Features of items: a table keyed by item, or an array whose row i is item i."""

import dataclasses
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import polars as pl

from jaxcrowd.errors import InputError
from jaxcrowd.features.numeric import numeric_table
from jaxcrowd.io import names
from jaxcrowd.io.formats import binary, frames, sources
from jaxcrowd.io.formats.limits import Limits
from jaxcrowd.io.formats.sources import Source
from jaxcrowd.io.jobs import Job
from jaxcrowd.io.notices import Caution, count, listing, prefixed
from jaxcrowd.io.table import Table
from jaxcrowd.numerics.codes import unused


@dataclasses.dataclass(frozen=True)
class ItemFeatures:
    """Numbers that describe items.

    Attributes:
        values: `[rows, columns]` float32, with NaN for a gap.
        items: The item of each row; None if row i is item i.
        columns: The name of each column; None if they have only positions.
        name: What messages call the input.
    """

    values: np.ndarray
    items: pl.Series | None
    columns: list[str] | None
    name: str
    notices: list[str]

    @property
    def row_names(self) -> pl.Series:
        return pl.int_range(len(self.values), eager=True) if self.items is None else self.items

    def changed(self, notice: str, **changes: Any) -> Self:
        notices = [*self.notices, *prefixed(self.name, [notice])]
        return dataclasses.replace(self, notices=notices, **changes)


def read_features(
    source: Source,
    *,
    item: str | None = None,
    encoding: str | None = None,
    wanted: Sequence[str] | None = None,
    limits: Limits | None = None,
) -> ItemFeatures:
    """Reads a table, an `.npy` file or an array.

    `item` is the key's name, if the table has it. `encoding` matters only to a text file.
    `wanted` are the columns that a model was fitted on: they are features, whatever their names.
    """
    source, table = opened(source, encoding, limits)
    return features_in(table or source, item=item, wanted=wanted)


def opened(
    source: Source, encoding: str | None, limits: Limits | None
) -> tuple[Source, Table | None]:
    """The source in memory, and its table unless it is an array."""
    source = sources.companion(source, "features", encoding, limits or Limits())
    is_file = isinstance(source, sources.File) and not source.data.startswith(binary.NPY)
    is_table = is_file or frames.is_frame(source)
    return source, sources.read_table(source, name="features") if is_table else None


def features_in(
    source: Source, *, item: str | None, wanted: Sequence[str] | None = None
) -> ItemFeatures:
    """From either result of `opened`."""
    if isinstance(source, Table):
        values, items, titles = numeric_table(source, item, wanted if source.has_header else None)
        notices = prefixed(source.name, source.notices)
        named = titles if source.has_header else None
        features = ItemFeatures(values, items, named, source.name, notices)
    elif isinstance(source, sources.File):
        features = _from_array(binary.read_array(source.data, source.name), source.name)
    else:
        features = _from_array(
            source.toarray() if hasattr(source, "toarray") else source, "features"
        )
    return finite(features)


def finite(features: ItemFeatures) -> ItemFeatures:
    infinite = np.isinf(features.values)
    if not infinite.any():
        return features
    notice = Caution(f"{count(infinite.sum(), 'infinite value')} read as missing")
    return features.changed(notice, values=np.where(infinite, np.float32(np.nan), features.values))


def _from_array(array: Source, name: str) -> ItemFeatures:
    try:
        if np.iscomplexobj(array):
            raise TypeError("they are complex")
        with np.errstate(over="ignore"):
            values = np.ma.filled(np.ma.asarray(array, np.float32), np.nan)
    except (TypeError, ValueError) as error:
        hint = "; for texts, pass encoder='auto'" * ("string to float" in str(error))
        raise InputError(f"{name} must be an array of real numbers ({error}){hint}") from error
    if not values.ndim or not values.size:
        raise InputError(f"{name} must have a row of numbers for each item, not {values.shape}")
    return ItemFeatures(values.reshape(len(values), -1), None, None, name, [])


def _titles(features: ItemFeatures, chosen: np.ndarray) -> str:
    positions = np.flatnonzero(chosen)
    return listing([features.columns[p] for p in positions] if features.columns else positions)


def varies(features: ItemFeatures) -> np.ndarray:
    """`[columns]`: whether each holds more than one value."""
    return np.fmax.reduce(features.values, axis=0) > np.fmin.reduce(features.values, axis=0)


def usable(features: ItemFeatures) -> ItemFeatures:
    """Without the named columns that are constant or empty. Unnamed ones keep their places."""
    values, constant = features.values, ~varies(features)
    if constant.all():
        raise InputError(
            f"{features.name}: every column is constant or empty, so tells nothing. Numbers are "
            "kept to seven digits; if they differ only beyond that, subtract a typical value"
        )
    if not constant.any():
        return features
    columns = count(constant.sum(), "constant or empty column")
    notice = f"ignored {columns} ({_titles(features, constant)})"
    if features.columns is None:
        return features.changed(notice)
    kept = [title for title, drop in zip(features.columns, constant, strict=True) if not drop]
    return features.changed(notice, values=values[:, ~constant], columns=kept)


def fill_values(features: ItemFeatures) -> np.ndarray:
    """What stands in for a gap in each column: its mean, or 0 if it is empty."""
    present = ~np.isnan(features.values)
    totals = np.sum(features.values, axis=0, where=present, dtype=np.float64)
    return (totals / np.maximum(present.sum(axis=0), 1)).astype(np.float32)


def filled(features: ItemFeatures, fill: np.ndarray) -> ItemFeatures:
    """With `fill[column]` in every gap."""
    gaps = np.isnan(features.values)
    if not gaps.any():
        return features
    where = f"in the columns {_titles(features, gaps.any(axis=0))}"
    notice = Caution(f"{count(gaps.sum(), 'missing value')} {where} replaced by the column's mean")
    return features.changed(notice, values=np.where(gaps, fill, features.values))


def match_columns(features: ItemFeatures, wanted: Sequence[str] | None, width: int) -> ItemFeatures:
    """The `width` columns that a model was fitted on, by name where both sides have names."""
    if wanted is None or features.columns is None:
        if features.values.shape[1] != width:
            raise InputError(
                f"{features.name}: {count(features.values.shape[1], 'column')} of numbers, but "
                f"the model needs {width}" + (f" ({listing(wanted)})" if wanted else "")
            )
        return features
    position = {title: number for number, title in enumerate(features.columns)}
    if absent := [title for title in wanted if title not in position]:
        # A misread encoding, or a column taken for text, is the likely cause.
        causes = [notice for notice in features.notices if isinstance(notice, Caution)]
        needs = f"the model needs numbers in the columns {listing(absent)}, which are missing here"
        raise InputError(". ".join([f"{features.name}: {needs}", *causes]))
    if extra := sorted(set(position) - set(wanted), key=position.__getitem__):
        features = features.changed(f"ignored {listing(extra)}, which the model does not use")
    values = features.values[:, [position[title] for title in wanted]]
    return dataclasses.replace(features, values=values, columns=list(wanted))


def attach(job: Job, features: ItemFeatures) -> tuple[Job, np.ndarray, np.ndarray]:
    """Lines features up with a job's items, and appends the items that have only features.

    Returns:
        The job with the features' notices; `[items, columns]` values with every gap filled; and
        whether each item has features.
    """
    notices = check_ids(job.items, features.items, len(features.values), features.name)
    described = ~np.isnan(features.values).all(axis=1)
    owners = features.row_names.filter(described)
    if not described.all():
        features = dataclasses.replace(features, values=features.values[described])
    features = filled(features, fill_values(features))

    row = _rows_of(job.items, owners, features.name)
    notices += lacking(job.items.filter(row < 0), "features")
    extra = unused(row, len(owners))
    extra = extra[names.natural_order(owners.gather(extra))]
    row = np.concatenate([row, extra])
    values = features.values[row]
    values[row < 0] = 0
    job = job.with_notices(*features.notices, *notices)
    return job.extended(items=owners.gather(extra)), values, row >= 0


def lacking(items: pl.Series, what: str) -> list[str]:
    """A caution that names the `items` without `what`, if there are any."""
    have = count(len(items), "item has", "items have")
    return [Caution(f"{have} no {what} ({listing(items, limit=3)})")] if len(items) else []


def _rows_of(items: pl.Series, owners: pl.Series, name: str) -> np.ndarray:
    row = names.lookup(owners, items)
    if (row < 0).all():
        raise InputError(
            f"{name}: none of its items ({listing(owners, limit=3)}) is among the "
            f"annotated ones ({listing(items, limit=3)}). Use the same ids in both"
        )
    return row


def check_ids(items: pl.Series, owners: pl.Series | None, size: int, name: str) -> list[str]:
    """Refuses `size` rows that are not about these `items`. Without `owners`, row i is item i."""
    if owners is not None:
        _rows_of(items, owners, name)
        return []
    ids = names.narrowed(items)
    rule = f"{name}: without an item column, row i is item i, from 0 to {size - 1:,}"
    remedy = "Give the features as a table with a column 'item'"
    if not ids.dtype.is_integer():
        odd = ids.filter(~names.as_text(ids).str.contains(r"^(0|[1-9]\d*)$"))
        raise InputError(f"{rule}; but items are called {listing(odd, limit=3)}. {remedy}")
    numbers = ids.to_numpy()
    outside = numbers[(numbers < 0) | (numbers >= size)]
    if len(outside):
        start = " The ids seem to start at 1." * bool(numbers.min() == 1)
        raise InputError(
            f"{rule}; but there are items {listing(outside, limit=3)}.{start} {remedy}"
        )
    if numbers.min() == 1:
        return [Caution(f"{rule}; but the ids seem to start at 1, which would shift every row")]
    return []
