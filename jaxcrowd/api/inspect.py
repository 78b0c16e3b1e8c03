"""`inspect`: how annotations are read, and the flags that say so."""

import dataclasses
import os
import shlex
from typing import Any, Unpack

from jaxcrowd.api import questions
from jaxcrowd.api.jobs import jobs_in
from jaxcrowd.api.result import Origin, VerbResult, warn
from jaxcrowd.errors import InputError
from jaxcrowd.io import views
from jaxcrowd.io.detection import layout_named
from jaxcrowd.io.formats import sources
from jaxcrowd.io.jobs import Job
from jaxcrowd.io.notices import gathered, listing, printable
from jaxcrowd.io.options import ReadOptions
from jaxcrowd.io.refusals import Ambiguity
from jaxcrowd.io.schema import Schema, as_flags, spelled
from jaxcrowd.kinds.reading import Opened

_NUM_NAMES = 30


@dataclasses.dataclass(frozen=True, repr=False, eq=False)
class Inspection(VerbResult):
    """How annotations were read. It prints as the command does, and `table` is the first answers.

    Attributes:
        schemas: One for each question and table; it prints as its flags. Like files are one table.
        options: The keywords that make any verb read the inputs in this way.
    """

    schemas: tuple[Schema, ...]
    options: dict[str, Any]
    _text: str

    def __repr__(self) -> str:
        return self._text


def inspect(annotations: sources.Source, **options: Unpack[ReadOptions]) -> Inspection:
    """Reads annotations as every verb does, and says how. No model is run.

    >>> inspect([{"task": "t1", "worker": w, "label": "cat"} for w in ("ann", "bo")]).options
    {'layout': 'long', 'item': 'task', 'annotator': 'worker', 'label': 'label', 'kind': 'choice'}

    Raises:
        InputError: As every verb does. Its notes show the columns and first rows of each table.
    """
    opened = Opened(annotations, options)
    try:
        jobs = jobs_in(opened)
    except InputError as error:
        if not isinstance(error, Ambiguity):  # That has it already.
            error.add_note(views.view(opened.tables))
        raise
    notices = gathered({job.question.name: job.notices for job in jobs})
    warn(notices)
    shared, is_uniform = _shared_options(jobs, opened.given)
    origin, blocks, answers = Origin.of(annotations), [], {}
    for job in jobs:
        name = job.question.name
        answers[name] = job.kind.first_answers(job, views.NUM_ROWS)
        # A question may be in only some of the tables.
        tables = (
            opened.tables if len(opened.tables) == len(job.schemas) else [None] * len(job.schemas)
        )
        for table, schema in zip(tables, job.schemas, strict=True):
            lines = _roles(schema, job) | ({} if is_uniform else {"flags": str(schema)})
            lines = {"question": repr(name)} | lines if len(jobs) > 1 else lines
            heading = views.heading(table) if table else "one of the inputs"
            blocks.append(
                "\n".join([heading, *(f"  {role:<12}{text}" for role, text in lines.items())])
            )
        blocks.append(": ".join(filter(None, [job.counts, listing(job.classes)])))
        blocks.append(views.aligned([answers[name].columns, *answers[name].rows()]))
    inputs = sources.several(annotations)
    are_files = all(map(sources.is_path, inputs))
    command = ["jaxcrowd", "aggregate", *map(os.fspath, inputs)] if are_files else []
    text = printable("\n\n".join([*blocks, shlex.join(command + as_flags(shared))]))
    for name in ("gold", "items"):  # A table in memory has no flag.
        if (companion := options.get(name)) is not None:
            shared.setdefault(name, companion)
    schemas = tuple(schema for job in jobs for schema in job.schemas)
    return Inspection(notices, questions.stacked(answers), origin, schemas, shared, text)


def _shared_options(jobs: list[Job], given: Schema) -> tuple[dict[str, Any], bool]:
    """The keywords that hold for every table, and whether those are all that there is to say."""
    stated = [schema.options() for job in jobs for schema in job.schemas]
    chosen: dict[str, Any] = {"kind": jobs[0].kind.name}
    if len(jobs) > 1 or given.asked or stated[0]["question_column"] not in (None, "[]"):
        asked = spelled([f"{job.question.name}:{job.kind.name}" for job in jobs])
        chosen = {"kind": None, "question": asked}
        own = ("scale", "untagged", "prompt", "value")
        chosen |= {name: given.options()[name] for name in own}
        if not stated[0]["question_column"] or len({each["label"] for each in stated}) > 1:
            chosen["label"] = None
        if any(schema.slots for schema in jobs[0].schemas):
            chosen["item"] = given.options()["item"]
    stated = [each | chosen for each in stated]
    # Inputs that are laid out differently have only the user's own flags in common.
    is_uniform = stated.count(stated[0]) == len(stated)
    shared = stated[0] if is_uniform else given.options() | chosen
    return {name: value for name, value in shared.items() if value is not None}, is_uniform


def _roles(schema: Schema, job: Job) -> dict[str, str]:
    short_name_fn = layout_named(str(schema.layout)).short_name
    own = {
        title for title in schema.spare if {title, short_name_fn(title)} & {*job.item_data.columns}
    }
    matchups = job.question.matchups
    of_matchups = set(() if matchups is None else matchups.columns[3:])
    roles = {
        **{role: getattr(schema, role) for role in ("item", "annotator", "label", "value")},
        "prompt": schema.prompt,
        "run": schema.run,
        "questions": schema.question_column,
        "numbered": [column for slot in schema.slots for column in slot.values()],
        "status": schema.status,
        "gold": [*filter(None, [schema.gold]), *schema.control],
        "item's own": [column for column in schema.spare if column in own],
        "matchup's": [column for column in schema.spare if column in of_matchups - own],
        "ignored": [column for column in schema.spare if column not in own | of_matchups],
    }
    lines = {role: listing(found, limit=_NUM_NAMES) for role, found in roles.items() if found}
    return {"layout": str(schema.layout)} | lines
