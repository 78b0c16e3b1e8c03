"""The items' own columns, such as a text or a system: from the annotations, or from `--items`."""

import dataclasses
from collections.abc import Sequence

import numpy as np
import polars as pl

from jaxcrowd.io import names
from jaxcrowd.io.answers.reader import OwnColumns
from jaxcrowd.io.formats.sources import Source, companion, read_table
from jaxcrowd.io.jobs import Job
from jaxcrowd.io.layouts import columns
from jaxcrowd.io.notices import Caution, count, listing, prefixed
from jaxcrowd.io.schema import Names
from jaxcrowd.numerics.codes import unused


def constant_columns(items: pl.Series, parts: Sequence[OwnColumns]) -> pl.DataFrame:
    """The columns that are constant within each item, with a row for each of `items`."""
    coded = [(_codes(items, item), own) for item, own in parts if own]
    found = {}
    for title in dict.fromkeys(title for _, own in coded for title in own):
        item = np.concatenate([codes for codes, own in coded if title in own])
        values = names.concatenated([own[title] for _, own in coded if title in own])
        row = np.full(len(items) + 1, len(values))  # Rows without an item land in the last.
        row[item] = np.arange(len(item))
        of_item = values.extend_constant(None, 1).gather(row)
        is_constant = (of_item.gather(item).eq_missing(values).to_numpy() | (item < 0)).all()
        if is_constant and of_item[:-1].is_not_null().any():
            found[title] = of_item[:-1]
    return pl.DataFrame(found)


def with_items(job: Job, source: Source, usual: Names) -> Job:
    """Adds the columns of a table with a row for each item. `usual` is the annotations' key."""
    table = read_table(companion(source, "the items", job.encoding, job.limits), name="the items")
    key = columns.item_key(table, usual)
    if not key:
        raise table.error("--items needs the items' ids in one column, and more columns beside it")
    table.require_cells(key)
    ids = names.with_zeros(job.items, columns.joined(table, key))
    code = _codes(job.items, ids)
    if code.max() < 0:
        raise table.error(
            f"no row is about an annotated item: {listing(key)} has {listing(ids, limit=3)}, and "
            f"the annotations have {listing(job.items, limit=3)}. Use the same ids in both, in a "
            "column called 'item'"
        )
    # The parts of a joint key are columns of the item too.
    own = {c.name: c for c in table.frame if c.name and (c.name,) != key}
    found = constant_columns(job.items, [(ids, own)])
    for title, values in own.items():
        if title not in found.columns and values.filter(code >= 0).is_not_null().any():
            rows = pl.DataFrame({"code": code, "value": values})
            differs = pl.col("value").ne_missing(pl.first("value").over("code"))
            row = int(rows.select(differs & (pl.col("code") >= 0)).to_series().arg_true()[0])
            raise table.error(
                f"the item {listing(ids[row : row + 1])} has a second row, with another "
                f"{title!r}; keep one row for each item",
                row,
            )
    notices = prefixed(table.name, table.notices)
    if len(absent := unused(code, len(job.items))):
        shown = listing(job.items.gather(absent), limit=3)
        notices.append(
            Caution(f"{table.name} has no row for {count(len(absent), 'item')} ({shown})")
        )
    earlier = job.item_data.drop(found.columns, strict=False)
    item_data = pl.DataFrame([*found, *earlier])
    carried = tuple(dict.fromkeys([*job.carried, *found.columns]))
    others = names.encode(ids.filter(code < 0))[1]
    spare = (others, constant_columns(others, [(ids, own)])) if len(others) else None
    job = dataclasses.replace(job, item_data=item_data, carried=carried, spare_items=spare)
    return job.with_notices(*notices)


def _codes(items: pl.Series, wanted: pl.Series) -> np.ndarray:
    codes, distinct = names.factorize(wanted)
    return names.recode(codes, names.lookup(items, distinct))
