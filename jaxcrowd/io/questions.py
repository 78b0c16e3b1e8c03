"""Tables that answer several questions are split into the tables of each."""

import contextlib
import dataclasses
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from jaxcrowd.errors import InputError
from jaxcrowd.io import detection, names, roles
from jaxcrowd.io.answers.classes import Spelling, encode_labels
from jaxcrowd.io.layouts import checks, columns, long, signs
from jaxcrowd.io.notices import Caution, count, listing
from jaxcrowd.io.refusals import SeveralQuestions, UnknownColumn
from jaxcrowd.io.schema import Names, Schema
from jaxcrowd.io.table import Table
from jaxcrowd.registry import KINDS

_MAX_QUESTIONS = 30


class Asked(NamedTuple):
    """One question: its tables, the flag that names its column, and its kind if that was said.

    Attributes:
        kind: As the user said; `hint` is as the tool did.
        column: The one that named the question in each row, and is gone from `tables`.
        unread: The table's other questions that this run leaves out.
    """

    name: str
    tables: list[Table]
    label: Names
    kind: str | None = None
    hint: str | None = None
    column: Names | None = None
    unread: Names = ()


def chosen(given: Schema, known: Sequence[str] = ()) -> dict[str, str | None]:
    """The questions of `--question`, each with its kind if it has one."""
    found: dict[str, str | None] = {}
    for text in given.asked:
        for part in [text] if text in known else columns.listed(text):
            name, _, kind = part.rpartition(":")
            found |= {name.strip(): kind} if name and kind in KINDS else {part.strip(): None}
    return found


def by_rows(tables: Sequence[Table], given: Schema) -> list[Asked]:
    """The questions that a column names row by row; none if there is no such column."""
    found: dict[str, list[Table]] = {}
    titles = [_question_column(table, given) for table in tables]
    if not any(titles):
        return []
    for table, title in zip(tables, titles, strict=True):
        if title is None:
            named = listing(filter(None, titles), limit=1)
            raise table.error(f"there is no column {named} of questions, as the other inputs have")
        notices = [] if title == roles.LIST else [f"the column {title!r} names the questions"]
        table = table.rows()
        if title == roles.FILE:
            table.add_stems()
        code, asked = encode_labels(table.frame[title], Spelling(given.spelling.exact), notices)
        if (blank := np.count_nonzero(code < 0)) and title != roles.LIST:
            notices.append(Caution(f"left out {count(blank, 'row')} with nothing in {title!r}"))
        for number, name in enumerate(names.as_text(asked)):
            part = table.rows(np.flatnonzero(code == number))
            part.take(title)
            # Beside words in other rows, numbers were text.
            answers = columns.candidates(part, "label")
            part.frame = part.frame.with_columns(names.narrowed(part.frame[c]) for c in answers)
            part.has_siblings &= title != roles.FILE
            part.notices += notices
            found.setdefault(name, []).append(part)
    title, label = next(filter(None, titles)), given.label
    wanted = chosen(given, list(found))
    if list(wanted) == [title]:
        wanted = {}
    is_column = any(columns.matches(tables[0].frame.columns, text) for text in label)
    if label and not (wanted or is_column) and all(columns.matches(list(found), t) for t in label):
        wanted, label = dict.fromkeys(label), ()
    kinds = {_named(list(found), name): kind for name, kind in wanted.items()} or dict.fromkeys(
        found
    )
    if others := [name for name in found if name not in kinds]:
        size = sum(table.frame.height for name in others for table in found[name])
        for name in kinds:
            found[name][0].notices.append(f"left out {count(size, 'row')} on {listing(others)}")
    return [
        Asked(name, found[name], label, kind, column=(title,), unread=tuple(others))
        for name, kind in kinds.items()
    ]


def _named(known: list[str], name: str) -> str:
    if len(found := columns.matches(known, name)) != 1:
        raise InputError(
            f"--question {name!r} is not among the questions, {listing(known, limit=30)}"
        )
    return found[0]


def by_columns(tables: Sequence[Table], given: Schema) -> list[Asked]:
    """The questions that have a column each: those of `--question`, or else all that are found."""
    wanted = chosen(given, [title for table in tables for title in table.frame.columns])
    if wanted and given.label:
        raise InputError("--label and --question both name the answers' columns; leave one out")
    found: dict[str, Asked] = {}
    for table in tables:
        titles: dict[str, str | None] = {}
        for name, kind in (wanted or {"": None}).items():
            try:
                flags = dataclasses.replace(given, label=(name,)) if name else given
                titles |= dict.fromkeys(_label_columns(table, flags), kind)
            except UnknownColumn as refusal:
                is_elsewhere = any(name in (q, *each.label) for q, each in found.items())
                if table is tables[-1] and not is_elsewhere:
                    raise refusal.under("question") if name else refusal from None
        layout = detection.layout_named(given.layout or table.layout or _recognised(table))
        for title, kind in titles.items():
            name, part = layout.short_name(title), table.rows()
            for other in set(titles) & set(part.frame.columns) - {title}:
                part.take(other)
            part.read_apart = tuple(titles)
            hint = table.kinds.get(title)
            asked = found.setdefault(name, Asked(name, [], (title,), kind, hint))
            asked.tables.append(part)
            if asked.label != (title,):  # One export puts a prefix before it, and another does not.
                found[name] = asked._replace(label=(name,), hint=asked.hint or hint)
    return list(found.values())


def _recognised(table: Table) -> str:
    return next(
        (n for n in detection.LAYOUTS if detection.layout_named(n).recognises(table)), "long"
    )


def _label_columns(table: Table, given: Schema) -> Names:
    layout = detection.layout_named(given.layout or table.layout or _recognised(table))
    if (
        given.label
        and (found := columns.matches(table.frame.columns, given.label[0], layout.label_prefix))
        and len(given.label) == 1
    ):
        return tuple(found)
    try:
        return detection.propose(table.rows(), given).label
    except SeveralQuestions as several:
        return several.titles


def _question_column(table: Table, given: Schema) -> str | None:
    titles = table.frame.columns
    if given.question_column is not None:
        found = [
            columns.named_by(table, (*titles, roles.FILE), t, "question-column", "")
            for t in given.question_column
        ]
        return next((title for each in found for title in each), None)
    is_plain = (given.layout or table.layout or "long") in ("long", "wide", "packed")
    # Among tags, such a column holds the classes.
    if (
        not is_plain
        or table.is_matrix
        or len(titles) > 200
        or (given.kind.blank_is_answer and roles.LIST not in titles)
    ):
        return None
    with contextlib.suppress(InputError):
        return _detected(table.rows(), dataclasses.replace(given, columns=tuple(titles)))
    return None


def _detected(table: Table, given: Schema) -> str | None:
    """A column with a few values that tells an annotator's answers on one item apart.

    Its name must say so, or each of its values must have labels of its own.
    """
    if table.frame.width < 4 or any(
        detection.layout_named(n).recognises(table) for n in detection.LAYOUTS
    ):
        return None
    label = [t for text in given.label for t in columns.matches(given.columns, text)]
    schema = long.with_keys(
        table, columns.resolved(table, dataclasses.replace(given, label=tuple(label)))
    )
    label = label or columns.candidates(table, "label", schema.used)
    key = (
        *schema.item,
        *(schema.annotator or (table.add_stems() if table.has_siblings else ())),
        *(schema.run or ()),
    )
    frame = signs.some_items(table.frame, schema.item)
    few = [c for c in schema.spare if c not in label and (c == roles.LIST or not roles.is_aside(c))]
    few = [
        c
        for c in few
        if not roles.is_run(c) and 1 < frame[c].drop_nulls().n_unique() <= _MAX_QUESTIONS
    ]
    others = [c for c in schema.spare if roles.is_named(c, "item")]
    if others and len(label) == len(schema.item) == 1 and not given.item:
        # A `task` may be the question, beside an `id`.
        is_few = frame[schema.item[0]].n_unique() <= _MAX_QUESTIONS
        if (
            is_few
            and _has_own_labels(frame, schema.item[0], label[0])
            and checks.tells_apart(table, key, others[0])
        ):
            return schema.item[0]
    flagged = list(chosen(given))
    for title in sorted(few, key=lambda c: not roles.is_question(c)):
        is_named = roles.is_question(title) or (flagged == [title] and bool(label))
        # Comparisons have no one item, and a `question` is what they are made on.
        if is_named and "prompt" in given.kind.own_flags:
            if roles.rank(title, "item") is None:
                return title
            continue
        has_own = len(label) == 1 and _has_own_labels(frame, title, label[0])
        if has_own and title == roles.LIST:
            return title
        if (
            schema.item
            and (is_named or (has_own and schema.annotator))
            and checks.tells_apart(table, key, title)
        ):
            return title
    return None


def _has_own_labels(frame: pl.DataFrame, title: str, label: str) -> bool:
    pairs = frame[[title, label]].drop_nulls().unique()
    return pairs[label].is_unique().all() and 2 * pairs[title].n_unique() <= pairs.height
