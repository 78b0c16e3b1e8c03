"""What a kind of answer provides. docs/architecture.md says how to add one."""

import abc
import dataclasses
from collections.abc import Callable, Iterator, Mapping
from typing import Any, ClassVar

import numpy as np
import polars as pl

from jaxcrowd.dependence.groups import Groups
from jaxcrowd.errors import InputError
from jaxcrowd.io.answers.classes import Spelling
from jaxcrowd.io.answers.reader import AnswerReader
from jaxcrowd.io.jobs import Job
from jaxcrowd.kinds.estimate import Estimate, Evidence
from jaxcrowd.kinds.outcomes import Outcome
from jaxcrowd.kinds.sections import ReportSections
from jaxcrowd.quality.subtasks import Subtask
from jaxcrowd.registry import KINDS
from jaxcrowd.store.label_models import LabelModel, aligned


class Kind(AnswerReader, abc.ABC):
    """A kind of answer. It inherits `encode`, and the rest of reading, from `AnswerReader`.

    Attributes:
        title, flag: What messages call it, and the flag that they advise for it.
        run: The entry of its array package. The result has a `description`.
        distance: Elementwise, how far apart answers are: the basis of agreement and of mistakes.
        strategies: Those of `suggest` besides "auto". Each maps a job, its `Evidence`, the
            `Candidates` and a budget to `Queries`.
    """

    title: str
    flag: str
    run: Callable[..., Any]
    distance: Callable[..., np.ndarray]
    strategies: ClassVar[Mapping[str, Callable[..., Any]]] = {}
    sections: ReportSections

    @property
    def methods(self) -> tuple[str, ...]:
        return tuple(KINDS[self.name][1])

    def estimate(self, job: Job, method: str, evidence: Evidence, **options: Any) -> Estimate:
        """Runs the label model `method` on a job."""
        given = {"method": method, "gold": job.gold, **evidence._asdict()}
        result = self.run(job.annotations, **options, **given)
        return Estimate(job, method, evidence, result, options=options)

    @abc.abstractmethod
    def rests_on_gold(self, gold: np.ndarray, unlabelled: np.ndarray) -> np.ndarray:
        """`[items]` bool: whose `source` is gold. The `unlabelled` have nothing else to go on."""

    @abc.abstractmethod
    def table(self, estimate: Estimate, *, probabilities: bool) -> pl.DataFrame:
        """What `aggregate` writes."""

    @abc.abstractmethod
    def annotator_figures(self, estimate: Estimate) -> dict[str, np.ndarray]:
        """The columns of `aggregate`'s frame of annotators."""

    def labels(self, table: pl.DataFrame) -> pl.DataFrame:
        """From `table`, one `item` and `label` a row."""
        return table.select("item", "label")

    def remarks(self, table: pl.DataFrame) -> list[str]:
        """Notices about `table`."""
        return []

    # Saved label models. For `saved_methods`, `run` takes `model` and `update`, and its result has
    # a `model`.

    @property
    def saved_methods(self) -> tuple[str, ...]:
        return ()

    def check_saved_model(self, flag: str, method: str | None = None) -> None:
        """Refuses `flag` for a kind, or a method, that has no saved label models."""
        if not self.saved_methods:
            raise InputError(f"{self.title} answers have no saved label models; leave out {flag}")
        if method in self.methods and method not in self.saved_methods:
            raise InputError(
                f"the {self.title} method {method} has no saved label model; leave out {flag}, or "
                f"use --method {' or '.join(self.saved_methods)}"
            )

    def label_model(self, estimate: Estimate) -> LabelModel | None:
        if estimate.method not in self.saved_methods:
            return None
        job = estimate.job
        return LabelModel(estimate.result.model, job.annotators, job.classes, self.name)

    def estimate_later(
        self, job: Job, evidence: Evidence, model: LabelModel, *, update: bool, exact_labels: bool
    ) -> Estimate:
        """Applies a saved `model` to a later batch, which with `update` also teaches it."""
        job, state = aligned(job, model, Spelling(exact_labels))
        estimate = self.estimate(job, state.method, evidence, model=state, update=update)
        return dataclasses.replace(estimate, has_history=True)

    # What `report` and `suggest` need.

    def subtasks(self, estimate: Estimate) -> Iterator[Subtask]:
        raise InputError(f"`report` and `suggest` do not take {self.title} answers")

    def find_groups(self, estimate: Estimate) -> Groups:
        """The annotators who copy one another; by default none."""
        return Groups.of(np.full(len(estimate.job.annotators), -1))

    def asks_by_label(self, annotations: Any) -> bool:
        """Whether an annotator can answer one subtask of an item and not the others."""
        return False

    def subtask_columns(self, classes: pl.Series, subtask: np.ndarray) -> dict[str, pl.Series]:
        """The columns that tell a user which subtask is meant."""
        return {}

    # What `sample`, `estimate` and `--precision` need.

    def outcome(self) -> Outcome:
        raise InputError(
            f"`sample`, `estimate`, `report` and --precision do not take {self.title} answers"
        )

    # What `fit` and `predict` need.

    def task_type(self) -> Any:
        """The `autofit.Task` that learns a classifier from such answers."""
        raise InputError(f"`fit` does not take {self.title} answers")

    def predictions(
        self,
        items: pl.Series,
        classes: pl.Series,
        values: np.ndarray,
        source: np.ndarray,
        *,
        probabilities: bool,
    ) -> pl.DataFrame:
        """The columns of `table` for a classifier's output `values`."""
        raise NotImplementedError
