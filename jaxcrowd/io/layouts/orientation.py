"""Whether the rows of a table of labels are items or annotators: by names, and by the labels.

Annotators agree on an item, while one annotator's labels differ from item to item.
"""

import re
from typing import NamedTuple

import polars as pl

from jaxcrowd.io import names, roles
from jaxcrowd.io.layouts import signs

_NUM_NAMES, _MANY_COLUMNS = 200, 12
_PERSON = re.compile(
    r"(?i)^(ann|anno|annot|human|rule|lf|heuristic)[\W_]*\d+$|^observer\b|(?-i:^A[0-9A-Z]{11,20}$)"
)
# Models and people may annotate, but may as well be what is judged.
_MAY_ANNOTATE = re.compile(
    r"(?i)@|gpt|claude|gemini|llama|mistral|mixtral|qwen|deepseek|gemma|sonnet"
)
_THING = re.compile(r"(?i)\.(jpe?g|png|gif|tiff?|wav|mp[34]|txt|pdf)$|^https?://|\?|(\S+ ){4}")
_KEY_OF_PEOPLE = re.compile(r"(your|full|first)?(name|email|emailaddress|initial|nickname)s?")
_SURE, _LABELS, _NAMES, _HINT = 4, 3, 2, 1


class Leaning(NamedTuple):
    """The weight of the evidence for each reading, and whether the labels alone decide."""

    annotators: int
    items: int
    by_labels: bool

    @property
    def lead(self) -> int:
        """Positive if the rows are annotators."""
        return self.annotators - self.items

    @property
    def is_unclear(self) -> bool:
        return min(self.annotators, self.items) >= _NAMES and self.lead == 0

    @property
    def is_disputed(self) -> bool:
        return self.by_labels or min(self.annotators, self.items) >= _LABELS


def leaning(key: str | None, rows: pl.Series, columns: pl.Series, cells: pl.DataFrame) -> Leaning:
    """Weighs the name of the rows' `key`, the names of rows and columns, and the labels.

    `cells` has each label's `row` and `column` as numbers.
    """
    named = [_key_says(key, rows), _names_say(rows), -_names_say(columns)]
    in_rows, in_columns = (
        signs.agreement(cells[axis].to_numpy(), cells["label"]) for axis in ("row", "column")
    )
    shown = _LABELS * (_is_clear(in_columns, in_rows) - _is_clear(in_rows, in_columns))
    # As items, the rows would be a few, with many annotators who do not agree on them.
    height, width = (cells[axis].n_unique() for axis in ("row", "column"))
    is_flat = width >= max(3 * height, _MANY_COLUMNS) and in_rows < 0.1 and min(named) >= 0
    shown = shown or _NAMES * (is_flat and (in_columns > 0.1 or max(named) > 0))
    votes = [*named, shown]
    if max(votes) <= _HINT and not (key and roles.rank(key, "annotator") is not None):
        votes = [min(vote, 0) for vote in votes]  # Hints alone turn no table.
    by_labels = (shown > 0 or is_flat) and not any(vote > 0 for vote in named)
    return Leaning(sum(v for v in votes if v > 0), -sum(v for v in votes if v < 0), by_labels)


def _is_clear(agreement: float, other: float) -> bool:
    return agreement > max(other, 0) + 0.25 and other < 0.15


def _key_says(key: str | None, rows: pl.Series) -> int:
    if signs.is_timestamp(rows):
        return _NAMES
    if key is None:
        return 0
    if (rank := roles.rank(key, "annotator")) is not None:
        return (_SURE, _NAMES, _HINT)[rank]
    if (rank := roles.rank(key, "item")) is not None:
        return (-_SURE, 0, -_NAMES)[rank]
    return _HINT * bool(_KEY_OF_PEOPLE.fullmatch("".join(roles.words_of(key))))


def _names_say(found: pl.Series) -> int:
    """Positive for names of annotators, and negative for names of items."""
    text = names.as_text(found.drop_nulls().head(_NUM_NAMES)).to_list()
    for weight, test_fn in (
        (_NAMES, is_annotator),
        (-_NAMES, _is_item),
        (_HINT, _MAY_ANNOTATE.search),
    ):
        if text and sum(map(bool, map(test_fn, text))) >= 0.6 * len(text):
            return weight
    return 0


def stem_of(name: str) -> str:
    """A name without the number or letter that ends it."""
    return re.sub(r"[\W_]*\d+$|[\W_]+[a-zA-Z]$|(?<=[a-z])[A-Z]$", "", name)


def is_numbered_annotator(name: str) -> bool:
    """Whether the name is like `rater 2` or `judge_b`."""
    return (stem := stem_of(name)) != name and roles.rank(stem, "annotator") is not None


def is_annotator(name: str) -> bool:
    has_role = any(roles.rank(word, "annotator") == 0 for word in roles.words_of(name)[:3])
    is_label = stem_of(name) != name and roles.rank(stem_of(name), "label") == 0
    return is_numbered_annotator(name) or bool(_PERSON.search(name)) or has_role or is_label


def _is_item(name: str) -> bool:
    stem = stem_of(name)
    is_numbered = stem.casefold() in ("q", "review", "msg") or roles.rank(stem, "item") is not None
    return (stem != name and is_numbered) or bool(_THING.search(name))
