"""An annotator's comparisons of one item err together, as each repeats their opinion of it."""

from typing import NamedTuple, Self

import numpy as np

from jaxcrowd.numerics.codes import renumbered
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
        keys, code = renumbered(np.int64(voices) * np.stack(counts[:2]) + who)
        return cls(code, keys // voices, counts.annotator != EXPERT)

    def share(self, weight: np.ndarray, correlation: float) -> np.ndarray:
        """`[N]`: one over the design effect of each row's two opinions."""
        repeats = np.maximum(self._sums(weight, weight) - 1, 0)[self.of_row].mean(0)
        return 1 / (1 + correlation * repeats * self.is_crowd)

    def correlation(self, weight: np.ndarray, pull: np.ndarray, information: np.ndarray) -> float:
        """How alike the answers in one opinion err, from 0 to 1; 0 unless that is beyond chance.

        Only differences between the opinions on an item show a taste: what they have in common
        belongs to its score, and so does all of a lone opinion.

        Args:
            weight: `[N]`.
            pull: `[N]`, each answer's gradient in the score of its left item.
            information: `[N]`, the variance of that gradient under the model.
        """

        def on_item(values: np.ndarray) -> np.ndarray:
            return np.bincount(self.item, values)[self.item]

        weight = weight * self.is_crowd
        size, total = self._sums(weight, weight), self._sums(weight * pull, -weight * pull)
        noise = self._sums(weight * information, weight * information)
        part = noise / (on_item(noise) + 1e-300)
        apart = total - part * on_item(total)

        def left_of(variance: np.ndarray) -> np.ndarray:
            """The variance of `apart`, if `total` has this one."""
            return (1 - 2 * part) * variance + part**2 * on_item(variance)

        size = np.maximum(size, 1)
        say = (size > 1) * (1 - part) / size
        seen = say @ (apart**2 - left_of(noise))
        # Each answer is in two opinions, which are one and the same if there are two items.
        overlap = 1 + 1 / max(int(np.count_nonzero(np.bincount(self.item))) - 1, 1)
        error = np.sqrt(2 * overlap * np.sum((say * noise) ** 2 * (1 - part)))
        most = say @ left_of(noise * (size - 1))
        return float(min(seen / (most + 1e-9), 1)) if seen > _BEYOND_CHANCE * error + 1e-9 else 0.0

    def _sums(self, of_left: np.ndarray, of_right: np.ndarray) -> np.ndarray:
        return np.bincount(self.of_row.ravel(), np.append(of_left, of_right))
