"""The batch results of Amazon Mechanical Turk."""

import collections
import dataclasses
import html
import re
from collections.abc import Iterable

import polars as pl

from jaxcrowd.io import names, roles
from jaxcrowd.io.exports import crowd_elements
from jaxcrowd.io.exports.base import NUMBERED, Export, in_slot, is_mark, present, with_prefix
from jaxcrowd.io.formats import nested
from jaxcrowd.io.layouts import columns
from jaxcrowd.io.notices import listing
from jaxcrowd.io.refusals import SeveralQuestions
from jaxcrowd.io.schema import Names, Schema
from jaxcrowd.io.table import Table

_EMOJI = r"&#\d{5,7};"


class MTurk(Export):
    tool = "MTurk"
    item_id, annotator_id = "HITId", "WorkerId"
    item_prefix, label_prefix = "Input.", "Answer."
    status_columns = ("AssignmentStatus", "Reject")

    def item_candidates(self, table: Table) -> list[str]:
        inputs, ids = self.data_columns(table), super().item_candidates(table)
        # The input says more than the HIT's id, unless many HITs share it.
        is_own = len(inputs) == 1 and 2 * table.frame.n_unique(inputs) > table.frame.n_unique(ids)
        return inputs if is_own else ids

    def unpack(self, table: Table, given: Schema) -> Table | None:
        if not (given.layout or self.recognises(table)):
            return None
        packed = present(table, "Answer.taskAnswers")
        if packed and nested.samples(table.frame[packed[0]], nested.RECORDS):
            table.require_cells(packed)
            forms = nested.values(table, packed[0], list)
            rows = [crowd_elements.fields(each, self.label_prefix) for each in forms]
            table = nested.spread(table, rows, packed)
        if any(map(is_mark, table.frame.columns)):  # The emoji of our tasks were written as HTML.
            inputs = [
                c for c in table.frame[with_prefix(table, self.item_prefix)] if c.dtype == pl.String
            ]
            table.frame = table.frame.with_columns(map(_with_emoji, inputs))
        by_number = bool(_numbered(self.data_columns(table)))
        return crowd_elements.with_groups(table, self.label_prefix, given, by_number=by_number)

    def statuses(self, table: Table, titles: Names) -> pl.Series:
        status = super().statuses(table, titles)
        if titles[-1].casefold() != "reject":
            return status
        marked = names.tidy(table.frame[titles[-1]]).is_not_null()  # For the next upload.
        return status.scatter(marked.arg_true(), "rejected")

    def with_item_and_label(self, table: Table, given: Schema) -> Schema:
        return self._numbered_slots(table, given) or super().with_item_and_label(table, given)

    def gold_items(self, table: Table, schema: Schema) -> pl.Series:
        """Of several items in a HIT, `Input.gold2` is about the one numbered 2."""
        slots = [in_slot(schema, slot) for slot in schema.slots] or [schema]
        same = [slot for slot in slots if _number(slot.label[0]) == _number(schema.gold or "")]
        return super().gold_items(table, (same or slots)[0])

    def _numbered_slots(self, table: Table, given: Schema) -> Schema | None:
        """Several items in one HIT: `Answer.kind2` is about `Input.url2`. Flags name the stems."""
        fields = self.label_candidates(table, given)
        inputs, answers = _numbered(self.data_columns(table)), _numbered(fields)
        numbered = {column for numbers in answers.values() for column in numbers.values()}
        if given.label:
            titles = [*given.columns, *answers]
            wanted = columns.listed(",".join(given.label))
            named = [t for name in wanted for t in columns.matches(titles, name, self.label_prefix)]
            answers = {stem: answers[stem] for stem in named if stem not in given.columns}
        elif any(column not in numbered and not roles.is_remark(column) for column in fields):
            return None
        label = [s for s, n in answers.items() if any(set(n) == set(i) for i in inputs.values())]
        label = [
            stem for stem in label if given.label or _share_labels(table, answers[stem].values())
        ]
        label = [stem for stem in label if not roles.is_remark(stem)] or label
        if len(label) > 1:
            raise SeveralQuestions(table.name, label)
        if not label:
            return None
        labels = answers[label[0]]
        stems = {stem: numbers for stem, numbers in inputs.items() if set(numbers) == set(labels)}
        slots = [{s: stems[s][n] for s in stems} | {label[0]: labels[n]} for n in labels]
        schema = dataclasses.replace(
            given,
            item=given.item or tuple(stems),
            label=tuple(label),
            columns=tuple(dict.fromkeys([*given.columns, *stems, *label])),
            slots=tuple(slots),
        )
        schema = columns.resolved(table, schema, self.item_prefix, self.label_prefix)
        if set(schema.item) & set(stems) and (given.item or len(stems) == 1):
            return schema
        raise table.error(
            f"each HIT has several items; give --item one of {listing(stems)}, or name whole "
            "columns with --item and --label"
        )


def _with_emoji(cells: pl.Series) -> pl.Series:
    rows = cells.str.contains(_EMOJI).arg_true()
    texts = [re.sub(_EMOJI, lambda match: html.unescape(match[0]), text) for text in cells[rows]]
    return cells.clone().scatter(rows, texts) if texts else cells


def _share_labels(table: Table, titles: Iterable[str]) -> bool:
    """Whether numbered answers may be to one question; of a few, that cannot be told."""
    found = [set(names.as_text(table.frame[title]).drop_nulls()) for title in titles]
    is_closed = table.frame.height >= 10 and all(1 < len(each) <= 5 for each in found)
    return not is_closed or any(found[0] & each for each in found[1:])


def _number(title: str) -> str | None:
    return match[2] if (match := NUMBERED.fullmatch(title)) else None


def _numbered(titles: list[str]) -> dict[str, dict[str, str]]:
    """Columns such as `url1` and `url2`, or `q1_url` and `q2_url`, by stem and then by number."""
    stems: dict[str, dict[str, str]] = collections.defaultdict(dict)
    for title in titles:
        if match := NUMBERED.fullmatch(title):
            stems[match[1] + match[3]][match[2]] = title
    return {stem: numbers for stem, numbers in stems.items() if len(numbers) > 1}
