"""Label Studio's exports. Its JSON is laid out as its CSV is: a row for each annotation."""

from collections.abc import Mapping, Sequence
from typing import Any

from jaxcrowd.errors import InputError
from jaxcrowd.io.exports.base import Export, present, varying, with_prefix
from jaxcrowd.io.formats.records import Record
from jaxcrowd.io.notices import count
from jaxcrowd.io.schema import Schema
from jaxcrowd.io.table import Table

_CHOICE_TYPES = ("choices", "rating", "taxonomy", "number", "selected")
_KEYS = {"id", "annotation_id", "annotator"}
_FIELDS = _KEYS | {"created_at", "updated_at", "lead_time", "was_cancelled", "ground_truth"}
_FIELDS |= {"agreement", "predictions"}


class LabelStudio(Export):
    tool = "Label Studio"
    item_id, annotator_id = "id", "annotator"
    # Only flattened JSON has these. The CSV export mixes the answers with the task's data.
    item_prefix, label_prefix = "data.", "result."
    status_columns, flagged_as = ("was_cancelled",), "cancelled"

    def recognises(self, table: Table) -> bool:
        titles = set(table.frame.columns)
        return titles >= _KEYS and bool(titles & {"lead_time", "predictions"})

    def propose(self, table: Table, given: Schema) -> Schema | None:
        schema = super().propose(table, given)
        if schema and _is_flattened(table):
            number = int(table.frame.unique("id")["predictions"].sum())
            table.notices += [f"left out {count(number, 'model prediction')}"] if number else []
        return schema

    def data_columns(self, table: Table) -> list[str]:
        if _is_flattened(table):
            return super().data_columns(table)
        return [column for column in table.frame.columns if column not in _FIELDS]

    def item_candidates(self, table: Table) -> list[str]:
        return ["id"] if "id" in table.frame.columns else self.data_columns(table)

    def label_candidates(self, table: Table, schema: Schema) -> list[str]:
        if _is_flattened(table):
            if not (labels := with_prefix(table, self.label_prefix)):
                raise table.error("no annotation has a choice, a rating or a taxonomy to aggregate")
            return labels
        fields, item = self.data_columns(table), ["id"] if "id" in schema.columns else schema.item
        few = [field for field in fields if table.frame[field].n_unique() <= table.frame.height / 2]
        return varying(table, item, fields) or few or fields

    def control_columns(self, table: Table, label: str) -> list[str]:
        return [label, *flag] if (flag := present(table, "ground_truth")) else []

    def flatten(
        self, records: Sequence[Record], numbers: Sequence[int], place: str
    ) -> list[tuple[int, Record]] | None:
        if not _are_tasks(records):
            return None
        numbered: list[tuple[int, Record]] = []
        for number, task in zip(numbers, records, strict=True):
            try:
                shared = {f"data.{key}": value for key, value in task["data"].items()}
                shared |= {"id": task.get("id", number), "annotation_id": None, "annotator": None}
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
        "was_cancelled": bool(annotation.get("was_cancelled") or annotation.get("skipped")),
        "ground_truth": bool(annotation.get("ground_truth")),
    }
    for result in annotation["result"] or ():
        value = result.get("value") or {}
        for chosen in (value[key] for key in _CHOICE_TYPES if key in value):
            answer = cells.setdefault(LabelStudio.label_prefix + result["from_name"], [])
            answer.extend(chosen if isinstance(chosen, list) else [chosen])
        if "ranker" in value:  # Under a prefix of its own, as it is no answer for other kinds.
            cells[f"ranking.{result['from_name']}"] = [value["ranker"]]
    return cells
