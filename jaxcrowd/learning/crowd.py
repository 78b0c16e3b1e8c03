"""Answers laid out in rows of equal width, ready to be batched."""

import dataclasses
from typing import Self

import jax
import jax.numpy as jnp
import numpy as np

from jaxcrowd.annotations import Annotations, Array, Comparisons, Ratings
from jaxcrowd.numerics.shapes import check_shape


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class Crowd:
    """`N` rows of up to `R` answers. An item with more than `R` answers takes several rows.

    Attributes:
        item: `[N]`, each row's index into the features; `[N, 2]` if a row is about a pair.
        labels: `[N, R]` classes, of which -1 is no answer; or ratings or outcomes, of which NaN is.
        annotators: `[N, R]`, or None when column `j` is annotator `j`.
        targets: `[N]` classes (-1 for none) or `[N, K]` probabilities, for supervised methods.
        num_classes: The network's outputs: 1 for a score.
        weights, sides: `[N, R]` or None, as `losses.student_t` and `losses.davidson` take them.
    """

    item: Array
    labels: Array
    annotators: Array | None
    targets: Array | None
    num_items: int = dataclasses.field(metadata={"static": True})
    num_annotators: int = dataclasses.field(metadata={"static": True})
    num_classes: int = dataclasses.field(metadata={"static": True})
    weights: Array | None = None
    sides: Array | None = None

    @classmethod
    def from_matrix(cls, labels: Array, *, num_classes: int) -> Self:
        """From `[items, annotators]` labels; works under `jit` and `vmap`."""
        check_shape("labels", labels, (None, None), "[items, annotators]")
        num_items, num_annotators = labels.shape
        item = jnp.arange(num_items)
        return cls(item, labels, None, None, num_items, num_annotators, num_classes)

    @classmethod
    def from_annotations(cls, annotations: Annotations, *, width: int | None = None) -> Self:
        """Packs sparse answers. The default width keeps the slots under 3 times the answers."""
        a = jax.tree.map(lambda x: np.asarray(x)[np.asarray(annotations.label) >= 0], annotations)
        rows = _Packing(a.item, width)
        labels, annotators = rows.of(a.label, np.int32, -1), rows.of(a.annotator, np.int32)
        item, sizes = rows.key.astype(np.int32), (a.num_items, a.num_annotators, a.num_classes)
        return cls(item, labels, annotators, None, *sizes)

    @classmethod
    def from_ratings(cls, ratings: Ratings, *, width: int | None = None) -> Self:
        """Packs ratings, as `from_annotations` does classes.

        >>> Crowd.from_ratings(Ratings.from_matrix([[4, 5], [np.nan, 2]])).labels.tolist()
        [[4.0, 5.0], [2.0, nan]]
        """
        a = jax.tree.map(lambda x: np.asarray(x)[~np.isnan(ratings.value)], ratings)
        rows = _Packing(a.item, width)
        labels, annotators = rows.of(a.value, np.float32, np.nan), rows.of(a.annotator, np.int32)
        item, weights = rows.key.astype(np.int32), (~np.isnan(labels)).astype(np.float32)
        return cls(item, labels, annotators, None, a.num_items, a.num_annotators, 1, weights)

    @classmethod
    def from_comparisons(cls, comparisons: Comparisons, *, width: int | None = None) -> Self:
        """Packs the answers on the same two items into a row, whichever was shown left.

        >>> crowd = Crowd.from_comparisons(Comparisons.from_outcomes([0, 1], [1, 0], [1, 1]))
        >>> crowd.item.tolist(), crowd.labels.tolist(), crowd.sides.tolist()
        ([[0, 1]], [[1.0, 0.0]], [[1.0, -1.0]])
        """
        a = jax.tree.map(lambda x: np.asarray(x)[np.asarray(comparisons.weight) > 0], comparisons)
        first, second = np.sort([a.left, a.right], axis=0).astype(np.int64)
        rows, swapped = _Packing(first * a.num_items + second, width), a.left > a.right
        item = np.stack(np.divmod(rows.key, a.num_items), axis=1).astype(np.int32)
        labels = rows.of(np.where(swapped, 1 - a.outcome, a.outcome), np.float32, np.nan)
        annotators, weights = rows.of(a.annotator, np.int32), rows.of(a.weight, np.float32)
        sides = rows.of(np.where(swapped, -1, 1) * a.has_sides, np.float32)
        return cls(item, labels, annotators, None, a.num_items, a.num_annotators, 1, weights, sides)

    def repeated(self, num_runs: int) -> Self:
        """The same crowd for each of several runs."""
        return jax.tree.map(lambda x: np.broadcast_to(x, (num_runs, *x.shape)), self)

    def votes(self) -> jax.Array:
        """`[items, K]`: how many answers gave each label."""
        votes = jnp.zeros((self.num_items, self.num_classes))
        return votes.at[self.item[:, None], self.labels].add((self.labels >= 0) * 1.0)

    def answers_by_annotator(self) -> jax.Array:
        """`[M]`: how many answers each annotator gave."""
        are_classes = jnp.issubdtype(self.labels.dtype, jnp.integer)
        answered = jnp.asarray(self.labels >= 0 if are_classes else ~jnp.isnan(self.labels), float)
        if self.annotators is None:
            return answered.sum(0)
        return jnp.zeros(self.num_annotators).at[self.annotators].add(answered)


class _Packing:
    """A slot for each answer, in rows whose answers share a key. `key [N]` is each row's."""

    def __init__(self, keys: np.ndarray, width: int | None) -> None:
        self._order = np.argsort(keys, kind="stable")
        distinct, counts = np.unique(keys, return_counts=True)
        if width is None:
            mean = len(keys) / max(len(distinct), 1)
            width = max(1, min(int(counts.max(initial=0)), int(2 * mean)))
        num_rows = -(-counts // width)
        rank = np.arange(len(keys)) - np.repeat(np.cumsum(counts) - counts, counts)
        self._slot = np.repeat(np.cumsum(num_rows) - num_rows, counts) + rank // width, rank % width
        self.key, self._width = np.repeat(distinct, num_rows), width

    def of(self, values: np.ndarray, dtype: type, fill: float = 0) -> np.ndarray:
        packed: np.ndarray = np.full((len(self.key), self._width), fill, dtype)
        packed[self._slot] = values[self._order]
        return packed
