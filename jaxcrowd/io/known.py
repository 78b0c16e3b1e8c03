"""A job gets its gold: from a column, a table, a tool's export, or the export's control items."""

import dataclasses
from collections.abc import Mapping, Sequence

import numpy as np
import polars as pl

from jaxcrowd.errors import InputError
from jaxcrowd.io import detection, names, roles
from jaxcrowd.io.answers import sheets
from jaxcrowd.io.answers.gold import Gold, encode_gold, gold_table, read_gold_answers
from jaxcrowd.io.answers.reader import AnswerReader, AnswerRows
from jaxcrowd.io.exports.base import Export
from jaxcrowd.io.formats import sources
from jaxcrowd.io.formats.sources import Source
from jaxcrowd.io.item_data import constant_columns
from jaxcrowd.io.jobs import Job
from jaxcrowd.io.layouts import columns
from jaxcrowd.io.notices import count, listing, prefixed
from jaxcrowd.io.schema import Schema
from jaxcrowd.io.table import Table
from jaxcrowd.registry import LAYOUTS


def with_gold(
    job: Job,
    source: Source,
    answers: AnswerRows,
    given: Schema,
    others: Sequence[str],
    unread: Sequence[str],
) -> Job:
    """The same gold may answer the file's other questions too, whether they are read or not."""
    rows = None if answers.gold is None else AnswerRows(answers.gold)
    if source is not None:
        label = job.schemas[0].label
        like = dataclasses.replace(
            given, item=tuple(answers.item_columns), label=label, encoding=job.encoding
        )
        source = sources.companion(source, "gold", job.encoding, job.limits)
        whole = gold_table(source, detection.flatten_for(Schema(like.kind)))
        table = _as_export(whole, like) or _of_question(whole, job, like, others, unread)
        if table is not None and table.layout:
            table.read_apart = tuple(c for c in table.frame.columns if c.endswith(tuple(others)))
            table = _marked_sheet(table, job, like) or table
        if table is None and not others:
            raise whole.error(f"it answers another question than {job.question.name!r}")
        if table is None:
            job.notices.append("the gold has nothing on this question")
        elif with_own_form := given.kind.with_gold_answers(job, table, like):
            return with_own_form
        else:
            read_fn = _exported_answers if table.layout else _listed_answers
            rows = read_fn(table, job, like)
            rows.frame = rows.frame.with_columns(
                item=names.with_zeros(job.items, rows.frame["item"])
            )
    return _with_answers(job, rows, answers.control, given)


def _as_export(table: Table, like: Schema) -> Table | None:
    """The gold as a tool's export, as when an expert did `sample`'s tasks there."""
    plain = Schema(like.kind)
    for name in LAYOUTS:
        layout = detection.layout_named(name)
        if isinstance(layout, Export) and (
            (found := layout.unpack(table.rows(), plain)) or layout.recognises(table)
        ):
            return dataclasses.replace(found or table, layout=name)
    return None


def _read(table: Table, job: Job, given: Schema) -> tuple[AnswerRows, Schema]:
    """The export's answers to the job's question."""
    layout, titles = detection.layout_named(str(table.layout)), table.frame.columns
    label = columns.matches(titles, job.question.name, layout.label_prefix)
    item = columns.matches(titles, job.item_name, layout.item_prefix) if job.item_name else []
    given = dataclasses.replace(
        given, label=tuple(label), item=() if _is_marked(table) else tuple(item)
    )
    schema = detection.propose(table, given)
    return layout.read(table, schema), schema


def _is_marked(table: Table) -> bool:
    return any(title.endswith(sheets.ITEM_MARK) for title in table.frame.columns)


def _marked_sheet(table: Table, job: Job, like: Schema) -> Table | None:
    """For comparisons, `sample`'s tasks as the sheet that they stand for: keys and winners."""
    if job.question.matchups is None or not _is_marked(table):
        return None
    rows = _read(table, job, Schema(AnswerReader()))[0].frame.drop_nulls("annotator")
    return Table(rows["item", "label"], table.name, notices=table.notices)


def _exported_answers(table: Table, job: Job, like: Schema) -> AnswerRows:
    rows, schema = _read(table, job, Schema(like.kind, spelling=like.spelling, scale=like.scale))
    frame = like.kind.parsed(rows, table, schema).frame.drop_nulls("annotator").drop("annotator")
    if not _is_marked(table) and (names.lookup(job.items, frame["item"]) < 0).all():
        frame = frame.with_columns(item=_by_their_data(frame["item"], rows, job))
    job.notices.extend(prefixed(table.name, table.notices))
    return AnswerRows(frame, rows.form)


def _by_their_data(ids: pl.Series, rows: AnswerRows, job: Job) -> pl.Series:
    """The job's items for the ids that a tool gave to tasks with the same data."""
    own_ids = ids.unique()
    own = constant_columns(names.tidy(own_ids), rows.own)
    for known in job.item_data:
        if known.name in own and known.is_unique().all():
            place = names.lookup(names.tidy(known), own[known.name])
            items = job.items.extend_constant(None, 1).gather(place)
            return items.gather(names.lookup(names.tidy(own_ids), ids))
    return ids


def _listed_answers(table: Table, job: Job, like: Schema) -> AnswerRows:
    if job.question.name in table.frame and not set(like.label) & set(table.frame.columns):
        like = dataclasses.replace(like, label=(job.question.name,))
    return read_gold_answers(table, like, job.classes, job.notices)


def _of_question(
    table: Table, job: Job, like: Schema, others: Sequence[str], unread: Sequence[str]
) -> Table | None:
    """The rows that name this question, or the column that is named after it."""
    name, titles = job.question.name, table.frame.columns
    for title in filter(roles.is_question, titles):
        asked = names.as_text(names.tidy(table.frame[title]))
        if asked.is_in([name, *others, *unread]).any():
            found = table.rows(np.flatnonzero((asked == name).fill_null(False)))
            found.take(title)
            filled = [c for c in found.frame if c.name in ("label", sheets.NONE_APPLY)]
            is_blank = bool(filled) and all(names.tidy(c).is_null().all() for c in filled)
            return None if found.frame.is_empty() or (is_blank and others) else found
    if not others:
        return None if len(titles) == 2 and titles[1] in unread else table
    named: Mapping[str, list[str]] = {
        question: [
            c for c in titles if roles.words_of(question) in (roles.words_of(c), _without_gold(c))
        ]
        for question in (name, *others)
    }
    if not any(named.values()):
        raise table.error(
            f"the job has the questions {listing(named)}, and the gold does not say which it "
            "answers. Give it a column 'question', or a column named after each; or choose one "
            "with --question"
        )
    if not named[name]:
        return None
    found, key = table.rows(), columns.item_key(table, like.item)
    found.frame = table.frame[list(key)].with_columns(gold=table.frame[named[name][0]])
    return dataclasses.replace(found, widths=None, header=None)


def _without_gold(title: str) -> list[str]:
    return [word for word in roles.words_of(title) if roles.rank(word, "gold") is None]


def _with_answers(
    job: Job, rows: AnswerRows | None, control: pl.DataFrame | None, given: Schema
) -> Job:
    """Adds the user's gold, and beneath it the answers of an export's control items."""
    found, known = job.classes, None
    if rows is not None:
        known, found = encode_gold(rows, found, given, job.notices, strict=True)
        _check_gold_items(job, known)
    if control is not None and control.height:
        gold, found = encode_gold(AnswerRows(control), found, given, job.notices, strict=False)
        job.notices.append(f"took the answers of {count(len(gold.items), 'control item')} as gold")
        known = gold if known is None else known.over(gold)
    if known is None:
        return job
    return job.extended(classes=found[len(job.classes) :]).with_question(known=known)


def _check_gold_items(job: Job, gold: Gold) -> None:
    absent = gold.items.filter(names.lookup(job.items, gold.items) < 0)
    if len(absent) == len(gold.items):
        shown = listing(absent, limit=3) or "none"
        raise InputError(
            f"no gold label is about an annotated item: gold has {shown}, and the annotations "
            f"have {listing(job.items, limit=3)}. Use the same ids in both"
        )
    job.notices.append(f"{job.kind.gold_notice} {count(len(gold.items) - len(absent), 'item')}")
    if len(absent):
        job.notices.append(
            f"{count(len(absent), 'gold item')} ({listing(absent, limit=3)}) not in the "
            "annotations: of use only with --features"
        )
