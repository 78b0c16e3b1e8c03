"""Any input becomes a `Table`. Formats are told by content, so names and pipes do not matter."""

import io
import os
import re
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import polars as pl

from jaxcrowd.errors import InputError
from jaxcrowd.io.formats import delimited, frames, records, text
from jaxcrowd.io.table import Table

# A path ("-" is standard input), an open file, a data frame, records, or a matrix.
Source: TypeAlias = Any

_JSON_START = re.compile(rb'((?:(?:#|//).*\n)*)\s*(\{\s*["}]|\[\s*[\[\]{"]|[\[{]\s*$)')


def is_path(source: object) -> bool:
    return isinstance(source, str | os.PathLike)


def exists(path: str) -> bool:
    return path == "-" or os.path.lexists(os.path.expanduser(path))


def several(source: Source) -> list[Source]:
    """The inputs in `source`, which may be one or a list of paths or frames."""
    parts = list(source) if isinstance(source, list | tuple) else []
    return parts if parts and all(is_path(p) or frames.is_frame(p) for p in parts) else [source]


def read_table(
    source: Source,
    *,
    name: str = "the table",
    sheet: str | None = None,
    encoding: str | None = None,
    flatten_fn: records.FlattenFn | None = None,
) -> Table:
    """Reads one input. Messages call it `name` unless it has a name of its own."""
    if is_path(source) or hasattr(source, "read"):
        data, name = read_bytes(source, name)
        table = parse(data, name, sheet=sheet, encoding=encoding, flatten_fn=flatten_fn)
    elif frames.is_frame(source):
        table = frames.from_frame(source, name)
    elif isinstance(source, Mapping):
        plain = {k: v.tolist() if hasattr(v, "tolist") else v for k, v in source.items()}
        table = records.from_document(plain, name, flatten_fn)
    elif isinstance(source, list | tuple) and source and isinstance(source[0], Mapping):
        table = records.from_document(source, name, flatten_fn)
    else:
        table = frames.from_array(source, name)
    if table.frame.is_empty():
        raise table.error("there are no rows under the header")
    return table


def read_bytes(source: Source, name: str) -> tuple[bytes, str]:
    """The unpacked contents of a path or open file, and what to call it."""
    if isinstance(source, str) and source == "-":
        if sys.stdin is None or sys.stdin.isatty():
            raise InputError("no input: name a file, or pipe one to standard input")
        source, name = getattr(sys.stdin, "buffer", sys.stdin), "standard input"
    try:
        if is_path(source):
            name = os.fspath(source)
            data = Path(os.path.expanduser(source)).read_bytes()
        else:
            data = source.read()
    except IsADirectoryError as error:
        raise InputError(f"{name} is a folder; name the files in it") from error
    except (OSError, ValueError) as error:
        raise InputError(f"cannot read {name}: {getattr(error, 'strerror', error)}") from error
    return text.unpacked(data.encode() if isinstance(data, str) else data, name), name


def parse(
    data: bytes,
    name: str,
    *,
    sheet: str | None,
    encoding: str | None,
    flatten_fn: records.FlattenFn | None = None,
) -> Table:
    if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        from jaxcrowd.io.formats.workbooks import read_workbook

        return read_workbook(data, name, sheet)
    if data.startswith(b"\x93NUMPY"):
        return frames.from_array(load_array(data, name), name)
    if data.startswith((b"PAR1", b"ARROW1")):
        return _read_columnar(data, name)
    notices: list[str] = []
    data = text.as_utf8(data, name, encoding, notices)
    if re.fullmatch(rb"[\s,;]*", data):
        raise InputError(f"{name} is empty")
    if start := _JSON_START.match(data):
        if comments := start[1]:
            notices.append("skipped the comment above the JSON")
            data = b"\n" * comments.count(b"\n") + data[len(comments) :]
        table = records.read_json(data, name, flatten_fn)
    else:
        table = delimited.read_delimited(data, name)
    table.notices[:0] = notices
    return table


def load_array(data: bytes, name: str) -> np.ndarray:
    try:
        return np.load(io.BytesIO(data), allow_pickle=False)
    except (ValueError, EOFError, OSError, MemoryError) as error:
        raise InputError(f"{name} is damaged, or is not a plain array ({error})") from error


def _read_columnar(data: bytes, name: str) -> Table:
    read = pl.read_parquet if data.startswith(b"PAR1") else pl.read_ipc
    try:
        frame = read(io.BytesIO(data))
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        reason = str(error).splitlines()[0]
        raise InputError(f"{name} is truncated or damaged ({reason}); fetch it again") from error
    if "__index_level_0__" in frame.columns:  # pandas puts an unnamed index last.
        frame = frame.select(pl.col("__index_level_0__").alias(""), pl.exclude("__index_level_0__"))
    table = frames.from_frame(frame, name)
    table.first = 1
    return table
