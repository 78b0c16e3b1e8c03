"""The results for several questions become one table, and one list of notices."""

import collections
from collections.abc import Mapping, Sequence

import polars as pl

from jaxcrowd.io import names
from jaxcrowd.io.notices import prefixed

QUESTION = "question"


def stacked(tables: Mapping[str, pl.DataFrame]) -> pl.DataFrame:
    """End to end, with the column `question` last; a single table as it is."""
    if len(tables) == 1:
        return next(iter(tables.values()))
    parts = [table.cast({pl.Float32: pl.Float64}) for table in tables.values()]
    asked = [pl.repeat(name, len(table), eager=True) for name, table in tables.items()]
    return names.stacked(parts).with_columns(pl.concat(asked).alias(QUESTION))


def gathered(notices: Mapping[str, Sequence[str]]) -> list[str]:
    """What all questions share once, and the rest under each one's name."""
    if len(notices) == 1:
        return list(next(iter(notices.values())))
    uses = collections.Counter(
        notice for each in notices.values() for notice in dict.fromkeys(each)
    )
    found = [notice for notice, number in uses.items() if number == len(notices)]
    for name, each in notices.items():
        found += prefixed(name, [notice for notice in each if uses[notice] < len(notices)])
    return found
