"""Annotators who were given unlike items, as when each team rates one system.

A prior that all items share would take the difference between the teams' items for harshness. So
offsets are first measured within items alone, and each item's prior then follows the other items
of its annotators (Mundlak, 1978). All is in standard units.
"""

from collections.abc import Callable
from typing import NamedTuple, Self

import numpy as np
import scipy.sparse
from scipy.sparse.linalg import LinearOperator, cg

from jaxcrowd.rating.raters import OFFSET_SHARE, SPREAD_ANNOTATORS

# In random jobs, annotators' items differ by up to twice their sampling variance, as the errors of
# the offsets are in them. Unlike items exceed that by this many standard errors.
_CHANCE, _BEYOND_CHANCE = 2.0, 4.0
_DENSE_ANNOTATORS, _DRAWS, _BLOCK = 1000, 48, 16


class Assignment(NamedTuple):
    """What the items that annotators share say, whatever the other items are like.

    Attributes:
        share: `[I, M]`, each answer's part in its item's `value [I]`.
        ridge: The penalty on each annotator's effect on the prior of their items.
        doubt: `[I]`, the variance from offsets that err together, as a whole team's do.
        offset_variance: `[M]`, against the average annotator.
    """

    share: scipy.sparse.csr_array
    value: np.ndarray
    ridge: float
    doubt: np.ndarray
    offset_variance: np.ndarray

    @classmethod
    def find(
        cls,
        answers: scipy.sparse.coo_array,
        noise: np.ndarray | None = None,
        known: tuple[np.ndarray, np.ndarray] | None = None,
    ) -> Self | None:
        """None if the items look dealt at random.

        Args:
            answers: `[I, M]`, the independent ones.
            noise: `[M]`, each annotator's variance; by default that within items.
            known: `[M]` each, the mean and the variance of the offsets by earlier batches.
        """
        offsets = _Offsets(answers, _within_items(answers) if noise is None else noise, known)
        if not _unlike(answers, offsets.values()):
            return None
        for _ in range(4 if known is None else 0):
            offsets.learn_spread()
        value, share = offsets.values(), offsets.share
        if not (part := _unlike(answers, value)):
            return None
        ridge = float(np.mean(share.data**2) * (1 - part) / part)
        return cls(share, value, ridge, *offsets.doubts())

    def prior_mean(self, covariate: np.ndarray) -> np.ndarray:
        """`[I]`: what other items of the same annotators add to the prediction `covariate [I]`."""
        answered = np.diff(self.share.indptr) > 0
        value, x = ((each - each[answered].mean()) * answered for each in (self.value, covariate))
        of_value, of_x = self._smoothed(value), self._smoothed(x)
        # The prediction's weight is what it earns within teams, where the prior is narrow.
        shift = of_value - of_x * max(_slope(x - of_x, value - of_value), 0)
        return np.where(answered, shift, _slope(x, shift) * covariate)

    def _smoothed(self, target: np.ndarray) -> np.ndarray:
        """A ridge regression on who answered, with each item about left out of its own."""
        share, squares = self.share, self.share**2
        diagonal = squares.sum(axis=0) + self.ridge
        effect = _solve(
            lambda x: share.T @ (share @ x) + self.ridge * x, diagonal, share.T @ target
        )
        leverage = np.minimum(squares @ (1 / diagonal), 0.5)
        return (share @ effect - leverage * target) / (1 - leverage)


def _slope(x: np.ndarray, y: np.ndarray) -> float:
    return float(x @ y / (x @ x + 1))


def _within_items(answers: scipy.sparse.coo_array) -> np.ndarray:
    count = np.bincount(answers.row)[answers.row]
    residual = answers.data - np.bincount(answers.row, answers.data)[answers.row] / count
    return np.full(answers.shape[1], (residual @ residual + 0.1) / (np.sum(1 - 1 / count) + 1))


def _unlike(answers: scipy.sparse.coo_array, value: np.ndarray) -> float:
    """The share of the values' variance that lies between annotators; 0 if it may be chance."""
    own = value[answers.row] - value[answers.row].mean()
    load, total = np.bincount(answers.col), np.bincount(answers.col, own)
    ratio = total @ total / (own @ own + 1e-12)
    # Those who rate the same items are one witness.
    freedom = np.count_nonzero(np.bincount(answers.row)) / (usual := load @ load / load.sum())
    if ratio < _CHANCE + _BEYOND_CHANCE * np.sqrt(2 / freedom):
        return 0.0
    return float(min((ratio - 1) / usual, 0.9))


class _Offsets:
    """The posterior of the offsets when each item's value is free."""

    def __init__(
        self,
        answers: scipy.sparse.coo_array,
        noise: np.ndarray,
        known: tuple[np.ndarray, np.ndarray] | None,
    ) -> None:
        self.item, self.annotator, shape = answers.row, answers.col, answers.shape
        self.weight = 1 / noise[self.annotator]
        self.total = np.bincount(self.item, self.weight, shape[0])
        part = self.weight / self.total[self.item]
        self.share = scipy.sparse.csr_array((part, answers.coords), shape=shape)
        self.mean = np.bincount(self.item, part * answers.data, shape[0])
        self.load, self.information, self.pull = (
            np.bincount(self.annotator, self.weight * each, shape[1])
            for each in (1, 1 - part, answers.data - self.mean[self.item])
        )
        self.expected = OFFSET_SHARE * np.median(noise[self.annotator])
        self.variance = np.full(len(noise), self.expected) if known is None else known[1]
        self.offset = self.solve(self.pull + (0 if known is None else known[0] / known[1]))

    def values(self) -> np.ndarray:
        return self.mean - self.share @ self.offset

    def solve(self, target: np.ndarray) -> np.ndarray:
        def times(x: np.ndarray) -> np.ndarray:
            shared = self.share.T @ (self.total * (self.share @ x))
            return (self.load + 1 / self.variance) * x - shared

        return _solve(times, self.information + 1 / self.variance, target)

    def learn_spread(self) -> None:
        """MacKay's update. Of the n offsets on an item, only n - 1 are determined."""
        known = 1 - 1 / (1 + self.information * self.variance)
        freedom = known @ (self.information / (self.load + 1e-12))
        squares = self.offset @ self.offset + SPREAD_ANNOTATORS * self.expected
        # A few annotators who happen to be alike do not show that the next team is.
        self.variance[:] = max(squares / (freedom + SPREAD_ANNOTATORS), self.expected / 2)
        self.offset = self.solve(self.pull)

    def doubts(self) -> tuple[np.ndarray, np.ndarray]:
        """`doubt` and `offset_variance` of `Assignment`."""
        root, active = self._root(), self.load > 0
        root -= root[active].mean(axis=0)
        blocks = np.array_split(root, range(_BLOCK, root.shape[1], _BLOCK), axis=1)
        together = sum(np.square(self.share @ block).sum(axis=1) for block in blocks)
        alone = self.share**2 @ (1 / (self.information + 1 / self.variance))
        return np.maximum(together - alone, 0), np.square(root).sum(axis=1)

    def _root(self) -> np.ndarray:
        """`[M, K]`: R with R R' the offsets' covariance; for many annotators, draws."""
        size = len(self.load)
        if size <= _DENSE_ANNOTATORS:
            shared = (self.share.T @ (self.share * self.total[:, None])).toarray()
            precision = np.diag(self.load + 1 / self.variance) - shared
            return np.linalg.inv(np.linalg.cholesky(precision)).T
        rng, draws = np.random.default_rng(0), []
        for _ in range(_DRAWS):
            shock = rng.standard_normal(len(self.item)) * np.sqrt(self.weight)
            pull = np.bincount(self.annotator, shock, size)
            pull -= self.share.T @ np.bincount(self.item, shock, len(self.total))
            draws.append(self.solve(pull + rng.standard_normal(size) / np.sqrt(self.variance)))
        return np.transpose(draws) / np.sqrt(_DRAWS)


def _solve(
    times: Callable[[np.ndarray], np.ndarray], diagonal: np.ndarray, target: np.ndarray
) -> np.ndarray:
    matrix = LinearOperator((len(target),) * 2, times, dtype=float)
    return cg(matrix, target, rtol=1e-6, maxiter=300, M=scipy.sparse.diags_array(1 / diagonal))[0]
