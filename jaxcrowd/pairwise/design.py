"""What the choice of pairs and sides lets us measure, whatever the outcomes."""

from typing import NamedTuple, Self

import numpy as np
import scipy.sparse
from scipy.sparse.linalg import lsqr

from jaxcrowd.pairwise.counts import PairCounts, circles

# The answers that must go against every order of the items: a share of all, or enough to give a
# side bias an sd of about 0.2.
_SWAPPED_SHARE, _SWAPPED = 0.1, 25.0
_UNEXPLAINED = 0.15  # Four items that all meet in one order leave a sixth.
_SURPLUS = 1.5  # Times the answers that a tree has; in a large group, three for each item.


class Design(NamedTuple):
    """What a job can show.

    Attributes:
        is_confounded: Whether a shared side bias would look like a difference of scores.
        is_measured: `[I]`, whose answers are enough to contradict each other, and so to show how
            reliable answers are.
    """

    is_confounded: bool
    is_measured: np.ndarray

    @classmethod
    def of(cls, counts: PairCounts, component: np.ndarray) -> Self:
        """`counts.counted` has near-copies once; `component [I]` are the connected groups."""
        is_repeated = counts.by_item(counts.counted, len(component)) > _SURPLUS
        inner = counts.counted * is_repeated[counts.left] * is_repeated[counts.right]
        needed = _SURPLUS * (np.bincount(component, is_repeated) - 1)
        answers = np.bincount(component[counts.left], inner, len(needed))
        is_measured = is_repeated & (answers >= np.maximum(needed, _SURPLUS))[component]
        sided = counts.take(counts.has_sides), len(component)
        return cls(_sides_follow_items(*sided) and _unexplained(*sided) < _UNEXPLAINED, is_measured)


def _sides_follow_items(c: PairCounts, size: int) -> bool:
    """Whether the items have an order in which the earlier one is nearly always on the left.

    Pairs that were shown both ways go against every order, and so do circles of pairs.
    """
    if not len(c.left):
        return False
    shown = scipy.sparse.csr_array((c.weight, (c.left, c.right)), shape=(size, size))
    both = shown.minimum(shown.T)
    net = (shown - both).tocoo()
    circle = circles(net.row, net.col, size)
    against = (both.sum() + net.data @ (circle[net.row] == circle[net.col])) / 2
    return bool(against <= min(_SWAPPED_SHARE * c.weight.sum(), _SWAPPED))


def _unexplained(c: PairCounts, size: int) -> float:
    """The share of a constant lead for the left that no scores can imitate."""
    root, rows = np.sqrt(c.weight / c.weight.sum()), np.tile(np.arange(len(c.left)), 2)
    entries = np.append(root, -root), (rows, np.append(c.left, c.right))
    gaps = scipy.sparse.csr_array(entries, shape=(len(root), size))
    return float(lsqr(gaps, root, iter_lim=1000)[3] ** 2)
