"""What gold scores and features say of each item before its comparisons are counted."""

from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from jaxcrowd.numerics.smoother import out_of_fold
from jaxcrowd.pairwise.counts import centred

_LEAST_RESIDUAL = 0.03  # Of the scores' variance: no predictor is taken for perfect.


class ItemEvidence(NamedTuple):
    """`[I]` each: an item's `score` by its own comparisons alone, the `precision` of that, and its
    `component`; and the `spread` of all scores."""

    score: np.ndarray
    precision: np.ndarray
    component: np.ndarray
    spread: float

    @property
    def weight(self) -> np.ndarray:
        return self.precision / (1 + self.precision * self.spread**2)


def normal_scores(gold: np.ndarray) -> np.ndarray:
    """`[I]`: the normal quantiles of the gold's ranks, so that its scale is of no account."""
    known = ~np.isnan(gold)
    _, level, sizes = np.unique(gold[known], return_inverse=True, return_counts=True)
    shares = (np.cumsum(sizes) - sizes / 2) / max(known.sum(), 1)
    scores = np.full(len(gold), np.nan)
    scores[known] = np.array([NormalDist().inv_cdf(share) for share in shares])[level]
    return scores


def agreement(predictor: np.ndarray, evidence: ItemEvidence) -> float:
    """The z-score of the correlation within components. `predictor [I]` is NaN where unknown."""
    x, y, weight, freedom = _within(predictor, evidence)
    scale = np.sqrt((weight @ x**2) * (weight @ y**2))
    return float(weight @ (x * y) / scale * np.sqrt(freedom)) if scale > 1e-12 else 0.0


def regression(predictor: np.ndarray, evidence: ItemEvidence) -> tuple[float, float]:
    """The slope of the scores on `predictor`, never negative, and the sd that it leaves."""
    x, y, weight, freedom = _within(predictor, evidence)
    if weight @ x**2 < 1e-12:
        return 0.0, evidence.spread
    slope = max(weight @ (x * y) / (weight @ x**2), 0)
    precision = np.where(weight > 0, evidence.precision, 0)
    variance = whole = evidence.spread**2
    for _ in range(30):  # MacKay's update, with two items that the predictor says nothing of.
        own = precision * variance / (1 + precision * variance)
        used = own.sum() * max(freedom - 1, 0) / np.count_nonzero(weight)
        variance = (np.sum((own * (y - slope * x)) ** 2) + 2 * whole) / (used + 2)
    return slope, float(np.sqrt(np.clip(variance, _LEAST_RESIDUAL * whole, whole)))


def predicted(features: np.ndarray, has_features: np.ndarray, evidence: ItemEvidence) -> np.ndarray:
    """`[I]`: each score as the features and the other items predict it; NaN without features.

    It is shrunk to 0 unless it predicts better than the best of many settings does by chance.
    """
    known = has_features & (evidence.precision > 0)
    shrunk = evidence.score * evidence.weight * evidence.spread**2
    guess = out_of_fold(features, shrunk[:, None].astype(np.float32), known)[:, 0].astype(float)
    guess = np.where(has_features, guess - (guess[known].mean() if known.any() else 0), np.nan)
    z = max(agreement(guess, evidence), 2.0)
    return guess * regression(guess, evidence)[0] * (1 - (2 / z) ** 2)


def in_gold_order(
    score: np.ndarray, sd: np.ndarray, gold: np.ndarray, group: np.ndarray
) -> np.ndarray:
    """The nearest scores in which each `group`'s gold items keep the gold's order, and its ties."""
    known = np.flatnonzero(~np.isnan(gold))
    if len(known) < 2:
        return score
    from scipy.optimize import isotonic_regression  # Slow to import, and only gold needs it.

    ordered, known = score.copy(), known[np.argsort(group[known])]
    for items in np.split(known, np.flatnonzero(np.diff(group[known])) + 1):
        level = np.unique(gold[items], return_inverse=True)[1]
        weight = 1 / (sd[items] ** 2 + 1e-12)
        total = np.bincount(level, weight)
        # Levels that the crowd has the wrong way round end up this far apart.
        steps = np.arange(len(total)) * 0.1 * np.median(sd[items] + 1e-6) / len(total)
        means = np.bincount(level, weight * score[items]) / total
        ordered[items] = (isotonic_regression(means - steps, weights=total).x + steps)[level]
    return ordered


def _within(
    predictor: np.ndarray, evidence: ItemEvidence
) -> tuple[np.ndarray, np.ndarray, np.ndarray, int]:
    """Predictor and scores, centred in components; their weights and degrees of freedom."""
    weight = np.where(np.isnan(predictor), 0, evidence.weight)
    x, y = (centred(v, evidence.component, weight) for v in (np.nan_to_num(predictor), evidence[0]))
    groups = evidence.component[weight > 0]
    return x, y, weight, len(groups) - len(np.unique(groups))
