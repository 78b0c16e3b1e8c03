"""What a single cell can hold beyond one label: a list of labels, or a yes or a no."""

import ast
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import polars as pl

from jaxcrowd.io import names
from jaxcrowd.io.answers.classes import Spelling
from jaxcrowd.io.table import Table

# Words for yes and no, as `Spelling.key` writes them.
YES = ["1", "yes", "y", "true", "t", "x", "on", "present", "checked", "selected", "✓", "✔"]
NO = ["-1", "0", "no", "n", "false", "f", "off", "absent", "unchecked"]
_BRACKETED = r"(?s)^\s*[\[{(].*[\]})]\s*$"


def not_yes_no(cells: pl.Series, spelling: Spelling) -> np.ndarray:
    """Which cells are neither a yes, a no nor a gap."""
    is_word = Spelling().key(cells).is_in([*YES, *NO, ""]).fill_null(True).to_numpy()
    return ~(is_word | spelling.is_missing(cells))


def is_yes_no(cells: pl.Series, spelling: Spelling) -> bool:
    """Whether a column holds nothing but yes, no and gaps. Most show it in their first rows."""
    return not any(not_yes_no(part.unique(), spelling).any() for part in (cells.head(200), cells))


def yes_no_columns(table: Table, titles: Iterable[str], spelling: Spelling) -> tuple[str, ...]:
    return tuple(title for title in titles if is_yes_no(table.frame[title], spelling))


def require_yes_no(table: Table, titles: Sequence[str], spelling: Spelling) -> None:
    for title in titles:
        if not is_yes_no(table.frame[title], spelling):
            raise table.error(
                f"several label columns are read as one for each class, but {title!r} holds more "
                "than yes and no. Name one column with --label"
            )


def says_yes(cells: pl.Series) -> np.ndarray:
    codes, distinct = names.factorize(cells)
    return np.append(Spelling().key(distinct).is_in(YES).to_numpy(), False)[codes]


def structured(text: str) -> list[str] | None:
    """The labels in a JSON or Python list or object; None if the text is neither.

    >>> structured('{"choices": ["a", "b"]}'), structured("['a']"), structured("[other]")
    (['a', 'b'], ['a'], None)
    """
    if not re.match(_BRACKETED, text):
        return None
    for parse in (json.loads, ast.literal_eval):
        try:
            value = parse(text.strip())
            if isinstance(value, list | tuple | set | dict):
                # JSON can spell half of a surrogate pair, which UTF-8 cannot.
                return [s.encode(errors="backslashreplace").decode() for s in _chosen(value)]
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            continue
    return None


def _chosen(value: Any, *, in_list: bool = False) -> Iterator[str]:
    if isinstance(value, dict):
        for key, inner in value.items():
            if isinstance(inner, bool):  # A box and whether it is ticked.
                yield from [str(key)] * inner
            else:
                yield from _chosen(inner)
    elif isinstance(value, list) and in_list:  # A path in a taxonomy.
        yield " > ".join(_chosen(value))
    elif isinstance(value, list | tuple | set):
        for inner in value:
            yield from _chosen(inner, in_list=True)
    elif value is not None:
        yield json.dumps(value) if isinstance(value, bool) else str(value)


def structured_cells(text: pl.Series) -> dict[int, list[str]]:
    """The labels of those cells that `structured` can read, by position."""
    rows = text.str.contains(_BRACKETED).arg_true()
    parsed = zip(rows, map(structured, text.gather(rows)), strict=True)
    return {row: labels for row, labels in parsed if labels is not None}


def list_separator(text: pl.Series) -> str | None:
    """A pattern for what joins labels in these cells. Beside bars, a comma is part of a name."""
    for pattern in (r"[|\n]", ";", ","):
        if text.str.contains(pattern).any():
            return pattern
    return None


def split_lists(text: pl.Series) -> tuple[pl.Series, bool]:
    """Each cell as a list of trimmed labels, and whether any was written as a list."""
    parsed = structured_cells(text)
    plain = text.clone().scatter(list(parsed), None) if parsed else text
    separator = list_separator(plain.str.strip_chars())
    if separator:
        plain = plain.str.replace(r"(?s)^\s*\[(.*)\]\s*$", "$1").str.replace_all(separator, "\0")
    lists = plain.str.split("\0")
    if parsed:
        cells = [parsed.get(row, labels) for row, labels in enumerate(lists.to_list())]
        lists = pl.Series(cells, dtype=pl.List(pl.String))
    trimmed = pl.element().str.strip_chars()
    return lists.list.eval(trimmed.filter(trimmed != "")), bool(parsed or separator)


def example_of_a_list(classes: pl.Series) -> str | None:
    """A class that looks like several joined together, since its parts occur elsewhere too."""
    if classes.dtype != pl.String or not list_separator(classes):
        return None
    parts = pl.DataFrame({"whole": classes, "part": split_lists(classes)[0]})
    parts = parts.with_columns(size=pl.col("part").list.len()).explode("part")
    parts = parts.with_columns(recurs=pl.len().over("part") > 1)
    shared = parts.filter(pl.col("recurs").all().over("whole"), pl.col("size") > 1)
    if shared.is_empty():
        shared = parts.filter(pl.col("whole").str.contains(r"\S[|\n]\S"))
    return shared["whole"][0] if shared.height else None
