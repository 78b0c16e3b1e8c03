"""Answers as a file gives them, still by name, and how a file is to be read."""

import dataclasses
from collections.abc import Sequence
from typing import Literal

import numpy as np
import polars as pl

from jaxcrowd.errors import InputError
from jaxcrowd.io import names
from jaxcrowd.io.answers import cells
from jaxcrowd.io.answers.classes import Spelling
from jaxcrowd.io.layouts.columns import Columns
from jaxcrowd.io.notices import listing
from jaxcrowd.io.table import Table

# labels: a label, or a list of them, in a cell. values: a class and a yes or no in each row.
# ticks: a column for each class, laid out here as values.
Form = Literal["labels", "values", "ticks"]


@dataclasses.dataclass(frozen=True)
class Reading:
    """What the user said about the columns.

    Attributes:
        annotator_of_file: Who answered if no column says so, as with one file for each annotator.
    """

    item: Columns = None
    annotator: Columns = None
    label: Columns = None
    value: Columns = None
    multilabel: bool = False
    spelling: Spelling = dataclasses.field(default_factory=Spelling)
    annotator_of_file: str | None = None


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
    )


def from_class_columns(
    table: Table, who: pl.DataFrame, classes: dict[str, str], reading: Reading
) -> AnswerRows:
    """Answers from a yes-or-no column for each class. `classes` maps columns to class names."""
    for column in classes:
        if not cells.is_yes_no(table.frame[column], reading.spelling):
            raise table.error(
                f"several label columns are read as one for each class, but {column!r} holds more "
                "than yes and no. Name one column with --label"
            )
    titles = names.narrowed(pl.Series(list(classes.values())))
    if reading.multilabel:
        parts = [
            who.with_columns(label=titles.gather(np.full(who.height, n)), value=table.frame[column])
            for n, column in enumerate(classes)
        ]
        return AnswerRows(stacked(parts), "ticks")
    ticked = np.stack([cells.says_yes(table.frame[column]) for column in classes], axis=1)
    if (several := ticked.sum(axis=1) > 1).any():
        raise table.error(
            f"several of the columns {listing(classes)} are ticked. If an item can have several "
            "labels, pass --multilabel; if one column is the label, name it with --label",
            int(several.argmax()),
        )
    label = titles.gather(ticked.argmax(axis=1)).scatter(np.flatnonzero(~ticked.any(axis=1)), None)
    return AnswerRows(who.with_columns(label=label))
