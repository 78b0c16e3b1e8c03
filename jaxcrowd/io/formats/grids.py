"""A grid of text cells, from a CSV file or a sheet, becomes a table: the header is found."""

import statistics

import numpy as np
import polars as pl

from jaxcrowd.errors import InputError
from jaxcrowd.io import names, roles
from jaxcrowd.io.notices import count, listing, quoted
from jaxcrowd.io.table import Table, unique_names

MAX_TITLE_ROWS = 30
_SAMPLE_ROWS = 200

Row = list[str]


def as_table(
    grid: pl.DataFrame,
    name: str,
    *,
    unit: str,
    positions: np.ndarray,
    widths: np.ndarray | None = None,
) -> Table:
    """Takes off title rows, empty rows and repeats of the header. Empty cells must be null."""
    grid = _without_spaces(grid)
    keep = ~_blank_rows(grid)
    filled = np.flatnonzero(keep)[:_SAMPLE_ROWS]
    if not len(filled):
        raise InputError(f"{name} is empty")
    sample = _sample(grid, filled)
    start = _header_row(sample)
    header, has_header = sample[start], not _looks_like_data(sample[start], sample[start + 1 :])
    notices = []
    if has_header and start and (joined := _under_groups(sample[start - 1], header)):
        header = joined
        notices.append("joined the two rows of the header")
    elif start:
        title = quoted(next(filter(None, sample[0]), ""))
        notices.append(f"skipped {count(start, 'title row')} above the table ({title})")
    keep[: filled[start] + has_header] = False
    if has_header and _lacks_row_names(header, sample[start + 1 :]):
        header = ["", *header[:-1]]
        widths = None
    if has_header:
        width = _extent(header)
        keep &= ~_repeated_headers(grid, grid.row(filled[start]), keep, notices)
    else:
        width = grid.width if widths is None else int(widths[filled[start]])
        header = [str(number + 1) for number in range(width)]
        notices.append("found no header, so the columns are numbered from 1")

    frame = grid.filter(keep)
    table = Table(frame, name, unit, positions=positions[keep], has_header=has_header)
    table.notices = notices
    table.header = (header[:width], int(positions[filled[start]])) if has_header else None
    _refuse_extra_cells(table, width)
    columns = zip(unique_names(header[:width]), frame.iter_columns(), strict=False)
    table.frame = pl.DataFrame({title: names.narrowed(cells) for title, cells in columns})
    if widths is not None and (short := widths[keep] < width).any():
        table.widths = widths[keep]
        if not set(header) >= {"Approve", "Reject"}:  # MTurk leaves these two off every line.
            notices.append(
                f"{count(short.sum(), 'line')} ended early (first: "
                f"{table.place(int(short.argmax()))}); the missing cells were read as empty"
            )
    return table


def header_of(grid: pl.DataFrame) -> Row:
    sample = _sample(grid, np.flatnonzero(~_blank_rows(_without_spaces(grid)))[:_SAMPLE_ROWS])
    return sample[_header_row(sample)] if sample else []


def _sample(grid: pl.DataFrame, rows: np.ndarray) -> list[Row]:
    return [[(cell or "").strip() for cell in row] for row in grid[rows].rows()]


def _without_spaces(grid: pl.DataFrame) -> pl.DataFrame:
    """A cell of spaces alone is empty. They sort first, which spares most columns the trimming."""
    return grid.with_columns(
        pl.when(cells.str.strip_chars() != "").then(cells).alias(cells.name)
        for cells in grid
        if str(cells.min())[:1].isspace()
    )


def _blank_rows(grid: pl.DataFrame) -> np.ndarray:
    blank = np.ones(grid.height, bool)
    for cells in grid.iter_columns():
        if cells.null_count() < len(cells) and blank.any():
            blank &= cells.is_null().to_numpy()
    return blank


def _extent(row: Row) -> int:
    return max((number + 1 for number, cell in enumerate(row) if cell), default=1)


def _header_row(rows: list[Row]) -> int:
    """The first row that names known columns, or else the first as full as those below it."""
    if _lacks_row_names(rows[0], rows[1:]):
        return 0
    top = rows[:MAX_TITLE_ROWS]
    fill = [sum(map(bool, row)) for row in rows]
    for number, row in enumerate(top):
        is_named = roles.is_header(row) or (roles.is_known(row[0]) and fill[number] == max(fill))
        # Annotators may be called `expert`, and a class `answer`.
        if is_named and not (number and _is_answer_row(row, rows, fill[:number])):
            return number
    for number, row in enumerate(top[:-1]):
        usual = statistics.median_low(fill[number + 1 :])
        names_items = fill[number] > 1 and roles.rank(row[0], "item") is not None
        is_remark = row[0].startswith("# ") or (fill[number] == 1 and row[0] and usual > 1)
        may_lack_one = not row[0] or fill[number] > 4
        if not is_remark and (names_items or fill[number] + may_lack_one >= usual):
            return number
    return 0


def _under_groups(above: Row, header: Row) -> Row | None:
    """Names that repeat under a row of groups, whose cells may be merged, get their group's."""
    titles = [cell for cell in header if cell]
    if len(set(titles)) == len(titles) or len(set(filter(None, above))) < 2:
        return None
    groups = pl.Series([cell or None for cell in above]).forward_fill()
    return [
        f"{group}_{cell}" if group and titles.count(cell) > 1 else cell
        for group, cell in zip(groups, header, strict=True)
    ]


def _lacks_row_names(header: Row, rows: list[Row]) -> bool:
    """R's `write.table` gives no name to the column that numbers the rows."""
    is_short = _extent(header) == len(header) - 1 and all(row[-1] for row in rows)
    return (
        is_short
        and len(rows) > 2
        and [row[0] for row in rows] == [str(n + 1) for n in range(len(rows))]
    )


def _is_answer_row(row: Row, rows: list[Row], above: list[int]) -> bool:
    """Whether a row lies within a table: under two that are as full, or with cells that recur."""
    return sum(size >= sum(map(bool, row)) for size in above) > 2 or _recurs(row, rows)


def _recurs(row: Row, rows: list[Row]) -> bool:
    """Whether most cells are found again in their columns, and not just in repeats of a header."""
    others = [
        other for other in rows if other[0].lstrip("\ufeff") != row[0] or other[1:] != row[1:]
    ]
    found = [any(o[n] == cell for o in others) for n, cell in enumerate(row[:50]) if cell]
    return len(found) > 1 and 2 * sum(found) > len(found)


def _looks_like_data(first: Row, rest: list[Row]) -> bool:
    """Whether the first row is like the others: its cells recur below it, or are decimals."""
    cells = first[: _extent(first)]
    numbering = [str(number) for number in range(len(cells) + 1)]
    if not rest or not cells[0] or (len(cells) > 1 and cells in (numbering[:-1], numbering[1:])):
        return False
    if (
        "\0".join(numbering[1:6]) in "\0".join(cells[1:])
        and len(cells) > 5
        and cells[-1] in numbering
    ):
        return not any(map(str.isalpha, cells[0]))  # Annotators that are numbered from 1.
    if any(map(roles.is_known, cells)) or roles.rank(cells[0], "item") is not None:
        return _recurs(first, rest) and not _has_second_header(first, rest[0])
    body = (_has_second_header(first, rest[0]) and rest[2:]) or rest
    if not _has_digit(cells[0]) and all(_has_digit(row[0]) for row in body):
        return False
    below = [set(column) for column in zip(*rest, strict=True)]
    alike = [
        cell in column or (cell.lstrip("-")[:1].isdigit() and "." in cell and _is_number(cell))
        for cell, column in zip(cells, below, strict=False)
        if cell
    ]
    return 2 * sum(alike) >= len(alike)


def _has_second_header(first: Row, second: Row) -> bool:
    """Survey tools repeat the names in a second row, with the questions' texts."""
    return 2 * sum(a == b for a, b in zip(first, second, strict=True)) > len(first) > 3


def _has_digit(text: str) -> bool:
    return any(map(str.isdigit, text))


def _is_number(text: str) -> bool:
    return pl.Series([text]).cast(pl.Float64, strict=False).null_count() == 0


def _repeated_headers(
    grid: pl.DataFrame, header: tuple[str | None, ...], keep: np.ndarray, notices: list[str]
) -> np.ndarray:
    """Rows that repeat the header, as in files that were joined end to end."""
    same = keep.copy()
    for cells, title in reversed(list(zip(grid.iter_columns(), header, strict=True))):
        if title is not None and same.any():
            same &= cells.is_in([title, f"\ufeff{title}"]).fill_null(False).to_numpy()
    # Under a header of numbers, an equal row is more likely data.
    if not same.any() or all(title is None or title.isdigit() for title in header):
        return np.zeros_like(same)
    notices.append(f"skipped {count(same.sum(), 'repeat')} of the header")
    return same


def _refuse_extra_cells(table: Table, width: int) -> None:
    if table.frame.width == width:
        return
    extra = table.frame[:, width:]
    rows = np.flatnonzero(~_blank_rows(extra))
    if len(rows):
        cells = [cell for cell in extra.row(rows[0]) if cell]
        raise table.error(
            f"more cells than the header's {width}, with {listing(cells, limit=3)} left over. Put "
            "quotes around a cell that contains the separator, or name the column in the header",
            int(rows[0]),
        )
