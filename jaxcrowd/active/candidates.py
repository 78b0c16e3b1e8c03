"""Who may still be asked about an item, without an items x annotators table."""

from typing import Any

import numpy as np
import scipy.sparse

from jaxcrowd.annotations import Array


class Candidates:
    """The available annotators of each item, less those who have answered.

    Args:
        annotations: Unpadded answers.
        annotators: `[M]` bool, who is available; everybody by default.
        pairs: The available `(item, annotator)` pairs as two arrays; all by default.
        by_label: Whether an annotator can answer for one class of an item and not the others.

    Attributes:
        available: `[M]` bool, who is available for any item.
    """

    def __init__(
        self,
        annotations: Any,
        *,
        annotators: np.ndarray | None = None,
        pairs: tuple[np.ndarray, np.ndarray] | None = None,
        by_label: bool = False,
    ) -> None:
        shape = (annotations.num_items, annotations.num_annotators)
        self.available = np.ones(shape[1], bool) if annotators is None else annotators
        self._seen = _table(annotations.item, annotations.annotator, shape)
        self._pairs = None
        if pairs is not None:
            item, annotator = (column[self.available[pairs[1]]] for column in pairs)
            self._pairs = _table(item, annotator, shape)
            self.available = np.bincount(annotator, minlength=shape[1]) > 0
        self.by_label = by_label
        if by_label:
            item, annotator = (
                a[annotations.pair] for a in (annotations.item, annotations.annotator)
            )
            self._entries = _table(
                item.astype(np.int64) * annotations.num_classes + annotations.label,
                annotator,
                (shape[0] * annotations.num_classes, shape[1]),
            )
            self._num_classes = annotations.num_classes

    def offered(self, item: int) -> np.ndarray:
        """`[M]` bool: who is available for `item`, whether or not they have answered."""
        if self._pairs is None:
            return self.available.copy()
        mask = np.zeros_like(self.available)
        mask[_row(self._pairs, item)] = True
        return mask

    def seen(self, item: int) -> np.ndarray:
        """The annotators who have answered anything about `item`."""
        return _row(self._seen, item)

    def answered(self, item: int, label: int) -> np.ndarray:
        """The annotators who have answered this very question."""
        if self.by_label:
            return _row(self._entries, item * self._num_classes + label)
        return self.seen(item)

    def num_open(self, item: np.ndarray, annotator: np.ndarray) -> np.ndarray:
        """`[I]`: how many annotators are left for each item, given these answers."""
        if self._pairs is None:
            taken = np.bincount(item, self.available[annotator], self._seen.shape[0])
            return self.available.sum() - taken
        used = self._pairs.multiply(_table(item, annotator, self._seen.shape))
        return self._pairs.sum(axis=1) - used.sum(axis=1)

    def dense(self) -> np.ndarray:
        """`[I, M]` bool of the available pairs, for a strategy that is dense anyway."""
        if self._pairs is None:
            return np.broadcast_to(self.available, self._seen.shape)
        return self._pairs.toarray()


def _table(row: Array, column: Array, shape: tuple[int, int]) -> scipy.sparse.csr_array:
    return scipy.sparse.csr_array((np.ones(len(row), bool), (row, column)), shape=shape)


def _row(table: scipy.sparse.csr_array, row: int) -> np.ndarray:
    return table.indices[table.indptr[row] : table.indptr[row + 1]]
