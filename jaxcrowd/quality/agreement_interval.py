"""An interval for a coefficient 1 - observed / expected disagreement, over samples of items.

The observed disagreement, as a share of the most that is possible, is treated as a binomial
proportion with an effective number of items (Korn and Graubard, 1998). That number comes from
the linearised variance. A normal or bootstrap interval would have no width at perfect agreement.
"""

from typing import NamedTuple

import numpy as np
import scipy.special

from jaxcrowd.quality.agreement import alpha, share

# Pseudo-counts that shrink the design effect to 1. They decide the width where few items disagree.
_PRIOR = 1.0


class Coefficient(NamedTuple):
    """A value and its interval, elementwise; NaN where it is undefined."""

    value: np.ndarray
    low: np.ndarray
    high: np.ndarray


def coefficient(
    observed: np.ndarray,
    expected: np.ndarray,
    *,
    most: np.ndarray,
    residual: np.ndarray,
    num_items: np.ndarray,
    level: float,
) -> Coefficient:
    """1 - observed / expected, elementwise.

    Args:
        observed, expected: Disagreement, summed over items.
        most: The most disagreement that the classes' shares allow.
        residual: The sum over items of (observed - ratio x expected) squared, for each item's
            linearised part in both sums.
        num_items: How many items' worth of evidence there is, were all of them unanimous.
        level: The interval's confidence.
    """
    value, most = alpha(observed, expected), np.maximum(most, observed)
    rate, variance = share(observed, most), share(residual, most**2)
    design_effect = (num_items**2 * variance + _PRIOR) / (num_items * rate * (1 - rate) + _PRIOR)
    size, tail = num_items / design_effect, (1 - level) / 2
    misses, hits = size * rate, size * (1 - rate)
    fewest = np.where(misses > 0, scipy.special.betaincinv(misses, hits + 1, tail), 0)
    highest = np.where(hits > 0, scipy.special.betaincinv(misses + 1, hits, 1 - tail), 1)
    return Coefficient(value, alpha(highest * most, expected), alpha(fewest * most, expected))
