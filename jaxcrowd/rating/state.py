"""What the fit of `linear_raters` takes from earlier batches, and what it gives."""

from typing import NamedTuple

import numpy as np

from jaxcrowd.annotations import Array
from jaxcrowd.rating.raters import Line, RaterPrior

STRAYS = 0.01  # The share of stray answers that is expected before any is seen.


class RaterHistory(NamedTuple):
    """What earlier batches showed. If they showed nothing, `crowd` is only where the fit starts.

    Attributes:
        record: `[M, 5]`, as `raters.solve` takes it.
        noise: `[M]`, each annotator's variance, and `noise_answers [M]`, what it rests on.
        learns: `[M]` bool, whose record this batch adds to.
    """

    crowd: RaterPrior
    record: Array
    noise: Array
    noise_answers: Array
    learns: Array


class ItemPrior(NamedTuple):
    """The items' values are normal around `mean + trend * covariate`."""

    mean: Array
    trend: Array
    variance: Array


class RatingPosterior(NamedTuple):
    """The fit, in standard units.

    Attributes:
        mean, variance: `[I]`, of what the average annotator would say without noise.
        own_variance: `[I]`, `variance` without the doubt about who the average annotator is.
        history: The earlier batches and this one.
        line: `[M]` each, on the same values as `history.crowd`.
        expected: `[N]`, each answer as its annotator's line predicts it, unrounded.
        unrounded: `[N]`, each answer as it probably was before rounding; `expected` for a stray.
        kept: `[N]`, the probability that an answer is no stray.
    """

    mean: Array
    variance: Array
    own_variance: Array
    history: RaterHistory
    population: ItemPrior
    line: Line
    expected: Array
    unrounded: Array
    kept: Array
    converged: Array


def blank_history(num_annotators: int) -> RaterHistory:
    """No earlier batch: a third of the answers' variance is taken for noise."""
    crowd = RaterPrior(*map(np.asarray, (0.0, 1.0, 0.3, 0.05, 0.5, STRAYS, 0.0)))
    none = np.zeros(num_annotators)
    return RaterHistory(crowd, np.zeros((num_annotators, 5)), none + crowd.noise, none, none == 0)
