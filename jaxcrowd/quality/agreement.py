"""Krippendorff's alpha for nominal answers with any pattern of gaps."""

from typing import NamedTuple

import numpy as np


class Disagreement(NamedTuple):
    """Coincidences of each class with any other class, `[K]`; alpha is 1 - observed / expected.

    Attributes:
        observed: Among answers to the same item.
        expected: Were the same answers dealt to the items at random.
        num_answers: Answers on items that have two or more.
    """

    observed: np.ndarray
    expected: np.ndarray
    num_answers: int


def disagreement(item: np.ndarray, label: np.ndarray, *, num_classes: int) -> Disagreement:
    """The two terms of alpha, from the (item, label) cells that occur."""
    size = np.bincount(item)
    paired = size[item] > 1
    item, label = item[paired], label[paired]
    cell, count = np.unique(item.astype(np.int64) * num_classes + label, return_counts=True)
    others = size[cell // num_classes]
    observed = np.bincount(cell % num_classes, count * (others - count) / (others - 1), num_classes)
    total = np.bincount(label, minlength=num_classes).astype(float)
    expected = total * (len(label) - total) / max(len(label) - 1, 1)
    return Disagreement(observed, expected, len(label))


def alpha(observed: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """Elementwise 1 - observed / expected; NaN where no disagreement was possible.

    Sum the terms over the classes first for the usual alpha; a single class's terms give the
    alpha of that class against the rest.

    >>> terms = disagreement(np.array([0, 0, 1, 1]), np.array([0, 0, 1, 1]), num_classes=2)
    >>> float(alpha(terms.observed.sum(), terms.expected.sum()))
    1.0
    """
    return 1 - share(observed, expected)


def share(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    """part / whole, and NaN where the whole is 0."""
    return np.where(whole > 0, part / np.where(whole > 0, whole, 1), np.nan)
