"""Answers as a file gives them, still by name."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Literal

import polars as pl

from jaxcrowd.errors import InputError
from jaxcrowd.io import names
from jaxcrowd.io.table import Table

# labels: a label, or a list of them, in a cell. values: a class and a yes or no in each row.
# ticks: a column for each class, laid out here as values.
Form = Literal["labels", "values", "ticks"]


# The item of each row of a table, and the columns that may be about the item.
OwnColumns = tuple[pl.Series, Mapping[str, pl.Series]]


@dataclasses.dataclass
class AnswerRows:
    """Rows with an `item`, an `annotator` and a `label`, and perhaps a `value`.

    A row with neither annotator nor label only says that the item exists.

    Attributes:
        control: The known answers of control items, as rows with an `item` and a `label`.
        gapless: Whether this was a wide table without an empty cell.
        guessed_label: The columns of an export among which the label was chosen for the user.
        spare_columns: Unused columns, which may be what tells repeated answers apart.
    """

    frame: pl.DataFrame
    form: Form = "labels"
    item_columns: Sequence[str] = ()
    control: pl.DataFrame | None = None
    gapless: bool = False
    guessed_label: Sequence[str] = ()
    spare_columns: Sequence[str] = ()
    own: Sequence[OwnColumns] = ()


def own_columns(table: Table, items: pl.Series, titles: Sequence[str]) -> list[OwnColumns]:
    return [(items, {title: table.frame[title] for title in titles})] if titles else []


def stacked(frames: Sequence[pl.DataFrame]) -> pl.DataFrame:
    if len(frames) == 1:
        return frames[0]
    return pl.DataFrame({c: names.concatenated([f[c] for f in frames]) for c in frames[0].columns})


def combined(parts: Sequence[AnswerRows]) -> AnswerRows:
    if len({part.form == "labels" for part in parts}) > 1:
        raise InputError(
            "some files list their labels, and others give a yes or no for each class; an absent "
            "label means something different in each, so bring them to one form"
        )
    controls = [part.control for part in parts if part.control is not None]
    return dataclasses.replace(
        parts[0],
        frame=stacked([part.frame for part in parts]),
        control=stacked(controls) if controls else None,
        gapless=all(part.gapless for part in parts),
        own=[own for part in parts for own in part.own],
    )
