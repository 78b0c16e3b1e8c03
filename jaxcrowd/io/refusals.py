"""A refusal of a table that can be read in more than one way, with the flags for each way."""

from collections.abc import Mapping, Sequence
from typing import Any

from jaxcrowd.errors import InputError
from jaxcrowd.io.notices import listing

Reading = Mapping[str, Any]


class Ambiguity(InputError):
    """What to say instead of guessing.

    Attributes:
        readings: Keywords to add to the user's, the likeliest first. Before a user sees them, they
            are tried on the table, and those that fail are dropped.
        outcomes: What each of those that are left reads.
        view: The table's columns and first rows, as `inspect` shows them.
    """

    def __init__(self, message: str, *readings: Reading) -> None:
        super().__init__(message)
        self.readings, self.outcomes, self.view = list(readings), list[str](), ""


class SeveralQuestions(Ambiguity):
    """The table answers several questions. A verb that takes several reads each by its column."""

    def __init__(self, table_name: str, titles: Sequence[str]) -> None:
        super().__init__(
            f"{table_name}: there are several questions, in the columns "
            f"{listing(titles, limit=30)}; choose one with --question or --label",
            *({"question": title} for title in titles),
        )
        self.titles = tuple(titles)


class SeveralTags(Ambiguity):
    """An answer that was to be one class lists several."""

    def __init__(self, message: str) -> None:
        super().__init__(message, {"kind": "tags"})


class UnknownColumn(InputError):
    """A flag names a column that the table does not have."""

    def __init__(self, table_name: str, flag: str, rest: str) -> None:
        super().__init__(f"{table_name}: --{flag} {rest}")
        self._table_name, self._rest = table_name, rest

    def under(self, flag: str) -> "UnknownColumn":
        """The same, where the user gave the name by another flag."""
        return UnknownColumn(self._table_name, flag, self._rest)
