"""How often scores put two items in the wrong order: as a model expects, and as gold shows."""

import numpy as np
import scipy.special

from jaxcrowd.inference.population import Interval

_NUM_PAIRS, _MAX_GOLD = 50_000, 3000


def expected_discordance(score: np.ndarray, sd: np.ndarray, group: np.ndarray) -> float:
    """The chance that two items of one `group` are in the wrong order, if errors are independent.

    >>> expected_discordance(np.array([0.0, 0.0]), np.array([1.0, 1.0]), np.array([0, 0]))
    0.5
    """
    order = np.lexsort((sd, score, group))
    score, sd, group = score[order], sd[order], group[order]
    start, stop = np.searchsorted(group, group), np.searchsorted(group, group, side="right")
    if not len(eligible := np.flatnonzero(stop - start > 1)):
        return np.nan
    random = np.random.RandomState(0)
    first = random.choice(eligible, _NUM_PAIRS)
    second = random.randint(start[first], stop[first] - 1)
    second += second >= first
    gap, spread = np.abs(score[first] - score[second]), np.hypot(sd[first], sd[second])
    return float(scipy.special.ndtr(-gap / np.maximum(spread, 1e-300)).mean())


def discordance(score: np.ndarray, gold: np.ndarray, group: np.ndarray, level: float) -> Interval:
    """Among pairs of one `group` whose `gold` differs, the share that `score` orders wrongly.

    Equal scores count as half wrong. The items must be a random sample. NaN if no pair counts.
    """
    kept = np.random.RandomState(0).permutation(len(score))[:_MAX_GOLD]
    score, gold, group = score[kept], gold[kept], group[kept]
    truth = np.sign(gold[:, None] - gold) * (group[:, None] == group)
    counted = np.abs(truth).sum(1)
    wrong = (counted - (truth * np.sign(score[:, None] - score)).sum(1)) / 2
    if not counted.any():
        return Interval(np.nan, np.nan, np.nan)
    rate = wrong.sum() / counted.sum()
    # Hoeffding's variance of a U-statistic, as the size of a binomial sample. One item's worth of
    # doubt is added, so that an order without a mistake still has an interval.
    size = np.count_nonzero(counted)
    variance = 4 * np.sum((wrong - rate * counted) ** 2) / counted.sum() ** 2 + 1 / size**2
    return binomial_interval(rate, (rate * (1 - rate) + 1 / size) / variance, level)


def binomial_interval(rate: float, size: float, level: float) -> Interval:
    """Jeffreys' interval of a `rate` seen in `size` trials."""
    tails = np.array([1 - level, 1 + level]) / 2
    low, high = scipy.special.betaincinv(rate * size + 0.5, (1 - rate) * size + 0.5, tails)
    return Interval(float(rate), float(min(low, rate)), float(max(high, rate)))
