"""JSON and JSON Lines become a table, with a column for each key."""

import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from jaxcrowd.errors import InputError
from jaxcrowd.io import roles
from jaxcrowd.io.formats import grids
from jaxcrowd.io.formats.frames import from_frame, series_of
from jaxcrowd.io.notices import listing
from jaxcrowd.io.table import Table, unique_names

_VISIBLE = re.compile(r"[^ \t\n]")
_ANSWER_LISTS = ("annotations", "answers", "judgments", "judgements", "votes")

Record = Mapping[str, Any]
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
    if num_lines == 1:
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
    if isinstance(document, Mapping):
        is_record = flatten_fn and flatten_fn([document], [1], f"{name}, record")
        document = [document] if is_record else _unwrapped(document, name)
    if not isinstance(document, Sequence) or isinstance(document, str):
        raise InputError(f'{name}: expected a list of records, such as [{{"item": ...}}, ...]')
    return _from_records(document, name, "record", range(1, len(document) + 1), flatten_fn)


def _unwrapped(document: Mapping[Any, Any], name: str) -> Sequence[Any]:
    values = list(document.values())
    if isinstance(document.get("columns"), list) and isinstance(document.get("data"), list):
        return [document["columns"], *document["data"]]
    lists = [key for key, value in document.items() if _is_records(value)]
    if len(lists) == 1:
        return document[lists[0]]
    if lists and len(lists) == len(values) and not any(map(roles.is_known, map(str, lists))):
        return [{"item": key, **record} for key in lists for record in document[key]]
    if lists:
        raise InputError(f"{name} holds several lists, {listing(lists)}; save the answers alone")
    if values and all(isinstance(value, Mapping) for value in values):
        if any(roles.is_known(str(key)) for key in document):  # {column: {row: cell}}
            rows = dict.fromkeys(row for value in values for row in value)
            return [{key: value.get(row) for key, value in document.items()} for row in rows]
        return [{"item": key, **value} for key, value in document.items()]
    if values and all(isinstance(value, list) for value in values):
        if len(set(map(len, values))) > 1:
            raise InputError(f"{name}: the columns {listing(document)} differ in length")
        return [dict(zip(document, row, strict=True)) for row in zip(*values, strict=True)]
    if roles.is_header(map(str, document)):
        return [document]
    return [{"item": key, "label": value} for key, value in document.items()]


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
    numbered = flatten_fn(records, numbers, f"{name}, {unit}") if flatten_fn else None
    if numbered is None:
        pairs = zip(numbers, records, strict=True)
        numbered = [(number, row) for number, record in pairs for row in _flattened(record)]
    keys = dict.fromkeys(key for _, row in numbered for key in row)
    # Where an object is null in some records, its fields are the columns.
    parents = {key.rpartition(".")[0] for key in keys}
    for key in parents & set(keys):
        if series_of([row.get(key) for _, row in numbered]).is_null().all():
            del keys[key]
    columns = [series_of([row.get(key) for _, row in numbered]) for key in keys]
    frame = pl.DataFrame(dict(zip(unique_names(keys), columns, strict=True)))
    return Table(frame, name, unit, positions=np.array([number for number, _ in numbered]))


def _from_rows(rows: Sequence[list[Any]], name: str, unit: str, numbers: Sequence[int]) -> Table:
    widths = np.array([len(row) for row in rows])
    grid = pl.DataFrame(
        {
            str(n): series_of([row[n] if n < len(row) else None for row in rows]).cast(pl.String)
            for n in range(widths.max())
        }
    )
    return grids.as_table(grid, name, unit=unit, positions=np.array(numbers), widths=widths)


def _flattened(record: Mapping[Any, Any]) -> Iterator[dict[str, Any]]:
    """A record's rows: one, or one for each answer in a list that it holds."""
    cells = dict(_leaves(record, ""))
    for key, value in cells.items():
        if _is_records(value) and any(
            roles.rank(str(k), "annotator") is not None for k in value[0]
        ):
            outer = {k: v for k, v in cells.items() if k != key}
            for answer in value:
                inner = _leaves(answer, "")
                yield outer | {f"{key}.{k}" if k in outer else k: v for k, v in inner}
            return
    yield {key: value for key, value in cells.items() if value != [] or key not in _ANSWER_LISTS}


def _leaves(record: Mapping[Any, Any], prefix: str) -> Iterator[tuple[str, Any]]:
    for key, value in record.items():
        if isinstance(value, Mapping):
            yield from _leaves(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value
