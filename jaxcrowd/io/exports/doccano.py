"""doccano's download: a zip with a file for each member of the project, named after them."""

import polars as pl

from jaxcrowd.io import names, roles
from jaxcrowd.io.exports.base import PackedExport
from jaxcrowd.io.formats import frames, nested
from jaxcrowd.io.notices import count
from jaxcrowd.io.schema import Schema
from jaxcrowd.io.table import Table

_ANSWERS = ("label", "cats", "entities", "relations", "bbox", "segmentation")


class Doccano(PackedExport):
    tool = "doccano"
    item_id, annotator_id = "id", "member"

    def unpack(self, table: Table, given: Schema) -> Table | None:
        titles = set(table.frame.columns)
        answers = [title for title in _ANSWERS if title in titles]
        is_listed = bool(answers and nested.samples(table.frame[answers[0]], nested.LIST))
        has_marks = "Comments" in titles or ("data" in titles and is_listed)
        is_like = has_marks and bool(titles & {"text", "data", "filename"})
        is_like = is_like and not any(roles.is_named(title, "annotator") for title in titles)
        if not ("id" in titles and answers and (given.layout or is_like)):
            return None
        if not given.layout and table.frame.select("id", table.stems).is_duplicated().any():
            return None
        table = table.rows()
        lists = {title: _labels(table.frame[title]) for title in answers}
        is_done = pl.DataFrame(lists).select(pl.any_horizontal(pl.all().is_not_null())).to_series()
        # Every member's file has every example, and an empty list for those not seen.
        if unseen := (~is_done).sum():
            table.notices.append(f"{count(unseen, 'example')} without a label counted as not seen")
        member = table.stems.scatter((~is_done).arg_true(), None)
        table.frame = table.frame.with_columns(member=member, **lists)
        return table

    def data_columns(self, table: Table) -> list[str]:
        fields = {*_ANSWERS, "Comments", self.item_id, self.annotator_id}
        return [column for column in table.frame.columns if column not in fields]

    def label_candidates(self, table: Table, schema: Schema) -> list[str]:
        return [title for title in _ANSWERS if title in table.frame]

    def answer_columns(self, table: Table, schema: Schema) -> list[str]:
        return [title for title in (*_ANSWERS, "Comments") if title in table.frame]


def _labels(cells: pl.Series) -> pl.Series:
    """As JSON lists, and null for an empty one. The CSV joins labels with `#`."""
    if cells.dtype != pl.String:
        return cells
    codes, distinct = names.factorize(cells.str.strip_chars().replace(["", "[]"], [None, None]))
    is_joined = distinct.str.contains(r"^[^\[#]+(#[^#\s][^#]*)+$")
    split = [
        text.split("#") if joined else text
        for text, joined in zip(distinct, is_joined, strict=True)
    ]
    return frames.series_of([*split, None]).cast(pl.String).gather(codes)
