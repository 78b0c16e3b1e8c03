"""Known answers, from the user's table or from an export's control items."""

import dataclasses
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import polars as pl

from jaxcrowd.errors import InputError
from jaxcrowd.io import names, roles
from jaxcrowd.io.answers import sheets
from jaxcrowd.io.answers.reader import AnswerRows, GoldRows
from jaxcrowd.io.formats import frames
from jaxcrowd.io.formats.records import FlattenFn
from jaxcrowd.io.formats.sources import Source, read_table
from jaxcrowd.io.layouts import columns
from jaxcrowd.io.notices import Caution, count, listing, prefixed
from jaxcrowd.io.schema import Names, Schema
from jaxcrowd.io.table import Table


class Gold(NamedTuple):
    """Known items, with a row of `labels` for each in the kind's own coding.

    The last `num_controls` are an export's control items, beneath gold that the user gave.
    """

    items: pl.Series
    labels: np.ndarray
    unknown: float
    num_controls: int = 0

    def of(self, items: pl.Series) -> np.ndarray:
        """A row for each of `items`, which is `unknown` for those not here."""
        blank = np.full((1, *self.labels.shape[1:]), self.unknown, self.labels.dtype)
        return np.concatenate([self.labels, blank])[names.lookup(self.items, items)]

    def without(self, items: pl.Series) -> "Gold":
        kept = names.lookup(items, self.items) < 0
        return Gold(self.items.filter(kept), self.labels[kept], self.unknown)

    def over(self, other: "Gold") -> "Gold":
        """With the items that only `other` knows. It may have more classes, after these."""
        free = names.lookup(self.items, other.items) < 0
        more = np.subtract(other.labels.shape, self.labels.shape)[1:]
        own = np.pad(self.labels, [(0, 0), *((0, n) for n in more)], constant_values=self.unknown)
        items = names.concatenated([self.items, other.items.filter(free)])
        return Gold(items, np.concatenate([own, other.labels[free]]), self.unknown, int(free.sum()))


def gold_table(source: Source, flatten_fn: FlattenFn | None = None) -> Table:
    if isinstance(source, Mapping) and not roles.is_header(map(str, source)):
        cells_of = {"item": list(source), "label": list(source.values())}
        return Table(pl.DataFrame({k: frames.series_of(v) for k, v in cells_of.items()}), "gold")
    return read_table(source, name="gold", flatten_fn=flatten_fn)


def read_gold_answers(
    table: Table, like: Schema, found: pl.Series, notices: list[str]
) -> AnswerRows:
    """Reads a table of items and labels, a mapping, or a vector whose entry i is item i's.

    `like` is the schema of the annotations, whose names for the item and label are tried first.
    """
    table = _with_first_row(table, found, like)
    schema = Schema(like.kind, item=columns.item_key(table, like.item), spelling=like.spelling)
    label = _label_columns(table, schema, like.label) if schema.item else tuple(table.frame.columns)
    if _is_sheet(table, schema) and len(label) == 1 and label != ("label",):
        sheets.check_rival(table, label[0], found, like)
    # A sheet has one row for each item, so none of its other columns says yes or no to a label.
    is_sheet = _is_sheet(table, schema) and not table.frame["item"].is_duplicated().any()
    is_plain = sheets.NONE_APPLY in table.frame.columns or (
        is_sheet and not like.kind.blank_is_answer
    )
    value = () if is_plain else None
    schema = like.kind.with_value_column(
        table, dataclasses.replace(schema, label=label, value=value), is_label_given=False
    )
    table.require_cells(schema.used)
    if like.kind.blank_is_answer and len(label) == 1:
        listed = sheets.with_one_separator(table.frame[label[0]], found, like.spelling)
        table.frame = table.frame.with_columns(listed)
    if len(label) > 1 and not like.kind.is_one_answer(table, label, like.spelling):
        raise table.error(
            f"the columns {listing(label)} are not one for each class; put the gold in one column"
        )
    rows = like.kind.rows(table, schema, columns.joined(table, schema.item).to_frame("item"), label)
    if rows.form == "labels" and len(label) == 1:
        blank = sheets.unchecked_rows(table, label[0], blank_is_answer=like.kind.blank_is_answer)
        labels, unclear = like.kind.gold_labels(table, label[0], found, schema)
        rows.frame = rows.frame.with_columns(label=labels).filter(~blank & ~unclear)
        if blank.all():
            raise table.error(f"the column {label[0]!r} is empty; fill in the labels, and save it")
        if blank.any() and schema.item:
            table.notices.append(
                f"{count(blank.sum(), 'blank row')} left unchecked. If the hard items were "
                "skipped, figures from the rest are too hopeful"
                + f". Where no class applies, tick {sheets.NONE_APPLY!r}"
                * like.kind.blank_is_answer
            )
    notices += prefixed(table.name, table.notices)
    return rows


def _with_first_row(table: Table, found: pl.Series, like: Schema) -> Table:
    """Takes back a first line that passed for a header, but ends in one of the classes."""
    titles = table.frame.columns
    is_data = len(titles) <= 2 and like.kind.are_gold_labels(
        pl.Series(titles[-1:]), found, like.spelling
    )
    return table.without_header() if is_data else table


def _is_sheet(table: Table, schema: Schema) -> bool:
    return bool(schema.item) and {"item", "label"} <= set(table.frame.columns)


def _label_columns(table: Table, schema: Schema, usual: Names) -> Names:
    rest = columns.unused(table, schema.item)
    named = rest if len(rest) == 1 else columns.candidates(table, "gold", schema.item)
    if not named and len(usual) == 1 and usual[0] in rest:
        return usual
    if len(named) == 1:
        return tuple(named)
    if not named and _is_sheet(table, schema):
        return ("label",)
    if named or not (found := schema.kind.label_columns(table, schema)):
        raise table.error(
            f"cannot tell which of the columns {listing(table.frame.columns, limit=30)} holds the "
            "gold label; name them 'item' and 'gold'"
        )
    return found


def encode_gold(
    answers: AnswerRows, found: pl.Series, schema: Schema, notices: list[str], *, strict: bool
) -> tuple[Gold, pl.Series]:
    """The known items, and the classes with any that only the gold has at their end.

    Gold that contradicts itself is refused if `strict`, and left out otherwise.
    """
    item, items = names.encode(answers.frame["item"])
    if nameless := np.count_nonzero(item < 0):
        notices.append(Caution(f"left out {count(nameless, 'row')} of gold without an item"))
        answers = dataclasses.replace(answers, frame=answers.frame.filter(item >= 0))
        item = item[item >= 0]
    said: list[str] = []
    rows = GoldRows(answers, item, found, schema.spelling, strict)
    table, known, clashes, found = schema.kind.encode_gold(rows, said)
    notices += prefixed("gold", said)
    if len(clashes):
        message = f"gold gives different answers for the items {listing(items.gather(clashes))}"
        if strict:
            raise InputError(f"{message}; keep one row for each")
        notices.append(Caution(f"{message}, so they were not taken as known"))
        known[clashes] = False
    return Gold(items.filter(known), table[known], schema.kind.unknown), found
