"""The workbook of responses to a Microsoft Form."""

import dataclasses
import re

import polars as pl

from jaxcrowd.io import names
from jaxcrowd.io.exports.forms import Form, is_anonymous
from jaxcrowd.io.layouts import signs
from jaxcrowd.io.schema import Schema
from jaxcrowd.io.table import Table, unique_names

_OWN = ("ID", "Start time", "Completion time", "Email", "Name")


class MicrosoftForms(Form):
    tool = "Microsoft Forms"
    metadata = re.compile(
        r"(?i)^(id|(start|completion|last modified) time|email|name|total points|quiz feedback|"
        r"language|grade posted time)$|^(points|feedback) - "
    )

    def unpack(self, table: Table, given: Schema) -> Table | None:
        table = _in_english(table)
        titles = {title.casefold() for title in table.frame.columns}
        is_form = titles >= {"id", "start time", "completion time"}
        if not given.layout and (not is_form or self.has_row_for_each_answer(table, given)):
            return None
        found = table.rows()
        # A question with several answers ends each of them with a semicolon.
        texts = [cells for cells in table.frame[self.asked(table)] if cells.dtype == pl.String]
        found.frame = found.frame.with_columns(cells.str.strip_suffix(";") for cells in texts)
        return found


def _in_english(table: Table) -> Table:
    """The first five columns are named in the owner's language, but always come in one order."""
    own = table.frame[:, : len(_OWN)]
    if own.width < len(_OWN) or own.columns[0].casefold() != "id" or _OWN[1] in table.frame:
        return table
    is_address = is_anonymous(own[:, 3]) | names.as_text(own[:, 3]).str.contains("@").fill_null(
        False
    )
    if not (is_address.all() and all(map(signs.is_timestamp, own[:, 1:3]))):
        return table
    titles = unique_names([*_OWN, *table.frame.columns[len(_OWN) :]])
    renamed = table.frame.rename(dict(zip(table.frame.columns, titles, strict=True)))
    return dataclasses.replace(table, frame=renamed)
