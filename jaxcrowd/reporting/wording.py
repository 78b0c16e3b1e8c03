"""Numbers and names as the report's sentences give them."""

import math
from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

import polars as pl

from jaxcrowd.io.names import as_text

_MAX_NAMES = 4
_MAX_NAME_LENGTH = 40


class Mention(NamedTuple):
    """An annotator's name within a sentence. In the page it opens their record."""

    name: str

    def __str__(self) -> str:
        return in_quotes(self.name)


Sentence: TypeAlias = str | list[str | Mention]


def plain(sentence: Sentence) -> str:
    return sentence if isinstance(sentence, str) else "".join(map(str, sentence))


def as_sentence(notice: str) -> str:
    return f"{notice[:1].upper()}{notice[1:]}."


def in_quotes(name: str) -> str:
    return f"“{name if len(name) <= _MAX_NAME_LENGTH else name[: _MAX_NAME_LENGTH - 1] + '…'}”"


def all_in_quotes(names: pl.Series) -> list[str]:
    return [in_quotes(name) for name in as_text(names)]


def mentions(names: pl.Series) -> list[Mention]:
    return [Mention(name) for name in as_text(names)]


def listed(names: Sequence[str | Mention]) -> list[str | Mention]:
    """The first few names, with commas and "and" between them.

    >>> plain(listed("abc")), plain(listed("abcdefg"))
    ('a, b and c', 'a, b, c, d and 3 more')
    """
    shown = list(names)
    if len(shown) > _MAX_NAMES + 1:
        shown[_MAX_NAMES:] = [f"{len(shown) - _MAX_NAMES:,} more"]
    joints = [", "] * (len(shown) - 2) + [" and "] * (len(shown) > 1) + [""]
    return [part for pair in zip(shown, joints, strict=True) for part in pair]


def percent(share: float) -> str:
    """Whole percents, with a decimal near either end, where it changes the meaning.

    >>> percent(0.254), percent(0.034), percent(0.05), percent(0.9996), percent(0.0001)
    ('25%', '3.4%', '5%', 'over 99.9%', 'under 0.1%')
    """
    if 0 < share < 0.0005:
        return "under 0.1%"
    if 0.9995 <= share < 1:
        return "over 99.9%"
    return f"{share:.0%}" if 0.1 <= share <= 0.9 else f"{round(100 * share, 1):g}%"


def exact_percent(share: float) -> str:
    return f"{100 * share:.6g}%"


def _outwards(low: float, high: float) -> list[int]:
    """The ends of a range as whole numbers, or the one number that both are."""
    return sorted({math.floor(low + 1e-6), math.ceil(high - 1e-6)})


def count_range(low: float, high: float) -> str:
    return " to ".join(f"{end:,}" for end in _outwards(low, high))


def percent_range(low: float, high: float) -> str:
    """Two shares, rounded outwards so that the range promises no more than it holds.

    >>> percent_range(0.068, 0.1004), percent_range(0.0012, 0.0138)
    ('6% to 11%', '0.1% to 1.4%')
    """
    steps = 10 if high < 0.05 else 1
    ends = _outwards(100 * steps * low, 100 * steps * high)
    return " to ".join(f"{end / steps:g}%" for end in ends)
