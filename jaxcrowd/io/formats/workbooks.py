"""Spreadsheets: the sheet that holds the table is found, and its cells are read as text."""

import functools

import fastexcel
import numpy as np
import polars as pl

from jaxcrowd.errors import InputError
from jaxcrowd.io import roles
from jaxcrowd.io.formats import binary, grids
from jaxcrowd.io.notices import listing, quoted
from jaxcrowd.io.table import Table

_LOAD = (
    "import fastexcel; book = fastexcel.read_excel(sys.stdin.buffer.read()); "
    "[book.load_sheet(title) for title in book.sheet_names if {!a} in (None, title)]"
)


def read_workbook(data: bytes, name: str, sheet: str | None) -> Table:
    with binary.decoding(name, "a workbook"):
        binary.check_in_subprocess(_LOAD.format(sheet), data)
        book = fastexcel.read_excel(data)
        if sheet is not None and sheet not in book.sheet_names:
            raise InputError(f"{name} has no sheet {sheet!r}; it has {listing(book.sheet_names)}")
        sheets = {t: _cells(book, t) for t in (book.sheet_names if sheet is None else [sheet])}
    filled = {title: grid for title, grid in sheets.items() if grid.height}
    if not filled:
        raise InputError(f"{name} is empty")
    titles = [title for title, grid in filled.items() if _has_header(grid)] or list(filled)
    if len(titles) > 1:
        raise InputError(f"{name} has the sheets {listing(titles)}; choose one with --sheet")
    grid = filled[titles[0]]
    table = grids.as_table(grid, name, unit="row", positions=np.arange(1, grid.height + 1))
    table.format, table.sheet = "workbook", titles[0]
    if len(filled) > 1:
        table.notices.append(f"read the sheet {quoted(titles[0])} only (--sheet chooses another)")
    return table


def _cells(book: fastexcel.ExcelReader, title: str) -> pl.DataFrame:
    """As text, fastexcel rounds to nine decimals (1e-12 is 0), so numbers are read apart."""
    load = functools.partial(book.load_sheet, title, header_row=None, skip_rows=0)
    text, numbers = load(dtypes="string").to_polars(), load(dtypes="float").to_polars()
    return text.select(
        pl.when(cells.cast(pl.Float64, strict=False) != exact)
        .then(exact.cast(pl.String))
        .otherwise(cells.replace("", None))
        for cells, exact in zip(text, numbers, strict=True)
    )


def _has_header(grid: pl.DataFrame) -> bool:
    rows = grid.head(grids.MAX_TITLE_ROWS).rows()
    return any(roles.is_header([cell or "" for cell in row]) for row in rows)
