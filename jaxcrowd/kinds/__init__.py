"""The kinds of answer. Each joins its reading, its models, its result table and its report."""

import dataclasses
import functools
import itertools
import pkgutil
from collections.abc import Callable, Collection, Iterable, Iterator
from typing import Unpack

from jaxcrowd.errors import InputError
from jaxcrowd.io import reading
from jaxcrowd.io.answers import likeness
from jaxcrowd.io.formats.sources import Source
from jaxcrowd.io.jobs import Job
from jaxcrowd.io.notices import Caution, listing
from jaxcrowd.io.reading import ReadOptions
from jaxcrowd.io.schema import Schema
from jaxcrowd.io.table import Table
from jaxcrowd.kinds.base import Kind
from jaxcrowd.registry import KINDS
from jaxcrowd.store.label_models import LabelModel


@functools.cache
def kind_named(name: str) -> Kind:
    if name not in KINDS:
        raise InputError(f"--kind is one of {listing(KINDS)}, not {name!r}")
    return pkgutil.resolve_name(KINDS[name][0])()


def kind_of(options: ReadOptions) -> Kind:
    """The kind that the options `kind` and `multilabel` ask for."""
    name = options.get("kind")
    if options.get("multilabel"):
        if name not in (None, "tags"):
            raise InputError(f"--multilabel means --kind tags, not --kind {name}; leave one out")
        name = "tags"
    return kind_named("choice" if name is None else name)


def check_offered(
    kind: Kind, what: str, name: str, offered_fn: Callable[[Kind], Collection[str]]
) -> None:
    """Refuses a method or strategy that `kind` lacks, and names the flag of a kind that has it."""
    if name not in offered_fn(kind):
        others = [each.flag for each in map(kind_named, KINDS) if name in offered_fn(each)]
        listed = ", ".join(offered_fn(kind))
        raise InputError(
            f"{name!r} is not a {kind.title} {what}: --{what} is one of {listed}"
            + "".join(f"; or pass {flag}" for flag in others)
        )


def check_method(kind: Kind, method: str) -> None:
    check_offered(kind, "method", method, lambda each: each.methods)


def check_model(kind: Kind, model: LabelModel) -> None:
    """Refuses a saved model of another kind."""
    if model.kind != kind.name:
        other = kind_named(model.kind)
        raise InputError(
            f"the model is for {other.title} answers, but these are read as {kind.title}; read "
            f"them with --kind {other.name}, or leave out --model"
        )


def read_job(
    source: Source, model: LabelModel | None = None, /, **options: Unpack[ReadOptions]
) -> Job[Kind]:
    """Reads a path, a frame or a matrix, or a list of paths or frames, perhaps for a `model`."""
    given = reading.given_schema(kind_of(options), options, model.classes if model else None)
    return job_in(source, reading.read_tables(source, given), given, options)


def job_in(
    source: Source, tables: Iterable[Table], given: Schema, options: ReadOptions
) -> Job[Kind]:
    """The job in the tables. Without a kind they hold classes, unless only comparisons fit."""
    if options.get("kind") or options.get("multilabel"):
        return reading.job_of(source, tables, given, options)
    tables, signs, copies = iter(tables), [], []

    def noted(table: Table) -> Table:
        # Standard input can be read only once, but keeping every table would cost memory.
        signs.append(likeness.sign_of_pairs(table))
        if all(signs):
            frame, notices = table.frame.clone(), list(table.notices)
            copies.append(dataclasses.replace(table, frame=frame, notices=notices))
        return table

    try:
        job = reading.job_of(source, map(noted, tables), given, options)
    except InputError as refusal:
        if not (signs and all(signs)):
            raise
        return _as_pairs(source, itertools.chain(copies, tables), given, options, refusal)
    if sign := next(filter(None, signs), None):
        return job.with_notices(
            Caution(
                f"the labels were read as classes, but {sign}. To rank the items, pass --kind "
                "pairs; --kind choice says that classes are meant"
            )
        )
    return job.with_notices(*likeness.doubt_classes(job))


def _as_pairs(
    source: Source,
    tables: Iterator[Table],
    given: Schema,
    options: ReadOptions,
    refusal: InputError,
) -> Job[Kind]:
    given = dataclasses.replace(given, kind=kind_named("pairs"))
    try:
        job = reading.job_of(source, tables, given, options)
    except InputError:
        if given.used or given.layout:  # The flags may have been meant for classes.
            raise InputError(f"{refusal}. If these are comparisons, pass --kind pairs") from None
        raise
    notice = "read as comparisons of two items (--kind pairs)"
    return dataclasses.replace(job, notices=[notice, *job.notices])
