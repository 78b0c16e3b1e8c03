"""Wide tables whose columns come in sets become long ones.

A set is one answer (`worker_1`, `label_1`), or one annotator's answers to several questions
(`ann_tone`, `ann_topic`).
"""

import collections
import dataclasses
import re
from collections.abc import Mapping

import numpy as np
import polars as pl

from jaxcrowd.io import names, roles
from jaxcrowd.io.layouts import columns, orientation, signs
from jaxcrowd.io.layouts.packed import rows
from jaxcrowd.io.notices import listing
from jaxcrowd.io.schema import Schema
from jaxcrowd.io.table import Table

_MAX_COLUMNS = 500
_NUMBERED = re.compile(r"(\D*?)[\W_]*(\d+)(\D*)")
_GROUP = re.compile(r"(?i)(team|group|panel|site|lab|expert|novice|student|crowd|human)s?[\W_]*\d*")
# At the first separator, at the last, and before a final number.
_SPLITS = (r"([^_. :/]+)[_. :/]+(.+)", r"(.+?)[_. :/]+([^_. :/]+)", r"(.*[^\W\d_])[\W_]*(\d+)")

Sets = Mapping[str, Mapping[str, str]]


def unpacked(table: Table, given: Schema) -> Table | None:
    if not table.has_header or not 4 <= table.frame.width <= _MAX_COLUMNS:
        return None
    if any(columns.matches(table.frame.columns, title) for title in given.label):
        return None
    if sets := _named_slots(table):
        return _stacked(table, given, sets, has_annotator=True)
    if sets := _questions_by_annotator(table):
        return _stacked(table, given, sets, has_annotator=False)
    return None


def _named_slots(table: Table) -> Sets | None:
    """Numbered sets in which one column names the annotator, and another has the answer."""
    stems: dict[str, dict[str, str]] = collections.defaultdict(dict)
    for title in table.frame.columns:
        if match := _NUMBERED.fullmatch(title):
            stems[match[1] + match[3]][match[2]] = title
    stems = {stem: slots for stem, slots in stems.items() if len(slots) > 1}
    for who in (stem for stem in stems if roles.rank(stem, "annotator") is not None):
        paired = {stem: slots for stem, slots in stems.items() if set(slots) == set(stems[who])}
        answers = [stem for stem in paired if stem != who and not roles.is_aside(stem)]
        answers = [stem for stem in answers if roles.rank(stem, "annotator") is None]
        # `sentence1` and `sentence2` are what `rater1` and `rater2` both judged.
        answers = [stem for stem in answers if roles.rank(stem, "item") is None]
        answers = [s for s in answers if not signs.is_prose(table.frame[min(paired[s].values())])]
        people = table.frame[list(stems[who].values())].head(200)
        # Under `annotator_1` there may be labels too, and those come twice in a row.
        filled = [[cell for cell in row if cell is not None] for row in people.rows()]
        are_names = np.mean([len(set(row)) == len(row) for row in filled]) > 0.9
        if answers and are_names and roles.rank(who, "annotator") != 2:
            return {n: {stem: slots[n] for stem, slots in paired.items()} for n in stems[who]}
    return None


def _questions_by_annotator(table: Table) -> Sets | None:
    titles = [c for c in table.frame.columns if not roles.is_aside(c) and not roles.is_tally(c)]
    titles = [c for c in titles if not any(map(roles.is_result, roles.words_of(c)))]
    for pattern in _SPLITS:
        parts = {m.groups(): m[0] for title in titles if (m := re.fullmatch(pattern, title))}
        uses = [collections.Counter(key[side] for key in parts) for side in (0, 1)]
        parts = {key: c for key, c in parts.items() if min(uses[0][key[0]], uses[1][key[1]]) > 1}
        parts = {key: c for key, c in parts.items() if not signs.is_prose(table.frame[c])}
        factors = [list(dict.fromkeys(key[side] for key in parts)) for side in (0, 1)]
        if min(map(len, factors)) < 2 or len(parts) < 0.75 * len(factors[0]) * len(factors[1]):
            continue
        if any(roles.is_run(orientation.stem_of(name)) for factor in factors for name in factor):
            return None
        for who in (0, 1):
            sets = {
                name: {key[1 - who]: title for key, title in parts.items() if key[who] == name}
                for name in factors[who]
            }
            if _are_questions(table.frame, sets, factors[1 - who]):
                return sets
    return None


def _are_questions(frame: pl.DataFrame, sets: Sets, asked: list[str]) -> bool:
    """Whether annotators agree on each of `asked`, far more than one's answers do across them."""
    if any(n.isdigit() or orientation.is_annotator(n) or _GROUP.fullmatch(n) for n in asked):
        return False
    if all(map(orientation.is_numbered_annotator, sets)):
        return True
    by_question = [[each[name] for each in sets.values() if name in each] for name in asked]
    within = np.fmin.reduce([signs.agreement_across(frame, titles) for titles in by_question])
    across = np.fmax.reduce(
        [signs.agreement_across(frame, list(s.values())) for s in sets.values()]
    )
    return bool(within > max(across, 0) + 0.15)


def _stacked(table: Table, given: Schema, sets: Sets, *, has_annotator: bool) -> Table:
    used = [title for each in sets.values() for title in each.values()]
    kept = dataclasses.replace(table, frame=table.frame.drop(used), widths=None, header=None)
    if kept.frame.width == 0:
        kept.frame = pl.select(item=pl.int_range(table.frame.height))
    if not given.item:
        kept = rows.with_key(kept, [])
    parts = []
    for name, each in sets.items():
        part = pl.DataFrame({stem: table.frame[title] for stem, title in each.items()})
        parts.append(part if has_annotator else part.with_columns(annotator=pl.lit(name)))
    answers = names.stacked(parts)
    answers.columns = [
        f"answer.{c}" if c in kept.frame and c != "annotator" else c for c in answers.columns
    ]
    row = np.tile(np.arange(table.frame.height), len(sets))
    # An empty set is no answer. The first stays, so that every item has a row.
    is_kept = answers.select(pl.any_horizontal(pl.exclude("annotator").is_not_null())).to_series()
    is_kept = is_kept.to_numpy() | (np.arange(len(row)) < table.frame.height)
    found = kept.rows(row[is_kept])
    found.frame = found.frame.with_columns(answers.filter(is_kept))
    found.packed = tuple(answers.columns)
    found.notices.append(
        f"read the columns in sets, such as {listing(next(iter(sets.values())).values())}"
    )
    return found
