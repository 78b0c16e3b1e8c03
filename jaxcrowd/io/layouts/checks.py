"""The roles that names suggest in a long table are checked against its values.

Answers differ between an item's rows and still agree more than by chance. The item's own columns
do not differ, and an annotator's do not differ between that annotator's rows.
"""

import dataclasses
import itertools

import polars as pl

from jaxcrowd.io import names, roles
from jaxcrowd.io.layouts import columns, crossed, impostors, item_keys, signs
from jaxcrowd.io.notices import Caution, count, listing
from jaxcrowd.io.refusals import Ambiguity, Reading
from jaxcrowd.io.roles import Role
from jaxcrowd.io.schema import Names, Schema, spelled
from jaxcrowd.io.table import Table

_MAX_COLUMNS, _MIN_ROWS, _MAX_READINGS, _MAX_FREE = 40, 6, 3, 8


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
    return [
        t for t in titles if signs.agreement_within(frame, schema.item, t) > signs.SOME_AGREEMENT
    ]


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
        inner = (c for c in inner if not signs.is_personal(table.frame, schema.annotator, c))
        found = [c for c in inner if c in found or not named] if len(named) != 1 else []
    if not set(named) <= set(found) or schema.kind.is_one_answer(table, found, schema.spelling):
        return []
    return [title for title in found if not _is_code_of(table.frame, title, found)]


def _is_code_of(frame: pl.DataFrame, title: str, others: list[str]) -> bool:
    """Whether the column numbers the words of another, as `label_id` does those of `label`."""
    words = [c for c in others if frame[c].dtype == pl.String and frame[title].dtype.is_integer()]
    return roles.words_of(title)[-1:] in (["id"], ["code"], ["index"]) and any(
        frame.n_unique([title, c]) == frame[title].n_unique() == frame[c].n_unique() for c in words
    )


def other_questions(table: Table, schema: Schema) -> list[str]:
    """A notice about the columns that look like answers too, beside a label that was guessed."""
    found = _agreed_on(table, schema, answer_like(table, schema))
    found = [title for title in found if not item_keys.describes_item(table.frame[title])]
    if not found or len(schema.label) != 1 or schema.value:
        return []
    answers = count(sum(table.frame[title].count() for title in found), "answer")
    flag = spelled([*schema.label, *found])
    said = (
        f"left out {answers} to other questions, in {listing(found)}; --question {flag} reads all"
    )
    (label,) = schema.label
    if _agreed_on(table, schema, [label]):
        return [said]
    frame = signs.some_items(table.frame, schema.item)
    if roles.is_score(label) and signs.agreement_within(frame, schema.item, label) < 0.05:
        raise Ambiguity(
            f"{table.name}: annotators do not agree on {label!r}, which may be how sure they "
            f"were, but do on {listing(found)}. Name the column of answers with --label",
            *({"label": title} for title in found),
        )
    return [Caution(f"annotators hardly agree on {label!r}, read as the label; {said}")]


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
        is_own = others == answer_like(table, schema) or schema.annotator == (roles.FILE,)
        return others if len(others) == 1 and is_own else unkeyed
    return unkeyed


def check_item(table: Table, schema: Schema) -> None:
    """Refuses an item that is a time or a row's key, while another column groups the answers."""
    if len(schema.item) != 1 or len(schema.label) != 1 or not schema.annotator or not schema.spare:
        return
    cells = table.frame[schema.item[0]]
    if not signs.is_mostly_distinct(cells.head(2000)) or cells.n_unique() < 0.95 * len(cells):
        return
    rest = dataclasses.replace(schema, item=(), columns=tuple(set(schema.columns) - {*schema.item}))
    if found := _long_readings(table, rest, least=2 * signs.SOME_AGREEMENT):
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
    if (
        frame.height >= 4 * _MIN_ROWS
        and signs.is_prose(frame[label])
        and _is_unique_to_items(frame, schema)
    ):
        raise Ambiguity(
            f"{table.name}: {label!r} is named like the label, but holds free text. Name the "
            "column of answers with --label",
            *({"label": title} for title in answer_like(table, schema) if title != label),
        )
    if frame.height < _MIN_ROWS or signs.varies(frame, schema.item, label):
        table.notices += other_questions(table, schema)
        return schema
    varying, classes = answer_like(table, schema), _classes(frame[label])
    alike = [title for title in varying if len(_classes(frame[title]) & classes) > len(classes) / 2]
    alike = [
        c for c in alike if signs.agreement_across(frame, [label, c]) > 2 * signs.SOME_AGREEMENT
    ]
    if len(alike) == 1:
        table.notices.append(
            Caution(
                f"{label!r} is the same in all rows of an item, as gold is, so the label was read "
                f"from {alike[0]!r}. --gold {label} uses it as gold; --label {label} reads it"
            )
        )
        return dataclasses.replace(schema, label=tuple(alike))
    named = [title for title in varying if roles.rank(title, "label") is not None]
    # A few unanimous items are no surprise, and a few answers may agree by luck.
    agreed = _agreed_on(table, schema, varying) if frame.height >= 4 * _MIN_ROWS else []
    rivals = list(dict.fromkeys(alike + named + agreed))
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


def _is_unique_to_items(frame: pl.DataFrame, schema: Schema) -> bool:
    """Classes may be whole sentences too, but many items share those."""
    return frame.n_unique(schema.label) > 0.9 * frame.n_unique([*schema.item, *schema.label])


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
    titles = crossed.answer_columns(table, [*schema.spare, *schema.label], schema)
    titles = [c for c in titles if c not in schema.label and not roles.is_result(c)]
    titles = [c for c in titles if not roles.is_tally(c) and not signs.is_prose(table.frame[c])]
    if not schema.annotator and len(titles) > 1:
        titles = impostors.annotators_among(table.rows(), titles)
        if not signs.agreement_across(table.frame, titles) < signs.SOME_AGREEMENT:
            return [{"layout": "wide", "annotator": spelled(titles)}]
    found = _long_readings(table, schema, least=signs.SOME_AGREEMENT)
    if not found and len(schema.item) == 1 and not schema.annotator:  # A `subject` may be a person.
        freed = dataclasses.replace(schema, item=())
        return _long_readings(table, freed, least=signs.SOME_AGREEMENT)
    return found


def _long_readings(table: Table, schema: Schema, *, least: float) -> list[Reading]:
    """Those in which an annotator answers an item once and annotators agree, the best first."""
    frame = signs.some_items(table.frame, schema.item).head(20_000)
    free = [c for c in columns.unused(table, schema.used) if c in schema.columns][:_MAX_FREE]
    free = [c for c in free if frame[c].n_unique() > 1 and not signs.is_timestamp(frame[c])]
    free = [c for c in free if not signs.is_row_key(frame[c]) and not roles.is_result(c)]
    singles: list[Names] = [(title,) for title in free]
    labels = [schema.label] if schema.label else singles
    labels = [key for key in labels if len(key) == 1 and not signs.is_free_text(frame[key[0]])]
    found: dict[tuple[Names, ...], tuple[bool, float]] = {}
    for items in ([schema.item],) if schema.item else (singles, itertools.combinations(free, 2)):
        for item in items:
            if (who := _annotator_for(frame, item, schema, singles, table.is_unnamed)) is not None:
                rest = (label for label in labels if label[0] not in (*item, *who))
                found |= {(item, who, key): _merit(frame, item, key[0]) for key in rest}
        if found := {keys: merit for keys, merit in found.items() if merit[1] > least}:
            break
    # Answers differ at times; a column that never does is more likely the item's own.
    best = [keys for keys in found if found[keys][0] == max(found.values())[0]]
    return [
        {
            role: spelled(key)
            for role, key in zip(roles.KEY_ROLES, keys, strict=True)
            if key and not getattr(schema, role)
        }
        for keys in sorted(best, key=found.__getitem__, reverse=True)[:_MAX_READINGS]
    ]


def _annotator_for(
    frame: pl.DataFrame, item: Names, schema: Schema, singles: list[Names], is_unnamed: bool
) -> Names | None:
    """The key with the fewest values that leaves hardly a repeat beside `item`."""
    if frame.n_unique(item) == frame.height:
        return None
    if is_unnamed:
        return ()
    keys = [schema.annotator] if schema.annotator else singles
    keys = [key for key in keys if not set(key) & set(item)]
    keys = [key for key in keys if frame.n_unique([*item, *key]) >= 0.9 * frame.height]
    return min(keys, key=frame.n_unique, default=None)


def _merit(frame: pl.DataFrame, item: Names, label: str) -> tuple[bool, float]:
    """Whether annotators ever differ, and how well they agree."""
    if frame[label].n_unique() >= frame.n_unique(item):  # It is the item, and the item the label.
        return False, 0.0
    return signs.varies(frame, item, label), signs.agreement_within(frame, item, label)
