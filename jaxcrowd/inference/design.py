"""Drawing a sample, sizing it, and telling whether gold was drawn so. Counts, on the host."""

import statistics

import numpy as np

# Standard errors from which gold is plainly no random sample. A false alarm costs a guarantee, so
# this is stricter than the label model's own doubt.
PLAINLY = 3.7
SUSPECT = 3.0  # From here it keeps the guarantee, with a warning.


def normal_quantile(level: float) -> float:
    """The half-width of a central interval, in standard errors."""
    return statistics.NormalDist().inv_cdf((1 + level) / 2)


def limit_among(num_tests: int, limit: float = PLAINLY) -> float:
    """The limit for the largest of several z-scores, which is higher by chance."""
    return float(np.sqrt(limit**2 + 2 * np.log(max(num_tests, 1))))


def drawing_order(seed: int, stratum: np.ndarray, earlier: np.ndarray) -> np.ndarray:
    """The items that are not `earlier`, in random order.

    With the earlier ones, any first part of them has each `stratum [I]` in proportion, as nearly
    as can be. So every item has the same chance, and the sample needs no weights.

    >>> stratum = np.repeat([0, 1], [20, 10])
    >>> np.bincount(stratum[drawing_order(0, stratum, np.zeros(30, bool))[:9]]).tolist()
    [6, 3]
    """
    # The legacy generator is the one whose stream NumPy promises never to change.
    random, sizes = np.random.RandomState(seed), np.bincount(stratum)
    order = np.lexsort((random.permutation(len(stratum)), ~earlier, stratum))
    rank = np.arange(len(order)) - (sizes.cumsum() - sizes)[stratum[order]]
    turn = (rank + random.rand(len(sizes))[stratum[order]]) / sizes[stratum[order]]
    order = order[np.argsort(turn, kind="stable")]
    return order[~earlier[order]]


def size_for(wanted: float, variance: np.ndarray, total: np.ndarray, level: float) -> np.ndarray:
    """The checks n among `total` items, whose residuals have `variance`, for a `wanted` margin.

    It solves wanted = z sqrt((1 - n / total) (n variance + 2)) / n. The 2 stands for the mistakes
    that a small sample may have missed.
    """
    a = (wanted / normal_quantile(level)) ** 2 + variance / total
    b = variance - 2 / total
    return np.minimum((b + np.sqrt(b**2 + 8 * a)) / (2 * a), total)


def most_uneven(group: np.ndarray, sampled: np.ndarray, chance: np.ndarray) -> int | None:
    """The group that has plainly too many or too few `sampled` items for their `chance`, if any."""
    seen, expected = np.bincount(group, sampled), np.bincount(group, chance)
    deviance = 2 * (seen * np.log((seen + 1e-9) / (expected + 1e-9)) - seen + expected)
    # With much gold, a harmless difference would be significant.
    deviance *= np.abs(seen - expected) > 0.2 * expected
    worst = int(deviance.argmax())
    return worst if deviance[worst] > limit_among(len(seen)) ** 2 else None


def is_clustered(group: np.ndarray, sampled: np.ndarray, chance: np.ndarray) -> bool:
    """Whether far more pairs of `sampled` items share a group than their `chance` explains."""
    seen = np.bincount(group, sampled)
    expected = (np.bincount(group, chance) ** 2).sum() - (chance**2).sum()
    return bool(seen @ (seen - 1) > 3 * expected + 20)
