"""The kind `tags`: an answer says yes, no or nothing about each class."""

from collections.abc import Iterator
from typing import Any, ClassVar

import numpy as np
import polars as pl

from jaxcrowd import multilabel
from jaxcrowd.aggregation.copiers import find_tag_copiers
from jaxcrowd.dependence.groups import Groups
from jaxcrowd.io import names
from jaxcrowd.io.answers.sheets import NONE_APPLY
from jaxcrowd.io.answers.tags import TagReader
from jaxcrowd.io.jobs import Job
from jaxcrowd.io.notices import count, listing
from jaxcrowd.kinds.base import Kind
from jaxcrowd.kinds.estimate import NOTHING, SOURCES, Estimate, Evidence, rounded
from jaxcrowd.kinds.outcomes import Outcome, TagShares
from jaxcrowd.kinds.sections import NO, YES, TagSections
from jaxcrowd.multilabel.problem import pose
from jaxcrowd.multilabel.state import SAVED_METHODS
from jaxcrowd.quality.subtasks import Subtask, tag_subtasks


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

    def table(self, estimate: Estimate, *, probabilities: bool, **_: Any) -> pl.DataFrame:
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

    def confidences(self, table: pl.DataFrame) -> pl.Series:
        """That of each item's least sure class."""
        sure = 0.5 + (pl.col("probability") - 0.5).abs().min()
        return table.group_by("item", maintain_order=True).agg(sure=sure.round(6))["sure"]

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

    def how_to_fill(self, job: Job) -> str:
        listed = listing(names.as_text(job.classes), limit=20)
        return f"all that apply of {listed}, joined by |, or put an x under '{NONE_APPLY}'"

    def outcome(self, estimate: Estimate, *, shares: bool) -> Outcome:
        return TagShares()

    def task_type(self) -> Any:
        from jaxcrowd.autofit.task import TagTask

        return TagTask
