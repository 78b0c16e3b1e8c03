"""What the tools' result files share: a long table whose columns have known names."""

import dataclasses
import re
from collections.abc import Mapping, Sequence

import numpy as np
import polars as pl

from jaxcrowd.io import names, roles
from jaxcrowd.io.answers import cells
from jaxcrowd.io.answers.classes import Spelling
from jaxcrowd.io.answers.reader import AnswerRows
from jaxcrowd.io.answers.sheets import ANNOTATOR_MARK, ITEM_MARK
from jaxcrowd.io.exports import origins
from jaxcrowd.io.formats.frames import series_of
from jaxcrowd.io.layouts import columns, signs
from jaxcrowd.io.layouts.base import Layout
from jaxcrowd.io.layouts.long import UNWANTED
from jaxcrowd.io.notices import Caution, count, listing
from jaxcrowd.io.refusals import SeveralQuestions
from jaxcrowd.io.schema import Names, Schema
from jaxcrowd.io.table import Table

_WANTED = ["", "approved", "accepted", "submitted", "pending"]
# Before the name of an answer that cannot be aggregated, such as a span.
OTHER = "other."
# A column about one of a row's several items: what comes before and after its number is its stem.
NUMBERED = re.compile(r"(.*?)[_-]?(\d+)(\D*?)(\.labels?|\.on)?")
_MAX_CLASSES = 30


class Export(Layout):
    """A tool says where it keeps things, and is asked only about what the flags leave open.

    Attributes:
        tool: What messages call it.
        item_id, annotator_id: The columns of its own ids.
        status_columns: The columns that say which work is unwanted.
        flagged_as: The status that a yes there stands for, if the column holds yes and no.
    """

    tool: str
    item_id: str
    annotator_id: str
    status_columns: Names = ()
    flagged_as: str | None = None

    def recognises(self, table: Table) -> bool:
        return bool(present(table, self.annotator_id) and with_prefix(table, self.label_prefix))

    def data_columns(self, table: Table) -> list[str]:
        """The columns that may hold the item's own data."""
        return [c for c in with_prefix(table, self.item_prefix) if not is_mark(c)]

    def item_candidates(self, table: Table) -> list[str]:
        return present(table, self.item_id) or self.data_columns(table)

    def annotator_columns(self, table: Table) -> Names:
        return tuple(present(table, self.annotator_id)[:1])

    def answer_columns(self, table: Table, schema: Schema) -> list[str]:
        """All the columns that annotators filled in, whether or not they can be aggregated."""
        return with_prefix(table, self.label_prefix) + with_prefix(table, OTHER)

    def label_candidates(self, table: Table, schema: Schema) -> list[str]:
        return with_prefix(table, self.label_prefix)

    def are_one_question(self, table: Table, titles: Sequence[str]) -> bool:
        """Whether several columns are the radio buttons or check boxes of one question."""
        return len(titles) > 1 and all(is_boolean(table.frame[title]) for title in titles)

    def are_questions(self, table: Table, schema: Schema, titles: Sequence[str]) -> bool:
        """Whether each of several columns surely holds answers, and no ids or timings."""
        return all(t in table.kinds or _is_closed(table.frame[t]) for t in titles)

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
        annotator = schema.annotator or self.annotator_columns(table)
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
        """The control columns, if one cell holds a whole answer or each box has its own."""
        if len(schema.label) == 1 and not schema.value:
            return tuple(self.control_columns(table, schema.label[0]))
        found = [self.control_columns(table, label) for label in schema.label]
        if not schema.value and all(len(control) == 1 for control in found):
            return tuple(control[0] for control in found)
        if any(len(_control_rows(table, control)) for control in found if control):
            notice = "ignored the control answers: in several columns, only --gold can give them"
            table.notices.append(Caution(notice))
        return ()

    def with_item_and_label(self, table: Table, given: Schema) -> Schema:
        schema = columns.resolved(table, given, self.item_prefix, self.label_prefix)
        if not schema.item:
            schema = dataclasses.replace(schema, item=self._item(table, schema))
        if not schema.label:
            schema = dataclasses.replace(schema, label=self._label(table, schema))
        return schema

    def _item(self, table: Table, schema: Schema) -> Names:
        marks = [c for c in table.frame.columns if c.endswith(ITEM_MARK)]
        found = self.item_candidates(table)
        if marks:
            return origins.with_marks(table, marks[0], found if len(found) == 1 else [])
        if found == [self.item_id]:
            data, is_mixed = self.data_columns(table), not with_prefix(table, self.item_prefix)
            if key := origins.shared_data(table, self.item_id, data, is_mixed=is_mixed):
                return key
        if len(found) != 1:
            raise columns.absent(table, "item", found or schema.spare)
        return tuple(found)

    def _label(self, table: Table, schema: Schema) -> Names:
        fields = self.label_candidates(table, schema)
        fields = [column for column in fields if column not in schema.used] or fields
        found = [c for c in fields if table.frame[c].null_count() < table.frame.height] or fields
        whole = [c for c in found if not cells.holds_regions(table.frame[c])]
        if not whole and (others := found or with_prefix(table, OTHER)):
            raise table.error(cells.unsupported(others[0].removeprefix(OTHER)))
        found = [column for column in whole if not roles.is_remark(column)] or whole
        closed = [c for c in found if c in table.kinds or not signs.is_free_text(table.frame[c])]
        found = closed or found
        # An annotator's age, or an attention check, is the same on all their items.
        who = schema.annotator or tuple(present(table, self.annotator_id))
        asked = [c for c in found if c in table.kinds or not signs.is_personal(table.frame, who, c)]
        found = found if self.are_one_question(table, found) else asked or found
        if len(found) == 1 or self.are_one_question(table, found):
            return tuple(found)
        if found and self.are_questions(table, schema, found):
            raise SeveralQuestions(table.name, found)
        raise columns.ambiguous(table, "label", found or schema.columns)

    def item_name(self, table: Table, title: str) -> str | None:
        is_data = title in self.data_columns(table)
        return self.short_name(title) if is_data else None

    def short_name(self, title: str) -> str:
        for prefix in (self.label_prefix, OTHER, self.item_prefix):
            if prefix and title.casefold().startswith(prefix.casefold()) and title != prefix:
                return re.sub(r"\.labels?$", "", title[len(prefix) :])
        return title

    def read(self, table: Table, schema: Schema) -> AnswerRows:
        annotators = columns.joined(table, schema.annotator)
        unwanted = self._unwanted(table, schema)
        data = set(self.data_columns(table))
        slots = [in_slot(schema, slot) for slot in schema.slots] or [schema]
        parts, controls, own, tasks = [], [], [], None
        for slot, real in zip(schema.slots or [{}], slots, strict=True):
            table.require_cells(real.annotator + real.label)
            keys = schema.kind.row_items(table, real).to_frame("item")
            keys = keys.with_columns(annotator=annotators)
            if schema.run:
                keys = keys.with_columns(run=columns.joined(table, schema.run))
            titles = tuple(map(box_name, real.label))
            part = schema.kind.rows(table, real, keys, titles)
            # Unwanted work is no answer, but its item is still part of the job.
            kept = pl.Series(np.resize(~unwanted, part.frame.height))
            answer = pl.when(kept).then(pl.exclude("item")).name.keep()
            parts.append(part.frame.with_columns(answer))
            if schema.control:
                controls.append(_control_answers(table, schema, keys["item"], titles))
            spare = {title: slot.get(title, title) for title in schema.own}
            spare = {t: c for t, c in spare.items() if c in data or t in schema.item}
            own.append((keys["item"], self._own_columns(table, spare)))
            if table.tasks is not None:
                tasks = keys.select("item", data=table.tasks).unique("item", keep="first")
        labels = [column for real in slots for column in real.label]
        items = [column for real in slots for column in real.item]
        where = f"the item in {listing(items)} and " * bool(items)
        table.notices.append(
            f"read as an export of {self.tool}, with {where}the label in {listing(labels)}"
        )
        unread = self._count_others(table, schema, {*labels, *items, *schema.used})
        return AnswerRows(
            names.stacked(parts),
            part.form,
            item_columns=slots[0].item,
            control=names.stacked(controls) if controls else None,
            guessed_label=labels if schema.is_label_guessed else (),
            own=own,
            tasks=tasks,
            unread=unread,
        )

    def _own_columns(self, table: Table, found: Mapping[str, str]) -> dict[str, pl.Series]:
        """Under the names that they had before the tool put its prefix on them."""
        own: dict[str, pl.Series] = {}
        for title, column in found.items():
            if not is_mark(title):
                name = self.short_name(title)
                own[title if name in own else name] = table.frame[column]
        return own

    def _count_others(self, table: Table, schema: Schema, used: set[str]) -> list[str]:
        """Says how many answers to other questions are left out, and gives their names."""
        others = [c for c in self.answer_columns(table, schema) if c not in used]
        others = [c for c in others if _stem(c) not in table.read_apart]
        sizes = {title: int(_is_filled(table.frame[title]).sum()) for title in others}
        if others := [title for title in others if sizes[title]]:
            shown = listing(map(self.short_name, others))
            table.notices.append(f"left out {count(sum(sizes.values()), 'answer')} in {shown}")
        return list(map(self.short_name, others))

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


class PackedExport(Export):
    """An export that is known by its nested cells, and so only by `unpack`."""

    def recognises(self, table: Table) -> bool:
        return False


def is_mark(title: str) -> bool:
    return title.endswith((ITEM_MARK, ANNOTATOR_MARK))


def _stem(title: str) -> str:
    return match[1] + match[3] if (match := NUMBERED.fullmatch(title)) else title


def _is_filled(column: pl.Series) -> pl.Series:
    return ~names.as_text(column).str.strip_chars().is_in(["", "[]", "{}"]).fill_null(True)


def _is_closed(column: pl.Series) -> bool:
    """Whether the answers are from a fixed list, or on a scale."""
    if column.n_unique() <= _MAX_CLASSES:
        return not signs.is_row_key(column)
    return signs.as_numbers(column) is not None and not roles.is_aside(column.name)


def is_boolean(column: pl.Series) -> bool:
    return bool(names.as_text(column).str.contains("(?i)^(true|false)$").all())


def box_name(title: str) -> str:
    """The class that a column such as `Answer.kind.cat` is ticked for."""
    return re.split(r"[.:]", title.removesuffix(".on"))[-1]


def ticked(table: Table, titles: Sequence[str], classes: Sequence[str]) -> pl.Series:
    """Each row's ticked boxes as a JSON list; null where all their cells are empty."""
    boxes = np.stack([cells.says_yes(table.frame[title]) for title in titles], axis=1)
    distinct, row = np.unique(boxes, axis=0, return_inverse=True)
    lists = series_of([np.compress(each, classes).tolist() for each in distinct]).gather(
        row.ravel()
    )
    is_empty = np.all([table.frame[title].is_null() for title in titles], axis=0)
    return lists.scatter(np.flatnonzero(is_empty), None)


def _control_answers(table: Table, schema: Schema, items: pl.Series, titles: Names) -> pl.DataFrame:
    if len(schema.label) == 1:
        known = pl.DataFrame({"item": items, "label": table.frame[schema.control[0]]})
        return known[_control_rows(table, schema.control)].drop_nulls()
    known = pl.DataFrame({"item": items, "label": ticked(table, schema.control, titles)})
    is_whole = np.all([table.frame[title].is_not_null() for title in schema.control], axis=0)
    if partial := known.filter(~is_whole).drop_nulls().height:
        notice = (
            f"ignored the control answers of {count(partial, 'row')}, which leave some boxes open"
        )
        table.notices.append(Caution(notice))
    return known.filter(is_whole)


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
    fields = [column for column in fields if column not in item]
    frame = table.frame
    group = names.factorize(frame[list(item)].hash_rows())[0]
    first = np.unique(group, return_index=True)[1][group]
    return [c for c in fields if not frame[c].equals(frame[c].gather(first))]
