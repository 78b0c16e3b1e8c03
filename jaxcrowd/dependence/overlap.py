"""Which annotators answered the same items, found without an items x annotators array."""

from typing import NamedTuple

import numpy as np

from jaxcrowd.annotations import Annotations

_MIN_SHARED = 6
_MAX_PARTNERS = 16
# Answers of others that one annotator is compared with: this many for each of their own, or an
# equal part of the total, up to the cap. Items that everybody answers are the first left out.
_PER_ANSWER, _TOTAL, _CAP = 20, 20_000_000, 200_000


class AnnotatorPairs(NamedTuple):
    """Annotators `first[p]` and `second[p]`; `kappa` is a lower bound on their Cohen's kappa.

    `agreement` is the share of equal answers, and `tried` the number of partners from which
    the pair was picked.
    """

    first: np.ndarray
    second: np.ndarray
    kappa: np.ndarray
    agreement: np.ndarray
    tried: np.ndarray

    def take(self, index: np.ndarray) -> "AnnotatorPairs":
        return AnnotatorPairs(*(column[index] for column in self))


class Overlap:
    """The answers, indexed by item and by annotator. A row is a position in `annotations`."""

    def __init__(self, annotations: Annotations) -> None:
        self.item = np.asarray(annotations.item)
        self.annotator = np.asarray(annotations.annotator)
        self.label = np.asarray(annotations.label)
        self.num_annotators = annotations.num_annotators
        self.num_classes = annotations.num_classes
        self._by_item = _Runs(self.item, self.label >= 0, annotations.num_items)
        self._by_annotator = _Runs(self.annotator, self.label >= 0, annotations.num_annotators)
        self.num_answers = self._by_annotator.sizes

    def rows_by(self, annotators: np.ndarray) -> np.ndarray:
        """The answers that `annotators` gave."""
        return self._by_annotator.rows(annotators)

    def rows_on(self, items: np.ndarray, limit: int) -> np.ndarray:
        """The answers on as many of `items`, least crowded first, as hold about `limit`."""
        return self._by_item.rows(items[self._within(items, limit)])

    def meetings(self, annotator: int) -> tuple[np.ndarray, np.ndarray]:
        """Pairs of rows on one item: an answer of `annotator`, and one of somebody else."""
        own = self._by_annotator.run(annotator)
        limit = min(max(_PER_ANSWER * len(own), _TOTAL // self.num_annotators), _CAP)
        own = own[self._within(self.item[own], limit)]
        items = self.item[own]
        own, others = np.repeat(own, self._by_item.sizes[items]), self._by_item.rows(items)
        return own[own != others], others[own != others]

    def shared(self, first: int, second: int) -> tuple[np.ndarray, np.ndarray]:
        """The rows of two annotators on every item that both answered."""
        rows = self._by_annotator.run(first), self._by_annotator.run(second)
        _, left, right = np.intersect1d(
            self.item[rows[0]], self.item[rows[1]], assume_unique=True, return_indices=True
        )
        return rows[0][left], rows[1][right]

    def closest_pairs(self, min_kappa: float) -> AnnotatorPairs:
        """For each annotator, the few others who agree with them most beyond chance."""
        none = np.zeros(0, int)
        found = [AnnotatorPairs(none, none, none, none, none)]
        for annotator in np.flatnonzero(self.num_answers >= _MIN_SHARED).tolist():
            partners, kappa, agreement = self._kappas(annotator)
            best = np.argsort(-kappa, kind="stable")[:_MAX_PARTNERS]
            best = best[kappa[best] >= min_kappa]
            if len(best):
                ends = np.minimum(annotator, partners[best]), np.maximum(annotator, partners[best])
                tried = np.full(len(best), len(partners))
                found.append(AnnotatorPairs(*ends, kappa[best], agreement[best], tried))
        pairs = AnnotatorPairs(*(np.concatenate(column) for column in zip(*found, strict=True)))
        keys = pairs.first * self.num_annotators + pairs.second
        return pairs.take(np.unique(keys, return_index=True)[1])

    def _kappas(self, annotator: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        own, others = self.meetings(annotator)
        who = self.annotator[others]
        often = np.bincount(who)[who] >= _MIN_SHARED
        if not often.any():
            return who[often], np.zeros(0), np.zeros(0)
        mine, theirs = self.label[own[often]], self.label[others[often]]
        partners, slot, shared = np.unique(who[often], return_inverse=True, return_counts=True)
        habit = np.bincount(mine, minlength=self.num_classes) / len(mine)
        chance = np.minimum(np.bincount(slot, habit[theirs]) / shared, 1 - 1e-6)
        agreement = (np.bincount(slot, mine == theirs) + chance) / (shared + 1)
        error = np.sqrt(agreement * (1 - agreement) / shared)
        return partners, (agreement - error - chance) / (1 - chance), agreement

    def _within(self, items: np.ndarray, limit: int) -> np.ndarray | slice:
        sizes = self._by_item.sizes[items]
        if sizes.sum() <= limit:
            return slice(None)
        # A scrambled tie-break samples the whole job, not its beginning.
        order = np.lexsort((items.astype(np.uint32) * np.uint32(2654435761), sizes))
        order = order[sizes[order] > 1]
        return order[np.cumsum(sizes[order]) <= limit]


class _Runs:
    """The rows that share each value of `index`."""

    def __init__(self, index: np.ndarray, valid: np.ndarray, size: int) -> None:
        # Sixteen-bit keys get NumPy's radix sort.
        dtype: type[np.integer] = np.uint16 if size < 1 << 16 else np.int32
        keys = np.where(valid, index, size).astype(dtype)
        self._order = np.argsort(keys, kind="stable").astype(np.int32)
        self.sizes = np.bincount(keys, minlength=size + 1)[:size]
        self._starts = np.cumsum(self.sizes) - self.sizes

    def run(self, value: int) -> np.ndarray:
        return self._order[self._starts[value] : self._starts[value] + self.sizes[value]]

    def rows(self, values: np.ndarray) -> np.ndarray:
        sizes = self.sizes[values]
        shift = self._starts[values] - (np.cumsum(sizes) - sizes)
        return self._order[np.repeat(shift, sizes) + np.arange(sizes.sum())]
