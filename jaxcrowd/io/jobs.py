"""A labelling job: a user's answers as integer arrays, with the names that they stand for."""

import dataclasses
import functools
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Literal, TypedDict, Unpack

import numpy as np
import polars as pl

from jaxcrowd.annotations import Annotations, MultiLabelAnnotations
from jaxcrowd.errors import InputError
from jaxcrowd.io import classes, columns, layouts, names, singles, sources, tags
from jaxcrowd.io.answers import Answers, Reading, combined, stacked
from jaxcrowd.io.classes import Spelling
from jaxcrowd.io.columns import Columns
from jaxcrowd.io.gold import Gold, encode_gold, read_gold_answers
from jaxcrowd.io.notices import Caution, count, listing, prefixed
from jaxcrowd.io.pairs import Pairs
from jaxcrowd.io.sources import Source


class ReadOptions(TypedDict, total=False):
    """How to read annotations. Every verb takes these, named as on the command line.

    Attributes:
        item: The item's column; several make a joint key.
        annotator: The annotator's column; several are the columns of a wide table.
        label: The label's column; several are a yes-or-no column for each class.
        value: The column that says yes or no to each row's label.
        missing: A label, or several, that means no answer.
        exact_labels: Keeps apart labels that differ in case, spaces or a final `.0`.
        multilabel: Whether an item can have several labels.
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
    multilabel: bool
    untagged: Literal["no", "unknown"] | None
    gold: Source
    sheet: str | None
    encoding: str | None


@dataclasses.dataclass(frozen=True)
class Job:
    """Answers sorted by item and then annotator, one for each pair, whatever the rows' order.

    Attributes:
        items: The name of each item code. An item may have no answers.
        known: Every gold label that was given, also for items that are not in the job.
        item_column: What the input called its items, to find them in other tables.
    """

    annotations: Annotations | MultiLabelAnnotations
    items: pl.Series
    annotators: pl.Series
    classes: pl.Series
    notices: list[str]
    known: Gold | None = None
    item_column: str | None = None

    @property
    def multilabel(self) -> bool:
        return isinstance(self.annotations, MultiLabelAnnotations)

    @property
    def gold(self) -> np.ndarray | None:
        """`[items]` classes with -1 for unknown; if multi-label, `[items, classes]` of 1, -1, 0."""
        return None if self.known is None else self.known.of(self.items)

    @functools.cached_property
    def num_answers(self) -> np.ndarray:
        """How many annotators answered each item."""
        return np.bincount(self.annotations.item, minlength=len(self.items))

    def extended(self, **more: pl.Series) -> "Job":
        """The job with more `items`, `annotators` or `classes` after its own, without answers."""
        joined = {role: names.concatenated([getattr(self, role), more[role]]) for role in more}
        sizes = {f"num_{role}": len(found) for role, found in joined.items()}
        annotations = dataclasses.replace(self.annotations, **sizes)  # type: ignore[arg-type]
        return dataclasses.replace(self, annotations=annotations, **joined)  # type: ignore[arg-type]

    def with_sorted_items(self) -> tuple["Job", np.ndarray]:
        """The job with added items in their places, and the old code of each new one."""
        order = names.natural_order(self.items)
        item = names.recode(np.asarray(self.annotations.item), np.argsort(order))
        if (item[1:] < item[:-1]).any():  # Negative numbers that have become text sort anew.
            return self, np.arange(len(order))
        annotations = dataclasses.replace(self.annotations, item=item)
        return dataclasses.replace(self, annotations=annotations, items=self.items[order]), order


def read_job(source: Source, **options: Unpack[ReadOptions]) -> Job:
    """Reads a path, a frame or a matrix, or a list of paths or frames."""
    reading = _reading(options)
    notices: list[str] = []
    answers, gold_column, name = _read_all(sources.several(source), reading, options, notices)
    pairs = Pairs.of(answers.frame, name, notices)
    annotations: Annotations | MultiLabelAnnotations
    if reading.multilabel:
        annotations, annotators, found = tags.encode_tags(
            answers, pairs, reading.spelling, options.get("untagged"), name, notices
        )
    else:
        annotations, annotators, found = singles.encode_singles(
            answers, pairs, reading.spelling, name, notices
        )
    if not reading.spelling.missing:
        classes.doubt_gap_words(found, notices)
    item_column = answers.item_columns[0] if len(answers.item_columns) == 1 else None
    job = Job(annotations, pairs.items, annotators, found, notices, item_column=item_column)
    _describe(job)

    given = gold_column
    if given is None and options.get("gold") is not None:
        given = read_gold_answers(options["gold"], answers.item_columns, found, reading, notices)
    control = None if answers.control is None else Answers(answers.control)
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
) -> tuple[Answers, Answers | None, str]:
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
        )
        known = table.take(column) if column and column in table.frame.columns else None
        answers = layouts.read_answers(table, dataclasses.replace(reading, annotator_of_file=owner))
        if known is not None:
            items = columns.joined(table, answers.item_columns)
            golds.append(pl.DataFrame({"item": items, "label": known}).drop_nulls())
        read.append(answers)
        notices += prefixed(table.name, table.notices) if len(parts) > 1 else table.notices
    name = table.name if len(parts) == 1 else f"the {len(parts)} inputs"
    if column and not golds:
        raise InputError(f"--gold {column}: no such file, and no such column in {name}")
    return combined(read), Answers(stacked(golds)) if golds else None, name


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


def _with_gold(job: Job, given: Answers | None, control: Answers | None, reading: Reading) -> Job:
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
    return dataclasses.replace(job.extended(classes=found[len(job.classes) :]), known=known)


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
