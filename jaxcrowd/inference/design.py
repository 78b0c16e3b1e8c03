"""Drawing a sample, sizing it, and telling whether gold was drawn so. Counts, on the host."""

import statistics

import numpy as np

# Standard errors from which gold is plainly no random sample. A false alarm costs a guarantee, so
# this is stricter than the label model's own doubt.
PLAINLY = 3.7
SUSPECT = 3.0  # From here it keeps the guarantee, with a warning.
_LOG_ODDS = PLAINLY**2 / 2  # The same as a likelihood ratio.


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
    worst, possible = int(deviance.argmax()), expected > 0
    # The same number of checks in large groups and small ones need make no single one stand out.
    for_equal = seen[possible] @ np.log(expected[possible].mean() / expected[possible])
    is_uneven = deviance[worst] > limit_among(len(seen)) ** 2 or for_equal > _LOG_ODDS
    return worst if is_uneven and deviance[worst] else None


def is_clustered(group: np.ndarray, sampled: np.ndarray, chance: np.ndarray) -> bool:
    """Whether far more pairs of `sampled` items share a group than their `chance` explains."""
    seen = np.bincount(group, sampled)
    expected = (np.bincount(group, chance) ** 2).sum() - (chance**2).sum()
    return bool(seen @ (seen - 1) > 3 * expected + 20)


def is_bunched(sampled: np.ndarray, chance: np.ndarray) -> bool:
    """Whether the sample plainly favours one end of the items' order, or its middle (Kuiper)."""
    size = sampled.sum()
    return bool(np.ptp(np.cumsum(sampled - chance)) > max(2.5 * np.sqrt(size), 0.1 * size))


def drifts(values: np.ndarray) -> bool:
    """Whether any column of `values [I, W]` plainly rises or falls along the items' order."""
    place = np.arange(len(values)) - (len(values) - 1) / 2
    correlation = place @ values / (len(values) * place.std() * values.std(0) + 1e-6)
    return bool(np.abs(correlation).max() * np.sqrt(len(values)) > limit_among(values.shape[1]))


def one_of_each(units: np.ndarray, sampled: np.ndarray, largest: int) -> np.ndarray:
    """At most one of the `sampled` items of each unit, so that all items have the same chance.

    A unit is kept as often as its size is to the `largest`, or small units would count for more.
    """
    random = np.random.RandomState(0)
    items = random.permutation(np.flatnonzero(sampled))
    _, first, sizes = np.unique(units[items], return_index=True, return_counts=True)
    return items[first[random.rand(len(first)) * largest < sizes]]
