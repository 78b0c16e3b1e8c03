"""Spreadsheets: the sheet that holds the table is found, and its cells are read as text."""

import functools
from collections.abc import Sequence

import fastexcel
import numpy as np
import polars as pl

from jaxcrowd.errors import InputError
from jaxcrowd.io import roles
from jaxcrowd.io.formats import binary, grids
from jaxcrowd.io.notices import Caution, listing, quoted
from jaxcrowd.io.refusals import Ambiguity
from jaxcrowd.io.table import Table

_LOAD = (
    "import fastexcel; book = fastexcel.read_excel(sys.stdin.buffer.read()); "
    "[book.load_sheet(title) for title in {!a} or book.sheet_names if title in book.sheet_names]"
)


def read_sheets(data: bytes, name: str, sheet: str | None) -> list[Table]:
    """The sheets that `sheet` names, or else all that hold the same kind of table."""
    wanted = [] if sheet is None else [sheet, *map(str.strip, sheet.split(","))]
    with binary.decoding(name, "a workbook"):
        binary.check_in_subprocess(_LOAD.format(wanted), data)
        book = fastexcel.read_excel(data)
        wanted = wanted[:1] if sheet in book.sheet_names else wanted[1:]
        if absent := [title for title in wanted if title not in book.sheet_names]:
            raise InputError(
                f"{name} has no sheet {absent[0]!r}; it has {listing(book.sheet_names)}"
            )
        sheets = {title: _cells(book, title) for title in wanted or book.sheet_names}
    filled = {title: grid for title, grid in sheets.items() if grid.height}
    if not filled:
        raise InputError(f"{name} is empty")
    titles = list(filled) if wanted else _with_answers(filled, name)
    tables = []
    for title in titles:
        grid, place = filled[title], f"{name}, sheet {quoted(title)}" if len(titles) > 1 else name
        table = grids.as_table(grid, place, unit="row", positions=np.arange(1, grid.height + 1))
        table.format, table.sheet = "workbook", title
        tables.append(table)
    if others := [title for title in filled if title not in titles]:
        notice = f"read the sheet {quoted(titles[0])} only (--sheet chooses another)"
        several = Caution(f"left out the sheets {listing(others)} (--sheet A,B,C names others)")
        tables[0].notices.append(notice if len(titles) == 1 else several)
    return tables


def choose_a_sheet(name: str, titles: Sequence[str]) -> Ambiguity:
    return Ambiguity(
        f"{name} has the sheets {listing(titles)}; choose one with --sheet, or several with "
        "--sheet A,B",
        *({"sheet": title} for title in titles),
    )


def _with_answers(filled: dict[str, pl.DataFrame], name: str) -> list[str]:
    """The only sheet with a known header, or the sheets that share a header, as coders' do."""
    headers = {title: grids.header_of(grid) for title, grid in filled.items()}
    known = [title for title, header in headers.items() if roles.is_header(header)]

    def like(first: str) -> list[str]:
        own = set(headers[first]) - {""}
        shared = {title: len(own & set(header)) for title, header in headers.items()}
        return [title for title in filled if shared[title] >= max(len(own) / 2, 1)]

    # A code book and a sheet of results may have a header like that of the answers.
    whole = [t for t in known if any(roles.is_named(c, "annotator") for c in headers[t])]
    if len(whole) == 1 or len(filled) == 1:
        return whole or list(filled)
    alike = max(map(like, whole or known or filled), key=len)
    if len(alike) > 1 or len(known) == 1:
        return [t for t in alike if not whole or t in whole] if len(alike) > 1 else known
    raise choose_a_sheet(name, known or list(filled))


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
