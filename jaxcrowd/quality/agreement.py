"""Krippendorff's alpha for any distance between answers, and any pattern of gaps."""

from typing import Any, NamedTuple

import numpy as np

from jaxcrowd.quality.subtasks import DistanceFn


class Distances(NamedTuple):
    """The distances between classes, scaled so that the largest is 1.

    Attributes:
        matrix: `[K, K]`; None for the nominal distance, which may have thousands of classes.
    """

    num_classes: int
    matrix: np.ndarray | None = None

    @classmethod
    def of(cls, distance_fn: DistanceFn, num_classes: int) -> "Distances":
        classes = np.arange(num_classes)
        if all(np.array_equal(distance_fn(k, classes), k != classes) for k in classes[:, None]):
            return cls(num_classes)
        matrix = distance_fn(classes[:, None], classes).astype(float)
        return cls(num_classes, matrix / (matrix.max() or 1))

    def between(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        return first != second if self.matrix is None else self.matrix[first, second]

    def to_all(self, counts: np.ndarray) -> np.ndarray:
        """`[K]`: each class's summed distance to answers with these `counts [K]`."""
        return counts.sum() - counts if self.matrix is None else self.matrix @ counts

    def summed(self, first: Any, second: Any) -> np.ndarray:
        """`[rows]`: over all pairs of answers from two tables of counts, dense or sparse."""
        if self.matrix is None:
            return first.sum(axis=1) * second.sum(axis=1) - (first * second).sum(axis=1)
        return (second * (first @ self.matrix)).sum(axis=1)

    @property
    def gwet_factor(self) -> float:
        """Gwet's chance agreement is this times the chance that two answers differ."""
        size = self.num_classes
        credit = size if self.matrix is None else float(np.sum(1 - self.matrix))
        return credit / (size * (size - 1)) if size > 1 else np.nan


class Votes(NamedTuple):
    """The cells of the items x classes table that are not zero, for items with two answers or more.

    Attributes:
        item, label, number: `[C]`, the cell and how many answers it holds.
        distance: `[C]`, from that class to all of the item's answers, summed.
        size: `[I]`, each item's answers; 0 for an item with one.
    """

    item: np.ndarray
    label: np.ndarray
    number: np.ndarray
    distance: np.ndarray
    size: np.ndarray

    @classmethod
    def of(
        cls, item: np.ndarray, label: np.ndarray, distances: Distances, *, num_items: int = 1
    ) -> "Votes":
        import scipy.sparse  # Here, as `aggregate` starts sooner without SciPy.

        size = np.bincount(item, minlength=num_items).astype(float)
        size[size == 1] = 0
        paired, shape = size[item] > 0, (len(size), distances.num_classes)
        ones = np.ones(np.count_nonzero(paired))
        table = scipy.sparse.csr_array((ones, (item[paired], label[paired])), shape)
        cells = table.tocoo()
        if distances.matrix is None:
            distance = size[cells.row] - cells.data
        else:
            distance = (table @ distances.matrix)[cells.row, cells.col]
        return cls(cells.row, cells.col, cells.data, distance, size)

    @property
    def num_items(self) -> int:
        return int(np.count_nonzero(self.size))

    @property
    def observed(self) -> np.ndarray:
        """`[C]`: each answer's mean distance to the item's other answers, summed over the cell."""
        return self.number * self.distance / (self.size[self.item] - 1)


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
    """The two terms of alpha."""
    distances = Distances.of(distance_fn, num_classes)
    votes = Votes.of(item, label, distances)
    observed = np.bincount(votes.label, votes.observed, num_classes).astype(float)
    total, num_answers = np.bincount(votes.label, votes.number, num_classes), int(votes.size.sum())
    expected = total * distances.to_all(total) / max(num_answers - 1, 1)
    return Disagreement(observed, expected, num_answers)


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
