"""What a label model made of a job: the one thing that every verb starts from."""

import dataclasses
import functools
import math
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import polars as pl

from jaxcrowd.dependence.groups import Groups
from jaxcrowd.io.jobs import Job
from jaxcrowd.io.notices import Caution
from jaxcrowd.quality.annotator_model import AnnotatorModel
from jaxcrowd.quality.subtasks import Subtask

if TYPE_CHECKING:
    from jaxcrowd.kinds.base import Kind

# What an item's label rests on. `SOURCES.gather` turns these into the column `source`.
ANSWERS, GOLD, PREDICTED, NOTHING = range(4)
_WORDS = ["answers", "gold", "predicted"]
SOURCES = pl.Series("source", [*_WORDS, None], pl.Enum(_WORDS))


class Evidence(NamedTuple):
    """`features [items, columns]`, zero where `has_features` is false; None without features."""

    features: np.ndarray | None = None
    has_features: np.ndarray | None = None


@dataclasses.dataclass(frozen=True)
class Estimate:
    """Each item's value and uncertainty, and the model of the annotators.

    Attributes:
        result: The kind's own arrays, as its `run` returned them.
        has_history: Whether a saved label model brought in earlier batches.
        options: What else the label model was given, such as that saved model.
    """

    job: "Job[Kind]"
    method: str
    evidence: Evidence
    result: Any
    has_history: bool = False
    options: Mapping[str, Any] = dataclasses.field(default_factory=dict)

    @property
    def kind(self) -> "Kind":
        return self.job.kind

    @property
    def notices(self) -> list[str]:
        cautions = map(Caution, getattr(self.result, "warnings", ()))
        return [*self.job.notices, self.result.description.rstrip("."), *cautions]

    @functools.cached_property
    def sources(self) -> np.ndarray:
        """`[items]`: `ANSWERS`, `GOLD`, `PREDICTED` or `NOTHING`."""
        source = np.where(self.job.num_answers > 0, ANSWERS, NOTHING)
        if self.evidence.has_features is not None:
            described = self.evidence.has_features & self.kind.has_value(self.result)
            source[(source == NOTHING) & described] = PREDICTED
        if (gold := self.job.gold) is not None:
            source[self.kind.rests_on_gold(gold, source == NOTHING)] = GOLD
        return source

    @functools.cached_property
    def groups(self) -> Groups:
        """Who copies whom."""
        return self.kind.find_groups(self)

    @functools.cached_property
    def annotators(self) -> AnnotatorModel:
        """Counted on the answers that gold or an independent annotator can confirm."""
        return AnnotatorModel.pooled(subtask.checkable(self.groups) for subtask in self.subtasks())

    def subtasks(self) -> Iterator[Subtask]:
        return self.kind.subtasks(self)

    def without_gold_of(self, items: np.ndarray) -> "Estimate":
        """The same job with the result that it has when the gold of these items is hidden."""
        known = self.job.question.known
        assert known is not None
        hidden = self.job.with_question(known=known.without(self.job.items.gather(items)))
        blind = self.kind.estimate(hidden, self.method, self.evidence, **self.options)
        return dataclasses.replace(self, result=blind.result)


def decimals(unit: float) -> int:
    """How many to write of values that span `unit`: six, and more on a scale of small numbers."""
    return 6 - math.ceil(math.log10(unit)) if 0 < unit < 1 else 6


def rounded(values: np.ndarray, blank: np.ndarray, unit: float = 1.0) -> pl.Series:
    """A column of a result table, with null in the rows `blank`."""
    return pl.Series(values.astype(np.float64).round(decimals(unit)) + 0.0).scatter(blank, None)
