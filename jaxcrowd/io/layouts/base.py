"""What a layout provides. `registry.LAYOUTS` lists them, in the order in which they are tried."""

import abc
from collections.abc import Sequence

import polars as pl

from jaxcrowd.io.answers.reader import AnswerRows
from jaxcrowd.io.formats.records import Record
from jaxcrowd.io.schema import Schema
from jaxcrowd.io.table import Table


class Layout(abc.ABC):
    @abc.abstractmethod
    def propose(self, table: Table, given: Schema) -> Schema | None:
        """Fills in what `given` leaves open, or gives None if the table is in another layout.

        If `given.layout` is set, the user named this layout: the result is a schema or an error.
        """

    @abc.abstractmethod
    def read(self, table: Table, schema: Schema) -> AnswerRows:
        """Applies a complete schema, and guesses nothing."""

    def recognises(self, table: Table) -> bool:
        """Whether the header has names that only this layout uses."""
        return False

    def gold_items(self, table: Table, schema: Schema) -> pl.Series:
        """For each row, the item that its cell in a column of gold is about."""
        return schema.kind.row_items(table, schema)

    def flatten(
        self, records: Sequence[Record], numbers: Sequence[int], place: str
    ) -> list[tuple[int, Record]] | None:
        """A `FlattenFn`, for JSON that is nested in this layout's own way."""
        return None
