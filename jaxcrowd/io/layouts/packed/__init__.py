"""A row for each item, with all its answers in a cell or two. It is read as a long table."""

from collections.abc import Callable

from jaxcrowd.io import roles
from jaxcrowd.io.formats import nested
from jaxcrowd.io.layouts import columns, count_columns, crossed, signs
from jaxcrowd.io.layouts.long import Long
from jaxcrowd.io.layouts.packed import lists, mappings, records, side_by_side
from jaxcrowd.io.schema import Schema
from jaxcrowd.io.table import Table

UnpackFn = Callable[[Table, Schema], Table | None]
_NOTHING_PACKED = (
    "no column holds several answers, as a list or as an object with a name for each. Name the one "
    "that does with --label"
)


class Packed(Long):
    def unpack(self, table: Table, given: Schema) -> Table | None:
        found = next(
            filter(None, (form_fn(table, given) for form_fn in _forms(table, given))), None
        )
        if found is None and given.layout:
            raise table.error(_NOTHING_PACKED)
        return found

    def propose(self, table: Table, given: Schema) -> Schema | None:  # type: ignore[override]
        if given.layout and not table.layout:
            raise table.error(_NOTHING_PACKED)
        return super().propose(table, given) if table.layout else None


def _forms(table: Table, given: Schema) -> list[UnpackFn]:
    """Those to try. A table that has answers as it stands keeps its other lists and objects."""
    if table.is_matrix:
        return []
    named: list[UnpackFn] = [records.named, lists.parallel, mappings.in_files]
    if len(columns.listed(",".join(given.annotator))) > 1 or _is_one_annotators(table, given):
        return named
    if not (given.layout or given.label) and crossed.has_own_reading(table, given):
        return [*named, side_by_side.unpacked]
    if not (given.layout or given.label) and count_columns.in_cells(table):
        return named
    return [*named, mappings.by_name, records.unnamed, lists.unnamed, side_by_side.unpacked]


def _is_one_annotators(table: Table, given: Schema) -> bool:
    """Whether each row is, by a column or by its file."""
    frame = table.frame
    if any(columns.matches([*frame.columns, roles.FILE], title) for title in given.annotator):
        return True
    who = [c for c in frame.columns if roles.is_named(c, "annotator") and not roles.is_plural(c)]
    if any(c not in table.paths and not nested.samples(frame[c], r"^\s*[\[{]") for c in who):
        return True
    if table.part is None or given.layout or table.is_keyed:
        return False
    return any(
        not signs.is_mostly_distinct(frame[c]) for c in columns.candidates(table, "item")[:1]
    )
