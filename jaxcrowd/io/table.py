"""A user's table, whatever its format, with the means to point at a line of it."""

import dataclasses
from collections.abc import Iterable

import numpy as np
import polars as pl

from jaxcrowd.errors import InputError
from jaxcrowd.io import names, roles
from jaxcrowd.io.notices import Caution, listing


@dataclasses.dataclass
class Table:
    """Cells under unique column names. A cell that holds a list holds it as JSON text.

    Attributes:
        name: What messages call the input.
        unit: What messages call a row of it.
        positions: The number of each row in the input; by default they count from `first`.
        widths: How many cells each line of a text file had, where some had too few.
        has_header: False if the column names are our own numbering.
        header: The cells of a line that was taken for the header, and its number.
        is_matrix: Whether the input was a bare array, all of whose columns are alike.
        vectors: `[rows, size]` values of the columns of embeddings, which are empty in `frame`.
        format, encoding, sheet: How a file was read, where they apply.
    """

    frame: pl.DataFrame
    name: str
    unit: str = "row"
    first: int = 0
    positions: np.ndarray | None = None
    widths: np.ndarray | None = None
    has_header: bool = True
    header: tuple[list[str], int] | None = None
    is_matrix: bool = False
    vectors: dict[str, np.ndarray] = dataclasses.field(default_factory=dict)
    notices: list[str] = dataclasses.field(default_factory=list)
    format: str | None = None
    encoding: str | None = None
    sheet: str | None = None

    def place(self, row: int) -> str:
        number = self.first + row if self.positions is None else self.positions[row]
        return f"{self.unit} {number}"

    def error(self, message: str, row: int | None = None) -> InputError:
        where = self.name if row is None else f"{self.name}, {self.place(row)}"
        return InputError(f"{where}: {message}")

    def find(self, value: object, columns: Iterable[str]) -> int | None:
        """The first row in which one of the columns holds `value`."""
        text = names.as_text(pl.Series([value]))[0]
        found = ((names.as_text(self.frame[column]) == text).arg_true() for column in columns)
        return min((rows[0] for rows in found if len(rows)), default=None)

    def without_header(self, *, caution: str | None = None) -> "Table":
        """With the header taken back as the first row, unless it has a column's usual name.

        `caution` says why that may be wrong, and makes the notice a warning.
        """
        if (
            self.header is None
            or self.positions is None
            or any(map(roles.is_known, self.header[0]))
        ):
            return self
        cells, line = self.header
        notice = f"read {self.unit} {line} as data, not as a header"
        if caution:
            shown = listing(self.frame.columns, limit=3)
            notice = Caution(f"read {self.unit} {line} ({shown}) as data, {caution}")
        columns = (
            names.narrowed(names.concatenated([pl.Series([cell or None], dtype=pl.String), rest]))
            for cell, rest in zip(cells, self.frame, strict=True)
        )
        return dataclasses.replace(
            self,
            frame=pl.DataFrame({str(n + 1): column for n, column in enumerate(columns)}),
            positions=np.append(line, self.positions),
            widths=None if self.widths is None else np.append(len(cells), self.widths),
            has_header=False,
            header=None,
            notices=[*self.notices, notice],
        )

    def take(self, column: str) -> pl.Series:
        """Removes a column, and returns it."""
        if self.widths is not None:
            self.widths = self.widths - (self.widths > self.frame.get_column_index(column))
        return self.frame.drop_in_place(column)

    def require_cells(self, columns: Iterable[str]) -> None:
        """Refuses a line that ends before one of `columns`: which cell it lost is unknowable."""
        if self.widths is None:
            return
        last = max(columns, key=self.frame.get_column_index)
        short = np.flatnonzero(self.widths <= self.frame.get_column_index(last))
        if len(short):
            raise self.error(
                f"only {self.widths[short[0]]} of the header's {self.frame.width} cells, with "
                f"nothing for {last!r}. Mend or remove the line; an empty cell still needs its "
                "separator",
                int(short[0]),
            )


def unique_names(titles: Iterable[object]) -> list[str]:
    """Column names as trimmed text, with repeats numbered.

    >>> unique_names([" a", None, "a"])
    ['a', '', 'a (2)']
    """
    taken: dict[str, None] = {}
    for name in titles:
        text = "" if name is None else str(name).strip().lstrip("\ufeff")
        text = candidate = text.encode(errors="backslashreplace").decode()  # Lone surrogates.
        number = 1
        # polars would take a name like `^a$` for a regular expression.
        while candidate in taken or (candidate.startswith("^") and candidate.endswith("$")):
            number += 1
            candidate = f"{text} ({number})"
        taken[candidate] = None
    return list(taken)
