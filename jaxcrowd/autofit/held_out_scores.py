"""Validation of scores: how well they predict held-out ratings or comparisons, and their error."""

import abc
from collections.abc import Callable

import numpy as np
import scipy.optimize
from scipy.special import expit, softmax

from jaxcrowd.annotations import Comparisons
from jaxcrowd.autofit import pair_folds
from jaxcrowd.autofit.held_out import MAX_ANSWERS_AN_ITEM, MIN_WEIGHT
from jaxcrowd.autofit.ridge import NoisyScores
from jaxcrowd.autofit.validation import ScoreScale, Trial, Validation

_MIXTURE_PSEUDO_COUNTS = 0.5
# Fewer checked items than this cannot tell the annotators' noise from the model's error.
_MIN_CHECKED, _MIN_GOLD = 20, 10
# The mean of a logistic under normal noise of variance v is near logistic(x / sqrt(1 + c v)).
_ATTENUATION, _MAX_GAIN = 0.346, 2.5
_EXPERT_SKILL, _ANNOTATOR_SD = 2.0, 0.5


class HeldOutScores(abc.ABC):
    """Scores `[items, 1]` centred predictions for the held-out items."""

    @abc.abstractmethod
    def total_loss(self, scores: np.ndarray) -> float:
        """Minus the log-likelihood of `scores [items]`, up to a constant."""

    def calibrate(self, logits: np.ndarray, inverse_link_fn: Callable) -> float:
        """The best factor on `logits`, under a log-normal prior around 1."""

        def loss_fn(log_factor: float) -> float:
            return self.total_loss(np.exp(log_factor) * logits[:, 0]) + log_factor**2

        found = scipy.optimize.minimize_scalar(loss_fn, bounds=(-6, 6), options={"xatol": 1e-3})
        return float(np.exp(found.x))

    def weigh(self, candidates: list[np.ndarray]) -> np.ndarray:
        """Stacking under a Dirichlet prior, which spreads weight over equally good candidates."""
        columns = np.hstack(candidates)

        def loss_fn(logits: np.ndarray) -> float:
            weights = softmax(logits)
            prior = _MIXTURE_PSEUDO_COUNTS * np.log(weights).sum()
            return self.total_loss(columns @ weights) - prior

        start = np.zeros(len(candidates))
        found = scipy.optimize.minimize(loss_fn, start, bounds=[(-6, 6)] * len(start), tol=1e-8)
        weights = softmax(found.x)
        weights[weights < MIN_WEIGHT] = 0
        return weights / weights.sum()


class HeldOutRatings(HeldOutScores):
    """Against the `consensus` of the held-out items' answers, each weighed by its precision.

    Args:
        bounds: The ends of a short scale.
        shared: The variance of the consensus's error that more answers would not remove, such as a
            small panel's common offset. A model inherits it.
    """

    def __init__(
        self,
        consensus: NoisyScores,
        *,
        bounds: tuple[float, float] | None = None,
        shared: float = 0,
    ) -> None:
        self._consensus, self._bounds, self._shared = consensus, bounds, shared
        self._weight = consensus.weight / consensus.weight.mean()
        self._value = self._centred(consensus.value)
        self._spread = self._mean(self._value**2) ** 0.5 or 1.0

    def _mean(self, values: np.ndarray) -> float:
        return float(np.mean(self._weight * values))

    def _centred(self, values: np.ndarray) -> np.ndarray:
        return values - self._mean(values)

    def loss(self, scores: np.ndarray) -> float:
        """The mean squared error."""
        return self._mean(np.square(self._value - self._centred(scores.ravel())))

    def total_loss(self, scores: np.ndarray) -> float:
        return len(scores) / 2 * np.log(self.loss(scores) / self._spread**2 + 1e-9)

    def estimate(self, scores: np.ndarray) -> float:
        """The correlation."""
        centred = self._centred(scores[:, 0])
        size = self._mean(centred**2) ** 0.5 * self._spread
        return self._mean(centred * self._value) / size if size else 0.0

    def validation(self, mixed: np.ndarray, trials: list[Trial]) -> Validation:
        consensus, size = self._consensus, len(mixed)
        centre = self._mean(consensus.value - mixed[:, 0])
        squares = np.square(consensus.value - centre - mixed[:, 0])
        is_measured = bool(consensus.is_checked.sum() >= _MIN_CHECKED)
        # The consensus has an error of its own, which is no part of the model's.
        excess = squares - consensus.variance * is_measured
        doubt = self._mean(self._weight * self._centred(excess) ** 2) ** 0.5 / size**0.5
        variance = np.hypot(max(self._mean(excess), 0), 2 * doubt) + self._shared * is_measured
        # Only gold can show an error that the model has learned from the whole crowd.
        if (is_exact := consensus.variance == 0).sum() >= _MIN_GOLD:
            variance = max(variance, squares[is_exact].mean())
        scale = ScoreScale(centre, 1.0, float(variance**0.5), is_measured, self._bounds)
        figures = self.estimate(mixed), self.loss(mixed) ** 0.5, 0.0, size
        return Validation(*figures, [], trials, max(2 / size**0.5, 0.1), scale)


class HeldOutPairs(HeldOutScores):
    """Against the comparisons among the held-out items. A tie is half a win.

    Candidates are judged as if all annotators were alike: where items are compared once or twice,
    only a scorer's predictions can tell them apart. The last annotator is the expert.

    Args:
        answers: Their `left` and `right` are rows of the predictions.
        anchors: The rows of items that were not held out.
    """

    def __init__(self, answers: Comparisons, anchors: np.ndarray) -> None:
        self._left, self._right = np.asarray(answers.left), np.asarray(answers.right)
        self._outcome, self._size = np.asarray(answers.outcome, float), answers.num_items
        self._who, self._has_sides = np.asarray(answers.annotator), np.asarray(answers.has_sides)
        self._is_expert, self._anchors = self._who == answers.num_annotators - 1, anchors
        self._pair, weight = pair_folds.distinct_pairs(answers)[1], np.asarray(answers.weight)
        # Control pairs that everybody answered must not dominate the loss.
        share = np.minimum(1, MAX_ANSWERS_AN_ITEM / np.bincount(self._pair, weight))
        self._weight, self._is_whole = weight * share[self._pair], weight == 1

    def total_loss(self, scores: np.ndarray) -> float:
        lead = scores[self._left] - scores[self._right]
        odds = np.where(self._is_expert, _EXPERT_SKILL, 1) * lead
        return float(self._weight @ (np.logaddexp(0, odds) - self._outcome * odds))

    def loss(self, scores: np.ndarray) -> float:
        return self.total_loss(scores[:, 0]) / float(self._weight.sum())

    def estimate(self, scores: np.ndarray) -> float:
        """The share of the comparisons, ties apart, whose winner has the higher score."""
        lead, won = np.sign(scores[self._left, 0] - scores[self._right, 0]), 2 * self._outcome - 1
        return 0.5 + float(self._weight @ (lead * won) / max(self._weight @ won**2, 1e-9)) / 2

    def validation(self, mixed: np.ndarray, trials: list[Trial]) -> Validation:
        # Knowing only whether each anchor mostly wins needs no features.
        blind, net_wins = (
            np.zeros_like(mixed),
            self._by_item(self._weight * (self._outcome - 0.5), -1),
        )
        blind[self._anchors, 0] = net_wins[self._anchors]
        num_items = len(np.setdiff1d(np.append(self._left, self._right), self._anchors))
        luck = min(len(np.unique(self._pair[self._outcome != 0.5])) or 1, num_items) ** -0.5
        estimate, scale = self.estimate(mixed), self._scale(mixed[:, 0])
        figures = estimate, estimate, self.estimate(blind), num_items
        return Validation(*figures, [], trials, max(luck, 0.02), scale)

    def _by_item(self, values: np.ndarray, right_sign: int = 1) -> np.ndarray:
        left, right = (np.bincount(side, values, self._size) for side in (self._left, self._right))
        return left + right_sign * right

    def _annotators(self, lead: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """`[N]`: each answer's annotator's skill and side bias, given the predicted `lead`."""
        who, size = self._who, self._who.max() + 1
        columns, weight = np.stack([lead, self._has_sides]), self._weight
        start = np.stack([np.where(self._is_expert, _EXPERT_SKILL, 1), np.zeros(len(who))])
        own = np.zeros((2, size))
        # Coordinate steps under the logistic's largest curvature cannot overshoot.
        for n in [0, 1] * 30:
            odds = ((start + own[:, who]) * columns).sum(0)
            slope = np.bincount(who, weight * columns[n] * (self._outcome - expit(odds)))
            curvature = np.bincount(who, weight * columns[n] ** 2 / 4)
            own[n] += (slope - own[n] / _ANNOTATOR_SD**2) / (curvature + _ANNOTATOR_SD**-2)
        skill, side_bias = start + own[:, who]
        return skill, side_bias * self._has_sides

    def _scale(self, scores: np.ndarray) -> ScoreScale:
        """The scores' error, from the covariance of the residuals of answers that share an item.

        That error also flattens the chances that the scores were calibrated to; `gain` undoes it.
        """
        lead = scores[self._left] - scores[self._right]
        skill, side_bias = self._annotators(lead)
        chance, crowd = expit(skill * lead + side_bias), self._weight * ~self._is_expert
        # Scores are the average annotator's log-odds, which are steeper than the pooled crowd's.
        mean_skill = max(float(np.average(skill, weights=crowd)), 0.5) if crowd.any() else 1.0
        skill = skill / mean_skill
        # The parts of one ranking share their annotator's errors, so say nothing of the model's.
        trusted = skill * self._weight * self._is_whole
        residual = trusted * (self._outcome - chance)
        information = trusted * skill * chance * (1 - chance)

        def products(values: np.ndarray, right_sign: int) -> np.ndarray:
            return self._by_item(values, right_sign) ** 2 - self._by_item(values**2)

        # Two answers on the same pair share the errors of both its items.
        repeats = information * (np.bincount(self._pair, information)[self._pair] - information)
        weight = (1 + self._by_item(information)) ** -2.0
        found = weight * products(residual, -1)
        expected = weight * (products(information, 1) + self._by_item(repeats))
        guess = ScoreScale(0.0, mean_skill, max(1.0, mean_skill * float(scores.std())), False)
        if (self._by_item(information > 0) > 1).sum() < _MIN_CHECKED or expected.sum() < 0.1:
            return guess
        flattened = found.sum() / expected.sum()
        doubt = np.sqrt(2 * np.square(found - flattened * expected).sum()) / expected.sum()
        attenuation = 2 * _ATTENUATION * np.average(skill**2, weights=information)
        flattened = max(flattened, 0)
        gain = max(1 - attenuation * flattened, _MAX_GAIN**-2) ** -0.5
        sd = gain * np.hypot(flattened, 2 * doubt) ** 0.5
        return ScoreScale(0.0, float(mean_skill * gain), float(sd), True)
