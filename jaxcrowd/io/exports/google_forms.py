"""The responses to a Google Form, downloaded directly or from its sheet."""

import re

from jaxcrowd.io.exports.forms import Form
from jaxcrowd.io.layouts import crossed, signs
from jaxcrowd.io.schema import Schema
from jaxcrowd.io.table import Table


class GoogleForms(Form):
    tool = "Google Forms"
    metadata = re.compile(
        r"^(Timestamp|Email [Aa]ddress|Username|(Total s|S)core)$| \[(Score|Feedback)\]$"
    )

    def unpack(self, table: Table, given: Schema) -> Table | None:
        first = table.frame[:, 0]
        # Its name is in the form's language, and so may be a part of the time.
        is_dated = first.name == "Timestamp" or (
            signs.is_timestamp(first) and first.str.contains("GMT").all()
        )
        if not given.layout and (not is_dated or self.has_row_for_each_answer(table, given)):
            return None
        found = table.rows()
        found.frame = (
            found.frame.rename({first.name: "Timestamp"})
            if is_dated and "Timestamp" not in table.frame
            else found.frame
        )
        answers = crossed.answer_columns(found, self.asked(found), given)
        is_series = (
            len(answers) > 1 and crossed.leaning(found, found.frame.columns[:1], answers).lead < 0
        )
        return None if is_series and not given.layout else found
