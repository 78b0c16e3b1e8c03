"""Annotations in several files, in a folder, an archive or sheets: like tables are joined."""

import dataclasses
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath

import numpy as np
import polars as pl

from jaxcrowd.errors import InputError
from jaxcrowd.io import names, roles
from jaxcrowd.io.formats import archives, sources
from jaxcrowd.io.formats.limits import Limits
from jaxcrowd.io.formats.records import FlattenFn
from jaxcrowd.io.formats.sources import File, Source
from jaxcrowd.io.notices import Caution, count, gathered, listing
from jaxcrowd.io.refusals import Ambiguity
from jaxcrowd.io.table import Part, Table

_PACKED = r"(\.(gz|bz2|xz|zst))?$"
_TABLE = re.compile(
    rf"(?i)\.(csv|tsv|txt|json|jsonl|ndjson|manifest|parquet|arrow|feather|xlsx?|ods){_PACKED}"
)
_ABOUT = re.compile(r"(?i)(^|/)(readme|licen[sc]e|source|dataset_info|metadata)\.[^/]*$")
_BATCH = re.compile(r"(?i)[\W_]+(batch|part|chunk|day|week|session)[\W_]*\d+$")
# A job of SageMaker keeps the same answers a second time, and its results, beside this folder.
_RESPONSES = "worker-response/"


@dataclasses.dataclass(frozen=True)
class Opening:
    """How files are opened."""

    sheet: str | None
    encoding: str | None
    limits: Limits
    flatten_fn: FlattenFn


def read_bundle(source: Source, name: str, how: Opening) -> list[Table]:
    """The tables of all inputs, in the order given."""
    inputs, notices = sources.several(source), list[str]()
    found: list[tuple[str, Table]] = []
    for number, each in enumerate(inputs):
        title = f"table {number + 1}" if len(inputs) > 1 else name
        found += _tables(each, title, how, notices)
    stems = _stems([path for path, _ in found])
    for stem, (_, table) in zip(stems, found, strict=True):
        table.parts, table.has_siblings = [Part(table.name, stem)], len(found) > 1
    tables = [table for _, table in found]
    if empty := [table.name for table in tables if table.frame.is_empty()]:
        if len(empty) == len(tables):
            sources.with_rows(tables[0])
        notices.append(Caution(f"there are no rows in {listing(empty)}"))
    runs: list[list[Table]] = []
    for table in (table for table in tables if not table.frame.is_empty()):
        if runs and _are_alike(runs[-1][0], table):
            runs[-1].append(table)
        else:
            runs.append([table])
    whole = (
        os.fspath(inputs[0])
        if len(inputs) == len(runs) == 1 and sources.is_path(inputs[0])
        else None
    )
    joined = [_joined(run, whole) for run in runs]
    joined[0].notices[:0] = notices
    return joined


def _tables(source: Source, name: str, how: Opening, notices: list[str]) -> list[tuple[str, Table]]:
    """Each table of one input, with a path that tells it from the others."""
    found = []
    files = list(_files(source, name, how, notices))
    for path, file in files:
        tables = sources.tables_in(file, name, how.sheet, how.flatten_fn)
        if len(tables) > 1:
            _check_sheets(file.name, tables, is_named=how.sheet is not None)
        found += [(f"{path}/{t.sheet}." if len(tables) > 1 else path, t) for t in tables]
    if len(found) == 1 or how.sheet is not None:
        return found
    # Beside the annotators' own files there is often one of gold, or of the results.
    is_result = {path: roles.is_result(_stem(path)) for path, _ in found}
    if 0 < sum(is_result.values()) < len(found):
        others = listing(table.name for path, table in found if is_result[path])
        notices.append(Caution(f"left out {others}, named like gold or results and not answers"))
        found = [(path, table) for path, table in found if not is_result[path]]
    if len(files) > 1:
        _check_one_shape(name if not sources.is_path(source) else os.fspath(source), found)
    return found


def _files(
    source: Source, name: str, how: Opening, notices: list[str]
) -> Iterator[tuple[str, Source]]:
    name = os.fspath(source) if sources.is_path(source) else name

    def choose_fn(paths: list[str]) -> list[str]:
        return _chosen(sources.visible(paths), name, notices)

    if sources.is_path(source) and (folder := Path(source).expanduser()).is_dir():
        inside = (
            path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()
        )
        size = packed = 0
        for path in choose_fn(list(inside)):
            file = sources.loaded(os.path.join(name, path), name, how.encoding, how.limits)
            size, packed = size + len(file.data), packed + (folder / path).stat().st_size
            how.limits.check_size(size if size > packed else 0, packed, name)
            yield file.name, file._replace(data=sources.member(file.data, file.name, how.limits))
        return
    file = sources.loaded(source, name, how.encoding, how.limits)
    found = isinstance(file, File) and archives.members(file.data, file.name, how.limits, choose_fn)
    if not found:
        yield name, file
        return
    size = 0
    for path, content in found.items():
        title = f"{file.name}/{path}" if len(found) > 1 else file.name
        data = sources.member(content, title, how.limits)
        size += len(data)
        how.limits.check_size(size, len(file.data), file.name)
        yield f"{file.name}/{path}", file._replace(data=data, name=title)


def _chosen(paths: list[str], name: str, notices: list[str]) -> list[str]:
    """The files that may hold answers, in their natural order."""
    found = [path for path in paths if _TABLE.search(path) and not _ABOUT.search(path)]
    found = [path for path in found if _RESPONSES in path] or found or paths * (len(paths) == 1)
    if not found:
        raise InputError(
            f"{name} holds no table" + f", only {listing(paths, limit=3)}" * bool(paths)
        )
    if others := sorted(set(paths) - set(found)):
        notices.append(f"left out {count(len(others), 'other file')} ({listing(others, limit=3)})")
    return [found[n] for n in names.natural_order(pl.Series(found).str.replace(r"\.[^/]*$", ""))]


def _named_roles(table: Table) -> set[str]:
    ranks = ((c, roles.rank(c, role)) for c in table.frame.columns for role in roles.KEY_ROLES)
    return {column for column, rank in ranks if rank is not None and column not in table.paths}


def _check_one_shape(name: str, found: Sequence[tuple[str, Table]]) -> None:
    """Refuses a folder that also holds other tables, such as features."""

    def has(table: Table, role: roles.Role) -> bool:
        return any(roles.is_named(column, role) for column in table.frame.columns)

    first = found[0][1]
    for _, table in found[1:]:
        own, usual = set(table.frame.columns), set(first.frame.columns)
        shares_most = 2 * len(own & usual) >= min(len(own), len(usual))
        is_json = all(str(each.format).startswith("JSON") for each in (first, table))
        same_roles = has(table, "annotator") == has(first, "annotator")
        if not (same_roles and shares_most and (is_json or abs(len(own) - len(usual)) <= 2)):
            raise InputError(
                f"{name} holds different tables: {first.name} has {listing(first.frame.columns)}, "
                f"and {table.name} has {listing(table.frame.columns)}. Name the files of answers"
            )


def _check_sheets(name: str, tables: Sequence[Table], *, is_named: bool) -> None:
    """Sheets that name several annotators and items may be batches, versions or questions."""

    def varies(table: Table, role: roles.Role) -> bool:
        found = (c for c in table.frame if roles.is_named(c.name, role))
        return any(column.drop_nulls().n_unique() > 1 for column in found)

    if not is_named and any(varies(t, "annotator") and varies(t, "item") for t in tables):
        from jaxcrowd.io.formats.workbooks import choose_a_sheet

        titles = [str(table.sheet) for table in tables]
        refusal: Ambiguity = choose_a_sheet(name, titles)
        refusal.readings.insert(0, {"sheet": ",".join(titles)})
        raise refusal


def _stem(path: str) -> str:
    return re.sub(r"\.[^./]*$", "", re.sub(_PACKED, "", PurePosixPath(path).name, count=1))


def _stems(paths: Sequence[str]) -> list[str]:
    """The shortest names that tell the files apart: their own, their folders', or both."""
    own, folders = list(map(_stem, paths)), [PurePosixPath(path).parent.name for path in paths]
    # SageMaker names a file by its time, in a folder that is named after the item.
    is_dated = all(re.match(r"\d{4}-\d\d-\d\d_\d\d", stem) for stem in own)
    both = [f"{folder}/{stem}" for folder, stem in zip(folders, own, strict=True)]
    for stems in ([folders] * is_dated) + [own, folders, both]:
        if len(set(stems)) == len(paths) and all(stems):
            return [_BATCH.sub("", stem) or stem for stem in stems]
    return list(paths)


def _are_alike(first: Table, other: Table) -> bool:
    if any(t.is_matrix or not t.has_header or t.vectors for t in (first, other)):
        return False
    if set(first.frame.columns) == set(other.frame.columns):
        return True
    # A record may lack a key, or have it only in some files.
    is_json = all(str(table.format).startswith("JSON") for table in (first, other))
    if is_json and first.paths and other.paths:
        return _named_roles(first) == _named_roles(other)
    fewer, more = sorted((set(first.frame.columns), set(other.frame.columns)), key=len)
    return len(fewer) > 1 and fewer < more and _named_roles(first) == _named_roles(other)


def _joined(tables: Sequence[Table], name: str | None) -> Table:
    first = tables[0]
    if len(tables) == 1:
        return first
    notices = gathered({table.name: table.notices for table in tables})
    frame = names.stacked([table.frame for table in tables])
    sizes = [table.frame.height for table in tables]
    positions = [
        t.first + np.arange(t.frame.height) if t.positions is None else t.positions for t in tables
    ]
    widths = None
    if any(table.widths is not None for table in tables):
        widths = np.concatenate([_widths(table, frame.columns) for table in tables])
    return dataclasses.replace(
        first,
        frame=frame,
        name=name or f"{first.name} and {count(len(tables) - 1, 'more input')}",
        positions=np.concatenate(positions),
        widths=widths,
        notices=notices,
        sheet=None,
        paths={title: path for table in tables for title, path in table.paths.items()},
        parts=[table.parts[0] for table in tables],
        part=np.repeat(np.arange(len(tables), dtype=np.int32), sizes),
    )


def _widths(table: Table, titles: list[str]) -> np.ndarray:
    """For each row, how many of `titles` come before the first that its line did not reach."""
    if table.widths is None:
        return np.full(table.frame.height, len(titles))
    places = [*map(titles.index, table.frame.columns), len(titles)]
    return np.minimum.accumulate(places[::-1])[::-1][np.minimum(table.widths, table.frame.width)]
