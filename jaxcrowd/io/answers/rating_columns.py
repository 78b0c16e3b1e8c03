"""Which columns of a table hold ratings."""

import re
import string
from collections.abc import Collection, Sequence

import numpy as np
import polars as pl

from jaxcrowd.io import names, roles
from jaxcrowd.io.layouts import columns, signs
from jaxcrowd.io.schema import Names
from jaxcrowd.io.table import Table

_SUMMARY = r"(?i)(^|[\W_])(mean|average|avg|median|total|sum|std|stdev|sd|variance|count)($|[\W_])"
_SAMPLE_CELLS = 500
_START = r"(?i)^[$€£]?([+\-\u2212]?[.,]?\d(?:[\d.,]|[\s']\d{3})*(?:e[+-]?\d+)?)"
_RATING = _START + r"(?: ?%| ?/ ?\d+| stars?| ?[-:=(] ?\pL\D*)?$"


def _sample(cells: pl.Series) -> pl.Series:
    return names.as_text(names.tidy(cells.drop_nulls().head(_SAMPLE_CELLS))).drop_nulls()


def is_numeric(cells: pl.Series) -> bool:
    """Whether most of a column's first cells are numbers, perhaps with a unit or a caption."""
    sample = _sample(cells)
    return 2 * sample.str.contains(_RATING).sum() > len(sample)


def score_column(table: Table, taken: Collection[str]) -> Names:
    """The column named like a score, which goes before a `category` or a `response`."""
    rest = [title for title in table.frame.columns if title not in taken]
    scores = [t for t in rest if roles.is_score(t) and not signs.is_prose(table.frame[t])]
    labels = [t for t in rest if roles.rank(t, "label") == 0 and is_numeric(table.frame[t])]
    if scores and len(found := list(dict.fromkeys(labels + scores))) > 1:
        raise columns.ambiguous(table, "label", found)
    return tuple(scores)


def on_one_scale(table: Table, candidates: Sequence[str], alike: Collection[str]) -> set[str]:
    """Of a wide table's columns, those that share labels (`alike`) or lie in the same range.

    Continuous ratings share no labels, while a mean or the rows' numbers may.
    """
    kept = [t for t in candidates if not re.search(_SUMMARY, t) and not _counts_rows(table, t)]
    ranges = {}
    for title in kept:
        if roles.rank(title, "item") is None and len(values := _values(table.frame[title])):
            ranges[title] = np.quantile(values, [0.1, 0.5, 0.9], method="nearest")
    found = {title for title in kept if title in alike}
    if len(ranges) < 2:
        return found
    low, middle, high = np.quantile(list(ranges.values()), 0.5, axis=0, method="lower")
    scatter = np.quantile([abs(own[1] - middle) for own in ranges.values()], 0.5, method="lower")
    reach = max(high - low, abs(middle) / 4, 3 * scatter)
    near = {
        title
        for title, (own_low, own_middle, own_high) in ranges.items()
        if abs(own_middle - middle) <= 1.5 * reach and own_high - own_low <= 4 * reach
    }
    series = {title.rstrip(string.digits) for title in near}  # `q7` goes with `q1` and `q2`.
    near.update(title for title in ranges if title.rstrip(string.digits) in series)
    return found | near if len(near) > 1 else found


def _values(cells: pl.Series) -> np.ndarray:
    """A column's first numbers; none if it is mostly words."""
    head = (cells.drop_nulls() if cells.null_count() else cells).head(_SAMPLE_CELLS)
    values = head.cast(pl.Float64, strict=False)
    if values.null_count() or cells.dtype == pl.Boolean:
        if not is_numeric(cells):
            return np.zeros(0)
        digits = _sample(cells).str.extract(_START).str.replace("\u2212", "-")
        digits = digits.str.replace_all(r"[\s']|[.,](\d{3}[.,])", "$1")  # Thousands.
        values = digits.str.replace(",", ".").cast(pl.Float64, strict=False)
    return values.to_numpy()[np.isfinite(values.to_numpy())]


def _counts_rows(table: Table, title: str) -> bool:
    cells = table.frame[title]
    if not cells.dtype.is_integer() or cells.null_count() or cells.n_unique() < len(cells):
        return False
    if title != table.frame.columns[0]:
        return False
    steps = np.diff(cells.to_numpy())
    is_rising = (len(cells) > 2 and (steps == 1).all()) or (len(cells) > 7 and (steps > 0).all())
    return bool(is_rising) or roles.is_named(title, "annotator")
