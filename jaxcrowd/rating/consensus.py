"""What the answers and the features say of each item, before any gold."""

from typing import NamedTuple

import numpy as np

from jaxcrowd.dependence.groups import Groups
from jaxcrowd.numerics.smoother import out_of_fold
from jaxcrowd.rating.hosting import RatedBatch, summarise
from jaxcrowd.rating.scores import Scores, within
from jaxcrowd.rating.state import RatingPosterior

LEAST_FOR_FEATURES = 10  # Items with both answers and features.


class CrowdView(NamedTuple):
    """On the answers' scale.

    Attributes:
        belief: `[I]` each, not held to the scale's ends; NaN for an item with nothing to go on.
        own_variance: `[I]`, without the doubt about who the average annotator is.
        softness: The sd of a random annotator's answer, for `within`.
        is_hedged: Whether it matters if the twins are copies.
        explained: The share of the values' variance that features predict.
        ignores_features: Whether there are features, but of too few items to learn from.
    """

    fit: RatingPosterior
    belief: Scores
    own_variance: np.ndarray
    softness: float
    is_hedged: bool
    explained: float
    ignores_features: bool

    def score(self, levels: tuple[float, ...]) -> np.ndarray:
        value = self.belief.score
        return np.asarray(within(value, levels[0], levels[-1], self.softness) if levels else value)


def view(
    batch: RatedBatch,
    fit: RatingPosterior,
    twins: np.ndarray,
    features: np.ndarray | None,
    has_features: np.ndarray,
) -> CrowdView:
    """`fit` is the batch's without features."""
    ratings, (centre, spread) = batch.ratings, batch.units
    answered = np.bincount(ratings.item, minlength=ratings.num_items) > 0
    covariate, is_scored = None, answered
    if features is not None and np.sum(answered & has_features) >= LEAST_FOR_FEATURES:
        covariate = _covariate(fit, features, has_features, answered)
        fit, is_scored = batch.fit(covariate=covariate), answered | has_features
    mean, variance, own, is_hedged = fit.mean, fit.variance, fit.own_variance, False
    if len(twins):
        joined = batch.groups.joined(Groups.of_pairs(twins, ratings.num_annotators))
        other = batch._replace(groups=joined).fit(covariate=covariate)
        doubt = ((mean - other.mean) / 2) ** 2
        variance, own = (
            (variance + other.variance) / 2 + doubt,
            (own + other.own_variance) / 2 + doubt,
        )
        mean = (mean + other.mean) / 2
        is_hedged = bool(variance[answered].sum() > 1.5 * fit.variance[answered].sum())
    blank = np.where(is_scored, 0, np.nan)
    belief, own = (
        Scores(centre + spread * mean + blank, spread * variance**0.5 + blank),
        spread**2 * own,
    )
    softness = float(spread * np.sqrt(fit.history.crowd.scatter))
    is_flat = batch.model is None and len(np.unique(ratings.value)) == 1
    if covariate is None and (is_flat or fit.history.crowd.size == 0):
        # Nothing tells noise from real differences, so the answers are left as they are.
        belief = plain(batch, "mean")
        own, softness = np.asarray(belief.sd**2), 0.0
    explained = float(fit.population.trend**2)
    # The prior's variance leaves out what lies between annotators who were given unlike items.
    whole = np.var(fit.mean[answered]) / fit.history.crowd.slope**2 if answered.any() else 0
    explained /= float(max(whole, explained + fit.population.variance))
    ignores_features = features is not None and covariate is None
    return CrowdView(fit, belief, own, softness, is_hedged, explained, ignores_features)


def plain(batch: RatedBatch, method: str) -> Scores:
    """The mean or the median of all answers, with the sd of those that are independent."""
    ratings = batch.ratings
    scores = summarise(ratings, method)
    if (batch.groups.group >= 0).any():
        once = summarise(batch.independent(), method)
        scores = scores._replace(sd=np.hypot(once.sd, scores.score - once.score))
    if len(ratings.value) and not np.ptp(ratings.value):
        # Agreement is not certainty, least of all among few answers.
        width = np.ptp(ratings.levels) / 2 if len(ratings.levels) > 1 else batch.units[1]
        scores = scores._replace(sd=scores.sd + width / len(ratings.value))
    return scores


def _covariate(
    fit: RatingPosterior, features: np.ndarray, has_features: np.ndarray, answered: np.ndarray
) -> np.ndarray:
    """`[I]`: each item's score as the other items predict it, with unit variance; else 0."""
    known = (answered & has_features)[has_features]
    target = fit.mean[has_features]
    low, high = np.quantile(target[known], [0.01, 0.99])
    target = np.clip(target, 2 * low - high, 2 * high - low)
    predicted = out_of_fold(features[has_features], target[:, None], known)[:, 0].astype(float)
    covariate = np.zeros(len(answered))
    covariate[has_features] = (predicted - predicted[known].mean()) / (
        predicted[known].std() + 1e-4
    )
    return covariate
