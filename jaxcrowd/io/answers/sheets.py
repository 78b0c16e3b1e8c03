"""The sheet that an expert fills in, and what its blanks mean when it comes back as gold."""

import numpy as np
import polars as pl

from jaxcrowd.io import names
from jaxcrowd.io.answers import cells
from jaxcrowd.io.answers.classes import Spelling
from jaxcrowd.io.table import Table

# Where an empty label is an answer, this column tells it from a row that was not checked.
NONE_APPLY = "none_apply"


def unchecked_rows(table: Table, label: str, *, blank_is_answer: bool) -> np.ndarray:
    """`[rows]` bool: those that the expert left blank."""
    blank = names.tidy(table.frame[label]).is_null().to_numpy()
    if not blank_is_answer:
        return blank
    if NONE_APPLY not in table.frame.columns:
        return np.zeros(len(blank), bool)
    box: pl.Series = table.frame[NONE_APPLY]
    if (unclear := cells.not_yes_no(box, Spelling())).any():
        raise table.error(
            f"{NONE_APPLY!r} takes an x or a yes where no class applies, and else stays empty",
            int(unclear.argmax()),
        )
    ticked = cells.says_yes(box)
    if (both := ticked & ~blank).any():
        raise table.error(
            f"there is a label, and {NONE_APPLY!r} is ticked too; clear one", int(both.argmax())
        )
    return blank & ~ticked
