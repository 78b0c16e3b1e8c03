"""Qualtrics' export of responses, with the questions' texts and ids in two more header rows."""

import re

import numpy as np
import polars as pl

from jaxcrowd.io import names
from jaxcrowd.io.exports.forms import Form
from jaxcrowd.io.notices import count
from jaxcrowd.io.schema import Schema
from jaxcrowd.io.table import Table, unique_names

# A preview, a test or spam, as words and as the codes of a numeric export.
_UNWANTED = r"(?i)preview|test|spam|^(1|2|8|9|12|17|256)$"


class Qualtrics(Form):
    tool = "Qualtrics"
    metadata = re.compile(
        r"(?i)^((Start|End|Recorded)Date|Status|IPAddress|Progress|Duration.*|Finished|Response(Id|"
        r"Set)|Recipient\w+|External\w*Reference|Location\w+|DistributionChannel|UserLanguage|Name|"
        r"EmailAddress|SC\d+|Q_[A-Z]\w{5,})$|_TEXT$|_DO(_.+)?$| - (Parent )?Topics$|"
        r"_(First Click|Last Click|Page Submit|Click Count|"
        r"Browser|Version|Operating System|Resolution)$"
    )
    # Loop & Merge asks the same questions about each item.
    grid = re.compile(r"(\d+)_(.+)")

    def unpack(self, table: Table, given: Schema) -> Table | None:
        frame = table.frame
        if frame.columns[0] == "V1" and frame[0, 0] == "ResponseID":  # The legacy format.
            own = {c: str(frame[0, c]) for c in frame.columns if re.fullmatch(r"V([1-9]|10)", c)}
            titles = unique_names(own.get(c, c) for c in frame.columns)
            frame = frame.rename(dict(zip(frame.columns, titles, strict=True)))
        key = next((c for c in frame.columns if c.casefold() == "responseid"), None)
        texts = (cells for cells in frame[:, :5] if cells.dtype == pl.String)
        marks = [
            cells.str.starts_with('{"ImportId"').fill_null(False).to_numpy() for cells in texts
        ]
        has_ids = np.any([np.zeros(frame.height, bool), *marks], axis=0)
        if not has_ids.any() and not (key and {"StartDate", "EndDate"} <= set(frame.columns)):
            return None
        is_text = np.roll(has_ids, -1)
        if key and not has_ids.any():  # A workbook has no row of ids.
            is_text = (
                names.as_text(frame[key])
                .str.contains("(?i)^response.?id$|.-?ID$")
                .fill_null(False)
                .to_numpy()
            )
        is_header, is_unwanted = has_ids | is_text, np.zeros(frame.height, bool)
        if "Status" in frame:
            is_unwanted = (
                names.as_text(frame["Status"]).str.contains(_UNWANTED).fill_null(False).to_numpy()
                & ~is_header
            )
        found = table.rows(np.flatnonzero(~is_header & ~is_unwanted))
        found.frame.columns = frame.columns
        found.frame = pl.DataFrame(list(map(names.narrowed, found.frame)))
        if is_unwanted.any():
            found.notices.append(
                f"left out {count(is_unwanted.sum(), 'response')}: previews, tests or spam"
            )
        if found.frame.is_empty():
            raise table.error("there are no responses, apart from any previews")
        if is_text.any():
            found.captions = dict(
                zip(frame.columns, map(str, frame.row(int(is_text.argmax()))), strict=True)
            )
        if has_ids.any():
            # Only its id shows that a column is typed text, or embedded data and no question.
            ids = zip(frame.columns, map(str, frame.row(int(has_ids.argmax()))), strict=True)
            ids_of = {c: each for c, each in ids if c in self.asked(found)}
            asked = [c for c, each in ids_of.items() if "QID" in each and "_TEXT" not in each]
            found.packed = tuple(asked)
        return found

    def respondent_columns(self, table: Table) -> tuple[str, ...]:
        return tuple(c for c in table.frame.columns if c.casefold() == "responseid")[:1]

    def question_side(self, first: int, second: int) -> int:
        return 1
