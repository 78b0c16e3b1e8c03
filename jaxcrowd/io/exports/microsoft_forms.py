"""The workbook of responses to a Microsoft Form."""

import re

import polars as pl

from jaxcrowd.io.exports.forms import Form
from jaxcrowd.io.schema import Schema
from jaxcrowd.io.table import Table


class MicrosoftForms(Form):
    tool = "Microsoft Forms"
    metadata = re.compile(
        r"(?i)^(id|(start|completion|last modified) time|email|name|total points|quiz feedback|"
        r"language|grade posted time)$|^(points|feedback) - "
    )

    def unpack(self, table: Table, given: Schema) -> Table | None:
        titles = {title.casefold() for title in table.frame.columns}
        is_form = titles >= {"id", "start time", "completion time"}
        if not given.layout and (not is_form or self.has_row_for_each_answer(table, given)):
            return None
        found = table.rows()
        # A question with several answers ends each of them with a semicolon.
        texts = [cells for cells in table.frame[self.asked(table)] if cells.dtype == pl.String]
        found.frame = found.frame.with_columns(cells.str.strip_suffix(";") for cells in texts)
        return found
