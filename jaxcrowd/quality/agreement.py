"""Krippendorff's alpha for any distance between answers, and any pattern of gaps."""

from typing import NamedTuple

import numpy as np
import scipy.sparse

from jaxcrowd.quality.subtasks import DistanceFn


class Disagreement(NamedTuple):
    """Each class's summed distance to other answers, `[K]`; alpha is 1 - observed / expected.

    Attributes:
        observed: Among answers to the same item.
        expected: Were the same answers dealt to the items at random.
        num_answers: Answers on items that have two or more.
    """

    observed: np.ndarray
    expected: np.ndarray
    num_answers: int


def disagreement(
    item: np.ndarray, label: np.ndarray, distance_fn: DistanceFn, *, num_classes: int
) -> Disagreement:
    """The two terms of alpha, from the sparse coincidence matrix."""
    size = np.bincount(item, minlength=1)
    paired = size[item] > 1
    item, label, classes = item[paired], label[paired], np.arange(num_classes)
    votes = scipy.sparse.csr_array((np.ones(len(item)), (item, label)), (len(size), num_classes))
    pairs = (votes.T @ (votes / np.maximum(size - 1, 1)[:, None])).tocoo()
    observed = np.bincount(pairs.row, pairs.data * distance_fn(pairs.row, pairs.col), num_classes)
    total = np.bincount(label, minlength=num_classes).astype(float)
    to_all = np.array([distance_fn(k, classes) @ total for k in classes[:, None]])
    return Disagreement(observed, total * to_all / max(len(label) - 1, 1), len(label))


def alpha(observed: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """Elementwise 1 - observed / expected; NaN where no disagreement was possible.

    Sum the terms over the classes first for the usual alpha; a single class's terms give the
    alpha of that class against the rest.

    >>> item = label = np.array([0, 0, 1, 1])
    >>> terms = disagreement(item, label, np.not_equal, num_classes=2)
    >>> float(alpha(terms.observed.sum(), terms.expected.sum()))
    1.0
    """
    return 1 - share(observed, expected)


def share(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    """part / whole, and NaN where the whole is 0."""
    return np.where(whole > 0, part / np.where(whole > 0, whole, 1), np.nan)
