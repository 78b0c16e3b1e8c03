"""Which columns of a table of comparisons hold the two items, the winner and the prompt."""

import dataclasses
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import polars as pl

from jaxcrowd.io import names, roles
from jaxcrowd.io.layouts import columns, signs
from jaxcrowd.io.notices import listing
from jaxcrowd.io.schema import Names, Schema
from jaxcrowd.io.table import Table

SHOWN = [("left", "right"), ("a", "b"), ("first", "second"), ("1", "2"), ("0", "1"), ("x", "y")]
SHOWN += [("one", "two"), ("home", "away")]
DECIDED = [("chosen", "rejected"), ("winner", "loser"), ("winning", "losing"), ("better", "worse")]
DECIDED += [("preferred", "dispreferred"), ("accepted", "rejected")]
# Where several pairs of columns would do, a name goes before the text that it stands for.
_NAMES = ("", "item", "model", "system", "player", "team", "candidate", "option", "id", "name")
_WINNER = "winner preference preferred pref better best chosen outcome selected win won"
_PROMPTS = ("promptid questionid queryid qid", "prompt question query instruction", "taskid task")
_RANKINGS = ("ranking", "order", "ordering", "rank", "ranked", "ranker", "preferenceorder")
_TOOL_PREFIX = r"(?i)^(input[.:]|output:|answer\.|data\.|result\.|ranking\.)"


class SidePair(NamedTuple):
    """Two columns whose names differ in a mark of the side, such as `model_a` and `model_b`."""

    left: str
    right: str
    stem: str
    marks: tuple[str, str]


def words_of(title: str) -> list[str]:
    bare = re.sub(_TOOL_PREFIX, "", title)
    return roles.words_of(re.sub(r"(?<=[^\W\d])(?=\d)|(?<=\d)(?=[^\W\d])", " ", bare))


def side_pairs(titles: Iterable[str]) -> list[SidePair]:
    """The pairs among the titles. Two of a longer series, as of `q1`, `q2` and `q3`, are none.

    >>> side_pairs(["id", "modelB", "modelA", "q1", "q2", "q3"])
    [SidePair(left='modelA', right='modelB', stem='model', marks=('a', 'b'))]
    """
    title_of = {tuple(words_of(title)): title for title in titles}
    found = []
    for words, title in title_of.items():
        for place in {0, len(words) - 1} if words else ():
            before, after = words[:place], words[place + 1 :]
            for marks in (m for m in SHOWN + DECIDED if m[0] == words[place]):
                beyond = {"a": "c", "1": "03", "0": "2", "x": "z"}.get(marks[0], "")
                other = title_of.get((*before, marks[1], *after))
                if other and not any((*before, mark, *after) in title_of for mark in beyond):
                    found.append(SidePair(title, other, "_".join(before + after), marks))
    return found


def pair_of(item: Sequence[str]) -> SidePair | None:
    return next(iter(side_pairs(item)), None)


def is_decided(item: Sequence[str]) -> bool:
    """Whether the columns' names say which of the two won."""
    return (pair := pair_of(item)) is not None and pair.marks in DECIDED


def is_winner_name(title: str) -> bool:
    words = words_of(title)
    return bool(words) and any(word in _WINNER.split() for word in (words[0], words[-1]))


def is_loser_name(title: str) -> bool:
    losing = {"worst", "lost", *(marks[1] for marks in DECIDED)}
    return bool(losing & set(words_of(title))) and not is_winner_name(title)


def is_ranking_name(title: str) -> bool:
    return "".join(words_of(title)).removesuffix("s") in _RANKINGS or title.startswith("ranking.")


def one_hot(titles: Sequence[str]) -> Names:
    """Columns such as `winner_model_a`, `winner_model_b` and `winner_tie`."""
    for pair in side_pairs(titles):
        if pair.marks in SHOWN and is_winner_name(pair.stem.removesuffix("s")):
            ties = [t for t in titles if {"tie", "draw"} & set(words_of(t))]
            return (pair.left, pair.right, *ties)
    return ()


def item_pairs(titles: Sequence[str]) -> list[SidePair]:
    """The pairs of columns that are likeliest to hold the items."""

    def doubt(pair: SidePair) -> tuple[bool, bool, bool]:
        words = pair.stem.split("_")
        is_name = pair.stem in _NAMES or (words[0] in _NAMES and words[-1] in _NAMES)
        return pair.stem != "", not is_name, words[-1] not in _NAMES

    boxes = one_hot(titles)
    pairs = [
        pair
        for pair in side_pairs(titles)
        if pair.left not in boxes
        and not (pair.stem and (roles.is_aside(pair.stem) or roles.is_score(pair.stem)))
        and roles.rank(pair.stem, "annotator") not in (0, 1)
    ]
    best = [pair for pair in pairs if doubt(pair) == min(map(doubt, pairs))]
    return [pair for pair in best if pair.marks in SHOWN] or best


def ranking_column(table: Table, titles: Iterable[str]) -> Names:
    """The column whose cells order several items."""
    found = []
    for title in titles:
        sample = names.as_text(table.frame[title].drop_nulls().head(50))
        is_named = is_ranking_name(title)
        if is_named or roles.rank(title, "label") is not None or is_winner_name(title):
            pattern = r"[<>,;|\[]" if is_named else r"^[^<]*[^<-]>|^\s*\[.*,.*\]\s*$"
            found += [(not is_named, title)] * (
                2 * sample.str.contains(pattern).sum() > len(sample)
            )
    found = [each for each in found if each[0] == min(found)[0]]
    if len(found) > 1:
        raise columns.ambiguous(table, "label", [title for _, title in found])
    return tuple(title for _, title in found)


def with_items(table: Table, schema: Schema, titles: Sequence[str]) -> Schema:
    """Fills in the two items' columns from among `titles`, or else a column of rankings."""
    if len(schema.item) == 2:
        return schema
    spare = [title for title in titles if title not in schema.used]
    pairs = [] if schema.item else item_pairs(spare)
    if len(pairs) > 1:
        choices = " or ".join(f"--item {pair.left},{pair.right}" for pair in pairs)
        raise table.error(f"several pairs of columns could be the items; choose with {choices}")
    if pairs:
        return dataclasses.replace(schema, item=pairs[0][:2])
    label = schema.label or ranking_column(table, schema.spare)
    sample = (
        names.as_text(table.frame[label[0]].drop_nulls().head(50)) if label else pl.Series([""])
    )
    if len(label) == 1 and len(schema.item) < 2 and sample.str.contains(r"[>=,;|\[{]").any():
        return dataclasses.replace(
            schema, item=(), label=label, prompt=schema.prompt or schema.item or None
        )
    raise table.error(
        "comparisons need a column for each of the two items, or one with a ranking such as "
        f"'a > b > c'. Among {listing(table.frame.columns, limit=30)}, name the two with --item "
        "LEFT,RIGHT, or the ranking with --label COLUMN"
    )


def winner_columns(table: Table, schema: Schema) -> Names:
    """The column that says which item won, or one for each outcome; none if there is no such."""
    if boxes := one_hot(schema.spare):
        return boxes
    tied = {title for pair in side_pairs(schema.spare) if pair.stem for title in pair[:2]}
    spare = [title for title in columns.unused(table, schema.used) if title not in tied]
    spare = [title for title in spare if roles.rank(title, "gold") is None]
    tiers = [
        [
            t
            for t in spare
            if "".join(words_of(t)) in _WINNER.split() or roles.rank(t, "label") == 0
        ],
        [t for t in spare if is_winner_name(t) and not set(words_of(t)) & {"gold", "true"}],
        [t for t in spare if roles.rank(t, "label") is not None and t.casefold() != "category"],
    ]
    found = next(filter(None, tiers), [])
    if len(found) > 1:
        found = [title for title in found if not signs.is_prose(table.frame[title])] or found
    if len(found) > 1:
        raise columns.ambiguous(table, "label", found)
    return tuple(found)


def prompt_columns(titles: Sequence[str]) -> Names:
    """The column that says on what the items were compared, and the turn of a conversation."""
    joined = {"".join(words_of(title)): title for title in titles}
    found = [joined[name] for tier in _PROMPTS for name in tier.split() if name in joined]
    return (found[0], *filter(None, [joined.get("turn")])) if found else ()


def annotator_column(table: Table, schema: Schema) -> Names:
    """Only a sure name will do: in comparisons, a `model` or a `source` is rarely who judged."""
    spare = schema.spare
    ranks = {title: roles.rank(title, "annotator") for title in spare}
    ranks |= {t: 0 for t in spare if words_of(t) in (["judge", "model"], ["judge", "llm"])}
    for sureness in (0, 1):
        if found := [title for title, rank in ranks.items() if rank == sureness]:
            others = [title for title in table.frame.columns if title not in found]
            return (columns.by_name(table, "annotator", others) or found[0],)
    return ()
