"""What a single cell can hold beyond one label: a list of labels, or a yes or a no."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import polars as pl

from jaxcrowd.errors import InputError
from jaxcrowd.io import names, roles
from jaxcrowd.io.answers.classes import Spelling
from jaxcrowd.io.formats import nested
from jaxcrowd.io.notices import quoted
from jaxcrowd.io.table import Table

# Words for yes and no, as `Spelling.key` writes them.
YES = ["1", "yes", "y", "true", "t", "x", "on", "present", "checked", "selected", "✓", "✔"]
NO = ["-1", "0", "no", "n", "false", "f", "off", "absent", "unchecked"]
_DEEP = r"^\s*(\{|\[\s*[\[{(])"
# Keys that place an answer within a text or an image.
_REGIONS = [{"x", "y"}, {"start", "end"}, {"start_offset", "end_offset"}, {"left", "top"}]
_REGIONS += [{"startOffset", "endOffset"}, {"x1", "y1"}, {"xmin", "ymin"}, {"from_id", "to_id"}]
_REGIONS += [{key} for key in ("bbox", "points", "rle", "vertices", "boundingBoxes", "entities")]
# Keys under which tools write what was chosen.
_WRAPPERS = ("choices", "taxonomy", "rating", "number", "selected", "label", "labels", "value")


def not_yes_no(cells: pl.Series, spelling: Spelling) -> np.ndarray:
    """Which cells are neither a yes, a no nor a gap."""
    is_word = Spelling().key(cells).is_in([*YES, *NO, ""]).fill_null(True).to_numpy()
    return ~(is_word | spelling.is_missing(cells))


def is_yes_no(cells: pl.Series, spelling: Spelling) -> bool:
    """Whether a column holds nothing but yes, no and gaps. Most show it in their first rows."""
    return not any(not_yes_no(part.unique(), spelling).any() for part in (cells.head(200), cells))


def yes_no_columns(table: Table, titles: Iterable[str], spelling: Spelling) -> tuple[str, ...]:
    heads = {title: table.frame[title].head(20) for title in titles}
    if not heads or table.frame.is_empty():
        return ()
    # The first cells of all columns at once rule out most of them.
    is_other = not_yes_no(names.concatenated(list(heads.values())), spelling)
    likely = np.compress(~is_other.reshape(len(heads), -1).any(axis=1), list(heads)).tolist()
    return tuple(title for title in likely if is_yes_no(table.frame[title], spelling))


def says_yes(cells: pl.Series) -> np.ndarray:
    codes, distinct = names.factorize(cells)
    return np.append(Spelling().key(distinct).is_in(YES).to_numpy(), False)[codes]


def structured(text: str) -> list[str] | None:
    """The labels in a JSON or Python list or object; None if the text is neither.

    >>> structured('{"choices": ["a", "b"]}'), structured("['a']"), structured("[other]")
    (['a', 'b'], ['a'], None)
    """
    if (value := nested.parsed(text)) is None:
        return None
    try:  # JSON can spell half of a surrogate pair, which UTF-8 cannot.
        return [label.encode(errors="backslashreplace").decode() for label in _chosen(value)]
    except RecursionError:
        return None


def is_region(value: Any, depth: int = 4) -> bool:
    """Whether a value is, or holds, a span, a box or another mark within an item."""
    if isinstance(value, dict):
        inner = list(value.values())
        if any(keys <= set(value) for keys in _REGIONS) and not all(type(v) is bool for v in inner):
            return True
    elif isinstance(value, list | tuple):
        inner = list(value)
        if [type(each) for each in inner] == [int, int, str]:  # Start, end and class.
            return True
    else:
        return False
    return depth > 0 and any(is_region(each, depth - 1) for each in inner[:20])


def holds_regions(column: pl.Series) -> bool:
    if column.dtype != pl.String:
        return False
    return any(
        is_region(nested.parsed(text))
        for text in column.filter(column.str.contains(_DEEP)).head(20)
    )


def unsupported(title: str) -> str:
    return (
        f"{title!r} holds spans, boxes or other regions, which are not supported. Only answers "
        "about a whole item are: a class, tags, a rating or a comparison"
    )


def refuse_records(distinct: pl.Series, name: str) -> None:
    """Refuses cells whose parts would be read as classes, though they are something else."""
    if distinct.dtype != pl.String:
        return
    for text in distinct.filter(distinct.str.contains(_DEEP)).head(1000):
        if is_region(value := nested.parsed(text)):
            raise InputError(f"{name}: {unsupported(quoted(text)[1:-1])}")
        if _has_fields(value):
            raise InputError(
                f"{name}: the answer {quoted(text)} has several fields, and none is called "
                "'label'. Give each field a column of its own"
            )


def _fields(value: dict[Any, Any]) -> dict[Any, Any]:
    """An object without the fields that only remark on its answer."""
    if named := {key: inner for key, inner in value.items() if key in _WRAPPERS}:
        return named if not isinstance(next(iter(named.values())), bool) else value
    return {k: v for k, v in value.items() if isinstance(v, bool) or not roles.is_aside(str(k))}


def _is_box(value: Any) -> bool:
    return isinstance(value, bool) or (isinstance(value, dict) and set(value) == {"on"})


def _has_fields(value: Any, depth: int = 4) -> bool:
    if isinstance(value, dict):
        inner = [each for each in _fields(value).values() if each is not None and not _is_box(each)]
        return len(inner) > 1 or (depth > 0 and any(_has_fields(each, depth - 1) for each in inner))
    return isinstance(value, list) and depth > 0 and any(_has_fields(v, depth - 1) for v in value)


def _chosen(value: Any, *, in_list: bool = False) -> Iterator[str]:
    if isinstance(value, dict):
        for key, inner in _fields(value).items():
            if _is_box(inner):
                yield from [str(key)] * (inner is True or inner == {"on": True})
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
    rows = text.str.contains(nested.BRACKETED).arg_true()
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
    # Beside real lists, a plain cell is one label if they hold it, or if a tool wrote them.
    is_wrapped = text.str.contains(r'^\s*\{\s*"choices"').any()
    whole = {label for labels in parsed.values() for label in labels}
    joined = plain.str.strip_chars()
    separator = None if is_wrapped else list_separator(joined.filter(~joined.is_in(list(whole))))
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
    if classes.str.contains(r"^[-\d,. ]+$").all() and classes.str.contains(r"^-?\d+(,\d+)?$").all():
        return None  # Decimal commas.
    parts = pl.DataFrame({"whole": classes, "part": split_lists(classes)[0]})
    parts = parts.with_columns(size=pl.col("part").list.len()).explode("part")
    parts = parts.with_columns(recurs=pl.len().over("part") > 1)
    shared = parts.filter(pl.col("recurs").all().over("whole"), pl.col("size") > 1)
    if shared.is_empty():
        shared = parts.filter(pl.col("whole").str.contains(r"\S[|\n]\S"))
    return shared["whole"][0] if shared.height else None
