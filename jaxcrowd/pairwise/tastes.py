"""An annotator's comparisons of one item err together, as each repeats their opinion of it."""

from typing import NamedTuple, Self

import numpy as np

from jaxcrowd.pairwise.counts import EXPERT, PairCounts

# Standard errors. A false finding would cost the busiest annotators much of their say.
_BEYOND_CHANCE = 3.0


class Opinions(NamedTuple):
    """An opinion is all that one voice said of one item.

    Attributes:
        of_row: `[2, N]`, the code of the opinion on each row's left item, and on its right.
        item: `[opinions]`.
        is_crowd: `[N]`; the expert's opinion is the truth, and is never discounted.
    """

    of_row: np.ndarray
    item: np.ndarray
    is_crowd: np.ndarray

    @classmethod
    def of(cls, counts: PairCounts, voice: np.ndarray) -> Self:
        """`voice [M]` is that of `Groups`."""
        voices = 2 * len(voice) + 1
        who = np.append(voice, voices - 1)[counts.annotator]
        keys, code = np.unique(np.int64(voices) * np.stack(counts[:2]) + who, return_inverse=True)
        return cls(code.reshape(2, -1), keys // voices, counts.annotator != EXPERT)

    def share(self, weight: np.ndarray, correlation: float) -> np.ndarray:
        """`[N]`: one over the design effect of each row's two opinions."""
        repeats = np.maximum(self._sums(weight, weight) - 1, 0)[self.of_row].mean(0)
        return 1 / (1 + correlation * repeats * self.is_crowd)

    def correlation(self, weight: np.ndarray, pull: np.ndarray, learned: np.ndarray) -> float:
        """How alike the answers in one opinion err, from 0 to 1; 0 unless that is beyond chance.

        Args:
            weight: `[N]`.
            pull: `[N]`, each answer's gradient in the score of its left item.
            learned: `[I]`, how far each score follows its comparisons, and not its prior.
        """
        weight = weight * self.is_crowd
        size, total = self._sums(weight, weight), self._sums(weight * pull, -weight * pull)
        squares = self._sums(weight * pull**2, weight * pull**2)
        part = size / (np.bincount(self.item, size)[self.item] + 1e-300)
        size, leverage = np.maximum(size, 1), part * learned[self.item]
        # The only opinion on an item is its score, and shows no error.
        say = (size > 1) * (1 - part) / size
        seen = say @ (total**2 - squares + leverage * squares * (1 - 1 / size))
        error = np.sqrt(2 * np.sum((say * squares) ** 2 * (1 - 1 / size)))
        most = say @ (squares * (size - 1) * (1 - leverage))
        return float(min(seen / (most + 1e-9), 1)) if seen > _BEYOND_CHANCE * error else 0.0

    def _sums(self, of_left: np.ndarray, of_right: np.ndarray) -> np.ndarray:
        return np.bincount(self.of_row.ravel(), np.append(of_left, of_right))
