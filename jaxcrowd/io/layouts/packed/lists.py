"""Lists of labels, beside a list of their annotators or without one."""

import dataclasses
import re
from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl

from jaxcrowd.io import names, roles
from jaxcrowd.io.formats import frames, nested
from jaxcrowd.io.layouts import columns, signs
from jaxcrowd.io.layouts.packed.rows import Answers, with_rows
from jaxcrowd.io.notices import count, listing
from jaxcrowd.io.schema import Schema
from jaxcrowd.io.table import Table

_SAMPLE_ROWS, _MAX_CLASSES = 200, 30
_SEPARATORS = (r"\|", ";", ",", "#")
# What stands for a separator where the cells are real lists.
_BRACKETS = ""


def _lists(column: pl.Series, separator: str) -> list[list[Any] | None]:
    """Each cell as a list; None where it is something else."""

    def as_list(text: str | None) -> list[Any] | None:
        if text is None or not text.strip():
            return []
        if isinstance(found := nested.parsed(text), list):
            return found
        if separator == _BRACKETS or found is not None:
            return None
        return [part.strip() or None for part in re.split(separator, text.strip().strip("[]"))]

    return list(map(as_list, names.as_text(column)))


def _separator(column: pl.Series, *others: str) -> str | None:
    """None if the cells are no lists."""
    if column.dtype != pl.String:
        return None
    if nested.samples(column, nested.LIST):
        return _BRACKETS
    return next((each for each in (*_SEPARATORS, *others) if column.str.contains(each).any()), None)


def _is_prose(column: pl.Series) -> bool:
    return signs.is_prose(column.str.replace_all(" *([|;,#]) *", "$1"))


def _sample(table: Table) -> pl.DataFrame:
    return table.frame.gather_every(max(table.frame.height // _SAMPLE_ROWS, 1))


def _sizes(column: pl.Series, separator: str) -> list[int]:
    return [len(each or ()) for each in _lists(column, separator)]


def _with_numbers(
    table: Table, given: Schema, rows: Answers, separators: Mapping[str, str]
) -> Table:
    found = with_rows(table, given, rows, list(separators))
    split = [title for title, each in separators.items() if each and title in found.frame]
    found.frame = found.frame.with_columns(names.narrowed(found.frame[title]) for title in split)
    return found


def parallel(table: Table, given: Schema) -> Table | None:
    """A list of annotators, and lists of the same length with what each of them said."""
    table = _without_wrapper(table)
    titles = table.frame.columns
    named = [title for text in given.annotator for title in columns.matches(titles, text)]
    for who in named or [c for c in titles if roles.is_named(c, "annotator")]:
        sample = _sample(table)
        # Two words may be one name, and a label as well.
        has_many = sample[who].dtype == pl.String and sample[who].str.contains(r"\S +\S+ +\S").any()
        separator = _separator(sample[who], *[" +"] * has_many)
        # "Lee, A." is one name.
        if separator is None or (separator and not (roles.is_plural(who) or given.layout)):
            continue
        sizes, found = _sizes(sample[who], separator), {who: separator}
        for column in sample.drop(who):
            is_answers = roles.is_answers(column.name)
            own = _separator(column, *[separator] * (is_answers and bool(separator)))
            if own is not None and (is_answers or not (own and _is_prose(column))):
                fit = np.mean(np.equal(_sizes(column, own), sizes))
                found |= {column.name: own} if fit == 1 or (fit > 0.5 and is_answers) else {}
        if len(found) > 1:
            return _with_numbers(table, given, _zipped(table, found), found)
    return None


def _without_wrapper(table: Table) -> Table:
    """A frame holds `{"annotator_id": [...], "label": [...]}` in one cell."""
    for column in table.frame:
        first: Any = next(iter(nested.samples(column, nested.OBJECT)), {})
        who = [key for key in first if roles.is_named(str(key), "annotator")]
        if isinstance(first, dict) and who and isinstance(first[who[0]], list):
            rows = [
                nested.flat(each, f"{column.name}.") for each in nested.objects(table, column.name)
            ]
            return nested.spread(table, rows, [column.name])
    return table


def _zipped(table: Table, separators: Mapping[str, str]) -> Answers:
    lists = {title: _lists(table.frame[title], each) for title, each in separators.items()}
    rows = []
    for number, found in enumerate(zip(*lists.values(), strict=True)):
        if None in found or len(set(map(len, found))) > 1:
            sizes = (f"{t!r} has {len(each or ())}" for t, each in zip(lists, found, strict=True))
            raise table.error(
                f"the lists pair up by position, but differ in length here: {', '.join(sizes)}. "
                "Mend the row; an annotator without an answer needs an empty place",
                number,
            )
        rows.append([dict(zip(lists, answer, strict=True)) for answer in zip(*found, strict=True)])
    return rows


def unnamed(table: Table, given: Schema) -> Table | None:
    """`["x", "x", "y"]`. One annotator's tags look the same, but never hold a label twice."""
    titles = table.frame.columns
    wanted = [name for text in given.label for name in (text, *columns.listed(text))]
    flagged = list(dict.fromkeys(t for name in wanted for t in columns.matches(titles, name)))
    found, sample = {}, _sample(table)
    for title in flagged or titles:
        is_named = bool(flagged) or roles.is_answers(title)
        if not is_named and not nested.samples(sample[title], nested.LIST):
            continue
        separator = _separator(sample[title])
        if separator is not None and _are_votes(sample[title], separator, is_named, given):
            found[title] = separator
    # Beside lists that are named as answers, the others are about the item.
    found = {title: each for title, each in found.items() if roles.is_answers(title)} or found
    if not found:
        return None
    rows: list[list[dict[str, Any]]] = [[] for _ in range(table.frame.height)]
    for title, separator in found.items():
        for number, labels in enumerate(_lists(table.frame[title], separator)):
            labels = [table.frame[title][number]] if labels is None else labels
            rows[number] += [{title: label} for label in labels]
    table.notices.append(f"read {listing(found)} as {count(sum(map(len, rows)), 'vote')}")
    return dataclasses.replace(_with_numbers(table, given, rows, found), is_unnamed=True)


def _are_votes(column: pl.Series, separator: str, is_named: bool, given: Schema) -> bool:
    if separator and _is_prose(column) and not roles.is_plural(column.name):
        return False
    if separator == "," and column.str.contains(r"^\s*-?\d+(,\d+)?\s*$").all():
        return False  # Decimal commas.
    if is_named and (given.layout or re.search(r"(?i)annotator|rater|vote|rating", column.name)):
        return True
    lists = [each or [] for each in _lists(column, separator)]
    if np.mean([len(set(map(str, each))) < len(each) for each in lists]) <= 0.1:
        return False
    labels = frames.series_of([label for each in lists for label in each])
    row = np.repeat(np.arange(len(lists)), list(map(len, lists)))
    agree = signs.SOME_AGREEMENT < signs.agreement(row, labels) < 1
    return is_named or (agree and labels.n_unique() <= _MAX_CLASSES)
