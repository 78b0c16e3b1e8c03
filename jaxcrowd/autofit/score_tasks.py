"""The tasks whose model gives each item one score: a regressor of ratings, a scorer of pairs."""

import dataclasses
import functools
from collections.abc import Callable, Sequence
from typing import Any, Self

import jax
import numpy as np

from jaxcrowd import pairwise, rating
from jaxcrowd.annotations import Comparisons, Ratings
from jaxcrowd.autofit import pair_folds
from jaxcrowd.autofit.base import row_width
from jaxcrowd.autofit.held_out_scores import HeldOutPairs, HeldOutRatings
from jaxcrowd.autofit.ridge import NoisyScores
from jaxcrowd.autofit.scoring import ScoreTask
from jaxcrowd.autofit.validation import Validation
from jaxcrowd.errors import InputError
from jaxcrowd.learning import Crowd, Method
from jaxcrowd.pairwise.doubts import SELDOM_COMPARED

# With fewer comparisons an item than this, the answers alone hardly show an annotator's skill.
_MIN_COMPARISONS_FOR_SKILLS = 4


class RatingTask(ScoreTask):
    """A regressor, on the answers' own scale or, with gold, on the gold's."""

    kind, noun, title = "rating", "regressor", "ratings"
    auto_methods = ("student_t",)
    remedy = "have more items rated twice, or give --gold"

    def _without(self, a: Ratings, hidden: np.ndarray) -> Ratings:
        return _rows(a, ~hidden[a.item])

    def check(self) -> None:
        super().check()
        if np.ptp(self.answers().value) == 0:
            raise InputError("all ratings are the same, so there is nothing to learn")

    def settled(self) -> tuple[Self, list[str]]:
        return self, self._result.warnings

    @functools.cached_property
    def _result(self) -> rating.RatingResult:
        return rating.run(self.annotations, gold=self.gold)

    @functools.cached_property
    def _consensus(self) -> NoisyScores:
        result, counts = (
            self._result,
            np.bincount(self.annotations.item, minlength=len(self.values)),
        )
        score = np.where((counts > 0) | self.has_gold, result.score, np.nan)
        others = np.zeros_like(counts), (counts > 1) | self.has_gold
        if self.has_gold.any():
            return NoisyScores.from_posterior(score, np.where(self.has_gold, 0, result.sd), *others)
        found = NoisyScores.from_posterior(score, np.sqrt(result.reducible), *others)
        # Ratings that nobody repeated cannot show how far to shrink, so the answers set the scale.
        return found.moved(*self._line(found))

    def _line(self, scores: NoisyScores) -> tuple[float, float]:
        """The intercept and slope of the ratings on their items' `scores`."""
        value, own = self.annotations.value, scores[self.annotations.item]
        if not own.weight.any():
            return 0.0, 1.0
        (spread, covariance), _ = np.cov(own.value, value, ddof=0, aweights=own.weight)
        slope = covariance / spread if covariance and spread else 1.0
        return np.average(value - slope * own.value, weights=own.weight), slope

    def answers(self) -> Ratings:
        a, known = self.annotations, np.flatnonzero(self.has_gold)
        if self.gold is not None and len(known):
            item = np.append(a.item, known)
            annotator = np.append(a.annotator, np.full(len(known), a.num_annotators))
            intercept, slope = self._line(self.consensus())  # Gold may be on another scale.
            value = np.append((a.value - intercept) / slope, self.gold[known])
            a = Ratings(item, annotator, value, a.num_items, a.num_annotators + 1)
        return _rows(a, self.has_features[a.item])

    def crowd(
        self, method: Method, part: Self, consensus_fn: Callable[[], Any], rng: np.random.Generator
    ) -> Crowd:
        width = row_width(self.annotations.item)
        return self._padded(Crowd.from_ratings(part.answers(), width=width))

    def held_out(self, items: np.ndarray, consensus: NoisyScores) -> HeldOutRatings:
        if self.has_gold.any():
            return HeldOutRatings(consensus)
        levels, shared = self.annotations.levels, self._result.sd**2 - self._result.reducible
        bounds = (levels[0], levels[-1]) if levels else None
        return HeldOutRatings(consensus, bounds=bounds, shared=max(shared[items].mean(), 0))

    @classmethod
    def headline(cls, validation: Validation) -> str:
        return f"held-out correlation {validation.estimate:.2f}"

    @classmethod
    def summary(cls, validation: Validation, items: str) -> str:
        return (
            f"on {items}, the regressor has a correlation of {validation.estimate:.2f} with the "
            f"consensus, and an RMSE of {validation.agreement:.3g}. {cls._error(validation)}"
        )


class PairTask(ScoreTask):
    """A scorer: the log-odds that an average annotator prefers one item are the difference."""

    kind, noun, title = "pairs", "scorer", "comparisons"
    auto_methods = ("davidson",)
    remedy = "have more items compared several times each"

    def _without(self, a: Comparisons, hidden: np.ndarray) -> Comparisons:
        kept = _rows(a, ~hidden[a.left] & ~hidden[a.right])
        return dataclasses.replace(kept, num_items=len(hidden))

    @functools.cached_property
    def examples(self) -> np.ndarray:
        """The items with features that were compared with another such item."""
        a = self.answers()
        return np.unique([a.left, a.right])

    def check(self) -> None:
        super().check()
        if (self.answers().outcome == 0.5).all():
            raise InputError("all comparisons are ties, so there is nothing to learn")

    def split(
        self, rng: np.random.Generator, *, thorough: bool
    ) -> tuple[np.ndarray, list[np.ndarray]]:
        order, folds = pair_folds.split(self._given, self.examples, rng, thorough=thorough)
        kept = all(len(self.without(fold).examples) for fold in folds)
        if not kept or not len(self._among(self.validated(folds)).left):
            raise InputError(
                "too few different pairs were compared to hold some out, so a scorer could not be "
                "checked; collect comparisons of more items"
            )
        return order, folds

    def settled(self) -> tuple[Self, list[str]]:
        a = self.annotations
        result = pairwise.run(a, gold=self.gold, expert=self._expert())
        # A scorer learns across items, so it needs no second comparison of one.
        warnings = [each for each in result.warnings if each != SELDOM_COMPARED]
        if result.annotators.skill @ np.bincount(a.annotator, a.weight, a.num_annotators) >= 0:
            return self, warnings
        turned = dataclasses.replace(a, outcome=1 - a.outcome)
        return dataclasses.replace(self, annotations=turned), warnings

    @functools.cached_property
    def _consensus(self) -> NoisyScores:
        a = self.annotations
        is_sparse = 2 * len(a.left) < _MIN_COMPARISONS_FOR_SKILLS * len(np.union1d(a.left, a.right))
        method = "bradley_terry" if is_sparse else "auto"
        result = pairwise.run(a, method=method, gold=self.gold, expert=self._expert())
        score = np.where(np.isin(np.arange(len(self.values)), self.examples), result.score, np.nan)
        return NoisyScores.from_posterior(score, result.sd, result.component, self.has_gold)

    def _expert(self) -> Comparisons | None:
        if self.expert is None or not len(self.expert.left):
            return None
        return dataclasses.replace(self.expert, num_items=len(self.values))

    @functools.cached_property
    def _given(self) -> Comparisons:
        """The crowd's and the expert's comparisons of items with features."""
        a = self.annotations
        if (a.outcome[a.has_sides] == 1).all():  # Winners were listed first; that is no side bias.
            a = dataclasses.replace(a, has_sides=np.zeros_like(a.has_sides))
        joined = _with_expert(a, self._expert())
        return self._without(_rows(joined, np.asarray(joined.weight) > 0), ~self.has_features)

    @functools.cached_property
    def _anchors(self) -> np.ndarray:
        return pair_folds.anchors(self._given)

    def answers(self) -> Comparisons:
        """Each item with a gold score is also compared with a few others, by those scores."""
        known = np.random.default_rng(0).permutation(np.flatnonzero(self.has_gold))
        known = known[self.has_features[known]]
        if self.gold is None or len(known) < 2:
            return self._given
        left, right = np.append(known[:-1], known[:-2]), np.append(known[1:], known[2:])
        outcome = (1 + np.sign(self.gold[left] - self.gold[right])) / 2
        implied = Comparisons.from_outcomes(left, right, outcome, has_sides=False)
        implied = dataclasses.replace(implied, weight=implied.weight / 2)
        return _with_expert(self._given, implied, self.annotations.num_annotators)

    def crowd(
        self, method: Method, part: Self, consensus_fn: Callable[[], Any], rng: np.random.Generator
    ) -> Crowd:
        width = row_width(pair_folds.distinct_pairs(self.annotations)[1])
        return self._padded(Crowd.from_comparisons(part.answers(), width=width))

    def validated(self, folds: Sequence[np.ndarray]) -> np.ndarray:
        return np.concatenate([*folds, self._anchors])

    def _among(self, items: np.ndarray) -> Comparisons:
        """The answers about two of `items`, of which one was held out, numbered by position."""
        position = np.full(len(self.values), -1)
        position[items] = np.arange(len(items))
        a = self.without(np.flatnonzero(position < 0)).answers()
        a = _rows(a, ~np.isin(a.left, self._anchors) | ~np.isin(a.right, self._anchors))
        left, right = position[a.left], position[a.right]
        return dataclasses.replace(a, left=left, right=right, num_items=len(items))

    def held_out(self, items: np.ndarray, consensus: NoisyScores) -> HeldOutPairs:
        anchors = np.flatnonzero(np.isin(items, self._anchors))
        return HeldOutPairs(self._among(items), anchors)

    @classmethod
    def headline(cls, validation: Validation) -> str:
        return f"{validation.estimate:.1%} of held-out comparisons right"

    @classmethod
    def summary(cls, validation: Validation, items: str) -> str:
        return (
            f"among {items}, the scorer picks the winner of {validation.estimate:.1%} of the "
            f"comparisons that have one ({validation.baseline:.1%} without the features). Scores "
            f"are log-odds. {cls._error(validation)}"
        )


def _rows(answers: Any, kept: np.ndarray) -> Any:
    return jax.tree.map(lambda column: column[kept], answers)


def _with_expert(
    a: Comparisons, expert: Comparisons | None, code: int | None = None
) -> Comparisons:
    """`a`, and then the expert's answers as those of the annotator `code`: by default a new one."""
    code = a.num_annotators if code is None else code
    if expert is not None:
        expert = dataclasses.replace(expert, annotator=np.full(len(expert.left), code))
        columns = map(np.append, jax.tree.leaves(a), jax.tree.leaves(expert))
        a = jax.tree.unflatten(jax.tree.structure(a), columns)
    return dataclasses.replace(a, num_annotators=code + 1)
