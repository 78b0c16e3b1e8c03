"""Rows of totals and means that a spreadsheet has beneath its answers."""

import re

import numpy as np
import polars as pl

from jaxcrowd.io import names
from jaxcrowd.io.notices import Caution, listing
from jaxcrowd.io.table import Table

_MAX_ROWS, _MAX_CLASSES = 8, 20
_SUMMARY = re.compile(
    r"(?i)\W*((grand |column )?totals?|sum|mean|average|avg|median|s\.?d|std|stdev|variance|count|"
    r"n|min|max|.*\b(kappa|alpha|agreement))\W*"
)
_NUMBER = re.compile(r"\s*[-+]?\d*[.,]?\d+(e[-+]?\d+)?\s*%?\s*")


def without_footer(table: Table) -> Table:
    """A word such as "average" may be an item too, so a row's numbers must not be answers."""
    if (
        not table.format
        or not table.format.startswith(("text", "workbook"))
        or table.part is not None
    ):
        return table
    frame, size = table.frame, table.frame.height
    while size > max(frame.height - _MAX_ROWS, 2) and _is_named(frame.row(size - 1)):
        size -= 1
    last = frame[size:].rows()
    titles = [next(cell for cell in row if cell is not None) for row in last]
    if len(set(titles)) < len(titles) or not any(_sums_up(frame[:size], row) for row in last):
        return table
    found = table.rows(slice(size))
    found.frame = pl.DataFrame(list(map(names.narrowed, found.frame)))
    found.notices.append(Caution(f"left out the last rows, {listing(titles)}, as a summary"))
    return found


def _is_named(row: tuple[object, ...]) -> bool:
    title, *cells = (str(cell) for cell in row if cell is not None)
    return bool(_SUMMARY.fullmatch(title) and cells and all(map(_NUMBER.fullmatch, cells)))


def _sums_up(above: pl.DataFrame, row: tuple[object, ...]) -> bool:
    """Whether most cells are no answers; Max may give one that nobody else gave."""
    filled = [(c, str(cell)) for c, cell in zip(above, row, strict=True) if cell is not None]
    return 2 * sum(_is_figure(*each) for each in filled[1:]) >= len(filled[1:])


def _is_figure(column: pl.Series, cell: str) -> bool:
    known = set(names.as_text(column).drop_nulls())
    if cell in known:
        return False
    if len(known) <= _MAX_CLASSES and len(known) < len(column) / 2:
        return True
    numbers = column.cast(pl.Float64, strict=False).drop_nulls().to_numpy()
    value = float(cell.strip().rstrip("%").replace(",", "."))
    return bool(len(numbers) and np.isclose(value, [numbers.sum(), numbers.mean()], 0.005).any())
