"""A user's table, whatever its format, with the means to point at a line of it."""

import dataclasses
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from jaxcrowd.errors import InputError
from jaxcrowd.io import names, roles
from jaxcrowd.io.notices import Caution, listing


class Part(NamedTuple):
    """A file or a sheet. It may be named after its annotator or item, which `stem` then is."""

    name: str
    stem: str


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
        paths: For a column such as `outer.inner` from JSON, its keys. A key may hold a dot too.
        is_keyed: Whether the first column holds JSON's outer keys, so that its name is our own.
        parts, part: The files or sheets that it was joined from, and the number of each row's.
        has_siblings: Whether the job has more than one file or sheet.
        layout: The one that unpacked it, and that will read it.
        packed: The columns that were unpacked from the answers in a record.
        key: The columns that told the records apart, before they were unpacked.
        is_unnamed: Whether those answers did not say whose they are.
        kinds: The kind of each column of answers, where the tool says so.
        controls: For Label Studio, each question's `type` and `to_name`.
        read_apart: The other questions that are read from it, each as a job of its own.
        captions: For a form, the text of each column's question.
        tasks: For Label Studio, each row's own `data` as JSON text.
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
    paths: dict[str, tuple[str, ...]] = dataclasses.field(default_factory=dict)
    is_keyed: bool = False
    parts: Sequence[Part] = ()
    part: np.ndarray | None = None
    has_siblings: bool = False
    layout: str | None = None
    packed: tuple[str, ...] = ()
    key: tuple[str, ...] = ()
    is_unnamed: bool = False
    kinds: dict[str, str] = dataclasses.field(default_factory=dict)
    controls: dict[str, dict[str, str]] = dataclasses.field(default_factory=dict)
    read_apart: tuple[str, ...] = ()
    captions: dict[str, str] = dataclasses.field(default_factory=dict)
    tasks: pl.Series | None = None

    def place(self, row: int) -> str:
        number = self.first + row if self.positions is None else self.positions[row]
        within = "" if self.part is None else f"{self.parts[self.part[row]].name}, "
        return f"{within}{self.unit} {number}"

    def where(self, row: int | None = None) -> str:
        if row is None:
            return self.name
        return self.place(row) if self.part is not None else f"{self.name}, {self.place(row)}"

    def error(self, message: str, row: int | None = None) -> InputError:
        return InputError(f"{self.where(row)}: {message}")

    def rows(self, index: np.ndarray | slice = slice(None)) -> "Table":
        """A copy with these rows, which remember their lines. Reading one leaves the other be.

        A slice must start at the first row.
        """
        positions = self.positions
        if positions is None and not isinstance(index, slice):
            positions = np.arange(self.first, self.first + self.frame.height, dtype=np.int32)
        by_row = {"positions": positions, "widths": self.widths, "part": self.part}
        by_row = {name: None if each is None else each[index] for name, each in by_row.items()}
        return dataclasses.replace(
            self,
            frame=self.frame[index].clone(),
            tasks=None if self.tasks is None else self.tasks[index],
            notices=list(self.notices),
            **by_row,  # type: ignore[arg-type]
        )

    @property
    def stems(self) -> pl.Series:
        """For each row, the short name of its file or sheet."""
        stems = names.narrowed(pl.Series(roles.FILE, [part.stem for part in self.parts] or ["1"]))
        return stems.gather(np.zeros(self.frame.height, int) if self.part is None else self.part)

    def add_stems(self) -> tuple[str]:
        """Makes them a column that can have a role, and gives that as a key."""
        self.frame = self.frame.with_columns(self.stems)
        return (roles.FILE,)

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
            or self.part is not None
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
        self.packed = tuple(title for title in self.packed if title != column)
        return self.frame.drop_in_place(column)

    def require_cells(self, columns: Iterable[str]) -> None:
        """Refuses a line that ends before one of `columns`: which cell it lost is unknowable."""
        columns = set(columns) - {roles.FILE}
        if self.widths is None or not columns:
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
