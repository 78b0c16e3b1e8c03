"""Wording for what is said about a user's data. A notice is a sentence without its full stop."""

import collections
import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import islice
from typing import SupportsInt


class Caution(str):
    """A notice that may call for action. In Python it is also raised as a `CrowdWarning`."""


class Misfit(Caution):
    """A warning that the columns may have been given the wrong roles."""


class ListLike(Misfit):
    """A class looks like a list of tags."""


def count(number: SupportsInt, noun: str, plural: str | None = None) -> str:
    """A number with its noun.

    >>> count(1, "row"), count(1200, "class", "classes")
    ('1 row', '1,200 classes')
    """
    return f"{int(number):,} {noun if number == 1 else plural or noun + 's'}"


def quoted(value: object) -> str:
    text = str(value)
    return repr(text if len(text) <= 50 else text[:47] + "...")


def listing(values: Iterable[object], *, limit: int = 8) -> str:
    """The first few values, quoted.

    >>> listing("abc", limit=2)
    "'a', 'b', ..."
    """
    shown = [quoted(value) for value in islice(values, limit + 1)]
    return ", ".join(shown[:limit] + ["..."] * (len(shown) > limit))


def prefixed(name: str, notices: Iterable[str]) -> list[str]:
    """The notices, each saying which input it is about."""
    return [type(notice)(f"{name}: {notice}") for notice in notices]


def gathered(notices: Mapping[str, Sequence[str]]) -> list[str]:
    """What all questions or files share once, and the rest under each one's name."""
    if len(notices) == 1:
        return list(next(iter(notices.values())))
    uses = collections.Counter(
        notice for each in notices.values() for notice in dict.fromkeys(each)
    )
    found = [notice for notice, number in uses.items() if number == len(notices)]
    for name, each in notices.items():
        found += prefixed(name, [notice for notice in each if uses[notice] < len(notices)])
    return found


def printable(text: str) -> str:
    r"""Text with the characters that would steer a terminal spelled out. Newlines stay.

    >>> print(printable("a\x1b[2J"))
    a\x1b[2J
    """
    controls = "[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ufffe\uffff]"
    return re.sub(controls, lambda match: ascii(match[0])[1:-1], text)
