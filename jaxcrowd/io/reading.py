"""From a user's files to a `Job`."""

import dataclasses
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Literal, TypedDict

import numpy as np
import polars as pl

from jaxcrowd.annotations import Annotations, MultiLabelAnnotations
from jaxcrowd.errors import InputError
from jaxcrowd.io import names
from jaxcrowd.io.answers import choices, classes, tags
from jaxcrowd.io.answers.classes import Spelling
from jaxcrowd.io.answers.gold import Gold, encode_gold, read_gold_answers
from jaxcrowd.io.answers.keys import AnswerKeys
from jaxcrowd.io.answers.rows import AnswerRows, Reading, combined, stacked
from jaxcrowd.io.exports import label_studio
from jaxcrowd.io.formats import sources
from jaxcrowd.io.formats.sources import Source
from jaxcrowd.io.jobs import Job, K, Question
from jaxcrowd.io.layouts import columns, long
from jaxcrowd.io.layouts.columns import Columns
from jaxcrowd.io.notices import Caution, count, listing, prefixed


class ReadOptions(TypedDict, total=False):
    """How to read annotations. Every verb takes these, named as on the command line.

    Attributes:
        item: The item's column; several make a joint key.
        annotator: The annotator's column; several are the columns of a wide table.
        label: The label's column; several are a yes-or-no column for each class.
        value: The column that says yes or no to each row's label.
        missing: A label, or several, that means no answer.
        exact_labels: Keeps apart labels that differ in case, spaces or a final `.0`.
        kind: The kind of answer; by default "choice".
        multilabel: The same as `kind="tags"`.
        untagged: What it means that an annotator left a label out.
        gold: Known labels: a table, a mapping, or the name of a column of the annotations.
        sheet: The sheet of a workbook.
        encoding: The encoding of a text file, if detection fails.
    """

    item: Columns
    annotator: Columns
    label: Columns
    value: Columns
    missing: object
    exact_labels: bool
    kind: str | None
    multilabel: bool
    untagged: Literal["no", "unknown"] | None
    gold: Source
    sheet: str | None
    encoding: str | None


def read(source: Source, kind: K, options: ReadOptions) -> Job[K]:
    """Reads a path, a frame or a matrix, or a list of paths or frames."""
    reading = _reading(options | {"multilabel": kind.name == "tags"})
    notices: list[str] = []
    answers, gold_column, name = _read_all(sources.several(source), reading, options, notices)
    keys = AnswerKeys.of(answers.frame, name, notices)
    annotations: Annotations | MultiLabelAnnotations
    if reading.multilabel:
        annotations, annotators, found = tags.encode_tags(
            answers, keys, reading.spelling, options.get("untagged"), name, notices
        )
    else:
        annotations, annotators, found = choices.encode_singles(
            answers, keys, reading.spelling, name, notices
        )
    if not reading.spelling.missing:
        classes.doubt_gap_words(found, notices)
    item_column = answers.item_columns[0] if len(answers.item_columns) == 1 else None
    question = Question("label", kind, annotations, found)
    job = Job(keys.items, annotators, (question,), notices, item_column, options.get("encoding"))
    _describe(job)

    given = gold_column
    if given is None and options.get("gold") is not None:
        given = read_gold_answers(options["gold"], answers.item_columns, found, reading, notices)
    control = None if answers.control is None else AnswerRows(answers.control)
    return _with_gold(job, given, control, reading)


def _reading(options: ReadOptions) -> Reading:
    if unknown := set(options) - set(ReadOptions.__annotations__):
        raise TypeError(
            f"unexpected option {listing(sorted(unknown))}; the options for reading are "
            f"{', '.join(ReadOptions.__annotations__)}"
        )
    multilabel, missing = options.get("multilabel", False), options.get("missing")
    if options.get("untagged") not in (None, "no", "unknown"):
        raise InputError(f"--untagged is 'no' or 'unknown', not {options['untagged']!r}")
    if options.get("untagged") and not multilabel:
        raise InputError("--untagged is about multi-label answers; pass --multilabel too")
    if not isinstance(missing, list | tuple | set):
        missing = [] if missing is None else [missing]
    spelling = Spelling(options.get("exact_labels", False), tuple(missing))
    named = (options.get(role) for role in ("item", "annotator", "label", "value"))
    return Reading(*named, multilabel, spelling)  # type: ignore[arg-type, call-arg]


def _read_all(
    parts: Sequence[Source], reading: Reading, options: ReadOptions, notices: list[str]
) -> tuple[AnswerRows, AnswerRows | None, str]:
    """All inputs' answers, the gold in a column of theirs if `gold` names one, and their name."""
    gold = options.get("gold")
    column = gold if isinstance(gold, str) and not sources.exists(gold) else None
    read, golds = [], []
    for number, (part, owner) in enumerate(zip(parts, _owners(parts), strict=True)):
        table = sources.read_table(
            part,
            name=f"table {number + 1}" if len(parts) > 1 else "the input",
            sheet=options.get("sheet"),
            encoding=options.get("encoding"),
            flatten_fn=label_studio.rows,
        )
        known = table.take(column) if column and column in table.frame.columns else None
        answers = long.read_answers(table, dataclasses.replace(reading, annotator_of_file=owner))
        if known is not None:
            items = columns.joined(table, answers.item_columns)
            golds.append(pl.DataFrame({"item": items, "label": known}).drop_nulls())
        read.append(answers)
        notices += prefixed(table.name, table.notices) if len(parts) > 1 else table.notices
    name = table.name if len(parts) == 1 else f"the {len(parts)} inputs"
    if column and not golds:
        raise InputError(f"--gold {column}: no such file, and no such column in {name}")
    return combined(read), AnswerRows(stacked(golds)) if golds else None, name


def _owners(parts: Sequence[Source]) -> Sequence[str | None]:
    """For each of several inputs, a name for its annotator in case it has no such column."""
    if len(parts) == 1:
        return [None]
    paths = [os.fspath(p) if sources.is_path(p) else f"table {n + 1}" for n, p in enumerate(parts)]
    stems = [Path(Path(path).name.removesuffix(".gz")).stem for path in paths]
    return stems if len(set(stems)) == len(stems) else paths


def _describe(job: Job) -> None:
    answers = job.num_answers
    job.notices.append(
        f"read {count(answers.sum(), 'answer')} on {count(len(job.items), 'item')} from "
        f"{count(len(job.annotators), 'annotator')}, in "
        f"{count(len(job.classes), 'class', 'classes')}"
    )
    if unanswered := np.count_nonzero(answers == 0):
        shown = listing(job.items.filter(answers == 0), limit=3)
        job.notices.append(f"{count(unanswered, 'item has', 'items have')} no answer ({shown})")
    if answers.max() == 1:
        job.notices.append(
            Caution(
                "no item has more than one answer, so annotators could not be compared, and "
                "confidences rest on assumptions rather than on agreement"
            )
        )


def _with_gold(
    job: Job, given: AnswerRows | None, control: AnswerRows | None, reading: Reading
) -> Job:
    """Adds the user's gold, and beneath it the answers of an export's control items."""
    found, parts = job.classes, []
    if given is not None:
        gold, found = encode_gold(given, found, reading, job.notices, strict=True)
        _check_gold_items(job, gold)
        parts.append(gold)
    if control is not None and control.frame.height:
        gold, found = encode_gold(control, found, reading, job.notices, strict=False)
        job.notices.append(f"took the answers of {count(len(gold.items), 'control item')} as gold")
        if parts:
            free = names.lookup(parts[0].items, gold.items) < 0
            gold = Gold(gold.items.filter(free), gold.labels[free])
        parts.append(gold)
    if not parts:
        return job
    labels = [part.labels for part in parts]
    if reading.multilabel:
        labels = [np.pad(part, [(0, 0), (0, len(found) - part.shape[1])]) for part in labels]
    known = Gold(names.concatenated([part.items for part in parts]), np.concatenate(labels))
    return job.extended(classes=found[len(job.classes) :]).with_question(known=known)


def _check_gold_items(job: Job, gold: Gold) -> None:
    absent = gold.items.filter(names.lookup(job.items, gold.items) < 0)
    if len(absent) == len(gold.items):
        shown = listing(absent, limit=3) or "none"
        raise InputError(
            f"no gold label is about an annotated item: gold has {shown}, and the annotations "
            f"have {listing(job.items, limit=3)}. Use the same ids in both"
        )
    job.notices.append(f"gold fixes {count(len(gold.items) - len(absent), 'item')}")
    if len(absent):
        job.notices.append(
            f"{count(len(absent), 'gold item')} ({listing(absent, limit=3)}) not in the "
            "annotations: of use only with --features"
        )
