"""Any input becomes a `Table`. Formats are told by content, so names and pipes do not matter."""

import os
import re
import sys
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

from jaxcrowd.errors import InputError
from jaxcrowd.io.formats import binary, delimited, frames, records, text
from jaxcrowd.io.table import Table

# A path ("-" is standard input), an open file, a data frame, records, or a matrix.
Source: TypeAlias = Any

_JSON_START = re.compile(rb'((?:(?:#|//).*\n)*)\s*(\{\s*["}]|\[\s*[\[\]{"]|[\[{]\s*$)')


class File(NamedTuple):
    """A file's unpacked contents, what to call it, and its encoding if that is known."""

    data: bytes
    name: str
    encoding: str | None
    unless_unicode: bool = False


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
    source = loaded(source, name, encoding)
    if isinstance(source, File):
        table = _parse(source, sheet, flatten_fn)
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


def loaded(source: Source, name: str, encoding: str | None) -> Source:
    """A path or an open file as a `File`; any other source as it is."""
    if not is_path(source) and not hasattr(source, "read"):
        return source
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
        if isinstance(data, str):
            data, encoding = data.encode(), "utf-8"
    except IsADirectoryError as error:
        raise InputError(f"{name} is a folder; name the files in it") from error
    except (OSError, ValueError) as error:
        raise InputError(f"cannot read {name}: {getattr(error, 'strerror', error)}") from error
    return File(binary.unpacked(data, name), name, encoding)


def companion(source: Source, name: str, encoding: str | None) -> Source:
    """As `loaded`, for gold or features in the annotations' `encoding`.

    They often come from another program, so a file in Unicode stays so.
    """
    found = loaded(source, name, encoding)
    return found._replace(unless_unicode=True) if isinstance(found, File) else found


def _parse(file: File, sheet: str | None, flatten_fn: records.FlattenFn | None) -> Table:
    data, name, encoding, unless_unicode = file
    if data.startswith((binary.ZIP, b"\xd0\xcf\x11\xe0")):
        from jaxcrowd.io.formats.workbooks import read_workbook

        return read_workbook(data, name, sheet)
    if data.startswith(binary.NPY):
        return replace(frames.from_array(binary.read_array(data, name), name), format="NumPy")
    if data.startswith((b"PAR1", b"ARROW1")):
        return binary.read_columnar(data, name)
    notices: list[str] = []
    data, encoding = text.as_utf8(data, name, encoding, notices, unless_unicode=unless_unicode)
    if re.fullmatch(rb"[\s,;]*", data):
        raise InputError(f"{name} is empty")
    if start := _JSON_START.match(data):
        if comments := start[1]:
            notices.append("skipped the comment above the JSON")
            data = b"\n" * comments.count(b"\n") + data[len(comments) :]
        table = records.read_json(data, name, flatten_fn)
    else:
        table = delimited.read_delimited(data, name)
    return replace(table, encoding=encoding, notices=notices + table.notices)
