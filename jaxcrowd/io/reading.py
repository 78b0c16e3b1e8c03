"""From a user's files to a `Job`: each becomes a `Table`, which is read by its `Schema`."""

import dataclasses
import os
import pkgutil
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, Literal, TypedDict

import numpy as np
import polars as pl

from jaxcrowd.errors import InputError
from jaxcrowd.io import names
from jaxcrowd.io.answers.classes import Spelling
from jaxcrowd.io.answers.gold import Gold, encode_gold, read_gold_answers
from jaxcrowd.io.answers.reader import AnswerReader, AnswerRows
from jaxcrowd.io.formats import sources
from jaxcrowd.io.formats.sources import Source
from jaxcrowd.io.item_data import constant_columns, with_items
from jaxcrowd.io.jobs import Job, Question
from jaxcrowd.io.layouts.base import Layout
from jaxcrowd.io.layouts.columns import listed
from jaxcrowd.io.notices import count, listing, prefixed
from jaxcrowd.io.schema import Names, Schema
from jaxcrowd.io.table import Table
from jaxcrowd.registry import LAYOUTS

Columns = str | int | Sequence[str | int] | None


class ReadOptions(TypedDict, total=False):
    """How to read annotations. Every verb takes these, named as on the command line.

    Attributes:
        layout: "long", "wide", "survey", "matrix", or the tool whose export it is.
        item: The item's column; several make a joint key.
        annotator: The annotator's column; several are the columns of a wide table.
        label: The label's column; several are a yes-or-no column for each class.
        value: The column that says yes or no to each row's label.
        prompt: The column that says on what two items were compared.
        scale: The levels of a rating from lowest to highest; or for comparisons, the labels for a
            win of the left, a tie and a win of the right.
        missing: A label, or several, that means no answer.
        exact_labels: Keeps apart labels that differ in case, spaces or a final `.0`.
        kind: The kind of answer; by default "choice".
        multilabel: The same as `kind="tags"`.
        untagged: What it means that an annotator left a label out.
        gold: Known labels: a table, a mapping, or the name of a column of the annotations.
        items: A table with the items' own columns, such as their text.
        sheet: The sheet of a workbook.
        encoding: The encoding of the text files, if detection fails.
    """

    layout: str | None
    item: Columns
    annotator: Columns
    label: Columns
    value: Columns
    prompt: Columns
    scale: str | Sequence[object] | None
    missing: object
    exact_labels: bool
    kind: str | None
    multilabel: bool
    untagged: Literal["no", "unknown"] | None
    gold: Source
    items: Source
    sheet: str | None
    encoding: str | None


def given_schema(
    kind: AnswerReader, options: ReadOptions, model_classes: pl.Series | None = None
) -> Schema:
    """What the user's flags say, for detection to complete."""
    if unknown := set(options) - set(ReadOptions.__annotations__):
        raise TypeError(
            f"unexpected option {listing(sorted(unknown))}; the options for reading are "
            f"{', '.join(ReadOptions.__annotations__)}"
        )
    if options.get("untagged") not in (None, "no", "unknown"):
        raise InputError(f"--untagged is 'no' or 'unknown', not {options['untagged']!r}")
    if options.get("layout") not in (None, *LAYOUTS):
        raise InputError(f"--layout is one of {', '.join(LAYOUTS)}, not {options['layout']!r}")
    missing, gold, items = (options.get(name) for name in ("missing", "gold", "items"))
    if not isinstance(missing, list | tuple | set):
        missing = [] if missing is None else [missing]
    given = Schema(
        kind,
        options.get("layout"),
        item=_as_names(options.get("item")),
        annotator=_as_names(options.get("annotator")),
        label=_as_names(options.get("label")),
        value=_as_names(options.get("value")) or None,
        gold=os.fspath(gold) if isinstance(gold, str | os.PathLike) else None,
        items=os.fspath(items) if isinstance(items, str | os.PathLike) else None,
        spelling=Spelling(options.get("exact_labels", False), tuple(missing)),
        untagged=options.get("untagged"),
        sheet=options.get("sheet"),
        encoding=options.get("encoding"),
        prompt=None if (prompt := options.get("prompt")) is None else _as_names(prompt),
        scale=_levels(options.get("scale")),
        model_classes=model_classes,
    )
    kind.check_flags(given)
    return given


def _as_names(given: Columns) -> Names:
    if given is None:
        return ()
    return tuple(map(str, [given] if isinstance(given, str | int) else given))


def _levels(scale: str | Iterable[object] | None) -> Names:
    if scale is None:
        return ()
    levels = scale if isinstance(scale, Iterable) else [scale]
    return tuple(str(x).strip() for x in (listed(scale) if isinstance(scale, str) else levels))


def layout_named(name: str) -> Layout:
    return pkgutil.resolve_name(LAYOUTS[name])()


def read_tables(source: Source, given: Schema, *, name: str = "the input") -> Iterator[Table]:
    """The inputs, one at a time."""
    parts = sources.several(source)
    layouts = [layout_named(each) for each in ([given.layout] if given.layout else LAYOUTS)]

    def flatten_fn(*records: Any) -> Any:
        return next(filter(None, (layout.flatten(*records) for layout in layouts)), None)

    for number, part in enumerate(parts):
        yield sources.read_table(
            part,
            name=f"table {number + 1}" if len(parts) > 1 else name,
            sheet=given.sheet,
            encoding=given.encoding,
            flatten_fn=flatten_fn,
        )


def propose(table: Table, given: Schema) -> Schema:
    """The schema in the layout that the user named, or else in the first that fits."""
    sheet = table.sheet or given.sheet
    given = dataclasses.replace(given, columns=tuple(table.frame.columns), sheet=sheet)
    is_legacy = table.encoding and not table.encoding.startswith(("utf", "ascii"))
    if is_legacy and not given.encoding:
        given = dataclasses.replace(given, encoding=table.encoding)
    for name in [given.layout] if given.layout else LAYOUTS:
        if schema := given.kind.propose(layout_named(name), table, given):
            return dataclasses.replace(schema, layout=schema.layout or name)
    raise AssertionError("the last layout takes every table")


def job_of(
    source: Source, tables: Iterable[Table], given: Schema, options: ReadOptions
) -> Job[Any]:
    """The job in the tables of `source`."""
    owners, gold = _owners(sources.several(source)), options.get("gold")
    column = gold if isinstance(gold, str) and not sources.exists(gold) else None
    notices: list[str] = []
    schemas, parts, has_column = [], [], False
    for table, owner in zip(tables, owners, strict=True):
        table = _as_numbered(table, given)
        known = table.take(column) if column and column in table.frame.columns else None
        schema = propose(table, dataclasses.replace(given, owner=owner))
        layout = layout_named(str(schema.layout))
        schemas.append(schema)
        part = layout.read(table, schema)
        if known is not None:
            part.gold = pl.DataFrame({"item": layout.gold_items(table, schema), "label": known})
            has_column = True
        parts.append(given.kind.parsed(part, table, schema))
        notices += prefixed(table.name, table.notices) if len(owners) > 1 else table.notices
    name = table.name if len(owners) == 1 else f"the {len(owners)} inputs"
    if column and not has_column:
        raise InputError(f"--gold {column}: no such file, and no such column in {name}")
    answers, label = _combined(parts), schemas[0].label
    del table, part, parts  # Encoding needs the memory.

    annotations, items, annotators, classes, more = given.kind.encode(answers, given, name, notices)
    question = Question(
        label[0] if len(label) == 1 else "label", given.kind, annotations, classes, **more
    )
    job = Job(
        items,
        annotators,
        (question,),
        notices,
        item_column=answers.item_columns[0] if len(answers.item_columns) == 1 else None,
        item_data=constant_columns(items, answers.own),
        schemas=tuple(schemas),
    )
    _describe(job)
    if (described := options.get("items")) is not None:
        job = with_items(job, described, tuple(answers.item_columns))

    rows = None if answers.gold is None else AnswerRows(answers.gold)
    if gold is not None and not has_column:
        like = dataclasses.replace(
            given, item=tuple(answers.item_columns), label=label, encoding=job.encoding
        )
        gold = sources.companion(gold, "gold", job.encoding)
        if with_own_form := given.kind.with_gold_answers(job, gold, like):
            return with_own_form
        rows = read_gold_answers(gold, like, classes, job.notices)
        rows.frame = rows.frame.with_columns(item=names.with_zeros(items, rows.frame["item"]))
    job = _with_gold(job, rows, answers.control, given)
    job.notices.extend(given.kind.doubts(job))
    return job


def _as_numbered(table: Table, given: Schema) -> Table:
    """Columns are numbered only in a file without a header, so such flags say that it has none."""
    used, width = set(",".join(given.used).split(",")), table.frame.width
    if not (table.header and all(map(str.isdigit, used)) and used.isdisjoint(table.frame.columns)):
        return table
    if any(layout_named(name).recognises(table) for name in LAYOUTS):
        return table  # In an export, `--label 1` is short for `Answer.1`.
    if beyond := used - {str(n + 1) for n in range(width)}:
        raise table.error(
            f"there is no column {listing(sorted(beyond))}. Without a header the columns are 1 to "
            f"{width}; with one, they are {listing(table.frame.columns)}"
        )
    return table.without_header(
        caution="since the flags number the columns; if it is a header, use its names in the flags"
    )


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
    golds = [part.gold.drop_nulls() for part in parts if part.gold is not None]
    controls = [part.control for part in parts if part.control is not None]
    return dataclasses.replace(
        parts[0],
        frame=names.stacked([part.frame for part in parts]),
        control=names.stacked(controls) if controls else None,
        gold=names.stacked(golds) if golds else None,
        gapless=all(part.gapless for part in parts),
        own=[own for part in parts for own in part.own],
    )


def _owners(parts: Sequence[Source]) -> Sequence[str | None]:
    """For each of several inputs, a name for its annotator in case it has no such column."""
    if len(parts) == 1:
        return [None]
    paths = [os.fspath(p) if sources.is_path(p) else f"table {n + 1}" for n, p in enumerate(parts)]
    stems = [Path(Path(path).name.removesuffix(".gz")).stem for path in paths]
    return stems if len(set(stems)) == len(stems) else paths


def _describe(job: Job) -> None:
    answers = job.num_answers
    job.notices.append(f"read {job.counts}")
    if unanswered := np.count_nonzero(answers == 0):
        shown = listing(job.items.filter(answers == 0), limit=3)
        job.notices.append(f"{count(unanswered, 'item has', 'items have')} no answer ({shown})")


def _with_gold(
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
