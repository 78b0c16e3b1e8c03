"""Cells that hold lists and objects, as JSON or as Python prints them, and how they are spread."""

import ast
import dataclasses
import json
import re
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl

from jaxcrowd.io import names
from jaxcrowd.io.formats.frames import series_of
from jaxcrowd.io.table import Table, unique_names

BRACKETED = r"(?s)^\s*[\[{(].*[\]})]\s*$"
LIST, OBJECT, RECORDS = r"^\s*\[", r"""^\s*\{\s*["'}\d]""", r"^\s*\[\s*\{"
_ARRAY_CELL = r"""-?\d[\d.e+-]*|'[^'\\]*'|"[^"\\]*"|True|False|None|nan"""
_NUM_PROBED = 50

Record = Mapping[str, Any]


def parsed(text: str) -> Any:
    """The list or object that a cell spells; None if it is neither.

    >>> parsed('{"a": 1}'), parsed("['a', None]"), parsed("['a' 'b']"), parsed("[other]")
    ({'a': 1}, ['a', None], ['a', 'b'], None)
    """
    if not re.match(BRACKETED, text):
        return None
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        text = text.strip()
    # NumPy prints no commas, and Python would run its strings together.
    if text[0] == "[" and not re.sub(_ARRAY_CELL, "", text[1:-1]).strip(" \n,"):
        cells = re.findall(_ARRAY_CELL, text)
        text = f"[{', '.join('None' if cell == 'nan' else cell for cell in cells)}]"
    try:
        with warnings.catch_warnings(action="ignore"):
            value = ast.literal_eval(text)
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return None
    if isinstance(value, tuple | set):
        return list(value) if isinstance(value, tuple) else sorted(value, key=str)
    return value if isinstance(value, list | dict) else None


def samples(cells: pl.Series, start: str) -> list[Any]:
    """The first lists or objects of a column that is made of them. `start` says which kind."""
    if cells.dtype != pl.String or cells.null_count() == len(cells):
        return []
    # Most columns are told by one cell, and a table may have thousands.
    head = cells if cells[0] is not None else cells.drop_nulls()
    if head[0].lstrip()[:1] not in ("[", "{"):
        return []
    head = head.drop_nulls()
    head = head.filter(~head.is_in(["[]", "{}"])).head(_NUM_PROBED)
    found = [parsed(text) for text in head.filter(head.str.contains(start))]
    found = [value for value in found if value]
    return found if 2 * len(found) > len(head) else []


def values(table: Table, title: str, shape: type) -> list[Any]:
    """Each cell of a column as a `list` or a `dict`, which is empty for an empty cell."""
    codes, distinct = names.factorize(names.as_text(table.frame[title]))
    found = [shape() if not text.strip() else parsed(text) for text in distinct]
    if odd := [code for code, value in enumerate(found) if not isinstance(value, shape)]:
        noun = "a list" if shape is list else "an object"
        raise table.error(
            f"{title!r} does not hold {noun} here, as it does in other rows. If the cell was cut "
            "short, as a spreadsheet does to long ones, export the file again",
            int(np.isin(codes, odd).argmax()),
        )
    found.append(shape())
    return [found[code] for code in codes]


def objects(table: Table, title: str) -> list[dict[str, Any]]:
    """Each row's object `title`, whether it is in one cell or was spread over columns."""
    if title in table.frame and table.frame[title].is_not_null().any():
        return values(table, title, dict)
    rows: list[dict[str, Any]] = [{} for _ in range(table.frame.height)]
    for column in fields_of(table, title):
        cells, path = table.frame[column], table.paths[column]
        for row, cell in zip(cells.is_not_null().arg_true(), cells.drop_nulls(), strict=True):
            inner = rows[row]
            for key in path[1:-1]:
                inner = inner.setdefault(key, {})
            is_list = isinstance(cell, str) and cell.startswith("[")
            inner[path[-1]] = cell if not is_list or (found := parsed(cell)) is None else found
    return rows


def object_titles(table: Table) -> list[str]:
    """The names under which the rows hold objects."""
    titles = set(table.frame.columns)
    spread_out = (path[0] for column, path in table.paths.items() if column in titles)
    return list(dict.fromkeys([*spread_out, *(c.name for c in table.frame if samples(c, OBJECT))]))


def fields_of(table: Table, title: str) -> list[str]:
    """The columns over which JSON's object `title` was spread."""
    return [c for c in table.frame.columns if table.paths.get(c, [None])[0] == title]


def leaves(record: Mapping[Any, Any]) -> Iterator[tuple[tuple[str, ...], Any]]:
    """Each value that is no object, with the keys that lead to it."""
    pending = [((), iter(record.items()))]
    while pending:
        path, pairs = pending[-1]
        for key, value in pairs:
            if isinstance(value, Mapping):
                pending.append(((*path, str(key)), iter(value.items())))  # type: ignore[arg-type]
                break
            yield (*path, str(key)), value
        else:
            pending.pop()


def flat(record: Mapping[Any, Any], prefix: str = "") -> dict[str, Any]:
    """With keys such as `outer.inner`."""
    return {prefix + ".".join(path): value for path, value in leaves(record)}


def columns_of(rows: Sequence[Mapping[Any, Any]]) -> dict[Any, pl.Series]:
    """A column for each key. The work is by filled cell, as most may be empty."""
    filled: dict[Any, tuple[list[int], list[Any]]] = {}
    for number, row in enumerate(rows):
        for key, cell in row.items():
            if key not in filled:
                filled[key] = [], []
            numbers, cells = filled[key]
            numbers.append(number)
            cells.append(cell)
    found = {}
    for key, (numbers, cells) in filled.items():
        if len(cells) == len(rows):
            found[key] = series_of(cells)
        else:
            place = np.full(len(rows), len(cells))
            place[numbers] = np.arange(len(cells))
            found[key] = series_of([*cells, None]).gather(place)
    return found


def spread(table: Table, rows: Sequence[Record], instead_of: Iterable[str]) -> Table:
    """The table with each row's new cells in the place of some columns."""
    kept, found = table.frame.drop(list(instead_of), strict=False), columns_of(rows)
    titles = unique_names([*kept.columns, *found])[kept.width :]
    added = [cells.rename(title) for title, cells in zip(titles, found.values(), strict=True)]
    return dataclasses.replace(table, frame=pl.DataFrame([*kept, *added]), widths=None, header=None)


def exploded(table: Table, rows: Sequence[Sequence[Record]], instead_of: Iterable[str]) -> Table:
    """As `spread`, with any number of rows for each. One with none stays, to keep its item."""
    sizes = [len(each) or 1 for each in rows]
    repeated = table.rows(np.repeat(np.arange(len(rows)), sizes))
    return spread(repeated, [row for each in rows for row in each or [{}]], instead_of)
