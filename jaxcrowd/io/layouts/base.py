"""What a layout provides. `registry.LAYOUTS` lists them, in the order in which they are tried."""

import abc
from collections.abc import Sequence

import polars as pl

from jaxcrowd.io.answers.reader import AnswerRows
from jaxcrowd.io.formats.nested import Record
from jaxcrowd.io.roles import FILE
from jaxcrowd.io.schema import Names, Schema
from jaxcrowd.io.table import Table


class Layout(abc.ABC):
    """An arrangement of answers in a table.

    Attributes:
        item_prefix, label_prefix: What a tool puts before the names of data and of answers.
    """

    item_prefix = label_prefix = ""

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

    def unpack(self, table: Table, given: Schema) -> Table | None:
        """The table in plain cells if it is packed in this layout's own way, and else None.

        The first layout that unpacks a table is the one that reads it.
        """
        return None

    def is_one_answer(self, table: Table, schema: Schema) -> bool:
        """Whether the several columns of `schema.label` are not as many questions."""
        titles = [title for title in schema.label if title in table.frame]
        return schema.kind.is_one_answer(table, titles, schema.spelling)

    def item_name(self, table: Table, title: str) -> str | None:
        """What a task calls the value that is its item; None if that is a tool's own id."""
        return title if title and title != FILE else None

    def carried(self, schema: Schema) -> Names:
        """The items' own columns that every output has: the parts of a joint key."""
        return tuple(map(self.short_name, schema.item * (len(schema.item) > 1)))

    def short_name(self, title: str) -> str:
        """A column's name without what a tool has put around it."""
        return title

    def gold_items(self, table: Table, schema: Schema) -> pl.Series:
        """For each row, the item that its cell in a column of gold is about."""
        return schema.kind.row_items(table, schema)

    def flatten(
        self, records: Sequence[Record], numbers: Sequence[int], place: str
    ) -> list[tuple[int, Record]] | None:
        """A `FlattenFn`, for JSON that is nested in this layout's own way."""
        return None
