"""Known answers, from the user's table or from an export's control items."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import polars as pl

from jaxcrowd.errors import InputError
from jaxcrowd.io import cells, classes, columns, frames, layouts, names, roles, singles, tags
from jaxcrowd.io.answers import Answers, Reading
from jaxcrowd.io.classes import Spelling
from jaxcrowd.io.notices import Caution, count, listing, prefixed
from jaxcrowd.io.sources import Source, read_table
from jaxcrowd.io.table import Table


class Gold(NamedTuple):
    """Known items: `labels` is `[N]` class codes, or `[N, K]` of 1, -1 and 0 for unknown."""

    items: pl.Series
    labels: np.ndarray

    def of(self, items: pl.Series) -> np.ndarray:
        """A row for each of `items`, which says "unknown" for those not here."""
        unknown = np.full((1, *self.labels.shape[1:]), -1 if self.labels.ndim == 1 else 0)
        padded = np.concatenate([self.labels, unknown.astype(self.labels.dtype)])
        return padded[names.lookup(self.items, items)]


def read_gold_answers(
    source: Source, item_column: str | None, reading: Reading, notices: list[str]
) -> Answers:
    """Reads a table of items and labels, a mapping, or a vector whose entry i is item i's."""
    if isinstance(source, Mapping) and not roles.is_header(map(str, source)):
        cells_of = {"item": list(source), "label": list(source.values())}
        table = Table(pl.DataFrame({k: frames.series_of(v) for k, v in cells_of.items()}), "gold")
    else:
        table = read_table(source, name="gold")
    titles = table.frame.columns
    if table.is_matrix or len(titles) == 1:
        item, items = [], pl.int_range(table.frame.height, eager=True)
    else:
        item = [item_column] if item_column in titles else _item_column(table)
        items = table.frame[item[0]]
    label = titles if not item else _label_columns(table, reading, item)
    value = layouts.value_column(table, Reading(multilabel=reading.multilabel), label, item + label)
    table.require_cells(item + label + value)
    notices += prefixed(table.name, table.notices)
    return layouts.with_labels(table, items.to_frame("item"), label, value, reading)


def _item_column(table: Table) -> list[str]:
    return [columns.by_name(table, "item") or table.frame.columns[0]]


def _label_columns(table: Table, reading: Reading, item: list[str]) -> list[str]:
    rest = [c for c in table.frame.columns if c not in item and not roles.is_aside(c)]
    if len(rest) == 1:
        return rest
    named = columns.candidates(table, "gold", item)
    if not named and isinstance(reading.label, str) and reading.label in rest:
        named = [reading.label]
    if len(named) == 1:
        return named
    unflagged = Reading(multilabel=reading.multilabel, spelling=reading.spelling)
    if named or not (found := layouts.label_columns(table, unflagged, item)):
        raise table.error(
            f"cannot tell which of the columns {listing(table.frame.columns, limit=30)} holds the "
            "gold label; name them 'item' and 'gold'"
        )
    return found


def encode_gold(
    answers: Answers, found: pl.Series, reading: Reading, notices: list[str], *, strict: bool
) -> tuple[Gold, pl.Series]:
    """The known items, and the classes with any that only the gold has at their end.

    Gold that contradicts itself is refused if `strict`, and left out otherwise.
    """
    item, items = names.encode(answers.frame["item"])
    said: list[str] = []
    if reading.multilabel:
        entries = tags.read_entries(answers, reading.spelling, said)
        row, label, value, own = entries.row, entries.label, entries.value, entries.classes
    else:
        labels = singles.unwrapped(_one_choice(answers.frame["label"], strict, said), "gold")
        label, own = classes.encode_labels(labels, reading.spelling, said)
        row = np.flatnonzero(label >= 0)
        label, value = label[row], label[row]
    notices += prefixed("gold", said)
    code, found = _joined_classes(found, own, reading.spelling, notices, strict=strict)
    if nameless := np.count_nonzero(item[row] < 0):
        notices.append(Caution(f"left out {count(nameless, 'gold label')} without an item"))
    label, value, owner = (part[item[row] >= 0] for part in (code[label], value, item[row]))

    if reading.multilabel:
        table = np.zeros((len(items), len(found)), np.int8)
        if entries.complete or not (value < 0).any():
            table[item[entries.answered & (item >= 0)]] = -1
        table[owner, label] = value
        clashes = np.unique(owner[table[owner, label] != value])
    else:
        table = np.full(len(items), -1, np.int32)
        table[owner] = label
        clashes = np.unique(owner[table[owner] != label])
    known = (table != 0).any(axis=1) if reading.multilabel else table >= 0
    if len(clashes):
        message = f"gold gives different answers for the items {listing(items.gather(clashes))}"
        if strict:
            raise InputError(f"{message}; keep one row for each")
        notices.append(Caution(f"{message}, so they were not taken as known"))
        known[clashes] = False
    return Gold(items.filter(known), table[known]), found


def _one_choice(labels: pl.Series, strict: bool, notices: list[str]) -> pl.Series:
    """Without control answers that accept any of several choices, which fix no label."""
    if strict or labels.dtype != pl.String:
        return labels
    several = labels.str.strip_chars().str.contains("\n").fill_null(False).to_numpy(writable=True)
    for row, chosen in cells.structured_cells(labels).items():
        several[row] = len(chosen) > 1
    if several.any():
        notices.append(f"ignored {count(several.sum(), 'control row')} with several right answers")
    return labels.clone().scatter(np.flatnonzero(several), None)


def _joined_classes(
    found: pl.Series, own: pl.Series, spelling: Spelling, notices: list[str], *, strict: bool
) -> tuple[np.ndarray, pl.Series]:
    code = spelling.find(found, own)
    new = own.filter(code < 0)
    if not len(new):
        return code, found
    if len(found) + len(new) > classes.MAX_CLASSES:
        raise classes.too_many_classes(own, "gold")
    if strict and len(new) == len(own) > 1:
        raise InputError(
            f"none of the gold labels ({listing(own, limit=4)}) is among the annotators' classes "
            f"({listing(found, limit=4)}); spell them the same way"
        )
    notices.append(Caution(f"gold adds classes that no annotator chose: {listing(new)}"))
    code[code < 0] = len(found) + np.arange(len(new))
    return code, names.concatenated([found, new])
