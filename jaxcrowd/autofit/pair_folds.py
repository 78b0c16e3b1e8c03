"""Holding out items that were compared in pairs.

A comparison validates a scorer only if the scorer has seen neither of its items, so items that
were compared with each other are kept in one fold as far as that is possible.
"""

import numpy as np

from jaxcrowd.annotations import Comparisons
from jaxcrowd.autofit.base import fold_ends
from jaxcrowd.numerics.codes import connected

_SMALL_SHARE, _ANCHOR_SHARE, _ANCHOR_FACTOR = 1 / 8, 0.05, 4


def distinct_pairs(comparisons: Comparisons) -> tuple[np.ndarray, np.ndarray]:
    """`[2, pairs]` items, whichever was shown left, and `[N]`, each answer's pair."""
    first, second = np.sort([comparisons.left, comparisons.right], axis=0).astype(np.int64)
    keys, pair = np.unique(first * comparisons.num_items + second, return_inverse=True)
    return np.stack(np.divmod(keys, comparisons.num_items)), pair


def anchors(comparisons: Comparisons) -> np.ndarray:
    """Baselines that many items met. Holding one out would hide most of the comparisons."""
    pairs = distinct_pairs(comparisons)[0]
    opponents = np.bincount(pairs.ravel(), minlength=comparisons.num_items)
    usual = np.median(opponents[opponents > 0]) if pairs.size else 0
    return np.flatnonzero(opponents > max(_ANCHOR_FACTOR * usual, _ANCHOR_SHARE * pairs.shape[1]))


def split(
    comparisons: Comparisons, examples: np.ndarray, rng: np.random.Generator, *, thorough: bool
) -> tuple[np.ndarray, list[np.ndarray]]:
    """As `Task.split`. The anchors come first in the order, and are in no fold."""
    kept = np.intersect1d(anchors(comparisons), examples)
    unit = _units(comparisons, kept, len(examples), rng)
    free = np.setdiff1d(examples, kept)
    rank = rng.permutation(comparisons.num_items)[unit[free]]
    order, rank = free[np.argsort(rank, kind="stable")], np.sort(rank)
    ends = np.searchsorted(rank, rank[fold_ends(len(order), thorough=thorough) - 1], "right")
    return np.append(kept, order), [fold for fold in np.split(order, ends)[:-1] if len(fold)]


def _units(
    comparisons: Comparisons, kept: np.ndarray, num_examples: int, rng: np.random.Generator
) -> np.ndarray:
    """`[items]`: a number for each small connected group, and for matched pairs in a large one."""
    size, pairs = comparisons.num_items, distinct_pairs(comparisons)[0]
    pairs = pairs[:, ~np.isin(pairs, kept).any(0)]
    group = connected(pairs[0], pairs[1], size)
    is_large = (np.bincount(group) > max(_SMALL_SHARE * num_examples, 2))[group]
    unit = np.where(is_large, np.arange(size), np.unique(group, return_index=True)[1][group])
    unmatched = is_large.tolist()
    for first, second in rng.permutation(pairs[:, is_large[pairs[0]]].T).tolist():
        if unmatched[first] and unmatched[second]:
            unit[second], unmatched[first], unmatched[second] = first, False, False
    return unit
