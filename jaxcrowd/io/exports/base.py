"""What the tools' result files share: a long table whose columns have known names."""

import dataclasses
import re
from collections.abc import Mapping, Sequence

import numpy as np
import polars as pl

from jaxcrowd.io import names
from jaxcrowd.io.answers import cells
from jaxcrowd.io.answers.classes import Spelling
from jaxcrowd.io.answers.reader import AnswerRows
from jaxcrowd.io.layouts import columns
from jaxcrowd.io.layouts.base import Layout
from jaxcrowd.io.layouts.long import UNWANTED
from jaxcrowd.io.notices import Caution, count, listing
from jaxcrowd.io.schema import Names, Schema
from jaxcrowd.io.table import Table

_WANTED = ["", "approved", "accepted", "submitted", "pending"]


class Export(Layout):
    """A tool says where it keeps things, and is asked only about what the flags leave open.

    Attributes:
        tool: What messages call it.
        item_id, annotator_id: The columns of its own ids.
        item_prefix, label_prefix: What it puts before the names of data and of answers.
        status_columns: The columns that say which work is unwanted.
        flagged_as: The status that a yes there stands for, if the column holds yes and no.
    """

    tool: str
    item_id: str
    annotator_id: str
    item_prefix = label_prefix = ""
    status_columns: Names = ()
    flagged_as: str | None = None

    def recognises(self, table: Table) -> bool:
        return bool(present(table, self.annotator_id) and with_prefix(table, self.label_prefix))

    def data_columns(self, table: Table) -> list[str]:
        """The columns that may hold the item's own data."""
        return with_prefix(table, self.item_prefix)

    def item_candidates(self, table: Table) -> list[str]:
        return present(table, self.item_id) or self.data_columns(table)

    def label_candidates(self, table: Table, schema: Schema) -> list[str]:
        return with_prefix(table, self.label_prefix)

    def are_one_question(self, table: Table, titles: Sequence[str]) -> bool:
        """Whether several columns are the radio buttons or check boxes of one question."""
        return False

    def control_columns(self, table: Table, label: str) -> list[str]:
        """The column of known answers, and perhaps one that says in which rows they hold."""
        return []

    def statuses(self, table: Table, titles: Names) -> pl.Series:
        """For each row, a word from `UNWANTED` if it is to be left out."""
        said = table.frame[titles[0]]
        if self.flagged_as:
            return pl.Series(["", self.flagged_as]).gather(cells.says_yes(said).astype(np.int8))
        codes, words = names.factorize(said)
        return Spelling().key(words).extend_constant("", 1).gather(codes)

    def propose(self, table: Table, given: Schema) -> Schema | None:
        if not (given.layout or self.recognises(table)):
            return None
        schema = self.with_item_and_label(table, given)
        annotator = schema.annotator or tuple(present(table, self.annotator_id)[:1])
        if not annotator:
            raise columns.absent(table, "annotator", schema.spare)
        if schema.value:
            schema = schema.kind.with_value_column(table, schema, is_label_given=True)
        return dataclasses.replace(
            schema,
            annotator=annotator,
            status=tuple(c for title in self.status_columns for c in present(table, title)[:1]),
            control=self._control(table, schema),
            is_label_guessed=not given.label,
        )

    def _control(self, table: Table, schema: Schema) -> Names:
        """The control columns, if one cell holds a whole answer."""
        if len(schema.label) == 1 and not schema.value:
            return tuple(self.control_columns(table, schema.label[0]))
        found = filter(None, (self.control_columns(table, label) for label in schema.label))
        if any(len(_control_rows(table, control)) for control in found):
            notice = "ignored the control answers: in several columns, only --gold can give them"
            table.notices.append(Caution(notice))
        return ()

    def with_item_and_label(self, table: Table, given: Schema) -> Schema:
        schema = columns.resolved(table, given, self.item_prefix, self.label_prefix)
        if not schema.item:
            found = self.item_candidates(table)
            if len(found) != 1:
                raise columns.absent(table, "item", found or schema.spare)
            schema = dataclasses.replace(schema, item=tuple(found))
        if not schema.label:
            fields = self.label_candidates(table, schema)
            fields = [column for column in fields if column not in schema.used] or fields
            found = [c for c in fields if table.frame[c].null_count() < table.frame.height]
            found = [column for column in found if not is_remark(column)] or found or fields
            if len(found) != 1 and not self.are_one_question(table, found):
                raise columns.ambiguous(table, "label", found or schema.columns)
            schema = dataclasses.replace(schema, label=tuple(found))
        return schema

    def read(self, table: Table, schema: Schema) -> AnswerRows:
        annotators = columns.joined(table, schema.annotator)
        unwanted = self._unwanted(table, schema)
        data = set(self.data_columns(table))
        slots = [in_slot(schema, slot) for slot in schema.slots] or [schema]
        parts, controls, own = [], [], []
        for slot, real in zip(schema.slots or [{}], slots, strict=True):
            table.require_cells(real.annotator + real.label)
            keys = schema.kind.row_items(table, real).to_frame("item")
            keys = keys.with_columns(annotator=annotators)
            titles = tuple(re.split(r"[.:]", c.removesuffix(".on"))[-1] for c in real.label)
            part = schema.kind.rows(table, real, keys, titles)
            # Unwanted work is no answer, but its item is still part of the job.
            kept = pl.Series(np.resize(~unwanted, part.frame.height))
            answer = pl.when(kept).then(pl.exclude("item")).name.keep()
            parts.append(part.frame.with_columns(answer))
            if schema.control:
                control = keys.select("item", label=table.frame[schema.control[0]])
                controls.append(control[_control_rows(table, schema.control)].drop_nulls())
            spare = {title: slot.get(title, title) for title in schema.spare}
            own.append((keys["item"], {t: table.frame[c] for t, c in spare.items() if c in data}))
        labels = [column for real in slots for column in real.label]
        items = [column for real in slots for column in real.item]
        where = f"the item in {listing(items)} and " * bool(items)
        table.notices.append(
            f"read as an export of {self.tool}, with {where}the label in {listing(labels)}"
        )
        return AnswerRows(
            names.stacked(parts),
            part.form,
            item_columns=slots[0].item,
            control=names.stacked(controls) if controls else None,
            guessed_label=labels if schema.is_label_guessed else (),
            own=own,
        )

    def _unwanted(self, table: Table, schema: Schema) -> np.ndarray:
        if not schema.status:
            return np.zeros(table.frame.height, bool)
        status = self.statuses(table, schema.status)
        unwanted = status.is_in(UNWANTED).fill_null(False)
        for word, number in sorted(status.filter(unwanted).value_counts().rows()):
            table.notices.append(f"left out {count(number, f'{word} row')}")
        if len(odd := status.filter(~status.is_in(UNWANTED + _WANTED))):
            words = listing(odd.unique().sort())
            table.notices.append(
                Caution(f"kept {count(len(odd), 'row')} of unknown status {words}")
            )
        return unwanted.to_numpy()


def _control_rows(table: Table, control: Sequence[str]) -> np.ndarray:
    holds = table.frame[control[0]].is_not_null().to_numpy()
    for flag in control[1:]:
        holds = holds & cells.says_yes(table.frame[flag])
    return np.flatnonzero(holds)


def in_slot(schema: Schema, slot: Mapping[str, str]) -> Schema:
    """The schema of one of the several items in a row."""
    item, label = (tuple(slot.get(c, c) for c in key) for key in (schema.item, schema.label))
    return dataclasses.replace(schema, item=item, label=label, slots=())


def with_prefix(table: Table, prefix: str) -> list[str]:
    return [c for c in table.frame.columns if c.casefold().startswith(prefix.casefold())]


def present(table: Table, title: str) -> list[str]:
    return [c for c in table.frame.columns if c.casefold().replace(" ", "") == title.casefold()]


def varying(table: Table, item: Sequence[str], fields: list[str]) -> list[str]:
    """The columns that differ between the rows of one item, as the item's own data cannot."""
    num_items = table.frame.n_unique(item)
    return [c for c in fields if c not in item and table.frame.n_unique([*item, c]) > num_items]


def is_remark(column: str) -> bool:
    return bool(re.search(r"(?i)(^|[.:_])(comments?|feedback|notes?)$", column))
