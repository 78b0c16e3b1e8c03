"""Known answers, from the user's table or from an export's control items."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from jaxcrowd.errors import InputError
from jaxcrowd.io import names, roles
from jaxcrowd.io.answers import cells, choices, classes, tags
from jaxcrowd.io.answers.classes import Spelling
from jaxcrowd.io.answers.rows import AnswerRows, Reading, stacked
from jaxcrowd.io.formats import frames
from jaxcrowd.io.formats.sources import Source, read_table
from jaxcrowd.io.layouts import columns, long
from jaxcrowd.io.notices import Caution, count, listing, prefixed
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
    source: Source,
    item_columns: Sequence[str],
    found: pl.Series,
    reading: Reading,
    notices: list[str],
) -> AnswerRows:
    """Reads a table of items and labels, a mapping, or a vector whose entry i is item i's."""
    if isinstance(source, Mapping) and not roles.is_header(map(str, source)):
        cells_of = {"item": list(source), "label": list(source.values())}
        table = Table(pl.DataFrame({k: frames.series_of(v) for k, v in cells_of.items()}), "gold")
    else:
        table = _with_first_row(read_table(source, name="gold"), found, reading.spelling)
    titles = table.frame.columns
    item = _item_columns(table, item_columns)
    items = columns.joined(table, item)
    label = titles if not item else _label_columns(table, reading, item)
    unflagged = Reading(multilabel=reading.multilabel, spelling=reading.spelling)
    value = long.value_column(table, unflagged, label, item + label)
    table.require_cells(item + label + value)
    notices += prefixed(table.name, table.notices)
    return long.with_labels(table, items.to_frame("item"), label, value, reading)


def _with_first_row(table: Table, found: pl.Series, spelling: Spelling) -> Table:
    """Takes back a first line that passed for a header, but ends in one of the classes."""
    titles = table.frame.columns
    if table.positions is None or not table.has_header or len(titles) > 2:
        return table
    if any(map(roles.is_known, titles)) or spelling.find(found, pl.Series(titles[-1:]))[0] < 0:
        return table
    first = pl.DataFrame({title: [title] for title in titles})
    frame = stacked([first, table.frame]).rename({t: str(n + 1) for n, t in enumerate(titles)})
    positions = np.append(table.positions[0] - 1, table.positions)
    return Table(frame, table.name, table.unit, positions=positions, has_header=False)


def _item_columns(table: Table, usual: Sequence[str]) -> list[str]:
    if table.is_matrix or table.frame.width == 1:
        return []
    if usual and set(usual) < set(table.frame.columns):
        return list(usual)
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
    if named or not (found := long.label_columns(table, unflagged, item)):
        raise table.error(
            f"cannot tell which of the columns {listing(table.frame.columns, limit=30)} holds the "
            "gold label; name them 'item' and 'gold'"
        )
    return found


def encode_gold(
    answers: AnswerRows, found: pl.Series, reading: Reading, notices: list[str], *, strict: bool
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
    encode = _tag_table if reading.multilabel else _class_table
    table, clashes, found = encode(answers, item, found, reading.spelling, said, strict)
    notices += prefixed("gold", said)
    known = (table != 0).any(axis=1) if reading.multilabel else table >= 0
    if len(clashes):
        message = f"gold gives different answers for the items {listing(items.gather(clashes))}"
        if strict:
            raise InputError(f"{message}; keep one row for each")
        notices.append(Caution(f"{message}, so they were not taken as known"))
        known[clashes] = False
    return Gold(items.filter(known), table[known]), found


def _class_table(
    answers: AnswerRows,
    item: np.ndarray,
    found: pl.Series,
    spelling: Spelling,
    notices: list[str],
    strict: bool,
) -> tuple[np.ndarray, np.ndarray, pl.Series]:
    """Each item's class, the items that were given two, and the classes."""
    labels = choices.unwrapped(_one_choice(answers.frame["label"], strict, notices), "gold")
    label, own = classes.encode_labels(labels, spelling, notices)
    code, found = _joined_classes(found, own, spelling, notices, strict=strict)
    table = np.full(item.max(initial=-1) + 1, -1, np.int32)
    item, label = item[label >= 0], code[label[label >= 0]]
    table[item] = label
    return table, np.unique(item[table[item] != label]), found


def _tag_table(
    answers: AnswerRows,
    item: np.ndarray,
    found: pl.Series,
    spelling: Spelling,
    notices: list[str],
    strict: bool,
) -> tuple[np.ndarray, np.ndarray, pl.Series]:
    """Each item's yes or no to each class, the items that were given both, and the classes."""
    entries = tags.read_entries(answers, spelling, notices)
    code, found = _joined_classes(found, entries.classes, spelling, notices, strict=strict)
    table = np.zeros((item.max(initial=-1) + 1, len(found)), np.int8)
    if entries.complete:
        table[item[entries.answered]] = -1
    item, label = item[entries.row], code[entries.label]
    table[item, label] = entries.value
    return table, np.unique(item[table[item, label] != entries.value]), found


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
    notices.append(Caution(f"adds classes that no annotator chose: {listing(new)}"))
    code[code < 0] = len(found) + np.arange(len(new))
    return code, names.concatenated([found, new])
