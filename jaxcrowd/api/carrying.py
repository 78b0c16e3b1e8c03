"""The items' own columns go into a verb's table, or into the tasks for a tool."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from jaxcrowd.api.grouping import ColumnNames, own_columns
from jaxcrowd.io import names, tasks
from jaxcrowd.io.answers.sheets import ANNOTATOR_MARK, ITEM_MARK
from jaxcrowd.io.jobs import Job
from jaxcrowd.io.notices import Caution, count, listing
from jaxcrowd.io.tasks import Tasks

_SIDES = ("left", "right")


def described(jobs: Sequence[Job]) -> Job:
    """A job with the items of all the questions, and all their columns."""
    first = jobs[0]
    if len(jobs) == 1:
        return first
    parts = [pl.DataFrame([job.items.rename("\0"), *job.item_data]) for job in jobs]
    whole = (
        names.stacked(parts).group_by("\0", maintain_order=True).agg(pl.all().drop_nulls().first())
    )
    known = [job.tasks for job in jobs if job.tasks is not None]
    return Job(
        whole["\0"],
        first.annotators,
        first.question,
        [],
        item_data=whole.drop("\0"),
        item_name=first.item_name,
        carried=tuple(dict.fromkeys(title for job in jobs for title in job.carried)),
        tasks=names.stacked(known) if known else None,
        schemas=first.schemas,
    )


def kept_columns(job: Job, keep: ColumnNames) -> pl.DataFrame:
    """The columns that outputs carry, with a row for each item. `keep` may name the id's own."""
    titles = own_columns(job, "--keep", keep, with_id=True)
    if keep is None:
        titles = list(job.carried)
    elif len(job.schemas[0].item if job.schemas else ()) > 1:  # The parts of a key always come.
        titles = list(dict.fromkeys([*(c for c in job.carried if _is_key_part(job, c)), *titles]))
    return pl.DataFrame([job.item_data.get_column(t, default=job.items.rename(t)) for t in titles])


def _is_key_part(job: Job, title: str) -> bool:
    return any(
        part == title or part.endswith((f".{title}", f":{title}")) for part in job.schemas[0].item
    )


def carrying(table: pl.DataFrame, items: pl.Series, kept: pl.DataFrame) -> pl.DataFrame:
    """With `kept`, whose rows are `items`, after the table's own columns."""
    if not kept.width:
        return table
    keys = (
        {"item": ""} if "item" in table else {side: f"{side}_" for side in _SIDES if side in table}
    )
    added: dict[str, pl.Series] = {}
    for key, prefix in keys.items():
        code = names.lookup(items, table[key])
        for column in kept:
            title = prefix + column.name
            while title in table or title in added:
                title = f"item_{title}"
            added[title] = column.extend_constant(None, 1).gather(code)
    return table.with_columns(pl.DataFrame(added))


def as_tasks(
    tool: str, table: pl.DataFrame, job: Job, keep: ColumnNames, notices: list[str]
) -> Tasks:
    """A task for each item of the table, or pair of them, in its order."""
    key = ["item"] if "item" in table else list(_SIDES)
    who = names.as_text(table.get_column("annotator", default=pl.Series([None] * len(table))))
    asked = table.select(*key, who=who).group_by(key, maintain_order=True)
    rows = asked.agg(pl.col("who").drop_nulls().unique(maintain_order=True).str.join(","))
    own = kept_columns(job, "all" if keep is None else keep)
    if job.item_name and job.item_name not in own and "item" in table:
        own = pl.DataFrame([job.items.rename(job.item_name), *own])
    data = carrying(rows.select(key), job.items, own.rename(lambda title: f"\0{title}"))
    data = data.drop("item", strict=False).rename(lambda title: title.replace("\0", ""))
    marks = pl.DataFrame([rows["item"].rename(ITEM_MARK)] if "item" in table else [])
    if who.count():
        marks = pl.DataFrame([*marks, rows["who"].rename(ANNOTATOR_MARK)])
        where = (
            "Toloka chooses the annotators"
            if tool == "toloka"
            else f"{ANNOTATOR_MARK!r} names whom to ask"
        )
        notices.append(
            f"wrote {count(len(rows), 'task')} for {count(len(table), 'answer')}; {where}"
        )
    originals: list[Any] = [None] * len(rows)
    if any(schema.slots and schema.layout == "mturk" for schema in job.schemas) and tool == "mturk":
        notices.append(
            Caution("a row is one item, so a template for several a HIT must be changed")
        )
    if job.tasks is not None and "item" in table and (keep is None or tool == "label_studio"):
        known = job.tasks.drop_nulls("item").unique("item", keep="first")
        place = names.lookup(names.tidy(known["item"]), rows["item"])
        originals = known["data"].extend_constant(None, 1).gather(place).to_list()
    return tasks.tasks_for(tool, data, marks, originals, notices)


def as_predictions(
    tables: Sequence[tuple[Job, pl.DataFrame]], job: Job, keep: ColumnNames, notices: list[str]
) -> Tasks:
    """Label Studio's tasks, each with one prediction that answers all the questions."""
    found = as_tasks("label_studio", job.items.to_frame("item"), job, keep, notices)
    assert isinstance(found.content, list)
    results: list[list[dict[str, Any]]] = [[] for _ in found.content]
    scores = np.full(len(results), np.nan)
    for each, table in tables:
        labels, name = each.kind.labels(table), each.question.name
        control = each.question.control or _guessed_control(labels, name, found.content, notices)
        if control["type"] in ("choices", "taxonomy") and "score" in table and "label" in table:
            labels = table.select("item", "label")  # A rating that was asked as a choice.
        place = names.lookup(job.items, labels["item"])
        for number, answer in zip(place, labels["label"].to_list(), strict=True):
            if answer is not None:
                results[number] += [tasks.prediction(name, control, answer)] * (answer != [])
        sure = each.kind.confidences(table)
        if sure is not None:
            scores[place] = np.fmin(scores[place], sure.to_numpy())
    for task, result, score in zip(found.content, results, scores.tolist(), strict=True):
        made = {"model_version": "jaxcrowd", "result": result}
        task["predictions"] = [made | ({} if np.isnan(score) else {"score": score})] * bool(result)
    return found


def _guessed_control(
    labels: pl.DataFrame, name: str, made: Sequence[dict[str, Any]], notices: list[str]
) -> dict[str, str]:
    fields = [key for key in made[0]["data"] if key != ITEM_MARK]
    usual = [key for key in fields if key in ("text", "image", "audio", "video", "html")]
    target = (usual or fields or ["text"])[0]
    form = "number" if labels["label"].dtype.is_float() else "choices"
    notices.append(
        Caution(
            f"the predictions need a labelling config with <{form.title()} name={listing([name])} "
            f"toName={listing([target])}>; only Label Studio's JSON export says what yours has"
        )
    )
    return {"type": form, "to_name": target}
