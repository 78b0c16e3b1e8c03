"""Long tables: a row for each answer."""

import dataclasses

import polars as pl

from jaxcrowd.io import names, roles
from jaxcrowd.io.answers.reader import AnswerRows
from jaxcrowd.io.layouts import columns
from jaxcrowd.io.layouts.base import Layout
from jaxcrowd.io.notices import Caution, count, listing
from jaxcrowd.io.roles import Role
from jaxcrowd.io.schema import Schema
from jaxcrowd.io.table import Table

# The statuses of work that should not count.
UNWANTED = ["rejected", "expired", "cancelled", "canceled", "skipped", "active"]
_ROLES: tuple[Role, ...] = ("item", "annotator", "label")
_WIDE_ADVICE = ". If each annotator has a column, list them: --annotator A,B,C"


class Long(Layout):
    def propose(self, table: Table, given: Schema) -> Schema:
        schema, kind = columns.resolved_apart(table, given), given.kind
        if not schema.item:
            schema = dataclasses.replace(schema, item=kind.item_columns(table, schema))
        if not schema.annotator and (found := columns.by_name(table, "annotator", schema.used)):
            schema = dataclasses.replace(schema, annotator=(found,))
        if not schema.label:
            schema = dataclasses.replace(schema, label=kind.label_columns(table, schema))
        schema = _with_last_role(table, schema)
        return kind.with_value_column(table, schema, is_label_given=bool(given.label))

    def read(self, table: Table, schema: Schema) -> AnswerRows:
        table.require_cells(
            schema.used if len(schema.label) == 1 else schema.item + schema.annotator
        )
        _describe(table, schema)
        items = schema.kind.row_items(table, schema)
        who = columns.joined(table, schema.annotator) if schema.annotator else pl.lit(schema.owner)
        keys = items.to_frame("item").with_columns(annotator=who)
        answers = schema.kind.rows(table, schema, keys, schema.label)
        answers.item_columns = schema.item
        answers.spare_columns = columns.unused(table, schema.used)
        answers.own = [(items, {title: table.frame[title] for title in schema.own})]
        return answers


def _with_last_role(table: Table, schema: Schema) -> Schema:
    """Gives the one role that no name settled to the file's owner, or to the one column left."""
    unknown = [role for role in _ROLES if not getattr(schema, role)]
    if not unknown:
        return schema
    # `id,text,label` has no annotator: one answer an item gives no reason to look for one.
    once_each = (
        unknown == ["annotator"]
        and table.frame.n_unique(list(schema.item)) > 0.9 * table.frame.height
    )
    if once_each and schema.owner:
        table.notices.append(f"read as the answers of one annotator, {schema.owner!r}")
        return schema
    likely = columns.unused(table, schema.used)
    likely = [
        c for c in likely if all(roles.rank(c, r) is None for r in schema.kind.optional_roles)
    ]
    if len(unknown) == 1 and len(likely) == 1 and table.has_header and not once_each:
        table.notices.append(
            f"took {listing(likely)}, the one column left, as the {unknown[0]} "
            f"(--{unknown[0]} names another)"
        )
        return dataclasses.replace(schema, **{unknown[0]: tuple(likely)})  # type: ignore[arg-type]
    others = "".join(f", and the {role} with --{role} COLUMN" for role in unknown[1:])
    advice = others + _WIDE_ADVICE * ("annotator" in unknown and len(schema.spare) > 1)
    raise columns.absent(table, unknown[0], schema.spare, advice)


def _describe(table: Table, schema: Schema) -> None:
    if not any(spare := schema.spare):
        return
    chosen = {role: getattr(schema, role) for role in (*_ROLES, "value", "prompt")}
    parts = [f"{role}: {listing(found)}" for role, found in chosen.items() if found]
    table.notices.append(
        f"read the columns {'; '.join(parts)}; ignored {count(len(spare), 'other')} "
        f"({listing(spare, limit=4)})"
    )
    for column in spare:
        if roles.rank(column, "gold") is not None:
            table.notices.append(f"--gold {column!r} would take that column as known labels")
        if column.casefold() == "status":
            words = names.as_text(table.frame[column]).str.to_lowercase()
            if unwanted := words.is_in(UNWANTED).sum():
                table.notices.append(
                    Caution(
                        f"{column!r} marks {count(int(unwanted), 'row')} as rejected, expired or "
                        "cancelled, but they were kept; remove them if they should not count"
                    )
                )
