"""Result files of MTurk, Toloka, CrowdFlower and Label Studio."""

import collections
import dataclasses
import re

import numpy as np
import polars as pl

from jaxcrowd.io import names
from jaxcrowd.io.answers import cells
from jaxcrowd.io.answers.classes import Spelling
from jaxcrowd.io.answers.rows import AnswerRows, Reading, from_class_columns, stacked
from jaxcrowd.io.exports.label_studio import RESULT_PREFIX
from jaxcrowd.io.layouts import columns
from jaxcrowd.io.notices import Caution, count, listing
from jaxcrowd.io.table import Table

UNWANTED = ["rejected", "expired", "cancelled", "canceled", "skipped", "active"]
_WANTED = ["", "approved", "accepted", "submitted", "pending"]
_LABEL_STUDIO_FIELDS = [
    "id",
    "annotation_id",
    "annotator",
    "created_at",
    "updated_at",
    "lead_time",
    "was_cancelled",
    "ground_truth",
    "agreement",
    "predictions",
]

# The item's columns and the label's columns, for one question in a row.
_Slot = tuple[list[str], list[str]]


@dataclasses.dataclass
class _Export:
    """Where a tool keeps things.

    Attributes:
        items: The item's column; several are candidates for the user to choose from.
        status: For each row, a word from `UNWANTED` if it is to be left out.
    """

    tool: str
    annotator: str
    items: list[str]
    labels: list[str]
    status: pl.Series | None = None


def read_export(table: Table, reading: Reading) -> AnswerRows | None:
    """The table's answers if a known tool wrote it; None otherwise."""
    export = _mturk(table) or _toloka(table) or _crowdflower(table) or _label_studio(table)
    if export is None or reading.value is not None:
        return None
    annotator = columns.named(table, reading.annotator, "annotator") or [export.annotator]
    slots = _slots(table, export, reading)
    who = pl.DataFrame({"annotator": columns.joined(table, annotator)})
    unwanted = _unwanted(table, export)
    parts, controls = [], []
    for key, label in slots:
        item = columns.joined(table, key)
        table.require_cells([*annotator, *label])
        part = _labelled(table, who.with_columns(item=item), label, reading)
        if (control := _control(table, export, label[0])) is not None:
            controls.append(pl.DataFrame({"item": item, "label": control}).drop_nulls())
        # Unwanted work is no answer, but its item is still part of the job.
        gone = pl.Series(np.resize(unwanted, part.frame.height))
        kept = pl.when(~gone).then(pl.exclude("item")).name.keep()
        parts.append(part.frame.with_columns(kept).select("item", pl.exclude("item")))
    labels = [column for _, label in slots for column in label]
    keys = [column for key, _ in slots for column in key]
    table.notices.append(
        f"read as an export of {export.tool}, with the item in {listing(keys)} and the label in "
        f"{listing(labels)}"
    )
    return AnswerRows(
        stacked(parts),
        part.form,
        item_columns=slots[0][0],
        control=stacked(controls) if controls else None,
        guessed_label=labels if reading.label is None else (),
    )


def _prefixed(table: Table, prefix: str) -> list[str]:
    return [c for c in table.frame.columns if c.casefold().startswith(prefix.casefold())]


def _present(table: Table, *titles: str) -> list[str]:
    wanted = [title.casefold() for title in titles]
    return [c for c in table.frame.columns if c.casefold().replace(" ", "") in wanted]


def _status(table: Table, title: str, word: str | None = None) -> pl.Series | None:
    """A column of statuses, or a column of yes and no in which yes stands for `word`."""
    for column in _present(table, title):
        if word is None:
            codes, words = names.factorize(table.frame[column])
            return Spelling().key(words).extend_constant("", 1).gather(codes)
        return pl.Series(["", word]).gather(cells.says_yes(table.frame[column]).astype(np.int8))
    return None


def _mturk(table: Table) -> _Export | None:
    worker, answers = _present(table, "WorkerId"), _prefixed(table, "Answer.")
    if not worker or not answers:
        return None
    inputs = _prefixed(table, "Input.")
    items = _present(table, "HITId") or inputs
    # The input says more than the HIT's id, unless many HITs share it.
    if len(inputs) == 1 and 2 * table.frame.n_unique(inputs) > table.frame.n_unique(items):
        items = inputs
    status = _status(table, "AssignmentStatus")
    if status is not None and "Reject" in table.frame.columns:  # Marked for the next upload.
        marked = names.tidy(table.frame["Reject"]).is_not_null()
        status = status.scatter(marked.arg_true(), "rejected")
    return _Export("MTurk", worker[0], items, answers, status)


def _toloka(table: Table) -> _Export | None:
    worker, outputs = _present(table, "ASSIGNMENT:worker_id"), _prefixed(table, "OUTPUT:")
    if not worker or not outputs:
        return None
    items = _present(table, "ASSIGNMENT:task_id") or _prefixed(table, "INPUT:")
    return _Export("Toloka", worker[0], items, outputs, _status(table, "ASSIGNMENT:status"))


def _crowdflower(table: Table) -> _Export | None:
    if not set(table.frame.columns) >= {"_unit_id", "_worker_id"}:
        return None
    fields = [c for c in table.frame.columns if not re.search(r"^_|^orig_|_gold(_reason)?$", c)]
    tested = [field for field in fields if f"{field}_gold" in table.frame.columns]
    labels = tested or _varying(table, "_unit_id", fields) or fields
    status = _status(table, "_tainted", "rejected")
    return _Export("CrowdFlower", "_worker_id", ["_unit_id"], labels, status)


def _label_studio(table: Table) -> _Export | None:
    titles = set(table.frame.columns)
    if not titles >= {"annotation_id", "annotator", "id"} or not titles & {
        "lead_time",
        "predictions",
    }:
        return None
    if "predictions" in titles and table.frame["predictions"].dtype.is_integer():
        labels = _prefixed(table, RESULT_PREFIX)
        if not labels:
            raise table.error("no annotation has a choice, a rating or a taxonomy to aggregate")
        if number := int(table.frame.unique("id")["predictions"].sum()):
            table.notices.append(f"left out {count(number, 'model prediction')}")
    else:
        fields = [column for column in table.frame.columns if column not in _LABEL_STUDIO_FIELDS]
        few = [field for field in fields if table.frame[field].n_unique() <= table.frame.height / 2]
        labels = _varying(table, "id", fields) or few or fields
    status = _status(table, "was_cancelled", "cancelled")
    return _Export("Label Studio", "annotator", ["id"], labels, status)


def _varying(table: Table, item: str, fields: list[str]) -> list[str]:
    """The columns that differ between the rows of one item, as the item's own data cannot."""
    num_items = table.frame[item].n_unique()
    return [field for field in fields if table.frame.n_unique([item, field]) > num_items]


def _given(table: Table, given: columns.Columns, prefixes: str) -> columns.Columns:
    """Lets `--label sentiment` stand for `Answer.sentiment`, and the like."""
    if isinstance(given, str) and given not in table.frame.columns:
        pattern = f"({prefixes})[.:]{re.escape(given)}"
        return next((c for c in table.frame.columns if re.fullmatch(pattern, c)), given)
    return given


def _slots(table: Table, export: _Export, reading: Reading) -> list[_Slot]:
    if export.tool == "MTurk" and (slots := _numbered_slots(table, export, reading)):
        return slots
    item = columns.named(table, _given(table, reading.item, "Input|INPUT|data"), "item")
    if not item and len(export.items) != 1:
        raise columns.absent(table, "item", export.items or table.frame.columns)
    label = columns.named(table, _given(table, reading.label, "Answer|OUTPUT|result"), "label")
    if not label:
        label = [c for c in export.labels if table.frame[c].null_count() < table.frame.height]
        label = [c for c in label if not _is_remark(c)] or label or export.labels
        # A form's radio buttons and check boxes come as columns with a stem in common.
        stems = {re.sub(r"\.[^.]+(\.on)?$", "", column) for column in label}
        boxes = all(
            names.as_text(table.frame[c]).str.contains("(?i)^(true|false)$").all() for c in label
        )
        if len(label) != 1 and not (export.tool == "MTurk" and len(stems) == 1 and boxes):
            raise columns.ambiguous(table, "label", label or table.frame.columns)
    return [(item or export.items, label)]


def _is_remark(column: str) -> bool:
    return bool(re.search(r"(?i)(^|[.:_])(comments?|feedback|notes?)$", column))


def _numbered(titles: list[str]) -> dict[str, dict[str, str]]:
    """Columns such as `url1` and `url2`, by stem and then by number."""
    stems: dict[str, dict[str, str]] = collections.defaultdict(dict)
    for title in titles:
        if match := re.fullmatch(r"(.*?)[_-]?(\d+)(\.label)?", title):
            stems[match[1]][match[2]] = title
    return {stem: numbers for stem, numbers in stems.items() if len(numbers) > 1}


def _numbered_slots(table: Table, export: _Export, reading: Reading) -> list[_Slot]:
    """Several items in one HIT: `Answer.kind2` is about `Input.url2`."""
    inputs, answers = _numbered(_prefixed(table, "Input.")), _numbered(export.labels)
    numbered = {column for numbers in answers.values() for column in numbers.values()}
    if reading.label is not None:
        answers = {s: n for s, n in answers.items() if reading.label in (s, s.split(".", 1)[1])}
    elif any(column not in numbered and not _is_remark(column) for column in export.labels):
        return []
    matched = [s for s, n in answers.items() if any(set(n) == set(i) for i in inputs.values())]
    if len(matched) > 1:
        raise columns.ambiguous(table, "label", matched)
    if not matched:
        return []
    labels = answers[matched[0]]
    stems = [stem for stem, numbers in inputs.items() if set(numbers) == set(labels)]
    chosen = [stem for stem in stems if reading.item in (None, stem, stem.split(".", 1)[1])]
    if len(chosen) != 1:
        raise table.error(f"each HIT has several items; give --item one of {listing(stems)}")
    return [([inputs[chosen[0]][number]], [labels[number]]) for number in labels]


def _labelled(table: Table, who: pl.DataFrame, label: list[str], reading: Reading) -> AnswerRows:
    if len(label) == 1:
        return AnswerRows(who.with_columns(label=table.frame[label[0]]))
    classes = {column: re.split(r"[.:]", column.removesuffix(".on"))[-1] for column in label}
    return from_class_columns(table, who, classes, reading)


def _unwanted(table: Table, export: _Export) -> np.ndarray:
    if export.status is None:
        return np.zeros(table.frame.height, bool)
    unwanted = export.status.is_in(UNWANTED).fill_null(False)
    for word, number in sorted(export.status.filter(unwanted).value_counts().rows()):
        table.notices.append(f"left out {count(number, f'{word} row')}")
    if len(odd := export.status.filter(~export.status.is_in(UNWANTED + _WANTED))):
        statuses = listing(odd.unique().sort())
        table.notices.append(Caution(f"kept {count(len(odd), 'row')} of unknown status {statuses}"))
    return unwanted.to_numpy()


def _control(table: Table, export: _Export, label: str) -> pl.Series | None:
    """For each row, the known answer of its item, if the tool recorded one."""
    frame = table.frame
    if export.tool == "Toloka" and label.startswith("OUTPUT:"):
        return frame.get_column(label.replace("OUTPUT:", "GOLDEN:"), default=None)
    if export.tool == "CrowdFlower" and f"{label}_gold" in frame.columns:
        known, flag = frame[f"{label}_gold"], "_golden"
    elif export.tool == "Label Studio" and "ground_truth" in frame.columns:
        known, flag = frame[label], "ground_truth"
    else:
        return None
    if flag not in frame.columns:
        return known
    return known.clone().scatter(np.flatnonzero(~cells.says_yes(frame[flag])), None)
