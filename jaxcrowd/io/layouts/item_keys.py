"""A column named like the item may stand for several: a prompt that each system answered, say."""

import dataclasses
import itertools
import math
import re
from collections.abc import Sequence

import polars as pl

from jaxcrowd.io import roles
from jaxcrowd.io.layouts import columns, signs
from jaxcrowd.io.layouts.signs import SOME_AGREEMENT
from jaxcrowd.io.notices import Caution, listing
from jaxcrowd.io.refusals import Ambiguity
from jaxcrowd.io.schema import Names, Schema, spelled
from jaxcrowd.io.table import Table

_MAX_COLUMNS, _MAX_PAIRED, _MIN_REPEATS = 40, 6, 6
_SYSTEM = re.compile(r"(system|model|variant|candidate|method|engine|generator)(id|name)?")
# A later one corrects an earlier one.
_VERSION = re.compile(r"\b(version|revision|round|attempt|pass|wave)\b")


def _is_output(cells: pl.Series) -> bool:
    """Whether the column names the system that is judged, or holds its text."""
    is_system = _SYSTEM.fullmatch("".join(roles.words_of(cells.name)))
    return bool(is_system) or signs.is_prose(cells)


def describes_item(cells: pl.Series) -> bool:
    is_id = roles.words_of(cells.name)[-1:] == ["id"]
    is_named = roles.rank(cells.name, "item") is not None or is_id
    return not roles.is_named(cells.name, "annotator") and (is_named or _is_output(cells))


def _by_preference(frame: pl.DataFrame, titles: Sequence[str]) -> list[str]:
    """Short names before texts, and both before columns that may be anything."""
    return sorted(titles, key=lambda c: (not describes_item(frame[c]), signs.is_prose(frame[c])))


def _with(frame: pl.DataFrame, item: Names, title: str) -> Names:
    """The column alone, if it says as much."""
    is_whole = not any(signs.varies(frame, [title], part) for part in item)
    return (title,) if is_whole and not signs.is_prose(frame[title]) else (*item, title)


def of_records(table: Table, answers: Sequence[str], usual: Sequence[str] = ()) -> Names:
    """The key of a table with a row for each item: `usual` or a named one, and what it needs."""
    frame, taken = table.frame, set(answers)
    spare = [c for c in frame.columns if c not in taken and not roles.is_aside(c)][:_MAX_COLUMNS]
    named = list(usual) or columns.candidates(table, "item", answers)
    ids = named or [c for c in spare if roles.words_of(c)[-1:] == ["id"]]
    if not ids:
        return ()
    item: Names = (max(ids, key=lambda title: frame[title].n_unique()),)
    repeats = frame.height - frame.n_unique(item)
    # Where rows are only thought to be items, another id may be an annotator's.
    fits_fn = _is_output if usual else describes_item
    others = [c for c in spare if c not in item and fits_fn(frame[c])] if repeats else []
    for title in _by_preference(frame, others):
        if frame.height - frame.n_unique([*item, title]) <= repeats / 10:
            return _noted(table, item, _with(frame, item, title))
    return item if named or signs.is_mostly_distinct(frame[item[0]]) else ()  # Not a topic's id.


def _noted(table: Table, item: Names, key: Names) -> Names:
    table.notices.append(
        f"{listing(item)} is the same for different items, so they were told apart by "
        f"{listing(key)} (--item names other columns)"
    )
    return key


def with_whole_key(table: Table, schema: Schema) -> Schema:
    """Mends or refuses a long table's guessed item, where answers agree only within parts of it."""
    if len(schema.label) != 1 or not schema.annotator:
        return schema
    frame = table.frame if table.part is None else table.frame.with_columns(table.stems)
    spare = [c for c in schema.spare if not roles.is_aside(c) and not roles.is_result(c)]
    spare = [c for c in spare if not _VERSION.search(" ".join(roles.words_of(c)))][:_MAX_COLUMNS]
    spare += [roles.FILE] * (table.part is not None and roles.FILE not in schema.used)
    if not spare:
        return schema
    whole, frame = frame, signs.some_items(frame, schema.item)
    who, (label,) = (*schema.annotator, *(schema.run or ())), schema.label
    repeats = frame.height - frame.n_unique([*schema.item, *who])
    is_partial = _MIN_REPEATS <= repeats < frame.height / 4
    if is_partial:  # A second question may be asked of some items only.
        some = frame.filter((pl.len() > pl.struct(who).n_unique()).over(schema.item))
        frame = some if (is_partial := repeats >= some.height / 3) else frame
    has_repeats = repeats >= frame.height / 4
    spare = [c for c in spare if has_repeats or _may_split(frame, c, schema)]
    spare = [c for c in spare if signs.varies(frame, schema.item, c)]
    coarse = signs.agreement_within(frame, schema.item, label) if spare else 0.0
    spare = _by_preference(frame, spare)
    named = [title for title in spare if describes_item(frame[title])][:_MAX_PAIRED]
    for titles in [*((title,) for title in spare), *itertools.combinations(named, 2)]:
        key = _with(frame, schema.item, titles[0]) + titles[1:]
        if frame.n_unique(key) > 0.9 * frame.height:  # Each file may number the texts its own way.
            key = titles[:1]
            is_shared = whole is frame and frame.n_unique(key) <= frame.height / 2
            if not (is_shared and signs.is_prose(frame[titles[0]])):
                continue
        if frame.height - frame.n_unique([*key, *who]) > repeats / 10:
            continue
        luck = 0 if has_repeats else 2 / math.sqrt(max(frame.height - frame.n_unique(key), 1))
        gain = signs.agreement_within(frame, key, label) - max(coarse, 0)
        is_closer = gain > max(SOME_AGREEMENT, luck)
        is_output = has_repeats and _is_output(frame[titles[0]])
        if is_output or (is_closer and describes_item(frame[titles[0]])):
            return dataclasses.replace(schema, item=_noted(table, schema.item, key))
        if is_closer:
            raise Ambiguity(
                f"{table.name}: annotators answer each of {listing(schema.item)} several times, "
                f"and agree only within one {titles[0]!r}. If that tells items apart, add it to "
                "--item; if it names the question, pass it as --question-column",
                {"item": spelled(key)},
                {"question_column": titles[0]},
            )
        if is_partial:
            notice = f"some items were answered anew under another {titles[0]!r}. If that names "
            table.notices.append(Caution(f"{notice}the question, pass it as --question-column"))
            break
    return schema


def _may_split(frame: pl.DataFrame, title: str, schema: Schema) -> bool:
    """Without repeats, a column must be about the item: not the label's id, nor a team's."""
    cells, label = frame[title], schema.label[0]
    is_code = cells.n_unique() == frame[label].n_unique() == frame.n_unique([title, label])
    is_personal = not signs.varies(frame, schema.annotator, title) and not _is_output(cells)
    return describes_item(cells) and not is_code and not is_personal


def run_column(table: Table, schema: Schema) -> Names | None:
    """The column that numbers a judge's runs, if an item and annotator come more than once."""
    found = [c for c in schema.spare if roles.is_run(c)]
    if not found:
        return None
    key = [*schema.item, *schema.annotator, *(schema.prompt or ())]
    frame = signs.some_items(table.frame, schema.item)
    label = schema.label or columns.candidates(table, "label", schema.used)
    for title in (c for c in found if signs.varies(frame, key, c)):
        # A `sample` or a `trial` may as well be another output to judge.
        if label and not roles.is_surely_run(title):
            within_one = signs.agreement_within(frame, [*schema.item, title], label[0])
            if within_one > signs.agreement_within(frame, key, label[0]) + SOME_AGREEMENT:
                continue
        return (title,)
    return None
