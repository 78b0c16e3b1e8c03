"""The roles that names suggest in a long table are checked against its values.

Answers differ between an item's rows and still agree more than by chance. The item's own columns
do not differ, and an annotator's do not differ between that annotator's rows.
"""

import dataclasses
import itertools

import polars as pl

from jaxcrowd.io import names, roles
from jaxcrowd.io.layouts import columns, crossed, signs
from jaxcrowd.io.notices import Caution, count, listing
from jaxcrowd.io.refusals import Ambiguity, Reading
from jaxcrowd.io.roles import Role
from jaxcrowd.io.schema import Names, Schema, spelled
from jaxcrowd.io.table import Table

_MAX_COLUMNS, _MIN_ROWS, _MAX_READINGS = 40, 6, 3
_SOME_AGREEMENT = 0.15


def answer_like(table: Table, schema: Schema) -> list[str]:
    """The spare columns in which annotators differ about an item, as they do in their answers."""
    spare = [c for c in columns.unused(table, schema.used)[:_MAX_COLUMNS] if c in schema.columns]
    spare = [c for c in spare if not roles.is_result(c) and not roles.is_run(c)]
    if not spare or not schema.item or not set(schema.item) <= set(table.frame.columns):
        return []
    frame = signs.some_items(table.frame, schema.item)

    def is_answer(cells: pl.Series) -> bool:
        if signs.is_row_key(cells) or signs.is_timestamp(cells) or signs.is_free_text(cells):
            return False
        is_personal = schema.annotator and not signs.varies(frame, schema.annotator, cells.name)
        return not is_personal and signs.varies(frame, schema.item, cells.name)

    return [title for title in spare if is_answer(frame[title])]


def _agreed_on(table: Table, schema: Schema, titles: list[str]) -> list[str]:
    frame = signs.some_items(table.frame, schema.item) if titles else table.frame
    return [t for t in titles if signs.agreement_within(frame, schema.item, t) > _SOME_AGREEMENT]


def questions(table: Table, schema: Schema) -> list[str]:
    """The columns of answers, unless a name says which one is the label."""
    named = columns.candidates(table, "label", schema.used)
    if not (schema.annotator or table.is_unnamed) or schema.value or _has_repeats(table, schema):
        return []
    if len(named) == 1 and not table.packed:
        return []
    varying = answer_like(table, schema)
    found = [t for t in varying if t in named or t in _agreed_on(table, schema, [t])]
    if table.packed:  # There, all that is not a remark was asked.
        inner = (c for c in columns.unused(table, schema.used) if c in table.packed)
        inner = (c for c in inner if not signs.is_free_text(table.frame[c]))
        inner = (c for c in inner if roles.rank(c, "item") is None)
        found = [c for c in inner if c in found or not named] if len(named) != 1 else []
    if not set(named) <= set(found) or schema.kind.is_one_answer(table, found, schema.spelling):
        return []
    return found


def other_questions(table: Table, schema: Schema) -> list[str]:
    """A notice about the columns that look like answers too, beside a label that was guessed."""
    found = _agreed_on(table, schema, answer_like(table, schema))
    if not found or len(schema.label) != 1 or schema.value:
        return []
    answers = count(sum(table.frame[title].count() for title in found), "answer")
    flag = spelled([*schema.label, *found])
    return [
        f"left out {answers} to other questions, in {listing(found)}; --question {flag} reads all"
    ]


def _has_repeats(table: Table, schema: Schema) -> bool:
    if not (schema.item and schema.annotator):
        return False
    frame = signs.some_items(table.frame, schema.item)
    return frame.n_unique([*schema.item, *schema.annotator, *(schema.run or ())]) < 0.75 * len(
        frame
    )


def tells_apart(table: Table, key: Names, title: str) -> bool:
    """Whether rows repeat `key`, and mostly differ in the column when they do."""
    frame = signs.some_items(table.frame, key)
    repeats = frame.height - frame.n_unique(list(key))
    return frame.height - frame.n_unique([*key, title]) < repeats / 2


def run_column(table: Table, schema: Schema) -> Names | None:
    found = (c for c in schema.spare if roles.is_run(c))
    key = (*schema.item, *schema.annotator, *(schema.prompt or ()))
    return next(((c,) for c in found if tells_apart(table, key, c)), None)


def could_fill(table: Table, schema: Schema, role: Role) -> list[str]:
    """The columns left for a role that no name settled."""
    likely = columns.unused(table, schema.used)
    likely = [
        c for c in likely if all(roles.rank(c, r) is None for r in schema.kind.optional_roles)
    ]
    likely = [c for c in likely if not signs.is_timestamp(table.frame[c])]
    unkeyed = [c for c in likely if not signs.is_row_key(table.frame[c])]
    if role == "item":
        outer = [c for c in unkeyed if c not in table.packed] or unkeyed
        if len(outer) > 1 and schema.annotator:  # An id of the annotator is no item.
            outer = [c for c in outer if signs.varies(table.frame, schema.annotator, c)]
        return outer or likely
    if role == "label" and len(unkeyed) > 1 and schema.item and schema.annotator:
        others = [c for c in unkeyed if not signs.is_prose(table.frame[c])]
        others = [c for c in others if signs.varies(table.frame, schema.annotator, c)]
        return others if len(others) == 1 and others == answer_like(table, schema) else unkeyed
    return unkeyed


def check_item(table: Table, schema: Schema) -> None:
    """Refuses an item that is a time or a row's key, while another column groups the answers."""
    if len(schema.item) != 1 or len(schema.label) != 1 or not schema.annotator or not schema.spare:
        return
    cells = table.frame[schema.item[0]]
    if not signs.is_mostly_distinct(cells.head(2000)) or cells.n_unique() < 0.95 * len(cells):
        return
    rest = dataclasses.replace(schema, item=(), columns=tuple(set(schema.columns) - {*schema.item}))
    if found := _long_readings(table, rest, least=2 * _SOME_AGREEMENT):
        raise Ambiguity(
            f"{table.name}: {listing(schema.item)} differs in every row, so no item would have two "
            f"answers, while annotators agree within {listing([found[0]['item']])}. Name the "
            "item's column with --item",
            *found,
        )


def with_checked_label(table: Table, schema: Schema) -> Schema:
    """Mends or refuses a label that never differs within an item, as gold does not."""
    if len(schema.label) != 1 or not schema.spare:
        return schema
    (label,), frame = schema.label, signs.some_items(table.frame, schema.item)
    if frame.height < _MIN_ROWS or signs.varies(frame, schema.item, label):
        table.notices += other_questions(table, schema)
        return schema
    varying, classes = answer_like(table, schema), _classes(frame[label])
    alike = [title for title in varying if len(_classes(frame[title]) & classes) > len(classes) / 2]
    if len(alike) == 1 and len(classes) > 1:
        table.notices.append(
            Caution(
                f"{label!r} is the same in all rows of an item, as gold is, so the label was read "
                f"from {alike[0]!r}. --gold {label} uses it as gold; --label {label} reads it"
            )
        )
        return dataclasses.replace(schema, label=tuple(alike))
    named = [title for title in varying if roles.rank(title, "label") is not None]
    rivals = list(dict.fromkeys(alike + named + _agreed_on(table, schema, varying)))
    if len(classes) == 1 and not rivals and schema.model_classes is None:
        rivals = varying or _few_valued(table, schema)
    if not rivals:
        return schema
    fault = "has a single class" if len(classes) == 1 else "is the same in all rows of an item"
    raise Ambiguity(
        f"{table.name}: {label!r} is named like the label, but {fault}, and {listing(rivals)} may "
        "hold the answers. Name the right column with --label",
        *({"label": title} for title in rivals),
    )


def _classes(cells: pl.Series) -> set[str]:
    return set(names.as_text(cells.drop_nulls().unique()).str.to_lowercase())


def _few_valued(table: Table, schema: Schema) -> list[str]:
    frame = table.frame.head(2000)
    most = frame.n_unique(list(schema.item)) / 2
    found = [c for c in columns.unused(table, schema.used) if 1 < frame[c].n_unique() <= most]
    found = [c for c in found if not roles.is_result(c)]
    return [c for c in found if not schema.annotator or signs.varies(frame, schema.annotator, c)]


def readings(table: Table, schema: Schema) -> list[Reading]:
    """The flags for the roles that `schema` lacks, where the values support them."""
    found = _long_readings(table, schema, least=_SOME_AGREEMENT)
    if found or schema.annotator:
        return found
    titles = crossed.answer_columns(table, [*schema.spare, *schema.label], schema)
    titles = [title for title in titles if title not in schema.label and not roles.is_result(title)]
    return [{"layout": "wide", "annotator": spelled(titles)}] if len(titles) > 1 else []


def _long_readings(table: Table, schema: Schema, *, least: float) -> list[Reading]:
    """Those in which an annotator answers an item once and annotators agree, the best first."""
    frame = signs.some_items(table.frame, schema.item).head(20_000)
    spare = set(schema.spare)
    free = [c for c in frame.columns if c in spare and not roles.is_aside(c)][:10]
    free = [c for c in free if frame[c].n_unique() > 1 and not signs.is_timestamp(frame[c])]
    free = [c for c in free if not signs.is_row_key(frame[c]) and not roles.is_result(c)]
    options = [
        [getattr(schema, role)] if getattr(schema, role) else [(c,) for c in free]
        for role in roles.KEY_ROLES
    ]
    if table.is_unnamed:
        options[1] = [()]
    scored = []
    for item, annotator in itertools.product(*options[:2]):
        if item == annotator or (
            annotator and frame.n_unique([*item, *annotator]) < 0.9 * len(frame)
        ):
            continue
        if frame.n_unique(list(item)) == len(frame):
            continue
        for label in options[2]:
            if len(label) > 1 or label in (item, annotator) or signs.is_free_text(frame[label[0]]):
                continue
            alike = signs.agreement_within(frame, item, label[0])
            sizes = [frame[key[0]].n_unique() for key in (item, label)]
            # A column that only repeats the item agrees perfectly too.
            if alike > least and (signs.varies(frame, item, label[0]) or sizes[1] < sizes[0]):
                is_constant = not signs.varies(frame, item, label[0])
                scored.append(((is_constant, -round(alike, 2)), (item, annotator, label)))
    best = [
        keys
        for score, keys in sorted(scored, key=lambda each: each[0])
        if score[0] == min(scored)[0][0]
    ]
    return [
        {
            r: spelled(key)
            for r, key in zip(roles.KEY_ROLES, keys, strict=True)
            if key and not getattr(schema, r)
        }
        for keys in best[:_MAX_READINGS]
    ]
