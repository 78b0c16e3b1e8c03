"""The answers that a record held become rows."""

import dataclasses
from collections.abc import Iterable, Sequence

import polars as pl

from jaxcrowd.io import roles
from jaxcrowd.io.formats import nested
from jaxcrowd.io.layouts import item_keys
from jaxcrowd.io.roles import Role
from jaxcrowd.io.schema import Schema
from jaxcrowd.io.table import Table

Answers = Sequence[Sequence[nested.Record]]


def best_rank(keys: Iterable[str], role: Role) -> int | None:
    ranks = (roles.rank(key, role) for key in keys)
    return min((rank for rank in ranks if rank is not None), default=None)


def with_rows(table: Table, given: Schema, answers: Answers, titles: Sequence[str]) -> Table:
    """In the place of the columns `titles`. A key that is a column already gets their name."""
    taken = set(table.frame.columns) - set(titles)
    keys = dict.fromkeys(key for each in answers for answer in each for key in answer)
    if clashes := taken.intersection(keys):
        answers = [
            [{f"{titles[0]}.{k}" if k in clashes else k: v for k, v in a.items()} for a in each]
            for each in answers
        ]
    is_an_annotators = (
        best_rank(taken, "annotator") in (0, 1) and best_rank(keys, "annotator") is None
    )
    names_items = best_rank(keys, "item") in ((0, 1) if is_an_annotators else (0,))
    if not names_items and not given.item:
        table = with_key(table, titles)
    found = nested.exploded(table, answers, titles)
    found.packed = tuple(c for c in found.frame.columns if c not in taken and c not in table.key)
    return found


def with_key(table: Table, titles: Sequence[str]) -> Table:
    """Each record is an item, whether or not it has an id."""
    table = table.rows()
    if key := item_keys.of_records(table, titles):
        return dataclasses.replace(table, key=key)
    first = table.frame[:, 0]
    if first.name not in titles and first.is_unique().all() and not first.dtype.is_float():
        return dataclasses.replace(table, key=(first.name,))
    if table.has_siblings and table.frame.height == len(table.parts):
        return dataclasses.replace(table, key=table.add_stems())
    table.notices.append("no column is named like an item, so they are numbered from 0")
    table.frame = table.frame.with_columns(item=pl.int_range(pl.len()))
    return dataclasses.replace(table, key=("item",))
