"""What a kind of answer provides. docs/architecture.md says how to add one."""

import abc
import dataclasses
from collections.abc import Callable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import numpy as np
import polars as pl

from jaxcrowd.dependence.groups import Groups
from jaxcrowd.errors import InputError
from jaxcrowd.io import names
from jaxcrowd.io.answers.classes import Spelling
from jaxcrowd.io.answers.reader import AnswerReader
from jaxcrowd.io.answers.unnamed import stand_ins
from jaxcrowd.io.jobs import Job
from jaxcrowd.io.notices import listing
from jaxcrowd.kinds.estimate import Estimate, Evidence
from jaxcrowd.kinds.outcomes import Outcome
from jaxcrowd.quality.subtasks import Subtask
from jaxcrowd.registry import KINDS
from jaxcrowd.store.label_models import LabelModel, aligned

if TYPE_CHECKING:  # `aggregate` starts sooner without them.
    from jaxcrowd.active.candidates import Candidates
    from jaxcrowd.active.selection import Queries
    from jaxcrowd.kinds.tally import Tally

_MORE_STAND_INS = 5


class Request(NamedTuple):
    """What `suggest` is asked for.

    Attributes:
        annotators: `[M]` bool, who can be asked; None for everybody.
        available: The `(item, annotator)` pairs that can be asked; None for all.
    """

    budget: int
    annotators: np.ndarray | None
    available: tuple[np.ndarray, np.ndarray] | None
    max_per_annotator: int | None


class Kind(AnswerReader, abc.ABC):
    """A kind of answer. It inherits `encode`, and the rest of reading, from `AnswerReader`.

    Attributes:
        title, flag: What messages call it, and the flag that they advise for it.
        run: The entry of its array package. The result has a `description`.
        distance: Elementwise, how far apart answers are: the basis of agreement and of mistakes.
        strategies: Those of `suggest` besides "auto". Each maps a job, its `Evidence`, the
            `Candidates` and a budget to `Queries`.
        plain_method: Its counterpart of the majority vote.
        table_flags: The flags that add to its table, or change it.
    """

    title: str
    flag: str
    run: Callable[..., Any]
    distance: Callable[..., np.ndarray]
    strategies: ClassVar[Mapping[str, Callable[..., Any]]] = {}
    table_flags: tuple[str, ...] = ("--probabilities", "--precision", "--to")
    plain_method = "majority_vote"
    sections: Any = None  # `ReportSections` for classes, and `ScoreSections` for scores.

    @property
    def methods(self) -> tuple[str, ...]:
        return tuple(KINDS[self.name][1])

    def estimate(self, job: Job, method: str, evidence: Evidence, **options: Any) -> Estimate:
        """Runs the label model `method` on a job."""
        given = {"method": method, "gold": job.gold, **evidence._asdict()}
        result = self.run(job.annotations, **options, **given)
        return Estimate(job, method, evidence, result, options=options)

    def has_value(self, result: Any) -> np.ndarray | bool:
        """`[items]` bool, or one for all: whether the label model said anything of an item."""
        return True

    @abc.abstractmethod
    def rests_on_gold(self, gold: np.ndarray, unlabelled: np.ndarray) -> np.ndarray:
        """`[items]` bool: whose `source` is gold. The `unlabelled` have nothing else to go on."""

    @abc.abstractmethod
    def table(
        self, estimate: Estimate, *, probabilities: bool, level: float, elo: bool
    ) -> pl.DataFrame:
        """What `aggregate` writes."""

    def check_table_flag(self, flag: str, classes: pl.Series) -> None:
        """Refuses a flag that adds to the table what such answers do not have."""
        if flag not in self.table_flags:
            raise InputError(f"{flag} does not apply to {self.title} answers; leave it out")

    @abc.abstractmethod
    def annotator_figures(self, estimate: Estimate) -> dict[str, np.ndarray]:
        """The columns of `aggregate`'s frame of annotators."""

    def labels(self, table: pl.DataFrame) -> pl.DataFrame:
        """From `table`, one `item` and `label` a row."""
        return table.select("item", "label")

    def confidences(self, table: pl.DataFrame) -> pl.Series | None:
        """How sure each of `labels` is, where one number says so."""
        return table.get_column("confidence", default=None)

    def remarks(self, table: pl.DataFrame) -> list[str]:
        """Notices about `table`."""
        return []

    # Saved label models. For `saved_methods`, `run` takes `model` and `update`, and its result has
    # a `model`.

    @property
    def saved_methods(self) -> tuple[str, ...]:
        return ()

    @property
    def implied_by_model(self) -> str | None:
        """The `--kind` that a saved model of this kind stands for where none is given."""
        return None

    def check_saved_model(self, flag: str, method: str | None = None) -> None:
        """Refuses `flag` for a kind, or a method, that has no saved label models."""
        if not self.saved_methods:
            raise InputError(f"{self.title} answers have no saved label models; leave out {flag}")
        if method in self.methods and method not in self.saved_methods:
            raise InputError(
                f"the {self.title} method {method} has no saved label model; leave out {flag}, or "
                f"use --method {' or '.join(self.saved_methods)}"
            )

    def check_named(self, job: Job, flag: str) -> None:
        """Refuses a saved model of annotators for answers that do not name theirs."""
        if job.question.is_anonymous:
            raise InputError(f"these answers do not say whose they are; leave out {flag}")

    def label_model(self, estimate: Estimate) -> LabelModel | None:
        if estimate.method not in self.saved_methods or estimate.job.question.is_anonymous:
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

    def next_answers(self, estimate: Estimate, request: Request) -> pl.DataFrame:
        """What `suggest` writes."""
        from jaxcrowd.active.selection import most_informative

        queries = most_informative(
            self.subtasks(estimate),
            self.candidates(estimate.job, request),
            budget=request.budget,
            groups=estimate.groups,
            max_per_annotator=request.max_per_annotator,
        )
        return self.query_table(estimate.job, queries)

    def with_room(self, job: Job) -> Job:
        """The job with more stand-ins, if its annotators are such: any item can be asked again."""
        if not job.question.is_anonymous:
            return job
        numbers = range(len(job.annotators), len(job.annotators) + _MORE_STAND_INS)
        return job.extended(annotators=stand_ins(numbers))

    def candidates(self, job: Job, request: Request) -> "Candidates":
        from jaxcrowd.active.candidates import Candidates

        limits: dict[str, Any] = {"annotators": request.annotators, "pairs": request.available}
        return Candidates(job.annotations, by_label=self.asks_by_label(job.annotations), **limits)

    def query_table(self, job: Job, queries: "Queries") -> pl.DataFrame:
        who = job.annotators.gather(queries.annotator)
        return pl.DataFrame(
            {
                "item": job.items.gather(queries.item),
                "annotator": who.clear(len(who)) if job.question.is_anonymous else who,
                **self.subtask_columns(job.classes, queries.label),
                "gain": pl.Series(queries.gain.round(6), nan_to_null=True),
            }
        )

    def asks_by_label(self, annotations: Any) -> bool:
        """Whether an annotator can answer one subtask of an item and not the others."""
        return False

    def subtask_columns(self, classes: pl.Series, subtask: np.ndarray) -> dict[str, pl.Series]:
        """The columns that tell a user which subtask is meant."""
        return {}

    # What `sample`, `estimate` and `--precision` need.

    def for_expert(self, job: Job) -> Job:
        """The job whose items are what an expert is asked about."""
        return job

    def how_to_fill(self, job: Job) -> str:
        """What the expert is to write."""
        return f"one of {listing(names.as_text(job.classes), limit=20)}"

    def tally(self, job: Job, share_of: object = None) -> "Tally":
        """What `estimate` averages."""
        from jaxcrowd.kinds.tally import Tally

        return Tally(job, share_of)

    def outcome(self, estimate: Estimate, *, shares: bool) -> Outcome:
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
        level: float,
    ) -> pl.DataFrame:
        """The columns of `table` for a classifier's output `values`."""
        raise NotImplementedError
