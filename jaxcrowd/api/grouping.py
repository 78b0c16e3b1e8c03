"""The items' own columns, as `--by`, `--pair-by` and `--keep` name them."""

import difflib
import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from jaxcrowd.errors import InputError
from jaxcrowd.io import names
from jaxcrowd.io.answers.classes import Spelling, merged
from jaxcrowd.io.jobs import Job
from jaxcrowd.io.layouts import columns
from jaxcrowd.io.notices import listing
from jaxcrowd.io.table import Table
from jaxcrowd.kinds.tally import Tally

ColumnNames = str | Sequence[str] | None
_MIN_PROMPTS = 10


class Grouping(NamedTuple):
    """Each item's `code [I]` among the sorted `names` of the groups, and their columns."""

    code: np.ndarray
    names: pl.Series
    titles: list[str]


def own_columns(job: Job, flag: str, given: ColumnNames, *, with_id: bool = False) -> list[str]:
    """The columns that `given` names: one, a list, several joined by commas, or `all`.

    `with_id`, it may name the column that the items' ids came from.
    """
    titles, found = job.item_data.columns, []
    known = [*titles, *[job.item_name] * (with_id and job.item_name not in (None, *titles))]

    def matches(name: str) -> list[str]:  # The tool's prefix, as in `Input.url`, may be there.
        return columns.matches(known, name) or columns.matches(known, re.sub(r"^\w+[.:]", "", name))  # type: ignore[arg-type]

    given = "all" if given is True else given
    for text in [] if given is None else [given] if isinstance(given, str) else map(str, given):
        for name in [text] if matches(text) else columns.listed(text):
            if name == "all" and flag == "--keep" and not matches(name):
                found += titles
            elif len(matched := matches(name)) == 1:
                found += matched
            elif flag == "--keep" and (sided := matches(f"left_{name}") + matches(f"right_{name}")):
                found += sided
            else:
                raise InputError(f"{flag} names the column {name!r}, {_why_absent(job, name)}")
    return list(dict.fromkeys(found))


def _why_absent(job: Job, name: str) -> str:
    titles = job.item_data.columns
    if any(columns.matches(schema.item, name) for schema in job.schemas):
        return "which is the items' id; give their groups in a table with --items FILE"
    if any(columns.matches(schema.columns, name) for schema in job.schemas):
        return "which does not have one value for each item"
    if not titles:
        return "but the items have no columns of their own; give a table of them with --items FILE"
    close = difflib.get_close_matches(name, titles, n=1)
    hint = f"Did you mean {close[0]!r}? " if close else ""
    return f"which the items do not have. {hint}Their columns are {listing(titles, limit=30)}"


def grouping(
    job: Job, flag: str, given: ColumnNames, exact: bool, notices: list[str]
) -> Grouping | None:
    """Items with empty cells form a last group. Unless `exact`, spellings merge as labels do."""
    if not (titles := own_columns(job, flag, given)):
        return None
    code, found = names.encode(columns.joined(Table(job.item_data, flag), titles))
    found, spelling = names.as_text(found), Spelling(exact)
    if spelling.key(found).n_unique() < len(found):
        uses = np.bincount(code + 1)[1:]
        group_of, found = names.encode(merged(found, uses, spelling, notices))
        code, found = names.recode(code, group_of), names.as_text(found)
    if (code < 0).any():
        code = np.where(code < 0, len(found), code)
        found = found.extend_constant(unused_name("(empty)", found), 1)
    return Grouping(code, found, titles)


def tally_groups(tally: Tally, by: ColumnNames, exact: bool, notices: list[str]) -> Grouping | None:
    """The groups of the rows that `estimate` averages."""
    titles = tally.grouped_by(own_columns(tally.job, "--by", by))
    return grouping(tally.job, "--by", titles, exact or tally.has_exact_groups(titles), notices)


def unused_name(name: str, taken: pl.Series) -> str:
    while name in taken:
        name = f"({name})"
    return name


def likely_prompts(job: Job, groups: Grouping) -> str | None:
    """The column that crosses the groups evenly, as prompts that each system answered do.

    Of several, it is the one with the most values.
    """
    best, most = None, _MIN_PROMPTS - 1
    for column in job.item_data.drop(groups.titles):
        if column.dtype.is_float():
            continue
        cells = pl.DataFrame({"group": groups.code, "prompt": column})
        cells = cells.drop_nulls().group_by("group", "prompt").len()
        shared = cells.filter(pl.len().over("prompt") > 1)
        # A few prompts may have been asked twice, or lost.
        is_even = (cells["len"] == cells["len"].median()).sum() >= 0.95 * len(cells)
        is_shared = 2 * shared["len"].sum() >= len(column)
        if is_even and is_shared and (size := shared["prompt"].n_unique()) > most:
            best, most = column.name, size
    return best
