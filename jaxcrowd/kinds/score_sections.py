"""What the report needs from a kind that gives each item a score."""

import abc
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import polars as pl

from jaxcrowd.annotations import Ratings
from jaxcrowd.inference import ordering
from jaxcrowd.inference.population import Interval
from jaxcrowd.io.notices import count
from jaxcrowd.kinds.estimate import Estimate
from jaxcrowd.quality.agreement_interval import Coefficient
from jaxcrowd.quality.score_verdicts import Judged

ORDER = "pairs of items are in the wrong order"
# Real crowds have had from about a third to four times the wrong pairs that the model expected.
_UNVERIFIED_FACTORS = (0.3, 4.5)


class WrongShare(NamedTuple):
    """The figure that the verdict goes by.

    Attributes:
        what: Completes "10% of the ...".
        num_gold: The gold behind it; 0 if it is only what the model expects.
        details: Sentences on what else the gold shows.
        doubt: What speaks against a good figure, if anything.
        basis: What gold that there is says, if it does not check the figure itself. If the share
            is NaN, why nothing can be said.
    """

    share: Interval
    what: str = ORDER
    num_gold: int = 0
    details: tuple[str, ...] = ()
    notices: tuple[str, ...] = ()
    doubt: str = ""
    basis: str = ""


def unknown_share(why: str) -> WrongShare:
    return WrongShare(Interval(np.nan, np.nan, np.nan), basis=why)


class AnswerList(NamedTuple):
    """Every answer, for the page: `[N]` codes, and `text [N]`. `other` is a second item, if any."""

    item: np.ndarray
    other: np.ndarray | None
    annotator: np.ndarray
    text: pl.Series


class ScoreSections(abc.ABC):
    """How a kind of scores is summed up in the report.

    Attributes:
        noun: What one answer is called.
        compared_noun: What annotators answer, and an expert checks.
        centre: The middle of the answers' scale, if its direction is arbitrary.
    """

    style = "scores"
    noun: str
    compared_noun: str
    centre: float | None = None

    def compared(self, estimate: Estimate) -> Estimate:
        """The job as `Ratings` of what annotators answer, on which they agree or differ."""
        return estimate

    def groups(self, estimate: Estimate) -> np.ndarray:
        """`[I]`: scores compare only within a group."""
        return np.zeros(len(estimate.job.items), int)

    def errors(self, estimate: Estimate) -> np.ndarray:
        """`[I]`: each score's part in the standard deviation of a difference."""
        return estimate.result.sd

    def expected_wrong(self, estimate: Estimate) -> WrongShare:
        """What the model expects of the order of the answered items."""
        parts = estimate.result.score, self.errors(estimate), self.groups(estimate)
        share = ordering.expected_discordance(*(p[estimate.job.num_answers > 0] for p in parts))
        if np.isnan(share):
            return unknown_share("There is only one item, and so no order to judge.")
        low, high = np.minimum(np.multiply(_UNVERIFIED_FACTORS, share), 0.5).tolist()
        return WrongShare(Interval(share, low, high))

    def against_gold(
        self, estimate: Estimate, held_out: np.ndarray, items: np.ndarray, level: float
    ) -> WrongShare | None:
        """The order of the gold `items` by their `held_out` scores; None if the gold has none."""
        gold = estimate.job.gold
        assert gold is not None
        group = self.groups(estimate)
        share = ordering.discordance(held_out[items], gold[items], group[items], level)
        if np.isnan(share.estimate):
            return None
        detail = (
            f"The {count(len(items), 'gold item')} were scored without their own gold, and pairs "
            "with equal gold are left out."
        )
        return WrongShare(share, num_gold=len(items), details=(detail,))

    @abc.abstractmethod
    def wrong_share(self, estimate: Estimate, compared: Estimate, level: float) -> WrongShare:
        """From gold if there is enough, and else from the model."""

    @abc.abstractmethod
    def alphas(self, estimate: Estimate, answers: Ratings, level: float) -> dict[str, Coefficient]:
        """By name. The first is the one to quote."""

    @abc.abstractmethod
    def may_be_chance(self, estimate: Estimate, alphas: Iterable[Coefficient]) -> bool:
        """Whether guessing could well have given such answers. No model of the scores enters it."""

    @abc.abstractmethod
    def judged(self, estimate: Estimate, *, withhold: bool) -> Judged:
        """With `withhold`, nobody is measured against the scores."""

    @abc.abstractmethod
    def axis(self, estimate: Estimate) -> str:
        """What the scores are."""

    @abc.abstractmethod
    def answers(self, estimate: Estimate) -> AnswerList: ...

    def about_crowd(self, estimate: Estimate) -> list[str]:
        """Sentences on what the annotators have in common."""
        return []
