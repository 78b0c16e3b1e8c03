"""Answers that are packed in one record become a row each, in the columns of a long table."""

import collections
import dataclasses
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl

from jaxcrowd.io import names, roles
from jaxcrowd.io.answers import cells
from jaxcrowd.io.formats import nested
from jaxcrowd.io.layouts import columns, counts, orientation, side_by_side, signs
from jaxcrowd.io.notices import count, listing
from jaxcrowd.io.roles import Role
from jaxcrowd.io.schema import Schema
from jaxcrowd.io.table import Table

_SAMPLE_ROWS = 200
_SEPARATORS = (r"\|", ";", ",")


def unpacked(table: Table, given: Schema) -> Table | None:
    if table.is_matrix:
        return None
    forms: list[Callable[[Table, Schema], Table | None]] = [
        listed_records,
        _parallel_lists,
        _keyed_files,
    ]
    is_wide = len(columns.listed(",".join(given.annotator))) > 1
    if not is_wide and not _has_annotator(table, given):
        forms += [_by_name, _unnamed_records, _unnamed_labels, side_by_side.unpacked]
    return next(filter(None, (form_fn(table, given) for form_fn in forms)), None)


def _has_annotator(table: Table, given: Schema) -> bool:
    """Whether each row is one annotator's already, by a column or by its file."""
    named = (columns.matches(table.frame.columns, title) for title in given.annotator)
    if any(named) or roles.FILE in given.annotator:
        return True
    found = [c for c in table.frame.columns if roles.rank(c, "annotator") in (0, 1)]
    found = [c for c in found if not roles.is_plural(c) and c not in table.paths]
    if any(not nested.samples(table.frame[c], r"^\s*[\[{]") for c in found):
        return True
    item = columns.candidates(table, "item")[:1]
    is_shared = (
        table.part is not None and item and not signs.is_mostly_distinct(table.frame[item[0]])
    )
    return bool(is_shared) and not given.layout and not table.is_keyed


def _packed(table: Table, rows: Sequence[Sequence[nested.Record]], titles: Sequence[str]) -> Table:
    """With a row for each answer. A key that the table has already is put after its list's name."""
    taken = set(table.frame.columns) - set(titles)
    if clashes := {key for each in rows for row in each for key in row} & taken:
        rows = [
            [{f"{titles[0]}.{k}" if k in clashes else k: v for k, v in row.items()} for row in each]
            for each in rows
        ]
    numbered = table
    if not columns.candidates(table, "item", titles) and not table.has_siblings:
        numbered = _with_row_numbers(table, rows, titles)
    found = nested.exploded(numbered, rows, titles)
    found.packed = tuple(
        c
        for c in found.frame.columns
        if c not in taken and c not in ("item",) * (numbered is not table)
    )
    return found


def _with_row_numbers(
    table: Table, rows: Sequence[Sequence[nested.Record]], titles: Sequence[str]
) -> Table:
    """A record is an item, whether or not it has an id."""
    inner = next((each[0] for each in rows if each), {})
    if any(roles.rank(key, "item") == 0 for key in inner) or (
        _rank(table.frame.columns, "annotator") in (0, 1) and _rank(inner, "item") is not None
    ):
        return table
    keys = [c for c in table.frame.columns if c not in titles and re.search(r"(?i)id$", c)]
    if key := next((c for c in keys if table.frame[c].is_unique().all()), None):
        numbers, where = table.frame[key], f"{key!r} names the items"
    else:
        numbers, where = pl.int_range(table.frame.height, eager=True), "items are numbered from 0"
    table.notices.append(f"{where}, as no column is named like an item (--item names another)")
    return dataclasses.replace(table, frame=table.frame.with_columns(item=numbers))


def _rank(keys: Any, role: Role) -> int | None:
    ranks = (roles.rank(key, role) for key in keys)
    return min((rank for rank in ranks if rank is not None), default=None)


def _record_lists(table: Table) -> dict[str, list[str]]:
    """The columns that hold lists of objects, with the objects' keys."""
    found = {}
    for column in table.frame:
        lists = nested.samples(column, nested.RECORDS)
        if lists and all(isinstance(each, Mapping) for answers in lists for each in answers):
            keys = (key for answers in lists for each in answers for key in nested.flat(each))
            found[column.name] = list(dict.fromkeys(keys))
    return found


def _records(table: Table, titles: Sequence[str]) -> Table:
    lists = {title: nested.values(table, title, list) for title in titles}
    rows: list[list[dict[str, Any]]] = [[] for _ in range(table.frame.height)]
    for title, found in lists.items():
        for number, answers in enumerate(found):
            if not all(isinstance(each, Mapping) for each in answers):
                raise table.error(f"{title!r} lists something else than objects here", number)
            origin = {roles.LIST: title} if len(titles) > 1 else {}
            rows[number] += [nested.flat(each) | origin for each in answers]
    return _packed(table, rows, titles)


def listed_records(table: Table, given: Schema) -> Table | None:
    """`[{"worker": "ann", "label": "x"}, ...]`; or an annotator's `[{"id": 1, "label": "x"}]`."""
    found = _record_lists(table)
    flagged = set(columns.listed(",".join(given.annotator)))
    ranks = {t: 0 if flagged & set(keys) else _rank(keys, "annotator") for t, keys in found.items()}
    if known := {title: rank for title, rank in ranks.items() if rank is not None}:
        best = [title for title, rank in known.items() if rank == min(known.values())]
        if cells.is_region(dict.fromkeys(found[best[0]])) and not given.label:
            raise table.error(cells.unsupported(best[0]))
        return _records(table, [t for t in best if set(found[t]) & set(found[best[0]])])
    if (
        _rank(table.frame.columns, "annotator") in (0, 1)
        and _rank(table.frame.columns, "item") != 0
    ):
        of_items = [
            t for t, keys in found.items() if _rank(keys, "item") in (0, 1) and len(keys) > 1
        ]
        of_items = [title for title in of_items if roles.is_answers(title)]
        return _records(table, of_items[:1]) if of_items else None
    return None


def _unnamed_records(table: Table, given: Schema) -> Table | None:
    """`[{"fluency": 4, "coherence": 3}, ...]`, with no word of who answered."""
    found = {t: keys for t, keys in _record_lists(table).items() if roles.is_answers(t)}
    found = {t: keys for t, keys in found.items() if not cells.is_region(dict.fromkeys(keys))}
    found = {t: keys for t, keys in found.items() if not {"role", "text", "content"} & set(keys)}
    if not found:
        return None
    chosen, *others = found
    table.notices += [f"left out the other lists of answers, {listing(others)}"] * bool(others)
    return dataclasses.replace(_records(table, [chosen]), is_unnamed=True)


def _lists(column: pl.Series, separator: str | None) -> list[list[Any] | None]:
    """Each cell as a list; None where it is something else."""

    def as_list(text: str | None) -> list[Any] | None:
        if text is None or not text.strip():
            return []
        if isinstance(found := nested.parsed(text), list):
            return found
        if separator is None or found is not None:
            return None
        return [part.strip() or None for part in re.split(separator, text.strip().strip("[]"))]

    return list(map(as_list, names.as_text(column)))


def _separator(column: pl.Series) -> str | None:
    if column.dtype != pl.String:
        return None
    return next((each for each in _SEPARATORS if column.str.contains(each).any()), None)


def _parallel_lists(table: Table, given: Schema) -> Table | None:
    """A list of annotators, and lists of the same length with what each of them said."""
    head = table.frame.head(_SAMPLE_ROWS)
    named = [t for text in given.annotator for t in columns.matches(head.columns, text)]
    for who in named or [c for c in head.columns if roles.rank(c, "annotator") in (0, 1)]:
        is_list = bool(nested.samples(head[who], nested.LIST))
        separator = None if is_list else _separator(head[who])
        if not is_list and not (separator and (roles.is_plural(who) or given.layout)):
            continue
        sizes = [len(each or ()) for each in _lists(head[who], separator)]
        separators = {
            column.name: None if nested.samples(column, nested.LIST) else _separator(column)
            for column in head.drop(who)
            if (column.dtype == pl.String and not signs.is_prose(column))
            or nested.samples(column, nested.LIST)
            or roles.is_answers(column.name)
        }
        fits = {
            title: np.mean(np.equal([len(each or ()) for each in _lists(head[title], own)], sizes))
            for title, own in separators.items()
            if own or nested.samples(head[title], nested.LIST)
        }
        paired = [t for t, fit in fits.items() if fit == 1 or (fit > 0.5 and roles.is_answers(t))]
        if paired and (is_list or max(sizes) > 1):
            return _zipped(table, {who: separator} | {title: separators[title] for title in paired})
    return None


def _zipped(table: Table, separators: Mapping[str, str | None]) -> Table:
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
    found_table = _packed(table, rows, list(lists))
    narrowed = [names.narrowed(found_table.frame[t]) for t, each in separators.items() if each]
    found_table.frame = found_table.frame.with_columns(narrowed)
    return found_table


def _by_name(table: Table, given: Schema) -> Table | None:
    """`{"ann": "x", "bo": "y"}`, or `{"ann": {"label": "x"}}`."""
    titles = nested.object_titles(table)
    named = [t for text in given.label for t in columns.matches(titles, text)]
    if not named and any(columns.matches(table.frame.columns, text) for text in given.label):
        return None
    usual = [t for t in titles if roles.is_answers(t) and not roles.is_tally(t)]
    for title in named or usual or titles * bool(given.layout):
        objects = nested.objects(table, title)
        keys = collections.Counter(key for each in objects for key in map(str, each))
        if len(keys) < 2 or any(
            roles.is_aside(k) or roles.rank(k, "label") == 0 for k in keys if k.isalpha()
        ):
            continue
        used = [title, *nested.fields_of(table, title)]
        if not given.layout and counts.are_counts(table, title, objects):
            continue
        rows = [
            [{"annotator": who, **_fields(title, said)} for who, said in each.items()]
            for each in objects
        ]
        return _upright(_packed(table, rows, used))
    return None


def _fields(title: str, said: Any) -> dict[str, Any]:
    is_boxes = (
        isinstance(said, Mapping) and said and all(isinstance(v, bool) for v in said.values())
    )
    return nested.flat(said) if isinstance(said, Mapping) and not is_boxes else {title: said}


def _keyed_files(table: Table, given: Schema) -> Table | None:
    """Files of `{key: label}`: one for each annotator, or for each item."""
    if not table.is_keyed or table.part is None or table.frame.columns != ["item", "label"]:
        return None
    table.frame = table.frame.with_columns(annotator=table.stems)
    table.packed = ("annotator", "label")
    return _upright(table)


def _upright(table: Table) -> Table:
    """JSON's outer keys were taken for items, but may be the annotators."""
    said = [c for c in table.packed if c != "annotator" and not roles.is_aside(c)]
    if not table.is_keyed or not said or set(table.frame.columns) - {"item", *table.packed}:
        return table
    (row, rows), (column, titles) = (names.factorize(table.frame[c]) for c in ("item", "annotator"))
    label = table.frame[(columns.candidates(table, "label") or said)[0]]
    found = pl.DataFrame({"row": row, "column": column, "label": label})
    if orientation.leaning(None, rows, titles, found).lead > 0:
        table.frame = table.frame.rename({"item": "annotator", "annotator": "item"})
        table.packed = tuple(c for c in table.packed if c != "annotator")
    shown = listing(table.frame["annotator"].drop_nulls().unique(maintain_order=True), limit=3)
    table.notices.append(f"took {shown} for the annotators")
    return table


def _unnamed_labels(table: Table, given: Schema) -> Table | None:
    """`["x", "x", "y"]`. One annotator's tags look the same, but never hold a label twice."""
    head = table.frame.head(_SAMPLE_ROWS)
    named = [t for text in given.label for t in columns.matches(head.columns, text)]
    named = named or [
        t
        for text in given.label
        for part in columns.listed(text)
        for t in columns.matches(head.columns, part)
    ]
    found = {}
    for title in named or head.columns:
        is_list = bool(nested.samples(head[title], nested.LIST))
        is_named = bool(named) or roles.is_answers(title)
        separator = None if is_list or not is_named else _separator(head[title])
        if not is_list and (
            not separator or (signs.is_prose(head[title]) and not roles.is_plural(title))
        ):
            continue
        lists = [list(map(str, each or ())) for each in _lists(head[title], separator)]
        repeats = np.mean([len(set(each)) < len(each) for each in lists])
        is_said = is_named and (
            given.layout or re.search(r"(?i)annotator|rater|vote|rating", title)
        )
        is_decimal = separator == "," and head[title].str.contains(r"^\s*-?\d+(,\d+)?\s*$").all()
        distinct = len({label for each in lists for label in each})
        is_few = is_named or (distinct <= 20 and not columns.candidates(table, "label"))
        if not is_decimal and (is_said or (repeats > 0.1 and is_few)):
            found[title] = separator, is_named
    chosen = [title for title, (_, is_named) in found.items() if is_named] or list(found)
    if not chosen:
        return None
    rows: list[list[dict[str, Any]]] = [[] for _ in range(table.frame.height)]
    for title in chosen:
        for number, labels in enumerate(_lists(table.frame[title], found[title][0])):
            labels = [table.frame[title][number]] if labels is None else labels
            rows[number] += [{title: label} for label in labels]
    unpacked_table = _packed(table, rows, chosen)
    narrowed = [names.narrowed(unpacked_table.frame[t]) for t in chosen if found[t][0]]
    unpacked_table.frame = unpacked_table.frame.with_columns(narrowed)
    table.notices.append(f"read {listing(chosen)} as {count(sum(map(len, rows)), 'vote')}")
    return dataclasses.replace(unpacked_table, is_unnamed=True)
