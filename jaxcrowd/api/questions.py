"""The results for several questions become one table."""

from collections.abc import Mapping

import polars as pl

from jaxcrowd.io import names

QUESTION = "question"


def stacked(tables: Mapping[str, pl.DataFrame]) -> pl.DataFrame:
    """End to end, with the column `question` last; a single table as it is."""
    if len(tables) == 1:
        return next(iter(tables.values()))
    parts = [table.cast({pl.Float32: pl.Float64}) for table in tables.values()]
    asked = [pl.repeat(name, len(table), eager=True) for name, table in tables.items()]
    return names.stacked(parts).with_columns(pl.concat(asked).alias(QUESTION))


def in_turn(table: pl.DataFrame) -> pl.DataFrame:
    """Of `stacked` tables, each question's first row, then each one's second, and so on."""
    return table.sort(pl.int_range(pl.len()).over(QUESTION), maintain_order=True)
