"""Annotations become a job for each of their questions, each of its own kind."""

import dataclasses
import difflib
import os
from collections.abc import Sequence
from typing import Any, Unpack

import polars as pl

from jaxcrowd.errors import InputError
from jaxcrowd.io import detection, names, questions, rosters, views
from jaxcrowd.io.answers import likeness
from jaxcrowd.io.formats import sources
from jaxcrowd.io.formats.sources import Source
from jaxcrowd.io.jobs import Job
from jaxcrowd.io.notices import Caution, ListLike, listing
from jaxcrowd.io.options import ReadOptions, given_schema
from jaxcrowd.io.reading import job_of
from jaxcrowd.io.refusals import Ambiguity, SeveralQuestions
from jaxcrowd.io.schema import Schema, spelled
from jaxcrowd.io.table import Table
from jaxcrowd.kinds import remedies
from jaxcrowd.kinds.base import Kind
from jaxcrowd.kinds.lookup import kind_named, kind_of
from jaxcrowd.store.label_models import LabelModel

_TRIAL_ROWS = 5000


def read_job(
    source: Source, model: LabelModel | None = None, /, **options: Unpack[ReadOptions]
) -> Job[Kind]:
    """Reads a path, a frame or a matrix, or a list of paths or frames, perhaps for a `model`."""
    return Opened(source, options, model, takes_several=False).jobs()[0]


class Opened:
    """A verb's annotations as tables, which can be read more than once though a pipe cannot."""

    def __init__(
        self,
        source: Source,
        options: ReadOptions,
        model: LabelModel | None = None,
        *,
        takes_several: bool = True,
    ) -> None:
        self._source, self._takes_several = source, takes_several
        self._classes, self._options = model.classes if model else None, options
        self._model_kind = model and model.kind
        self.given = self._schema(options)
        self.tables: list[Table] = []
        with remedies.tried(self._trial, lambda: ""):
            self.tables = detection.read_tables(source, self.given)
        for name in ("gold", "items"):
            found: Any = options.get(name)
            if hasattr(found, "read") or (isinstance(found, str) and found == "-"):
                held = sources.loaded(found, name, None, self.given.limits)
                self._options = self._options | {name: held}  # type: ignore[assignment]

    def jobs(self, **changes: Any) -> list[Job[Kind]]:
        """A job for each question. `changes` replace some of the options."""
        with remedies.tried(self._trial, lambda: views.view(self.tables)):
            jobs = self._jobs(self.tables, self._options | changes)  # type: ignore[arg-type]
        return _with_exclusions_checked(jobs)

    def _schema(self, options: ReadOptions) -> Schema:
        return given_schema(kind_of(options), options, self._classes)

    def _trial(self, reading: Any) -> list[Job[Kind]]:
        """The first rows, read with more flags."""
        options = self._options | {"items": None, "exclude": None} | reading
        gold = options.get("gold")
        options["gold"] = gold if isinstance(gold, str) and not sources.exists(gold) else None
        if "kind" in reading:
            options["multilabel"] = False
        tables = self.tables
        if not tables:  # The sheet was in doubt.
            if not all(sources.is_path(s) and s != "-" for s in sources.several(self._source)):
                raise InputError("the input cannot be read again")
            tables = detection.read_tables(self._source, self._schema(options))
        return self._jobs([table.rows(slice(_TRIAL_ROWS)) for table in tables], options)

    def _jobs(self, raw: Sequence[Table], options: ReadOptions) -> list[Job[Kind]]:
        """Without a kind the tables hold classes, unless only comparisons fit."""
        given = self._schema(options)
        tables = [detection.unpacked(table, given) for table in raw]
        if options.get("kind") or options.get("multilabel"):
            return self._questions(tables, given, options)
        signs = [likeness.sign_of_pairs(table) for table in tables]
        try:
            jobs = self._questions(tables, given, options)
        except InputError as refusal:
            if not all(signs):
                raise
            return self._as_pairs(raw, options, refusal)
        if len(jobs) > 1 or given.asked:
            return jobs
        if sign := next(filter(None, signs), None):
            notice = (
                f"the labels were read as classes, but {sign}. To rank the items, pass --kind "
                "pairs; --kind choice says that classes are meant"
            )
            return [jobs[0].with_notices(Caution(notice))]
        return [jobs[0].with_notices(*likeness.doubt_classes(jobs[0]))]

    def _as_pairs(
        self, raw: Sequence[Table], options: ReadOptions, refusal: InputError
    ) -> list[Job[Kind]]:
        try:
            jobs = self._jobs(raw, options | {"kind": "pairs"})
        except InputError:
            given = self._schema(options)
            if given.used or given.layout or given.asked:  # The flags may be meant for classes.
                refusal.args = (f"{refusal}. If these are comparisons, pass --kind pairs",)
                raise refusal from None
            raise
        notice = "read as comparisons of two items (--kind pairs)"
        return [dataclasses.replace(job, notices=[notice, *job.notices]) for job in jobs]

    def _questions(
        self, tables: Sequence[Table], given: Schema, options: ReadOptions
    ) -> list[Job[Kind]]:
        if not (asked := questions.by_rows(tables, given)):
            if not given.asked:
                try:
                    return [job_of(tables, given, options)]
                except SeveralQuestions:
                    if not self._takes_several:
                        raise
            asked = questions.by_columns(tables, given)
        titles = [each.name for each in asked]
        if len(asked) > 1 and not self._takes_several:
            raise Ambiguity(
                f"there are several questions ({listing(titles, limit=30)}), and a model is of "
                "one; choose it with --question",
                *({"question": name} for name in titles),
            )
        if len(asked) > 1 and not asked[0].column and str(given.gold) in asked[0].tables[0].frame:
            raise InputError(f"--gold {given.gold} is of one question; choose it with --question")
        jobs = []
        for each in asked:
            try:
                jobs.append(self._job(each, options, [t for t in titles if t != each.name]))
            except InputError as refusal:
                refusal.args = (f"question {each.name!r}: {refusal}",)
                raise
        if len(jobs) > 1:
            flag = spelled([f"{job.question.name}:{job.kind.name}" for job in jobs])
            notice = f"read {len(jobs)} questions, as by --question {flag}"
            jobs = [dataclasses.replace(job, notices=[notice, *job.notices]) for job in jobs]
        return jobs

    def _job(self, asked: questions.Asked, options: ReadOptions, others: list[str]) -> Job[Kind]:
        """Of the kind that the user or the tool says, or else that its answers show."""

        def read(kind: str) -> Job[Kind]:
            own: Any = options | {"kind": kind, "multilabel": False, "label": asked.label or None}
            if others:  # A flag for one kind is for the questions of that kind.
                takes = kind_named(kind).own_flags
                own |= {name: None for name in ("scale", "prompt", "untagged") if name not in takes}
            given = self._schema(own)
            given = dataclasses.replace(
                given, question_column=asked.column or given.question_column
            )
            return job_of(asked.tables, given, options, asked.name, others, asked.unread)

        stated = options.get("kind") or ("tags" if options.get("multilabel") else None)
        if kind := asked.kind or stated or self._model_kind:
            return read(kind)
        if asked.hint not in (None, "choice"):
            return read(str(asked.hint))
        try:
            job = read("choice")
        except Ambiguity as refusal:
            if list(next(iter(refusal.readings), ())) != ["kind"]:
                raise
            return read(refusal.readings[0]["kind"])
        if not asked.hint and any(isinstance(notice, ListLike) for notice in job.notices):
            return read("tags")
        if not (sign := likeness.sign_of_ratings(job)):
            return job
        if sign[1] == "--kind rating" or options.get("scale"):
            return read("rating")
        flags = sign[1].replace("--kind rating", f"--question {asked.name}:rating")
        return job.with_notices(Caution(f"read as classes, but {sign[0]}; {flags} reads ratings"))


def _with_exclusions_checked(jobs: list[Job[Kind]]) -> list[Job[Kind]]:
    """A mistyped name would keep a spammer in."""
    excluded = {name for job in jobs for name in job.excluded}
    wanted = rosters.spelled_out(
        pl.Series(list(excluded), dtype=pl.String), jobs[0].schemas[0].exclude
    )
    if not (absent := [name for name in wanted if name not in excluded]):
        return jobs
    known = [name for job in jobs for name in names.as_text(job.annotators)]
    close = difflib.get_close_matches(absent[0], known, n=1)
    message = f"--exclude names {listing(absent)}, but no annotator is called so. "
    if os.path.isfile(absent[0]):
        message += "It takes names, or the word flagged, and no file"
    else:
        message += (
            f"Did you mean {close[0]!r}?" if close else f"There are {listing(dict.fromkeys(known))}"
        )
    if not excluded:
        raise InputError(message)
    return [job.with_notices(Caution(message)) for job in jobs]
