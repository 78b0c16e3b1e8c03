"""The kind `tags`: an answer says yes, no or nothing about each class."""

from collections.abc import Iterator
from typing import Any, ClassVar

import numpy as np
import polars as pl

from jaxcrowd import multilabel
from jaxcrowd.aggregation.copiers import find_tag_copiers
from jaxcrowd.dependence.groups import Groups
from jaxcrowd.io.answers.tags import TagReader
from jaxcrowd.io.jobs import Job
from jaxcrowd.io.notices import count
from jaxcrowd.kinds.base import Kind, ReportSections
from jaxcrowd.kinds.estimate import NOTHING, SOURCES, Estimate, Evidence, rounded
from jaxcrowd.multilabel.problem import pose
from jaxcrowd.multilabel.state import SAVED_METHODS
from jaxcrowd.quality.confusion import swapped_tags
from jaxcrowd.quality.subtasks import Subtask, tag_subtasks

NO, YES = 0, 1


class TagSections(ReportSections):
    noun, mistake = "yes-or-no label", "is missed and {} ticked instead"
    decision = "present"
    headings: ClassVar = {"label": "Class", "present": "Label"}
    spelled: ClassVar = {"0": "absent", "1": "present"}
    matrix, matrix_axes = "ticks", (pl.col("subtask"), 2 * pl.col("consensus") + pl.col("given"))

    def named(self, rows: pl.DataFrame, classes: pl.Series, *decisions: str) -> pl.DataFrame:
        return rows.with_columns(subtask=classes[rows["subtask"]]).rename({"subtask": "label"})

    def class_rows(self, rows: pl.DataFrame) -> pl.DataFrame:
        return rows.with_columns(pl.sum("expected_wrong"))[YES]

    def confused(self, estimate: Estimate, cells: pl.DataFrame) -> pl.DataFrame:
        swaps = swapped_tags(estimate.subtasks(), len(estimate.job.annotations.item))
        present = cells.filter(consensus=YES)
        total = np.bincount(present["subtask"], present["answers"], swaps.shape[0])
        columns = {"label": swaps.col, "taken_for": swaps.row, "answers": swaps.data}
        return pl.DataFrame(columns | {"total": total[swaps.col]})

    def annotator_columns(self, estimate: Estimate) -> dict[str, np.ndarray]:
        model = estimate.annotators
        return {
            "precision": np.where(model.given[:, YES] > 0, model.precision(YES), np.nan),
            "recall": np.where(model.met[:, YES] > 0, model.recall(YES), np.nan),
        }


def _cria_queries(job: Job, evidence: Evidence, candidates: Any, budget: int) -> Any:
    from jaxcrowd.active import cria
    from jaxcrowd.active.selection import Queries

    # Checked before the table of allowed pairs is made, which is dense too.
    pose("the cria strategy", job.annotations, job.gold, None, None).require_room(
        items=len(job.items), classes=len(job.classes), annotators=len(job.annotators)
    )
    options = {"allowed": candidates.dense(), "gold": job.gold, **evidence._asdict()}
    item, annotator, label = cria.suggest(job.annotations, budget=budget, **options)
    return Queries(item, annotator, label, np.full(len(item), np.nan))


class Tags(TagReader, Kind):
    title, flag = "multi-label", "--multilabel"
    strategies: ClassVar = {"cria": _cria_queries}
    sections = TagSections()
    run = staticmethod(multilabel.run)
    distance = staticmethod(np.not_equal)

    def rests_on_gold(self, gold: np.ndarray, unlabelled: np.ndarray) -> np.ndarray:
        return gold.all(axis=1) | (unlabelled & gold.any(axis=1))

    def table(self, estimate: Estimate, *, probabilities: bool) -> pl.DataFrame:
        job, values = estimate.job, estimate.result.probabilities
        table = self.predictions(job.items, job.classes, values, estimate.sources)
        return table.drop("source") if estimate.evidence.features is None else table

    def predictions(
        self, items: pl.Series, classes: pl.Series, values: np.ndarray, source: np.ndarray, **_: Any
    ) -> pl.DataFrame:
        """A row for each item and class, which always has its probability."""
        item, label = np.divmod(np.arange(values.size, dtype=np.uint32), len(classes))
        flat, blank = values.reshape(-1), np.flatnonzero(source[item] == NOTHING)
        table = {
            "item": items.gather(item),
            "label": classes.gather(label),
            "present": pl.Series((flat > 0.5).astype(np.int8)).scatter(blank, None),
            "probability": rounded(flat, blank),
            "source": SOURCES.gather(source[item]),
        }
        return pl.DataFrame(table)

    def labels(self, table: pl.DataFrame) -> pl.DataFrame:
        lists = table.group_by("item", maintain_order=True).agg(
            pl.col("label").filter(present=YES), known=pl.col("present").is_not_null().any()
        )
        return lists.select("item", label=pl.when("known").then("label"))

    def remarks(self, table: pl.DataFrame) -> list[str]:
        tied = int((table["probability"] == 0.5).sum())
        remark = f"{count(tied, 'label')} tied at probability 0.5, and written as absent"
        return [remark] * (tied > 0)

    def annotator_figures(self, estimate: Estimate) -> dict[str, np.ndarray]:
        if estimate.has_history:  # Only the saved model has seen the earlier batches.
            result = estimate.result
            return {"sensitivity": result.sensitivity, "specificity": result.specificity}
        model = estimate.annotators
        return {"sensitivity": model.recall(YES), "specificity": model.recall(NO)}

    def subtasks(self, estimate: Estimate) -> Iterator[Subtask]:
        job = estimate.job
        return tag_subtasks(job.annotations, estimate.result.probabilities, job.gold)

    def find_groups(self, estimate: Estimate) -> Groups:
        if estimate.result.groups is not None:
            return estimate.result.groups
        found = find_tag_copiers(estimate.job.annotations)
        return Groups(found.group, found.standing)

    @property
    def saved_methods(self) -> tuple[str, ...]:
        return SAVED_METHODS

    def asks_by_label(self, annotations: Any) -> bool:
        return not annotations.untagged_is_no

    def subtask_columns(self, classes: pl.Series, subtask: np.ndarray) -> dict[str, pl.Series]:
        return {"label": classes.gather(subtask)}

    def task_type(self) -> Any:
        from jaxcrowd.autofit.task import TagTask

        return TagTask
