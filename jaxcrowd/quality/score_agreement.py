"""Agreement on numbers: Krippendorff's alpha with the interval or the ordinal distance."""

from typing import NamedTuple

import numpy as np
import scipy.special

from jaxcrowd.quality.agreement import share
from jaxcrowd.quality.agreement_interval import Coefficient, coefficient
from jaxcrowd.quality.pair_agreement import Meetings


def interval_alpha(
    item: np.ndarray, value: np.ndarray, *, centre: float | None = None, level: float = 0.95
) -> Coefficient:
    """On the items with two answers or more. The distance is the squared difference.

    Where the direction of the scale is arbitrary, as left and right are, chance is taken to be
    symmetric about its `centre`.

    >>> float(interval_alpha(np.array([0, 0, 1, 1]), np.array([1.0, 1.0, 4.0, 4.0])).value)
    1.0
    """
    paired = np.bincount(item)[item] > 1
    _, item, size = np.unique(item[paired], return_inverse=True, return_counts=True)
    value = value[paired].astype(float)
    if not len(value) or not np.ptp(np.append(value, [] if centre is None else centre)):
        return Coefficient(*np.full(3, np.nan))
    value = value - (value.mean() if centre is None else centre)
    within = np.bincount(item, (value - (np.bincount(item, value) / size)[item]) ** 2)
    observed = 2 * within * size / (size - 1)
    # Each item's linearised part in the disagreement of two answers drawn without replacement.
    expected = 2 * np.bincount(item, value**2) * len(value) / (len(value) - (centre is None))
    residuals = observed - observed.sum() / expected.sum() * expected
    return coefficient(
        observed.sum(),
        expected.sum(),
        most=2 * expected.sum(),
        residual=residuals @ residuals * len(size) / max(len(size) - 1, 1),
        num_items=expected.sum() ** 2 / (expected @ expected),
        level=level,
    )


def ordinal_alpha(item: np.ndarray, value: np.ndarray, *, level: float = 0.95) -> Coefficient:
    """Krippendorff's ordinal distance is the squared difference of mid-ranks."""
    paired = np.bincount(item)[item] > 1
    _, slot, number = np.unique(value[paired], return_inverse=True, return_counts=True)
    return interval_alpha(item[paired], (number.cumsum() - number / 2)[slot], level=level)


class PairScores(NamedTuple):
    """`[P]`, for each two annotators on the items that both answered.

    Attributes:
        agreement: The share of equal answers.
        correlation: Pearson's; NaN on under three items, or if either never varies.
        difference: By how much the first is above the second, on average.
    """

    shared_items: np.ndarray
    agreement: np.ndarray
    correlation: np.ndarray
    difference: np.ndarray


def pair_scores(
    meetings: Meetings, value: np.ndarray, *, centre: float | None = None
) -> PairScores:
    """`centre` is as for `interval_alpha`."""
    pair, (first, second) = meetings.pair, value.astype(float)[meetings.rows]
    size = np.bincount(pair, minlength=len(meetings.first))

    def mean(values: np.ndarray) -> np.ndarray:
        return share(np.bincount(pair, values, len(size)), size)

    x, y = (each - (mean(each)[pair] if centre is None else centre) for each in (first, second))
    spread = np.sqrt(mean(x * x) * mean(y * y))
    # What is left of a constant after its mean is taken off is rounding.
    varies = (size > 2) & (np.minimum(mean(x * x), mean(y * y)) > 1e-12 * np.var(value))
    correlation = share(mean(x * y), spread * varies)
    return PairScores(size, mean(first == second), correlation, mean(first - second))


def coin_p_value(left: np.ndarray, right: np.ndarray, lead: np.ndarray) -> float:
    """The chance that coins would spread wins and losses so unevenly over the items.

    `lead [N]` is positive if the left item won, and 0 for a tie. The statistic is the sum of each
    item's squared z-score, matched to a scaled chi-square (Satterthwaite). It is NaN if no outcome
    could change that, as when each item is compared once.
    """
    left, right, lead = (each[lead != 0] for each in (left, right, lead.astype(float)))
    item = np.append(left, right)
    squares = np.bincount(item, np.tile(lead**2, 2))
    inverse = share(np.ones(len(squares)), squares)
    statistic = np.nansum(np.bincount(item, np.append(lead, -lead)) ** 2 * inverse)
    mean = np.count_nonzero(squares)
    pair = np.minimum(left, right).astype(np.int64) * len(squares) + np.maximum(left, right)
    slot = np.unique(pair, return_inverse=True)[1]
    shared = np.bincount(slot, lead**2 * np.sqrt(inverse[left] * inverse[right]))
    own = lead**2 * (inverse[left] + inverse[right])
    variance = 2 * (mean + 2 * shared @ shared - own @ own)
    if variance < 1e-6:
        return np.nan
    return float(scipy.special.chdtrc(2 * mean**2 / variance, 2 * mean * statistic / variance))
