"""From a user's files to a `Job`: each becomes a `Table`, which is read by its `Schema`."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from jaxcrowd.errors import InputError
from jaxcrowd.io import names, rosters
from jaxcrowd.io.answers import runs, unnamed
from jaxcrowd.io.answers.reader import AnswerRows
from jaxcrowd.io.detection import as_numbered, layout_named, propose
from jaxcrowd.io.formats import sources
from jaxcrowd.io.item_data import constant_columns, with_items
from jaxcrowd.io.jobs import Job, Question
from jaxcrowd.io.known import with_gold
from jaxcrowd.io.notices import count, listing, prefixed
from jaxcrowd.io.options import ReadOptions
from jaxcrowd.io.schema import Schema
from jaxcrowd.io.table import Table


def job_of(
    tables: Sequence[Table],
    given: Schema,
    options: ReadOptions,
    name: str | None = None,
    others: Sequence[str] = (),
    unread: Sequence[str] = (),
) -> Job[Any]:
    """The job in tables that answer one question. It may have a `name`.

    Of the other questions in the user's file, this run reads `others`, and leaves `unread`.
    """
    gold = options.get("gold")
    column = gold if isinstance(gold, str) and not sources.exists(gold) else None
    notices: list[str] = []
    schemas, parts = [], []
    for table in tables:
        schema, part, said = _answers_in(table.rows(), given, column)
        schemas.append(schema)
        parts.append(part)
        notices += prefixed(table.name, said) if len(tables) > 1 else said
    title = tables[0].name if len(tables) == 1 else f"the {len(tables)} inputs"
    if column and not any(column in table.frame for table in tables):
        raise InputError(f"--gold {column}: no such file, and no such column in {title}")
    answers = _pooled(_combined(parts), given, notices)
    del part, parts  # Encoding needs the memory.
    answers.frame, excluded = rosters.without(answers.frame, given.exclude, notices)

    annotations, items, annotators, classes, more = given.kind.encode(
        answers, given, title, notices
    )
    layout, label = layout_named(str(schemas[0].layout)), schemas[0].label
    name = name or (layout.short_name(label[0]) if len(label) == 1 else "label")
    control = tables[0].controls.get(name)
    more = {"is_anonymous": answers.is_unnamed, **more}
    item_data = constant_columns(items, answers.own)
    key = answers.item_columns[0] if len(answers.item_columns) == 1 else None
    job = Job(
        items,
        annotators,
        Question(name, given.kind, annotations, classes, control=control, **more),
        notices,
        item_column=key,
        item_name=key and layout.item_name(tables[0], key),
        item_data=item_data,
        carried=tuple(c for c in layout.carried(schemas[0]) if c in item_data.columns),
        tasks=answers.tasks,
        excluded=excluded,
        schemas=tuple(schemas),
    )
    _describe(job)
    if (described := options.get("items")) is not None:
        job = with_items(job, described, tuple(answers.item_columns))
    unread = [*unread, *answers.unread]
    job = with_gold(job, None if column else gold, answers, given, others, unread)
    job.notices.extend(given.kind.doubts(job))
    return job


def _answers_in(
    table: Table, given: Schema, gold: str | None
) -> tuple[Schema, AnswerRows, list[str]]:
    table = as_numbered(table, given)
    known = table.take(gold) if gold and gold in table.frame.columns else None
    schema = propose(table, given)
    layout = layout_named(str(schema.layout))
    part = layout.read(table, schema)
    if known is not None:
        part.gold = pl.DataFrame({"item": layout.gold_items(table, schema), "label": known})
    return schema, given.kind.parsed(part, table, schema), table.notices


def _combined(parts: Sequence[AnswerRows]) -> AnswerRows:
    if len({part.form == "labels" for part in parts}) > 1:
        raise InputError(
            "some files list their labels, and others give a yes or no for each class; an absent "
            "label means something different in each, so bring them to one form"
        )
    if len(units := {part.unit or "bare numbers" for part in parts}) > 1:
        raise InputError(
            f"the files write their numbers differently ({listing(sorted(units))}), so they may "
            "not be on one scale; write them in the same way"
        )
    if len({part.is_unnamed for part in parts}) > 1:
        raise InputError("some files name their annotators and others do not; read them apart")
    tasks = [part.tasks for part in parts if part.tasks is not None]
    golds = [part.gold.drop_nulls() for part in parts if part.gold is not None]
    controls = [part.control for part in parts if part.control is not None]
    return dataclasses.replace(
        parts[0],
        frame=names.stacked([part.frame for part in parts]),
        control=names.stacked(controls) if controls else None,
        gold=names.stacked(golds) if golds else None,
        tasks=names.stacked(tasks) if tasks else None,
        gapless=all(part.gapless for part in parts),
        own=[own for part in parts for own in part.own],
    )


def _pooled(answers: AnswerRows, given: Schema, notices: list[str]) -> AnswerRows:
    """With one answer for a judge's runs, and stand-ins for annotators without names."""
    if answers.is_unnamed:
        if given.exclude:
            raise InputError("the answers do not say whose they are, so --exclude has nobody")
        notices.append(
            "the answers do not say whose they are, so all count alike and nobody can be judged"
        )
        if "item" in answers.frame:
            answers.frame = unnamed.with_places(answers.frame)
        return answers
    if given.run is None and "run" not in answers.frame:
        answers.frame = runs.from_names(answers.frame)
    if "run" not in answers.frame:
        return answers
    frame = answers.frame.with_columns(names.tidy(answers.frame["annotator"]))
    is_run = frame["run"].is_not_null() & frame["annotator"].is_not_null()
    pooled = given.kind.pooled(dataclasses.replace(answers, frame=frame.filter(is_run)), given)
    notices.append(
        f"pooled {count(is_run.sum(), 'answer')} from numbered runs into {pooled.height:,}, as a "
        "judge counts once an item (--run '[]' does not pool them)"
    )
    answers.frame = names.stacked([frame.filter(~is_run).drop("run"), pooled])
    return answers


def _describe(job: Job) -> None:
    answers = job.num_answers
    job.notices.append(f"read {job.counts}")
    if unanswered := np.count_nonzero(answers == 0):
        shown = listing(job.items.filter(answers == 0), limit=3)
        job.notices.append(f"{count(unanswered, 'item has', 'items have')} no answer ({shown})")
