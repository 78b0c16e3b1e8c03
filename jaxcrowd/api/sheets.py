"""The columns of `sample`'s sheet, and the earlier sheet that it tops up."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import polars as pl

from jaxcrowd.api.questions import QUESTION, in_turn, stacked
from jaxcrowd.errors import InputError
from jaxcrowd.io import names, roles
from jaxcrowd.io.answers.classes import Spelling
from jaxcrowd.io.answers.sheets import NONE_APPLY
from jaxcrowd.io.formats.limits import Limits
from jaxcrowd.io.formats.sources import Source, companion, read_table
from jaxcrowd.io.jobs import Job
from jaxcrowd.io.layouts import columns, signs
from jaxcrowd.io.notices import Caution, count, listing, prefixed
from jaxcrowd.io.table import Table
from jaxcrowd.io.writing import Target

_RESERVED = ("item", "label", NONE_APPLY)
# Names of columns that judge an item, in whatever words.
_VERDICT = re.compile(
    r"(^|[\W_])(verdict|score|rating|grade|majority|consensus|votes?)([\W_]|$)|^(is.?)?correct$",
    re.I,
)


def read_sheet(source: Source, encoding: str | None) -> Table:
    table = read_table(companion(source, "the sheet", encoding, Limits()), name="the sheet")
    for name in _RESERVED:
        if len(titles := columns.matches(table.frame.columns, name)) == 1:
            table.frame = table.frame.rename({titles[0]: name})
    if not {"item", "label"} <= set(table.frame.columns):
        raise table.error(
            "--top-up takes a sheet that `sample` wrote, with the columns 'item' and 'label'; "
            f"this one has {listing(table.frame.columns)}. For tasks that were done in a tool, the "
            "same `sample` command without --to writes their sheet"
        )
    table.notices = prefixed(table.name, table.notices)
    return table


def rows_on(sheet: Table, question: str, *, is_one_of_several: bool) -> Table | None:
    """The part of an earlier sheet that is about one question."""
    asked = sheet.frame.get_column(QUESTION, default=None)
    is_own = asked is not None and (names.as_text(asked) == question).fill_null(False)
    if is_own is False or not is_own.any():
        if is_one_of_several and is_own is False:
            raise sheet.error("it does not say which question it is about; choose with --question")
        return None if is_one_of_several else sheet.rows()
    if not is_one_of_several and not is_own.all():
        raise sheet.error(
            "it has rows on other questions, which would be lost; leave out --question"
        )
    found = sheet.rows(np.flatnonzero(is_own))
    found.take(QUESTION)
    return found


def joined(sheets: Mapping[str, pl.DataFrame]) -> pl.DataFrame:
    """One sheet for several questions. An item's rows follow one another, so it is read once."""
    table = stacked(sheets)
    if len(sheets) == 1:
        return table
    first = [title for title in (*_RESERVED, QUESTION) if title in table]
    table = table.select(*first, pl.exclude(first))
    return in_turn(table)


def is_begun(sheet: pl.DataFrame) -> bool:
    filled = (names.tidy(column) for column in sheet if column.name in ("label", NONE_APPLY))
    return any(column.is_not_null().any() for column in filled)


def check_not_begun(out: Target | None) -> None:
    """Refuses to write a new sheet over an expert's work."""
    if out is None or not Path(out).is_file():
        return
    try:
        sheet = read_sheet(out, None)
    except InputError:
        return
    if is_begun(sheet.frame):
        raise InputError(
            f"cannot write {out}: it holds labels, which would be lost; choose another name, and "
            "to add to it pass it as --top-up"
        )


def items_on(sheet: Table, job: Job, notices: list[str]) -> np.ndarray:
    """`[I]` bool."""
    code = names.lookup(job.items, sheet.frame["item"])
    foreign = sheet.frame["item"].filter(code < 0)
    if len(foreign) == len(code):
        raise sheet.error(
            f"none of its items ({listing(foreign, limit=3)}) is in the annotations, which have "
            f"{listing(job.items, limit=3)}"
        )
    if len(foreign):
        rows = count(len(foreign), "row is", "rows are")
        notices.append(Caution(f"{sheet.name}: {rows} about no item of this job, and kept as is"))
    return np.bincount(code[code >= 0], minlength=len(job.items)) > 0


def harmless_columns(job: Job, wanted: Sequence[str], notices: list[str]) -> list[str]:
    """The items' own columns, without labels, reasons and other remarks that may sway an expert."""

    def holds_labels(column: pl.Series) -> bool:
        cells = names.as_text(names.tidy(column.drop_nulls().head(1000).unique())).drop_nulls()
        parts = job.kind.split(cells).explode().drop_nulls().cast(pl.String)
        return bool(len(parts)) and (Spelling().find(job.classes, parts) >= 0).mean() > 0.5

    hidden = [
        column.name
        for column in job.item_data
        if column.name not in wanted
        and (roles.is_aside(column.name) or _VERDICT.search(column.name) or holds_labels(column))
    ]
    if any(hidden):
        notices.append(
            f"the sheet leaves out {listing(filter(None, hidden))}, which may give answers away; "
            "--keep names the columns to show"
        )
    if len(hidden) == job.item_data.width and not signs.is_prose(job.items):
        notices.append("the sheet has only the items' ids; --items FILE adds their texts")
    return [title for title in job.item_data.columns if title not in hidden]


def sheet(
    job: Job,
    items: np.ndarray,
    shown: Sequence[str],
    earlier: pl.DataFrame | None,
    reserved: Sequence[str] = (),
) -> pl.DataFrame:
    """The `earlier` rows as they stand, then one for each of `items`."""
    blank = pl.Series([None] * len(items), dtype=pl.String)
    new = {"item": job.items.gather(items), "label": blank}
    if job.kind.blank_is_answer:
        new[NONE_APPLY] = blank
    # Reading gold must not take one of the items' own columns for the expert's.
    taken = {
        *_RESERVED,
        *reserved,
        job.question.name,
        *(title for schema in job.schemas for title in schema.label),
    }
    for title in shown:
        name = title
        while name in taken or name in new or roles.rank(name, "gold") is not None:
            name = f"item_{name}"
        new[name] = job.item_data[title].gather(items)
    if earlier is None:
        return pl.DataFrame(new)
    old = earlier.to_dict()
    if job.kind.blank_is_answer and NONE_APPLY not in old:  # Its empty labels were answers.
        is_empty = names.tidy(old["label"]).is_null() & is_begun(earlier)
        old[NONE_APPLY] = is_empty.replace_strict({True: "x", False: None})
    code = names.lookup(job.items, earlier["item"])
    for name, title in zip(list(new)[len(new) - len(shown) :], shown, strict=True):
        own = next(iter(columns.matches(list(old), name)), name)
        old.setdefault(own, job.item_data[title].extend_constant(None, 1).gather(code))
        new[own] = new.pop(name)
    return pl.DataFrame({c: names.concatenated([old[c], new.get(c, blank)]) for c in old})
