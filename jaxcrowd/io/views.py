"""A table as a person can check it: how it was opened, its columns and its first rows."""

from collections.abc import Iterable, Sequence

from jaxcrowd.io.notices import count, listing, printable
from jaxcrowd.io.table import Table

NUM_ROWS, _NUM_COLUMNS, _CELL_WIDTH, _NUM_TABLES = 5, 12, 30, 3


def heading(table: Table) -> str:
    facts = table.format, table.encoding, table.sheet, count(table.frame.height, "row")
    return f"{table.name}: {', '.join(filter(None, facts))}"


def view(tables: Sequence[Table]) -> str:
    blocks = []
    for table in tables[:_NUM_TABLES]:
        corner = table.frame[:NUM_ROWS, :_NUM_COLUMNS]
        titles = listing(table.frame.columns, limit=200)
        rows = aligned([corner.columns, *corner.rows()])
        blocks.append(f"{heading(table)}\ncolumns: {titles}\n\n{rows}")
    return printable("\n\n".join(blocks))


def aligned(rows: Iterable[Sequence[object]]) -> str:
    cells = [[_shortened("" if cell is None else str(cell)) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)


def _shortened(text: str) -> str:
    text = printable(text[: 2 * _CELL_WIDTH]).replace("\n", "\\n")
    return text if len(text) <= _CELL_WIDTH else text[: _CELL_WIDTH - 3] + "..."
