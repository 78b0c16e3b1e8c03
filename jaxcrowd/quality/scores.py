"""An annotator's main figure: accuracy for a choice, and F1 for ticks."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from jaxcrowd.quality.agreement import share
from jaxcrowd.quality.annotator_model import AnnotatorModel

_TICK = 1


class Measure(NamedTuple):
    """A score that rises with a share of hits in trials, and so has a binomial interval.

    Attributes:
        noun: Its name, at the start of a sentence.
        counts_fn: `[2, M]`, hits and trials. They add up over subtasks.
        score_fn: The score at a share of hits.
        estimate_fn: `[M]`, the score to show for the annotator model's counts.
    """

    noun: str
    counts_fn: Callable[[AnnotatorModel], np.ndarray]
    score_fn: Callable[[np.ndarray], np.ndarray]
    estimate_fn: Callable[[AnnotatorModel], np.ndarray]

    def exact(self, counts: np.ndarray) -> np.ndarray:
        """The score as counted; NaN without trials."""
        return self.score_fn(share(*counts))

    def interval(
        self, counts: np.ndarray, tail: float, margin: np.ndarray | float = 0
    ) -> tuple[np.ndarray, np.ndarray]:
        """Jeffreys' interval, with `margin` added in quadrature to the share of hits."""
        import scipy.special  # Here, as `aggregate` starts sooner without SciPy.

        hits, trials = counts
        rate = share(hits, trials)
        low, high = (
            scipy.special.betaincinv(hits + 0.5, np.maximum(trials - hits, 0) + 0.5, quantile)
            for quantile in (tail, 1 - tail)
        )
        low = rate - np.hypot(np.maximum(rate - low, 0), margin)
        high = rate + np.hypot(np.maximum(high - rate, 0), margin)
        return self.score_fn(low.clip(0, 1)), self.score_fn(high.clip(0, 1))


def _right_of_all(model: AnnotatorModel) -> np.ndarray:
    return np.stack([model.right.sum(axis=1), model.given.sum(axis=1)])


def _ticks_of_union(model: AnnotatorModel) -> np.ndarray:
    """Jaccard's counts: a tag that is rightly left out is no trial."""
    given, met, right = (counts[:, _TICK] for counts in model)
    return np.stack([right, given + met - right])


def _f1(model: AnnotatorModel) -> np.ndarray:
    """Of the precision and recall shown beside it. Their shrinkage lends nothing to no ticks."""
    precision, recall = model.precision(_TICK), model.recall(_TICK)
    counted = F1.exact(_ticks_of_union(model))
    return np.where(
        model.given[:, _TICK] > 0, 2 * precision * recall / (precision + recall), counted
    )


ACCURACY = Measure("Accuracy", _right_of_all, np.asarray, lambda model: model.accuracy)
F1 = Measure("F1", _ticks_of_union, lambda jaccard: 2 * jaccard / (1 + jaccard), _f1)
