"""Zooniverse's export of classifications, whose answers are JSON in the column `annotations`."""

from collections.abc import Iterator, Mapping
from typing import Any

from jaxcrowd.io.answers import cells
from jaxcrowd.io.exports.base import OTHER, PackedExport, present
from jaxcrowd.io.formats import nested
from jaxcrowd.io.notices import quoted
from jaxcrowd.io.schema import Schema
from jaxcrowd.io.table import Table

_MAX_NAMED = 8


class Zooniverse(PackedExport):
    tool = "Zooniverse"
    # A volunteer who is not logged in has no `user_id`, but a name made from their address.
    item_id, annotator_id = "subject_ids", "user_name"
    item_prefix, label_prefix = "subject.", "task."

    def unpack(self, table: Table, given: Schema) -> Table | None:
        frame = table.frame
        if not {"annotations", "classification_id"} <= set(frame.columns):
            return None
        table.require_cells(["annotations"])
        # Each workflow numbers its tasks from T0.
        has_several = "workflow_id" in frame and frame["workflow_id"].n_unique() > 1
        workflows = frame["workflow_id"] if has_several else [None] * frame.height
        rows, wording = [], {}
        for workflow, tasks in zip(
            workflows, nested.values(table, "annotations", list), strict=True
        ):
            row: dict[str, Any] = {}
            for task in _tasks(tasks):
                name = f"{workflow}/{task.get('task')}" if has_several else str(task.get("task"))
                answers = self._answers(name, task)
                if self.label_prefix + name in answers and task.get("task_label"):
                    wording[name] = task["task_label"]
                row |= answers
            rows.append(row)
        if "subject_data" in frame:
            for row, subjects in zip(rows, nested.objects(table, "subject_data"), strict=True):
                data = next(iter(subjects.values()), None)
                if isinstance(data, Mapping):
                    row |= {self.item_prefix + k: v for k, v in data.items() if k != "retired"}
        found = nested.spread(table.rows(), rows, ["annotations", "subject_data"])
        named = [f"{name} is {quoted(text)}" for name, text in wording.items()][:_MAX_NAMED]
        found.notices += [f"the task {'; '.join(named)}"] if named else []
        return found

    def _answers(self, name: str, task: Mapping[str, Any]) -> dict[str, Any]:
        value, keys = task.get("value"), list(task)
        # A text task differs from a question only in the order of its keys.
        is_text = isinstance(value, str) and keys[1:3] == ["value", "task_label"]
        if cells.is_region(value) or task.get("taskType") == "text" or (is_text and len(keys) == 3):
            return {OTHER + name: True}
        parts: list[Any] = value if isinstance(value, list) else [value]
        if not parts or not all(isinstance(part, Mapping) for part in parts):
            return {self.label_prefix + name: value}
        if all("choice" in part for part in parts):  # A survey, with questions about each choice.
            details = (
                {f"{OTHER}{name} details": True} if any(p.get("answers") for p in parts) else {}
            )
            return {self.label_prefix + name: [part["choice"] for part in parts]} | details
        if all("select_label" in part for part in parts):  # Dropdowns.
            titles = [name] if len(parts) == 1 else [f"{name} {p['select_label']}" for p in parts]
            chosen = (part.get("label", part.get("value")) for part in parts)
            return {self.label_prefix + t: each for t, each in zip(titles, chosen, strict=True)}
        return {OTHER + name: True}

    def control_columns(self, table: Table, label: str) -> list[str]:
        return [label, *flag] if (flag := present(table, "gold_standard")) else []


def _tasks(tasks: list[Any]) -> Iterator[Mapping[str, Any]]:
    """With those inside a combo task."""
    for task in filter(lambda each: isinstance(each, Mapping), tasks):
        inner = task.get("value")
        is_combo = (
            isinstance(inner, list)
            and inner
            and all(isinstance(v, Mapping) and "task" in v for v in inner)
        )
        yield from inner if is_combo else [task]  # type: ignore[misc]
