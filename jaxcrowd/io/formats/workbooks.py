"""Spreadsheets: the sheet that holds the table is found, and its cells are read as text."""

import fastexcel
import numpy as np
import polars as pl

from jaxcrowd.errors import InputError
from jaxcrowd.io import roles
from jaxcrowd.io.formats import grids
from jaxcrowd.io.notices import listing, quoted
from jaxcrowd.io.table import Table


def read_workbook(data: bytes, name: str, sheet: str | None) -> Table:
    try:
        book = fastexcel.read_excel(data)
        if sheet is not None and sheet not in book.sheet_names:
            raise InputError(f"{name} has no sheet {sheet!r}; it has {listing(book.sheet_names)}")
        sheets = {
            title: book.load_sheet(title, header_row=None, skip_rows=0, dtypes="string").to_polars()
            for title in (book.sheet_names if sheet is None else [sheet])
        }
    except fastexcel.FastExcelError as error:
        reason = str(error).splitlines()[0]
        raise InputError(f"{name} is not a workbook that can be read ({reason})") from error
    filled = {title: grid for title, grid in sheets.items() if grid.height}
    if not filled:
        raise InputError(f"{name} is empty")
    titles = [title for title, grid in filled.items() if _has_header(grid)] or list(filled)
    if len(titles) > 1:
        raise InputError(f"{name} has the sheets {listing(titles)}; choose one with --sheet")
    grid = filled[titles[0]].select(pl.all().replace("", None))
    table = grids.as_table(grid, name, unit="row", positions=np.arange(1, grid.height + 1))
    if len(filled) > 1:
        table.notices.append(f"read the sheet {quoted(titles[0])} only (--sheet chooses another)")
    return table


def _has_header(grid: pl.DataFrame) -> bool:
    rows = grid.head(grids.MAX_TITLE_ROWS).rows()
    return any(roles.is_header([cell or "" for cell in row]) for row in rows)
