"""What the kinds that give each item a score have in common."""

import dataclasses
from typing import Any

import numpy as np
import polars as pl

from jaxcrowd.dependence.groups import Groups
from jaxcrowd.inference.design import normal_quantile
from jaxcrowd.io.jobs import Job
from jaxcrowd.kinds.base import Kind
from jaxcrowd.kinds.estimate import NOTHING, SOURCES, Estimate, Evidence, rounded


class ScoreKind(Kind):
    """Its result has a `score`, an `sd`, an `interval(level)`, `groups` and `annotators`."""

    @staticmethod
    def distance(first: np.ndarray, second: np.ndarray) -> np.ndarray:
        return np.square(first - second)

    def has_value(self, result: Any) -> np.ndarray:
        return ~np.isnan(result.score)

    def rests_on_gold(self, gold: np.ndarray, unlabelled: np.ndarray) -> np.ndarray:
        return ~np.isnan(gold)

    def labels(self, table: pl.DataFrame) -> pl.DataFrame:
        return table.select("item", label="score")

    def annotator_figures(self, estimate: Estimate) -> dict[str, np.ndarray]:
        figures = estimate.result.annotators._asdict()
        return {name: values for name, values in figures.items() if name != "checked"}

    def find_groups(self, estimate: Estimate) -> Groups:
        return estimate.result.groups

    @property
    def implied_by_model(self) -> str:
        return self.name

    def with_history(self, job: Job, evidence: Evidence, state: Any, **options: Any) -> Estimate:
        """The estimate under a saved model whose `state` is in the job's order."""
        estimate = self.estimate(job, state.method, evidence, model=state, **options)
        return dataclasses.replace(estimate, has_history=True)

    def predictions(
        self,
        items: pl.Series,
        classes: pl.Series,
        values: np.ndarray,
        source: np.ndarray,
        *,
        probabilities: bool,
        level: float,
    ) -> pl.DataFrame:
        """`values [I, 2]` are each score and the standard deviation of its error."""
        if probabilities:
            self.check_table_flag("--probabilities", classes.clear())
        score, margin = values[:, 0], normal_quantile(level) * values[:, 1]
        columns = score_columns(items, source, score, score - margin, score + margin)
        return pl.DataFrame(columns | {"source": SOURCES.gather(source)})


def score_columns(
    items: pl.Series, source: np.ndarray, score: np.ndarray, low: np.ndarray, high: np.ndarray
) -> dict[str, pl.Series]:
    """The columns that every table of scores starts with."""
    is_blank = (source == NOTHING) | np.isnan(score)
    ends = np.append(low[~is_blank], high[~is_blank])
    unit, blank = float(np.ptp(ends)) if len(ends) else 1.0, np.flatnonzero(is_blank)
    named = {"score": score, "low": low, "high": high}
    return {"item": items} | {name: rounded(each, blank, unit) for name, each in named.items()}
