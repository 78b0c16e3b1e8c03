"""Label Studio's exports. Its JSON is laid out as its CSV is: a row for each annotation."""

import dataclasses
import json
from collections.abc import Mapping, Sequence
from typing import Any

import polars as pl

from jaxcrowd.errors import InputError
from jaxcrowd.io import roles
from jaxcrowd.io.exports.base import (
    OTHER,
    Export,
    is_mark,
    present,
    varying,
    with_prefix,
)
from jaxcrowd.io.formats.nested import Record
from jaxcrowd.io.layouts import signs
from jaxcrowd.io.notices import count, listing
from jaxcrowd.io.schema import Names, Schema
from jaxcrowd.io.table import Table

# The key of each control's answer, with the control's type and the kind that it stands for.
_CONTROLS = {
    "choices": ("choices", "choice"),
    "taxonomy": ("taxonomy", "choice"),
    "rating": ("rating", "rating"),
    "number": ("number", "rating"),
    "selected": ("pairwise", "pairs"),
}
_KEYS = {"id", "annotation_id", "annotator"}
_FIELDS = _KEYS | {"created_at", "updated_at", "lead_time", "was_cancelled", "ground_truth"}
_FIELDS |= {"agreement", "predictions", "project", "history", roles.FILE}
_PER_REGION = {"start", "x", "points", "rle", "ranges"}
_TASK, _CONTROL = "@task", "@control."


class LabelStudio(Export):
    tool = "Label Studio"
    item_id, annotator_id = "id", "annotator"
    # Only flattened JSON has these. The CSV export mixes the answers with the task's data.
    item_prefix, label_prefix = "data.", "result."
    status_columns, flagged_as = ("was_cancelled",), "cancelled"

    def recognises(self, table: Table) -> bool:
        titles = set(table.frame.columns)
        return titles >= _KEYS and bool(titles & {"lead_time", "predictions"})

    def unpack(self, table: Table, given: Schema) -> Table | None:
        """Takes what `flatten` noted about tasks and controls out of the columns."""
        if not self.recognises(table):
            return None
        noted = with_prefix(table, _CONTROL)
        controls = {
            c.removeprefix(_CONTROL): json.loads(table.frame[c].drop_nulls()[0]) for c in noted
        }
        kinds = dict(_CONTROLS.values())
        found = dataclasses.replace(
            table,
            frame=table.frame.drop(_TASK, *noted, strict=False),
            controls=controls,
            kinds={
                self.label_prefix + name: kinds[each["type"]] for name, each in controls.items()
            },
            tasks=table.frame.get_column(_TASK, default=None),
        )
        for key, (_, kind) in _CONTROLS.items():
            wrapper = rf'^\[?\{{"{key}":'
            texts = (c for c in found.frame if c.dtype == pl.String and _TASK not in table.frame)
            found.kinds |= {c.name: kind for c in texts if c.str.contains(wrapper).any()}
        if _is_flattened(table):
            number = int(table.frame.unique("id")["predictions"].sum())
            found.notices += [f"left out {count(number, 'model prediction')}"] if number else []
        return found

    def data_columns(self, table: Table) -> list[str]:
        if _is_flattened(table):
            return super().data_columns(table)
        return [column for column in _fields(table) if column not in table.kinds]

    def item_candidates(self, table: Table) -> list[str]:
        return ["id"] if "id" in table.frame.columns else self.data_columns(table)

    def propose(self, table: Table, given: Schema) -> Schema | None:
        schema = super().propose(table, given)
        if not schema or given.annotator or not _shares_accounts(table, schema):
            return schema
        each_has_one = not signs.varies(
            table.frame.with_columns(table.stems), [roles.FILE], "annotator"
        )
        table.notices.append(
            f"the files use one account on the same items, as separate installs do, so each "
            f"({listing(table.stems.unique(maintain_order=True), limit=4)}) has its own annotators"
            ". If they are one person's, pass --annotator annotator"
        )
        who = table.add_stems() + (() if each_has_one else schema.annotator)
        return dataclasses.replace(schema, annotator=who)

    def label_candidates(self, table: Table, schema: Schema) -> list[str]:
        if _is_flattened(table):
            labels = with_prefix(table, self.label_prefix)
            if not labels and not with_prefix(table, OTHER):
                raise table.error("no annotation has a choice, a rating or a taxonomy to aggregate")
            return labels
        frame = table.frame
        num_answers = frame.get_column("annotator", default=frame[:, 0]).count()
        # Where all agree, only a remark differs between annotators, and few of them write one.
        usual = [c for c in _fields(table) if 2 * frame[c].count() > num_answers]
        answered = [c for c in self._answered(table, schema) if not signs.is_free_text(frame[c])]
        if any(title in table.kinds or title in usual for title in answered):
            return [c for c in answered if c in table.kinds or c in usual or _has_repeats(frame[c])]
        fields = [c for c in _fields(table) if not roles.is_remark(c) and c not in schema.item]
        few = [c for c in fields if frame[c].drop_nulls().n_unique() <= frame.height / 2]
        num_tasks = frame.n_unique(_task_key(table, schema))
        shared = [c for c in few if c in usual and frame[c].n_unique() < num_tasks]
        return shared or few or self._answered(table, schema) or fields or _fields(table)

    def _answered(self, table: Table, schema: Schema) -> list[str]:
        """The columns of a CSV or JSON-MIN export that cannot be a task's own data."""
        differing = varying(table, _task_key(table, schema), _fields(table))
        return [c for c in _fields(table) if c in table.kinds or c in differing]

    def answer_columns(self, table: Table, schema: Schema) -> list[str]:
        if _is_flattened(table):
            return super().answer_columns(table, schema)
        remarks = filter(roles.is_remark, self.data_columns(table))
        return list(dict.fromkeys([*self._answered(table, schema), *remarks]))

    def are_one_question(self, table: Table, titles: Sequence[str]) -> bool:
        return False

    def are_questions(self, table: Table, schema: Schema, titles: Sequence[str]) -> bool:
        return set(titles) <= set(self.answer_columns(table, schema))

    def control_columns(self, table: Table, label: str) -> list[str]:
        return [label, *flag] if (flag := present(table, "ground_truth")) else []

    def flatten(
        self, records: Sequence[Record], numbers: Sequence[int], place: str
    ) -> list[tuple[int, Record]] | None:
        if all(
            _KEYS | {"lead_time"} <= set(record) or "annotation_id" not in record
            for record in records[:50]
        ) and any(_KEYS | {"lead_time"} <= set(record) for record in records):
            return list(zip(numbers, records, strict=True))  # JSON-MIN, whose cells stay whole.
        if not _are_tasks(records):
            return None
        numbered: list[tuple[int, Record]] = []
        for number, task in zip(numbers, records, strict=True):
            try:
                shared = {f"data.{key}": value for key, value in task["data"].items()}
                shared |= {"id": task.get("id", number), "annotation_id": None, "annotator": None}
                shared |= {
                    _TASK: json.dumps(task["data"], default=str),
                    "project": task.get("project"),
                }
                shared["predictions"] = len(task.get("predictions") or ())
                # Of an annotator's repeated answers, the one made last must come last.
                annotations = sorted(_annotations(task), key=lambda a: a.get("updated_at") or "")
                rows = [shared | _cells(annotation) for annotation in annotations] or [shared]
                numbered += [(number, row) for row in rows]
            except (AttributeError, TypeError, KeyError) as error:
                raise InputError(
                    f"{place} {number}: not laid out as a Label Studio task; export it again"
                ) from error
        return numbered


def _fields(table: Table) -> list[str]:
    """The tasks' data and the answers, which a CSV or JSON-MIN export does not tell apart."""
    return [c for c in table.frame.columns if c not in _FIELDS and not is_mark(c)]


def _has_repeats(column: pl.Series) -> bool:
    return 1 < column.drop_nulls().n_unique() < column.count()


def _task_key(table: Table, schema: Schema) -> Names:
    return schema.item or (
        ("id",) if "id" in table.frame.columns else tuple(table.frame.columns[:1])
    )


def _shares_accounts(table: Table, schema: Schema) -> bool:
    """Whether one account answered an item in two files, which are not exports of the same work."""
    if table.part is None or not schema.item:
        return False
    key = [*schema.item, *schema.annotator]
    frame = table.frame.with_columns(table.stems).drop_nulls(schema.annotator)
    pairs = frame.n_unique(key)
    shared = frame.n_unique([*key, roles.FILE]) - pairs
    if "created_at" in frame and frame["created_at"].count():
        return bool(
            frame.unique([*key, roles.FILE]).n_unique([*key, "created_at"]) - pairs > shared / 2
        )
    return shared > 0


def _is_flattened(table: Table) -> bool:
    titles = set(table.frame.columns)
    return titles >= {"id", "predictions"} and table.frame["predictions"].dtype.is_integer()


def _are_tasks(records: Sequence[Record]) -> bool:
    return all(
        isinstance(task.get("data"), Mapping) and isinstance(_annotations(task), list)
        for task in records
    ) and all("result" in a for task in records for a in _annotations(task) if isinstance(a, dict))


def _annotations(task: Record) -> Any:
    return task.get("annotations", task.get("completions"))


def _cells(annotation: Record) -> dict[str, Any]:
    who = annotation.get("completed_by")
    cells: dict[str, Any] = {
        "annotation_id": annotation.get("id"),
        "annotator": who.get("id", who.get("email")) if isinstance(who, Mapping) else who,
        "created_at": annotation.get("created_at"),
        "was_cancelled": bool(annotation.get("was_cancelled") or annotation.get("skipped")),
        "ground_truth": bool(annotation.get("ground_truth")),
    }
    for result in annotation["result"] or ():
        value, name = result.get("value") or {}, result.get("from_name", result.get("type"))
        key = next((key for key in _CONTROLS if key in value), None)
        if "ranker" in value:  # Under a prefix of its own, as it is no answer for other kinds.
            cells[f"ranking.{name}"] = [value["ranker"]]
        elif key is None or _PER_REGION & set(value):
            cells[f"{OTHER}{name}"] = True
        else:
            answer = cells.setdefault(LabelStudio.label_prefix + name, [])
            answer.extend(value[key] if isinstance(value[key], list) else [value[key]])
            control = {"type": _CONTROLS[key][0], "to_name": result.get("to_name")}
            cells[_CONTROL + name] = json.dumps(control)
    return cells
