"""Long tables: a row for each answer."""

import dataclasses

import polars as pl

from jaxcrowd.io import names, roles
from jaxcrowd.io.answers import sides
from jaxcrowd.io.answers.reader import AnswerRows
from jaxcrowd.io.formats import nested
from jaxcrowd.io.layouts import checks, columns, impostors, item_keys, signs
from jaxcrowd.io.layouts.base import Layout
from jaxcrowd.io.notices import Caution, count, listing
from jaxcrowd.io.refusals import SeveralQuestions
from jaxcrowd.io.schema import Names, Schema
from jaxcrowd.io.table import Table

# The statuses of work that should not count.
UNWANTED = ["rejected", "expired", "cancelled", "canceled", "skipped", "active"]
UNWANTED += ["discarded", "draft", "ignored"]
_WIDE_ADVICE = ". If each annotator has a column, list them: --annotator A,B,C"


class Long(Layout):
    def propose(self, table: Table, given: Schema) -> Schema:
        schema = with_keys(table, columns.resolved_apart(table, given))
        if not schema.label:
            schema = dataclasses.replace(schema, label=_label_columns(table, schema))
        schema = _with_last_role(table, schema)
        if not given.item:
            checks.check_item(table, schema)
            schema = schema if table.key else item_keys.with_whole_key(table, schema)
        if not given.label:
            schema = checks.with_checked_label(table, schema)
        return given.kind.with_value_column(table, schema, is_label_given=bool(given.label))

    def read(self, table: Table, schema: Schema) -> AnswerRows:
        table.require_cells(
            schema.used if len(schema.label) == 1 else schema.item + schema.annotator
        )
        _describe(table, schema)
        items = schema.kind.row_items(table, schema)
        who = (
            columns.joined(table, schema.annotator) if schema.annotator else pl.lit(None, pl.String)
        )
        keys = items.to_frame("item").with_columns(annotator=who)
        if schema.run:
            keys = keys.with_columns(run=columns.joined(table, schema.run))
        answers = schema.kind.rows(table, schema, keys, schema.label)
        answers.item_columns = schema.item
        answers.spare_columns = columns.unused(table, schema.used)
        answers.own = [(items, {title: table.frame[title] for title in schema.own})]
        answers.is_unnamed = table.is_unnamed and not schema.annotator
        return answers


def with_keys(table: Table, schema: Schema) -> Schema:
    """With the item, the annotator and the run, as far as names settle them."""
    is_given = bool(schema.annotator)
    if not schema.item:
        schema = dataclasses.replace(
            schema, item=table.key or schema.kind.item_columns(table, schema)
        )
    if not schema.annotator and not table.is_unnamed:
        outer = [c for c in table.frame.columns if c not in table.packed] if table.packed else []
        who = columns.by_name(table, "annotator", [*schema.used, *outer])
        if who := who or columns.by_name(table, "annotator", schema.used):
            schema = dataclasses.replace(schema, annotator=(who,))
    if not schema.item and schema.annotator:
        schema = dataclasses.replace(schema, item=_other_id(table, schema))
    if table.has_siblings and not table.is_unnamed:
        schema = _with_files(table, schema, is_given=is_given)
    if schema.run is None and schema.item and schema.annotator:
        schema = dataclasses.replace(schema, run=item_keys.run_column(table, schema))
    return schema


def _other_id(table: Table, schema: Schema) -> Names:
    """The one column such as `response_id` that is neither a row's key nor an annotator's."""
    if sides.side_pairs(schema.spare):  # Comparisons have no one item.
        return ()
    found = [c for c in schema.spare if roles.words_of(c)[-1:] == ["id"]]
    found = [c for c in found if roles.rank(c, "label") is None and not roles.is_run(c)]
    found = [c for c in found if not signs.is_mostly_distinct(table.frame[c])]
    least = 0.9 * table.frame.height  # An annotator answers an item once, but a batch many times.
    who = [*schema.annotator, *(c for c in schema.spare if roles.is_question(c) or roles.is_run(c))]
    found = [c for c in found if c not in who and table.frame.n_unique([c, *who]) >= least]
    return tuple(found) if len(found) == 1 else ()


def _with_files(table: Table, schema: Schema, *, is_given: bool) -> Schema:
    """Where no column names the annotator or the item, each file may be one's."""
    frame = table.frame.with_columns(table.stems)

    def is_once_in_a_file(key: tuple[str, ...]) -> bool:
        return bool(key) and frame.n_unique([*key, roles.FILE]) > 0.9 * frame.height

    if not is_given and _describes_items(frame, schema):
        (who,) = schema.annotator
        notice = (
            f"{who!r} is the same for an item in every file, so it was not taken for the "
            f"annotator. If the files are versions of the same work, pass --annotator {who}"
        )
        table.notices.append(Caution(notice) if roles.is_named(who, "annotator") else notice)
        schema = dataclasses.replace(schema, annotator=())
    if not schema.annotator and not schema.item and table.part is not None:
        first = frame.columns[0]
        is_key = is_once_in_a_file((first,)) and roles.rank(first, "label") is None
        schema = dataclasses.replace(schema, item=(first,)) if is_key else schema
    if (
        not schema.annotator
        and schema.item
        and (is_once_in_a_file(schema.item) or len(schema.spare) < 2)
    ):
        return dataclasses.replace(schema, annotator=table.add_stems())
    if not schema.item and is_once_in_a_file(schema.annotator):
        return dataclasses.replace(schema, item=table.add_stems())
    return schema


def _describes_items(frame: pl.DataFrame, schema: Schema) -> bool:
    """Whether a `model` or a `user` with one value for an item made it, and did not label it."""
    if len(schema.annotator) != 1 or not schema.item:
        return False
    (who,), rank = schema.annotator, roles.rank(schema.annotator[0], "annotator")
    may_be_author = rank == 1 or roles.words_of(who)[:1] == ["reviewer"]
    most = 0.9 if rank == 2 else 0.6 * (may_be_author and signs.varies(frame, [roles.FILE], who))
    is_shared = frame.n_unique(list(schema.item)) < most * frame.height
    return is_shared and not signs.varies(frame, schema.item, who)


def _label_columns(table: Table, schema: Schema) -> tuple[str, ...]:
    """Among packed answers, a `label` beside them is gold or their vote, and no candidate."""
    inner = [c for c in table.packed if c not in schema.used]
    if len(plain := [c for c in inner if not roles.is_aside(c)] or inner) == 1:
        return tuple(plain)
    hidden = [c for c in schema.spare if inner and c not in table.packed]
    hidden += [
        c for c in schema.spare if roles.rank(c, "label") and signs.is_row_key(table.frame[c])
    ]
    table = dataclasses.replace(table, frame=table.frame.drop(set(hidden)))
    schema = dataclasses.replace(schema, columns=tuple(table.frame.columns))
    if len(asked := checks.questions(table, schema)) > 1:
        raise SeveralQuestions(table.name, asked)
    is_settled = asked and (
        table.packed or len(columns.candidates(table, "label", schema.used)) > 1
    )
    return tuple(asked) if is_settled else schema.kind.label_columns(table, schema)


def _with_last_role(table: Table, schema: Schema) -> Schema:
    """Gives the one role that no name settled to the one column left."""
    unknown = [role for role in roles.KEY_ROLES if not getattr(schema, role)]
    if table.is_unnamed and "annotator" in unknown:
        unknown.remove("annotator")
    if not unknown:
        return schema
    # `id,text,label` has no annotator: one answer an item gives no reason to look for one.
    once_each = (
        unknown == ["annotator"]
        and table.frame.n_unique(list(schema.item)) > 0.9 * table.frame.height
    )
    likely = checks.could_fill(table, schema, unknown[0])
    if len(unknown) == 1 and len(likely) == 1 and table.has_header and not once_each:
        table.notices.append(
            f"took {listing(likely)}, the one column left, as the {unknown[0]} "
            f"(--{unknown[0]} names another)"
        )
        return dataclasses.replace(schema, **{unknown[0]: tuple(likely)})  # type: ignore[arg-type]
    others = "".join(f", and the {role} with --{role} COLUMN" for role in unknown[1:])
    advice = others + _WIDE_ADVICE * ("annotator" in unknown and len(schema.spare) > 1)
    refusal = columns.absent(table, unknown[0], schema.spare, advice)
    found = checks.readings(table, schema)
    about_items = (
        roles.rank(c, "item") is not None or signs.is_prose(table.frame[c]) for c in likely
    )
    if not found and (table.part is not None or (once_each and all(about_items))):
        found = [{"annotator": roles.FILE}]
    listed = [c for c in schema.spare if nested.samples(table.frame[c], nested.LIST)]
    if not found and len(listed) == 1:
        found = [{"layout": "packed", "label": listed[0]}]
    refusal.readings = found or refusal.readings * (len(unknown) == 1 and not once_each)
    raise refusal


def _describe(table: Table, schema: Schema) -> None:
    for role in ("item", "annotator"):
        if getattr(schema, role) == (roles.FILE,):
            shown = listing(table.stems.unique(maintain_order=True), limit=4)
            table.notices.append(f"took each file or sheet for one {role} ({shown})")
    if schema.annotator == (roles.FILE,) and len(schema.label) == 1 and schema.item:
        table.notices += impostors.doubt_files(table, schema.item, schema.label[0])
    if not any(spare := schema.spare):
        return
    chosen = {role: getattr(schema, role) for role in (*roles.KEY_ROLES, "value", "prompt", "run")}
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
