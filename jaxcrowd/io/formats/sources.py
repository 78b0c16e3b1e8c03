"""Any input becomes a `Table`. Formats are told by content, so names and pipes do not matter."""

import os
import re
import sys
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

from jaxcrowd.errors import InputError
from jaxcrowd.io.formats import archives, binary, delimited, frames, records, text
from jaxcrowd.io.formats.limits import Limits
from jaxcrowd.io.notices import listing
from jaxcrowd.io.table import Table

# A path ("-" is standard input), an open file, a data frame, records, or a matrix.
Source: TypeAlias = Any

_JSON_START = re.compile(rb'((?:(?:#|//).*\n)*)\s*(\{\s*["}]|\[\s*[\[\]{"]|[\[{]\s*$)')
# What systems and spreadsheets leave beside a user's files.
_HIDDEN = re.compile(r"(^|/)(\.[^./]|~\$|__MACOSX/|Thumbs\.db$|desktop\.ini$)")


class File(NamedTuple):
    """A file's unpacked contents, what to call it, and its encoding if that is known."""

    data: bytes
    name: str
    encoding: str | None
    limits: Limits
    unless_unicode: bool = False


def is_path(source: object) -> bool:
    return isinstance(source, str | os.PathLike)


def exists(path: str) -> bool:
    return path == "-" or os.path.lexists(os.path.expanduser(path))


def several(source: Source) -> list[Source]:
    """The inputs in `source`, which may be one or a list of paths or frames."""
    parts = list(source) if isinstance(source, list | tuple) else []
    return (
        parts
        if parts and all(is_path(p) or _is_records(p) or frames.is_frame(p) for p in parts)
        else [source]
    )


def _is_records(source: object) -> bool:
    return isinstance(source, list | tuple) and bool(source) and isinstance(source[0], Mapping)


def with_members(paths: Iterable[Source]) -> list[Source]:
    """With the files in those that are folders: no output may replace one of them."""
    paths = list(paths)
    folders = (Path(path).expanduser() for path in paths if is_path(path))
    return paths + [each for folder in folders if folder.is_dir() for each in folder.rglob("*")]


def visible(paths: list[str]) -> list[str]:
    return [path for path in paths if not _HIDDEN.search(path)]


def read_table(
    source: Source, *, name: str = "the table", flatten_fn: records.FlattenFn | None = None
) -> Table:
    """Reads an input that is one table. Messages call it `name` unless it has a name of its own."""
    if not isinstance(source, File):
        source = _alone(loaded(source, name, None, Limits()))
    first, *others = tables_in(source, name, None, flatten_fn)
    if others:
        sheets = listing(table.sheet for table in (first, *others))
        raise InputError(f"{source.name} has the sheets {sheets}; save the right one alone")
    return with_rows(first)


def with_rows(table: Table) -> Table:
    if table.frame.is_empty():
        raise table.error("there are no rows under the header")
    return table


def tables_in(
    source: Source, name: str, sheet: str | None = None, flatten_fn: records.FlattenFn | None = None
) -> list[Table]:
    """Reads a `File` or data in memory. Only a workbook has several tables."""
    if isinstance(source, File):
        if not source.data.startswith((binary.ZIP, b"\xd0\xcf\x11\xe0")):
            return [_parse(source, flatten_fn)]
        from jaxcrowd.io.formats.workbooks import read_sheets

        return read_sheets(source.data, source.name, sheet)
    if frames.is_frame(source):
        return [frames.from_frame(source, name)]
    if isinstance(source, Mapping):
        source = {k: v.tolist() if hasattr(v, "tolist") else v for k, v in source.items()}
    elif not _is_records(source):
        return [frames.from_array(source, name)]
    try:
        return [records.from_document(source, name, flatten_fn)]
    except RecursionError as error:
        raise InputError(f"{name}: the records are nested too deeply to be a table") from error


def loaded(source: Source, name: str, encoding: str | None, limits: Limits) -> Source:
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
    return File(archives.decompressed(data, name, limits), name, encoding, limits)


def _alone(source: Source) -> Source:
    """The one file of an archive; any other source as it is."""
    if not isinstance(source, File):
        return source

    def choose_fn(paths: list[str]) -> list[str]:
        if len(paths := visible(paths)) != 1:
            raise InputError(f"{source.name} holds {listing(paths)}; unpack it and name one file")
        return paths

    if (found := archives.members(source.data, source.name, source.limits, choose_fn)) is None:
        return source
    return source._replace(data=member(found.popitem()[1], source.name, source.limits))


def member(data: bytes, name: str, limits: Limits) -> bytes:
    """A file of an archive, which may be compressed or a workbook, but no archive itself."""
    data = archives.decompressed(data, name, limits)
    if archives.members(data, name, limits, lambda _: []) is not None:
        raise InputError(f"{name} is an archive within an archive; unpack it first")
    return data


def companion(source: Source, name: str, encoding: str | None, limits: Limits) -> Source:
    """As `loaded`, for gold or features in the annotations' `encoding`.

    They often come from another program, so a file in Unicode stays so.
    """
    found = _alone(loaded(source, name, encoding, limits))
    if not isinstance(found, File):
        return found
    return found._replace(encoding=found.encoding or encoding, unless_unicode=True)


def _parse(file: File, flatten_fn: records.FlattenFn | None) -> Table:
    data, name, encoding, limits, unless_unicode = file
    if data.startswith(binary.NPY):
        return replace(frames.from_array(binary.read_array(data, name), name), format="NumPy")
    if data.startswith((b"PAR1", b"ARROW1")):
        return binary.read_columnar(data, name, limits)
    notices: list[str] = []
    data, encoding = text.as_utf8(data, name, encoding, notices, unless_unicode=unless_unicode)
    if re.fullmatch(rb"[\s,;]*", data):
        raise InputError(f"{name} is empty")
    if start := _JSON_START.match(data):
        if comments := start[1]:
            notices.append("skipped the comment above the JSON")
            data = b"\n" * comments.count(b"\n") + data[len(comments) :]
        limits.check_depth(data, name)
        table = records.read_json(data, name, flatten_fn)
    else:
        table = delimited.read_delimited(data, name)
    return replace(table, encoding=encoding, notices=notices + table.notices)
