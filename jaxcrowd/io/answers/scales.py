"""The levels of a rating scale: those that the user lists, or those that the answers show."""

import json
import re
import shlex
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
import polars as pl

from jaxcrowd.errors import InputError
from jaxcrowd.io import names
from jaxcrowd.io.answers.classes import Spelling
from jaxcrowd.io.notices import Caution, count, listing

MAX_LEVELS = 11
_MANY_ANSWERS = 30
_SENTINELS = (-9999, -999, -99, -9, -1, 9, 77, 88, 97, 98, 99, 999, 9999)


def _two_sided(low: str, high: str) -> str:
    strengths = ["extremely|completely|totally", "strongly|very", "", "mostly|moderately"]
    strengths += ["somewhat|slightly|fairly|partly"]
    steps = [[f"({s}) ({word})" if s else word for s in strengths] for word in (low, high)]
    middle = "neutral|undecided|mixed|neither( .* nor .*)?"
    return ",".join([*steps[0], middle, *reversed(steps[1])])


# Usual worded scales from lowest to highest, with a pattern for each level.
_LIKERT = [
    scale.split(",")
    for scale in (
        _two_sided("disagree", "agree"),
        _two_sided("dissatisfied|unsatisfied", "satisfied"),
        _two_sided("unlikely", "likely"),
        _two_sided("negative", "positive"),
        _two_sided("unhelpful", "helpful"),
        _two_sided("unimportant", "important"),
        _two_sided("irrelevant", "relevant"),
        "terrible|awful,very (poor|bad),poor|bad,below average,"
        "fair|ok|okay|average|acceptable|neutral,above average,good,very good,great,excellent,"
        "outstanding|perfect",
        "never,very rarely|almost never,rarely|seldom,occasionally,sometimes,often|frequently,"
        "usually|very often,almost always,always",
        "none,very low,low,medium|moderate,high,very high",
        "none,mild,moderate,severe,very severe",
        "very easy,easy,medium|moderate|neutral,hard|difficult,very (hard|difficult)",
        r"not at all( \w+)?,slightly( \w+)?,somewhat( \w+)?,moderately( \w+)?,very( \w+)?,"
        r"extremely( \w+)?",
    )
]


class AnswerScale(NamedTuple):
    """The levels' names and their rising values. Words are valued from 1."""

    names: pl.Series
    values: np.ndarray
    is_worded: bool

    @classmethod
    def of(cls, levels: Sequence[object] | pl.Series) -> Self:
        words = pl.Series([str(level).strip() for level in levels], dtype=pl.String)
        if len(words) == 1 and (ends := re.fullmatch(r"(-?\d{1,3})(?:-|\.\.)(\d{1,3})", words[0])):
            return cls.of(range(int(ends[1]), int(ends[2]) + 1))
        values = Spelling().key(words).cast(pl.Float64, strict=False).to_numpy()
        if np.isfinite(values).all():
            return cls(names.tidy(pl.Series(values)), values, False)
        return cls(words, np.arange(1.0, len(words) + 1), True)

    def check(self, spelling: Spelling) -> None:
        keys = spelling.key(self.names)
        if len(keys) < 2 or keys.is_duplicated().any() or (keys == "").any():
            raise InputError(
                "--scale lists two or more different levels from lowest to highest, such as "
                f"bad,fair,good or 1,2,3,4,5; got {listing(self.names, limit=12) or 'none'}"
            )
        if (np.diff(self.values) <= 0).any():
            raise InputError(f"the numbers of --scale must rise; got {listing(self.names)}")


def scale_flag(words: Sequence[str]) -> str:
    is_plain = not any("," in word or word.startswith("[") for word in words)
    text = ",".join(words) if is_plain else json.dumps(list(words), ensure_ascii=False)
    return f"--scale{'=' if text.startswith('-') else ' '}{shlex.quote(text)}"


def likert_order(words: pl.Series) -> list[str] | None:
    """The words from lowest to highest, if they are levels of a usual scale.

    >>> likert_order(pl.Series(["Agree", "Strongly disagree", "neutral"]))
    ['Strongly disagree', 'neutral', 'Agree']
    """
    keys = Spelling().key(words).str.replace_all("[_-]", " ")
    for scale in _LIKERT:
        places = [
            next((n for n, level in enumerate(scale) if re.fullmatch(level, key)), -1)
            for key in keys
        ]
        if -1 not in places and len(set(places)) == len(places):
            return words.gather(np.argsort(places)).to_list()
    return None


def even_grid(distinct: np.ndarray, num_answers: int) -> np.ndarray:
    """Evenly spaced levels from the first of the rising values to the last; none if too many.

    >>> even_grid(np.array([1, 1.5, 3]), 100).tolist()
    [1.0, 1.5, 2.0, 2.5, 3.0]
    """
    if not 1 < len(distinct) <= MAX_LEVELS:
        return np.zeros(0)
    span, is_whole = distinct[-1] - distinct[0], (distinct % 1 == 0).all()
    sizes = range(len(distinct), MAX_LEVELS + 1)
    if num_answers < _MANY_ANSWERS and is_whole and span < MAX_LEVELS:
        sizes = range(int(span) + 1, int(span) + 2)  # A few answers skip levels by chance.
    elif num_answers < _MANY_ANSWERS and len(distinct) == 2:
        return np.zeros(0)
    for size in sizes:
        place = (distinct - distinct[0]) / span * (size - 1)
        nearest = np.rint(place).astype(int)
        if np.abs(place - nearest).max() < 1e-3 and len(set(nearest)) == len(nearest):
            grid = np.linspace(distinct[0], distinct[-1], size).round(12)
            grid[nearest] = distinct
            return grid
    return np.zeros(0)


def doubt_strays(distinct: np.ndarray, uses: np.ndarray, notices: list[str]) -> None:
    """Warns of values that look like a code for no answer, or like a slip of the hand."""
    is_stray = _far_above(distinct, uses, 1) | _far_above(-distinct[::-1], uses[::-1], -1)[::-1]
    relation = "far outside"
    if len(distinct) > 4 and distinct[0] == -1 and distinct[1] >= 0 and distinct[-1] >= 4:
        is_stray[0], relation = True, "outside"
    if not is_stray.any() and not len(even_grid(distinct, uses.sum())):
        is_stray, relation = uses <= uses.sum() / 200, "off the scale of"
        is_few = is_stray.sum() <= 2 and uses[is_stray].sum() <= uses.sum() / 200
        is_stray &= is_few and len(even_grid(distinct[~is_stray], uses.sum())) > 0
    if is_stray.any():
        rest, strays = distinct[~is_stray], names.as_text(pl.Series(distinct[is_stray]))
        notices.append(
            Caution(
                f"{count(uses[is_stray].sum(), 'answer')} of {listing(strays)}, {relation} the "
                f"others ({rest[0]:g} to {rest[-1]:g}), counted as given. If that means no answer, "
                f"pass {' '.join(f'--missing={stray}' for stray in strays)}; if it is a slip, "
                "--scale with the levels finds its line"
            )
        )


def _far_above(distinct: np.ndarray, uses: np.ndarray, sign: int) -> np.ndarray:
    """Which of the few highest values stand apart from all the others."""
    for size in range(min(3, len(distinct) - 2), 0, -1):
        rest, top = distinct[:-size], distinct[-size:]
        gap, span = top[0] - rest[-1], rest[-1] - rest[0]
        share = uses[-size:].sum() / uses.sum()
        is_code = np.isin(sign * top, _SENTINELS).all() and gap >= max(span / 2, 2)
        is_code &= gap >= 2 * np.diff(rest).max() and (len(rest) > 2 or gap > 10 * span)
        is_slip = gap > 2 * span and (share <= 0.02 or uses[-size:].sum() == 1) and share <= 0.2
        if (is_code and share < 0.5) or is_slip:
            return np.arange(len(distinct)) >= len(rest)
    return np.zeros(len(distinct), bool)
