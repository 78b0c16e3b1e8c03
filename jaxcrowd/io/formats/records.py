"""JSON and JSON Lines become a table, with a column for each key."""

import collections
import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from jaxcrowd.errors import InputError
from jaxcrowd.io import roles
from jaxcrowd.io.formats import grids, nested
from jaxcrowd.io.formats.frames import from_frame, series_of
from jaxcrowd.io.formats.nested import Record
from jaxcrowd.io.notices import listing
from jaxcrowd.io.roles import Role
from jaxcrowd.io.table import Table, unique_names

_VISIBLE = re.compile(r"[^ \t\n]")
# An object stays in one cell if its keys, such as annotators' names, would leave this many empty.
_MAX_EMPTY_CELLS = 1_000_000

# Takes records, their numbers in the file, and what messages call one. Gives numbered flat rows if
# it knows how these records are nested, as in a tool's export, and None otherwise.
FlattenFn = Callable[[Sequence[Record], Sequence[int], str], list[tuple[int, Record]] | None]


def read_json(data: bytes, name: str, flatten_fn: FlattenFn | None) -> Table:
    if table := _flat_lines(data, name):
        return table
    try:
        numbers, values = zip(*_values(data.decode().rstrip(), name), strict=True)
        if len(values) == 1:
            return replace(from_document(values[0], name, flatten_fn), format="JSON")
        table = _from_records(values, name, "line", numbers, flatten_fn)
    except RecursionError as error:
        raise InputError(f"{name}: the JSON is nested too deeply to be a table") from error
    return replace(table, format="JSON Lines")


def _values(text: str, name: str) -> Iterator[tuple[int, Any]]:
    """The JSON values that follow one another in `text`, each with the line that it starts on."""
    decoder, line, start, end = json.JSONDecoder(), 1, 0, 0
    while found := _VISIBLE.search(text, end):
        line, start = line + text.count("\n", start, found.start()), found.start()
        try:
            value, end = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            raise InputError(
                f"{name}, line {error.lineno}: not valid JSON ({error.msg}, column {error.colno}, "
                f"in the value that starts on line {line}). Mend it, or export again"
            ) from error
        except ValueError as error:
            raise InputError(f"{name}, line {line}: a number is too long to read") from error
        yield line, value


def _flat_lines(data: bytes, name: str) -> Table | None:
    """The usual JSON Lines file, read quickly; None for one that needs a closer look."""
    num_lines = data.rstrip().count(b"\n") + 1
    # polars takes time that is worse than linear in nesting and in sparse keys.
    if num_lines == 1 or re.search(rb'":\s*[\[{]', data):
        return None
    try:
        frame = pl.read_ndjson(data, infer_schema_length=None)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException):
        return None
    if frame.height != num_lines or any(dtype.is_nested() for dtype in frame.dtypes):
        return None
    floats = (column for column in frame.iter_columns() if column.dtype.is_float())
    if any((column.abs() >= 2.0**53).any() for column in floats):  # Long ids, rounded.
        return None
    return replace(from_frame(frame, name), unit="line", first=1, format="JSON Lines")


def from_document(document: Any, name: str, flatten_fn: FlattenFn | None) -> Table:
    """Reads a list of records or rows, a mapping of columns or items, or a wrapper of a list."""
    is_keyed = False
    if isinstance(document, Mapping):
        is_record = flatten_fn and flatten_fn([document], [1], f"{name}, record")
        records = [document] if is_record else _unwrapped(document, name)
        is_keyed, document = records is None, _keyed(document) if records is None else records
    if not isinstance(document, Sequence) or isinstance(document, str):
        raise InputError(f'{name}: expected a list of records, such as [{{"item": ...}}, ...]')
    table = _from_records(document, name, "record", range(1, len(document) + 1), flatten_fn)
    table.is_keyed = is_keyed
    return table


def _has(record: Mapping[Any, Any], role: Role, worst: int = 2) -> bool:
    ranks = (roles.rank(".".join(path), role) for path, _ in nested.leaves(record))
    return any(rank is not None and rank <= worst for rank in ranks)


def _unwrapped(document: Mapping[Any, Any], name: str) -> Sequence[Any] | None:
    """The records of an object; None if its keys are names of items or annotators."""
    values = list(document.values())
    if isinstance(document.get("columns"), list) and isinstance(document.get("data"), list):
        return [document["columns"], *document["data"]]
    if lists := [key for key, value in document.items() if _is_records(value)]:
        return _from_lists(document, lists, name)
    if values and all(isinstance(value, Mapping) for value in values):
        if not any(roles.is_known(str(key)) for key in document):
            return None
        rows = dict.fromkeys(row for value in values for row in value)  # {column: {row: cell}}
        return [{key: value.get(row) for key, value in document.items()} for row in rows]
    if values and all(isinstance(value, list) for value in values):
        if len(set(map(len, values))) == 1:
            return [dict(zip(document, row, strict=True)) for row in zip(*values, strict=True)]
        if any(roles.is_known(str(key)) for key in document):
            raise InputError(f"{name}: the columns {listing(document)} differ in length")
        return [{"item": key, "labels": value} for key, value in document.items()]
    return [document] if roles.is_header(map(str, document)) else None


def _from_lists(document: Mapping[Any, Any], lists: list[Any], name: str) -> Sequence[Any]:
    """An object with lists of records is one item, a wrapper, or has a list for each name."""
    scalars = {k: v for k, v in document.items() if not isinstance(v, list | Mapping)}
    first = document[lists[0]][0]
    is_item = _has(scalars, "item") and not _has(first, "item", 0)
    if is_item and all(_are_one_items(document[key]) for key in lists):
        return [document]
    if len(lists) == 1:
        who = {k: v for k, v in scalars.items() if _has({k: v}, "annotator", 1)}
        is_owned = who and not _has(first, "annotator")
        return [who | dict(each) for each in document[lists[0]]] if is_owned else document[lists[0]]
    are_lists = all(value == [] or _is_records(value) for value in document.values())
    if not are_lists or any(map(roles.is_known, map(str, lists))):
        raise InputError(f"{name} holds several lists, {listing(lists)}; save the answers alone")
    outer = "list" if _has(first, "item", 0) else "item"  # Such as `train` and `test`.
    if _has(first, "item") and not _has(first, "annotator", 1):
        outer = "annotator"
    return [{outer: key, **record} for key in document for record in document[key] or [{}]]


def _are_one_items(answers: Sequence[Record]) -> bool:
    """Whether each of the records is by another annotator."""
    rows = list(map(nested.flat, answers))
    who = [key for key in rows[0] if roles.is_named(key, "annotator")]
    return bool(who) and len({str(row.get(who[0])) for row in rows}) == len(rows)


def _keyed(document: Mapping[Any, Any]) -> list[Record]:
    """From `{key: label}`, `{key: record}`, or `{key: {name: answer}}`."""
    if not document or not all(isinstance(value, Mapping) for value in document.values()):
        return [{"item": key, "label": value} for key, value in document.items()]
    keys = dict.fromkeys(str(key) for value in document.values() for key in value)
    filled = sum(map(len, document.values()))
    are_objects = all(isinstance(v, Mapping) for value in document.values() for v in value.values())
    is_sparse = len(keys) * len(document) > 2 * filled + _MAX_EMPTY_CELLS
    if is_sparse or (are_objects and not any(map(roles.is_answers, keys))):
        return [{"item": key, "answers": value} for key, value in document.items()]
    return [{"item": key, **value} for key, value in document.items()]


def _is_records(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(v, Mapping) for v in value)


def _from_records(
    records: Sequence[Any],
    name: str,
    unit: str,
    numbers: Sequence[int],
    flatten_fn: FlattenFn | None,
) -> Table:
    if not records:
        raise InputError(f"{name} is empty")
    if all(isinstance(record, list) for record in records):
        return _from_rows(records, name, unit, numbers)
    for number, record in zip(numbers, records, strict=True):
        if not isinstance(record, Mapping):
            raise InputError(f"{name}, {unit} {number}: expected an object with named fields")
    found: dict[tuple[str, ...], pl.Series]
    if numbered := flatten_fn and flatten_fn(records, numbers, f"{name}, {unit}"):
        numbers, rows = zip(*numbered, strict=True)
        found = {(key,): cells for key, cells in nested.columns_of(rows).items()}
    else:
        found = _columns(records)
    titles = unique_names(map(".".join, found))
    frame = pl.DataFrame(dict(zip(titles, found.values(), strict=True)))
    paths = {title: path for title, path in zip(titles, found, strict=True) if len(path) > 1}
    return Table(frame, name, unit, positions=np.array(numbers), paths=paths)


def _columns(records: Sequence[Record]) -> dict[tuple[str, ...], pl.Series]:
    """A column for each path of keys."""
    rows = [dict(nested.leaves(record)) for record in records]
    empty: collections.Counter[str] = collections.Counter()
    for path, uses in collections.Counter(path for row in rows for path in row).items():
        empty[path[0]] += (len(rows) - 2 * uses) * (len(path) > 1)
    if whole := {key for key, cells in empty.items() if cells > _MAX_EMPTY_CELLS}:
        rows = [
            {path: cell for path, cell in row.items() if path[0] not in whole}
            | {(key,): record[key] for key in whole & set(record)}
            for row, record in zip(rows, records, strict=True)
        ]
    found = nested.columns_of(rows)
    # Where an object is null in some records, its fields are the columns.
    parents = {path[:-1] for path in found}
    return {p: c for p, c in found.items() if p not in parents or c.is_not_null().any()}


def _from_rows(rows: Sequence[list[Any]], name: str, unit: str, numbers: Sequence[int]) -> Table:
    widths = np.array([len(row) for row in rows])
    grid = pl.DataFrame(
        {
            str(n): series_of([row[n] if n < len(row) else None for row in rows]).cast(pl.String)
            for n in range(widths.max())
        }
    )
    return grids.as_table(grid, name, unit=unit, positions=np.array(numbers), widths=widths)
