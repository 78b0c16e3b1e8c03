"""How each kind's subtasks are named and summed up in the report."""

import abc
from collections.abc import Mapping
from typing import ClassVar

import numpy as np
import polars as pl

from jaxcrowd.kinds.estimate import Estimate
from jaxcrowd.quality.confusion import swapped_tags
from jaxcrowd.quality.scores import ACCURACY, F1, Measure

NO, YES = 0, 1


class ReportSections(abc.ABC):
    """How a kind's subtasks are named and summed up in the report.

    `cells` are the confusion counts: `annotator`, `subtask`, `consensus`, `given`, `answers`.

    Attributes:
        noun: What one decision is called.
        mistake: How one class is confused with another, `{}`.
        decision: The column that holds an item's decision in a subtask.
        headings: The page's heading for each column that `named` makes of a decision.
        spelled: The page's words for decisions that are not classes.
        alternatives: Further decisions to show for a doubtful item.
        matrix: The layout in web/layouts.js that draws its confusion matrices.
        matrix_axes: The row and the column of a cell in that layout.
        score: The annotators' column that holds the kind's main figure. Its interval is in
            `<score>_low` and `<score>_high`, and its value on gold in `gold_<score>`.
        score_title, score_help: The page's heading for that figure, and what it means.
        measure: How it is counted.
    """

    style = "labels"
    noun: str
    mistake: str
    decision: str
    headings: ClassVar[Mapping[str, str]]
    spelled: ClassVar[Mapping[str, str]] = {}
    alternatives: tuple[str, ...] = ()
    matrix: str
    matrix_axes: tuple[pl.Expr, pl.Expr]
    score: str = "accuracy"
    score_title: str = "Accuracy"
    score_help: str = "The chance that an answer is right"
    measure: Measure = ACCURACY

    @abc.abstractmethod
    def named(self, rows: pl.DataFrame, classes: pl.Series, *decisions: str) -> pl.DataFrame:
        """`rows` with users' names for the codes in `subtask` and in the columns `decisions`."""

    @abc.abstractmethod
    def class_rows(self, rows: pl.DataFrame) -> pl.DataFrame:
        """From a row for each class of one subtask, its rows of the table of classes."""

    @abc.abstractmethod
    def confused(self, estimate: Estimate, cells: pl.DataFrame) -> pl.DataFrame:
        """In codes: `label`, `taken_for`, `answers`, and the `total` of answers on that class."""

    def annotator_columns(self, estimate: Estimate) -> dict[str, np.ndarray]:
        """Figures to show beside each annotator's accuracy."""
        return {}


class ChoiceSections(ReportSections):
    noun, mistake = "label", "is taken for {}"
    decision, alternatives = "label", ("runner_up",)
    headings: ClassVar = {"label": "Label"}
    matrix, matrix_axes = "square", (pl.col("consensus"), pl.col("given"))

    def named(self, rows: pl.DataFrame, classes: pl.Series, *decisions: str) -> pl.DataFrame:
        return rows.drop("subtask").with_columns(classes[rows[c]].alias(c) for c in decisions)

    def class_rows(self, rows: pl.DataFrame) -> pl.DataFrame:
        return rows

    def confused(self, estimate: Estimate, cells: pl.DataFrame) -> pl.DataFrame:
        pairs = cells.group_by(label="consensus", taken_for="given").agg(pl.sum("answers"))
        pairs = pairs.with_columns(total=pl.sum("answers").over("label"))
        return pairs.filter(pl.col("label") != pl.col("taken_for"))


class TagSections(ReportSections):
    noun, mistake = "yes-or-no label", "is missed and {} ticked instead"
    decision = "present"
    headings: ClassVar = {"label": "Class", "present": "Label"}
    spelled: ClassVar = {"0": "absent", "1": "present"}
    matrix, matrix_axes = "ticks", (pl.col("subtask"), 2 * pl.col("consensus") + pl.col("given"))
    score, score_title, measure = "f1", "F1 of ticks", F1
    score_help = "High when the ticks are right and few tags are missed; ticking nothing scores 0"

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
