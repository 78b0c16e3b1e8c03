"""Which layout a table is in: it is opened, unpacked, and given a schema."""

import dataclasses
import pkgutil
from collections.abc import Iterator, Sequence
from typing import Any

from jaxcrowd.errors import InputError
from jaxcrowd.io import roles
from jaxcrowd.io.formats.bundles import Opening, read_bundle
from jaxcrowd.io.formats.records import FlattenFn
from jaxcrowd.io.formats.sources import Source
from jaxcrowd.io.layouts import columns
from jaxcrowd.io.layouts.base import Layout
from jaxcrowd.io.layouts.footers import without_footer
from jaxcrowd.io.notices import listing
from jaxcrowd.io.refusals import SeveralQuestions
from jaxcrowd.io.schema import Schema
from jaxcrowd.io.table import Table
from jaxcrowd.registry import LAYOUTS


def layout_named(name: str) -> Layout:
    return pkgutil.resolve_name(LAYOUTS[name])()


def _layouts(given: Schema) -> Iterator[tuple[str, Layout]]:
    return ((name, layout_named(name)) for name in ([given.layout] if given.layout else LAYOUTS))


def flatten_for(given: Schema) -> FlattenFn:
    def flatten_fn(*records: Any) -> Any:
        return next(filter(None, (layout.flatten(*records) for _, layout in _layouts(given))), None)

    return flatten_fn


def read_tables(source: Source, given: Schema) -> list[Table]:
    """The inputs, with like files joined."""
    how = Opening(given.sheet, given.encoding, given.limits, flatten_for(given))
    return list(map(without_footer, read_bundle(source, "the input", how)))


def unpacked(table: Table, given: Schema) -> Table:
    """Unpacked by the first layout that knows it, unless flags name columns that then go."""
    first: Table | InputError | None = None
    for name, layout in _layouts(given):
        try:
            found = layout.unpack(table.rows(), given)
        except InputError as refusal:
            first = first or refusal
            if not given.label:
                raise
            continue
        if found is not None:
            found.layout = name
            if _has_flagged_columns(found, given, layout):
                return found
            first = first or found
        if layout.recognises(table):
            break
    if first is None or _has_flagged_columns(table, given, layout):
        return table
    if isinstance(first, InputError):
        raise first
    return first


def _has_flagged_columns(table: Table, given: Schema, layout: Layout) -> bool:
    titles, prefixes = [*table.frame.columns, roles.FILE], (layout.item_prefix, layout.label_prefix)
    if roles.LIST in table.frame:  # Each list is a question, which `--label` may name.
        titles += table.frame[roles.LIST].drop_nulls().unique().to_list()

    def has(names: Sequence[str]) -> bool:
        return all(any(columns.matches(titles, n, prefix) for prefix in prefixes) for n in names)

    return all(has([text]) or has(columns.listed(text)) for text in given.used)


def propose(table: Table, given: Schema) -> Schema:
    """The schema in the layout that the user named, or else in the first that fits."""
    if any(roles.FILE in text for text in given.used):
        table.add_stems()
    given = dataclasses.replace(
        given,
        columns=tuple(table.frame.columns),
        sheet=given.sheet or table.sheet,
        layout=given.layout or table.layout,
    )
    is_legacy = table.encoding and not table.encoding.startswith(("utf", "ascii"))
    if is_legacy and not given.encoding:
        given = dataclasses.replace(given, encoding=table.encoding)
    for name, layout in _layouts(given):
        if schema := given.kind.propose(layout, table, given):
            label = schema.label
            if len(label) > 1 and not layout.is_one_answer(table, schema):
                raise SeveralQuestions(table.name, label)
            return dataclasses.replace(schema, layout=schema.layout or name)
    raise AssertionError("the last layout takes every table")


def as_numbered(table: Table, given: Schema) -> Table:
    """Columns are numbered only in a file without a header, so such flags say that it has none."""
    used, width = set(",".join(given.used).split(",")), table.frame.width
    if not (table.header and all(map(str.isdigit, used)) and used.isdisjoint(table.frame.columns)):
        return table
    if table.layout or any(layout_named(name).recognises(table) for name in LAYOUTS):
        return table  # In an export, `--label 1` is short for `Answer.1`.
    if beyond := used - {str(n + 1) for n in range(width)}:
        raise table.error(
            f"there is no column {listing(sorted(beyond))}. Without a header the columns are 1 to "
            f"{width}; with one, they are {listing(table.frame.columns)}"
        )
    return table.without_header(
        caution="since the flags number the columns; if it is a header, use its names in the flags"
    )
