"""Label Studio's JSON export, laid out as its CSV export is: a row for each annotation."""

from collections.abc import Mapping, Sequence
from typing import Any

from jaxcrowd.errors import InputError

Record = Mapping[str, Any]
# Marks the columns that hold answers, which the CSV export mixes with the task's data.
RESULT_PREFIX = "result."
_CHOICE_TYPES = ("choices", "rating", "taxonomy", "number", "selected")


def is_export(records: Sequence[Record]) -> bool:
    return all(
        isinstance(task.get("data"), Mapping) and isinstance(_annotations(task), list)
        for task in records
    ) and all("result" in a for task in records for a in _annotations(task) if isinstance(a, dict))


def _annotations(task: Record) -> Any:
    return task.get("annotations", task.get("completions"))


def rows(
    tasks: Sequence[Record], numbers: Sequence[int], place: str
) -> list[tuple[int, Record]] | None:
    """Each row with the number of its task in the file."""
    if not is_export(tasks):
        return None
    numbered: list[tuple[int, Record]] = []
    for number, task in zip(numbers, tasks, strict=True):
        try:
            shared = {f"data.{key}": value for key, value in task["data"].items()}
            shared |= {"id": task.get("id", number), "annotation_id": None, "annotator": None}
            shared["predictions"] = len(task.get("predictions") or ())
            # Of an annotator's repeated answers, the one made last must come last.
            annotations = sorted(_annotations(task), key=lambda a: a.get("updated_at") or "")
            numbered += [(number, shared | _cells(a)) for a in annotations] or [(number, shared)]
        except (AttributeError, TypeError, KeyError) as error:
            raise InputError(
                f"{place} {number}: not laid out as a Label Studio task; export it again"
            ) from error
    return numbered


def _cells(annotation: Record) -> dict[str, Any]:
    who = annotation.get("completed_by")
    cells: dict[str, Any] = {
        "annotation_id": annotation.get("id"),
        "annotator": who.get("id", who.get("email")) if isinstance(who, Mapping) else who,
        "was_cancelled": bool(annotation.get("was_cancelled") or annotation.get("skipped")),
        "ground_truth": bool(annotation.get("ground_truth")),
    }
    answers: dict[str, list[Any]] = {}
    for result in annotation["result"] or ():
        value = result.get("value") or {}
        for kind in _CHOICE_TYPES:
            if kind in value:
                chosen = value[kind] if isinstance(value[kind], list) else [value[kind]]
                answers.setdefault(result["from_name"], []).extend(chosen)
    return cells | {RESULT_PREFIX + control: chosen for control, chosen in answers.items()}
