"""Objects whose keys are the annotators' names."""

from collections.abc import Mapping
from typing import Any

import polars as pl

from jaxcrowd.io import names, roles
from jaxcrowd.io.formats import nested
from jaxcrowd.io.layouts import columns, orientation
from jaxcrowd.io.layouts.packed.rows import with_rows
from jaxcrowd.io.notices import Caution, listing
from jaxcrowd.io.schema import Schema
from jaxcrowd.io.table import Table

_MIN_RECORDS = 8


def by_name(table: Table, given: Schema) -> Table | None:
    """`{"ann": "x", "bo": "y"}`, `{"ann": {"label": "x"}}`, or `{"x": ["ann", "bo"]}`."""
    titles = nested.object_titles(table)
    named = [t for text in given.label for t in columns.matches(titles, text)]
    if not named and any(columns.matches(table.frame.columns, text) for text in given.label):
        return None
    usual = [t for t in titles if roles.is_answers(t) and not roles.is_tally(t)]
    for title in named or [*usual, *(t for t in titles if t not in usual)]:
        objects = nested.objects(table, title)
        keys = {str(key) for each in objects for key in each}
        fields = (roles.is_aside(k) or roles.rank(k, "label") == 0 for k in keys if k.isalpha())
        if len(keys) < 2 or any(fields):
            continue
        if _lists_annotators(objects) and any(map(roles.is_answers, roles.words_of(title))):
            rows = [
                [
                    {"annotator": who, title: label}
                    for label, people in each.items()
                    for who in people
                ]
                for each in objects
            ]
        elif named or given.layout or title in usual:
            rows = [
                [{"annotator": who, **_fields(title, said)} for who, said in each.items()]
                for each in objects
            ]
        else:
            continue
        return _upright(with_rows(table, given, rows, [title, *nested.fields_of(table, title)]))
    return None


def _lists_annotators(objects: list[dict[str, Any]]) -> bool:
    """An annotator is under one class only, where a tag would be under several annotators."""
    if not all(isinstance(value, list) for each in objects for value in each.values()):
        return False
    members = [[str(who) for people in each.values() for who in people] for each in objects]
    is_once = all(len(set(each)) == len(each) for each in members)
    return is_once and sum(len(each) > 1 for each in members) >= _MIN_RECORDS


def _fields(title: str, said: Any) -> dict[str, Any]:
    is_record = isinstance(said, Mapping) and not all(isinstance(v, bool) for v in said.values())
    return nested.flat(said) if is_record else {title: said}


def in_files(table: Table, given: Schema) -> Table | None:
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
    if (leaning := orientation.leaning(None, rows, titles, found)).lead > 0:
        table.frame = table.frame.rename({"item": "annotator", "annotator": "item"})
        table.packed = tuple(c for c in table.packed if c != "annotator")
    shown = listing(table.frame["annotator"].drop_nulls().unique(maintain_order=True), limit=3)
    notice = f"took {shown} for the annotators"
    doubt = ", which the names do not confirm; --item annotator --annotator item swaps the two"
    table.notices.append(Caution(notice + doubt) if leaning.is_disputed else notice)
    return table
