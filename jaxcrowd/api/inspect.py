"""`inspect`: how annotations are read, and the flags that say so."""

import dataclasses
import os
import shlex
from collections.abc import Iterable, Sequence
from typing import Any, Unpack

from jaxcrowd.api.result import Origin, VerbResult, warn
from jaxcrowd.errors import InputError
from jaxcrowd.io import reading
from jaxcrowd.io.formats import sources
from jaxcrowd.io.jobs import Job
from jaxcrowd.io.notices import count, listing, printable
from jaxcrowd.io.schema import Schema, as_flags
from jaxcrowd.io.table import Table
from jaxcrowd.kinds import job_in, kind_of

_NUM_ROWS, _NUM_COLUMNS, _CELL_WIDTH, _NUM_NAMES = 5, 12, 30, 30


@dataclasses.dataclass(frozen=True, repr=False, eq=False)
class Inspection(VerbResult):
    """How annotations were read. It prints as the command does, and `table` is the first answers.

    Attributes:
        schemas: One for each input; it prints as its flags.
        options: The keywords that make any verb read the inputs in this way.
    """

    schemas: tuple[Schema, ...]
    options: dict[str, Any]
    _text: str

    def __repr__(self) -> str:
        return self._text


def inspect(annotations: sources.Source, **options: Unpack[reading.ReadOptions]) -> Inspection:
    """Reads annotations as every verb does, and says how. No model is run.

    >>> inspect([{"task": "t1", "worker": w, "label": "cat"} for w in ("ann", "bo")]).options
    {'layout': 'long', 'item': 'task', 'annotator': 'worker', 'label': 'label', 'kind': 'choice'}

    Raises:
        InputError: As every verb does. Its notes show the columns and first rows of each table.
    """
    given = reading.given_schema(kind_of(options), options)
    tables = list(reading.read_tables(annotations, given))
    previews = [f"{_heading(table)}\n{_preview(table)}" for table in tables]
    try:
        job = job_in(annotations, tables, given, options)
    except InputError as error:
        error.add_note(printable("\n\n".join(previews)))
        raise
    warn(job.notices)
    # Inputs that are laid out differently have only the user's own flags in common.
    stated = [schema.options() for schema in job.schemas]
    is_uniform = stated.count(stated[0]) == len(stated)
    shared = stated[0] if is_uniform else given.options() | {"kind": job.kind.name}
    shared = {name: value for name, value in shared.items() if value is not None}
    origin, answers = Origin.of(annotations), job.kind.first_answers(job, _NUM_ROWS)
    are_files = len(origin.paths) == len(tables)
    command = ["jaxcrowd", "aggregate", *map(os.fspath, origin.paths)] if are_files else []
    blocks = [
        *(
            _roles(table, schema, job, is_uniform)
            for table, schema in zip(tables, job.schemas, strict=True)
        ),
        ": ".join(filter(None, [job.counts, listing(job.classes)])),
        _aligned([answers.columns, *answers.rows()]),
        shlex.join(command + as_flags(shared)),
    ]
    text = printable("\n\n".join(blocks))
    for name in ("gold", "items"):  # A table in memory has no flag.
        if (companion := options.get(name)) is not None:
            shared.setdefault(name, companion)
    return Inspection(job.notices, answers, origin, job.schemas, shared, text)


def _heading(table: Table) -> str:
    facts = table.format, table.encoding, table.sheet, count(table.frame.height, "row")
    return f"{table.name}: {', '.join(filter(None, facts))}"


def _preview(table: Table) -> str:
    corner = table.frame[:_NUM_ROWS, :_NUM_COLUMNS]
    titles = listing(table.frame.columns, limit=200)
    return f"columns: {titles}\n\n{_aligned([corner.columns, *corner.rows()])}"


def _roles(table: Table, schema: Schema, job: Job, is_uniform: bool) -> str:
    own, matchups = set(job.item_data.columns), job.question.matchups
    of_matchups = set(() if matchups is None else matchups.columns[3:])
    roles = {
        **{role: getattr(schema, role) for role in ("item", "annotator", "label", "value")},
        "prompt": schema.prompt,
        "numbered": [column for slot in schema.slots for column in slot.values()],
        "status": schema.status,
        "gold": [*filter(None, [schema.gold]), *schema.control],
        "item's own": [column for column in schema.spare if column in own],
        "matchup's": [column for column in schema.spare if column in of_matchups - own],
        "ignored": [column for column in schema.spare if column not in own | of_matchups],
    }
    lines = {role: listing(found, limit=_NUM_NAMES) for role, found in roles.items() if found}
    lines = {"layout": str(schema.layout)} | lines | ({} if is_uniform else {"flags": str(schema)})
    return "\n".join([_heading(table), *(f"  {role:<12}{text}" for role, text in lines.items())])


def _aligned(rows: Iterable[Sequence[object]]) -> str:
    cells = [[_shortened("" if cell is None else str(cell)) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)


def _shortened(text: str) -> str:
    text = printable(text).replace("\n", "\\n")
    return text if len(text) <= _CELL_WIDTH else text[: _CELL_WIDTH - 3] + "..."
