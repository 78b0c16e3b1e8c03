"""Answers laid out in rows of equal width, ready to be batched."""

import dataclasses
from typing import Self

import jax
import jax.numpy as jnp
import numpy as np

from jaxcrowd.annotations import Annotations, Array
from jaxcrowd.numerics.shapes import check_shape


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class Crowd:
    """`N` rows of up to `R` answers. An item with more than `R` answers takes several rows.

    Attributes:
        item: `[N]`, each row's index into the features.
        labels: `[N, R]`; -1 is no answer.
        annotators: `[N, R]`, or None when column `j` is annotator `j`.
        targets: `[N]` classes (-1 for none) or `[N, K]` probabilities, for supervised methods.
    """

    item: Array
    labels: Array
    annotators: Array | None
    targets: Array | None
    num_items: int = dataclasses.field(metadata={"static": True})
    num_annotators: int = dataclasses.field(metadata={"static": True})
    num_classes: int = dataclasses.field(metadata={"static": True})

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
        answered = np.flatnonzero(np.asarray(annotations.label) >= 0)
        answered = answered[np.argsort(np.asarray(annotations.item)[answered], kind="stable")]
        item = np.asarray(annotations.item)[answered]
        counts = np.bincount(item, minlength=annotations.num_items)
        if width is None:
            mean = len(item) / max(int(np.count_nonzero(counts)), 1)
            width = max(1, min(int(counts.max(initial=0)), int(2 * mean)))
        num_rows = -(-counts // width)
        rank = np.arange(len(item)) - (np.cumsum(counts) - counts)[item]
        slot = ((np.cumsum(num_rows) - num_rows)[item] + rank // width, rank % width)
        labels = np.full((num_rows.sum(), width), -1, np.int32)
        annotators = np.zeros_like(labels)
        labels[slot] = np.asarray(annotations.label)[answered]
        annotators[slot] = np.asarray(annotations.annotator)[answered]
        row_item = np.repeat(np.arange(annotations.num_items, dtype=np.int32), num_rows)
        sizes = (annotations.num_items, annotations.num_annotators, annotations.num_classes)
        return cls(row_item, labels, annotators, None, *sizes)

    def repeated(self, num_runs: int) -> Self:
        """The same crowd for each of several runs."""
        return jax.tree.map(lambda x: np.broadcast_to(x, (num_runs, *x.shape)), self)

    def votes(self) -> jax.Array:
        """`[items, K]`: how many answers gave each label."""
        votes = jnp.zeros((self.num_items, self.num_classes))
        return votes.at[self.item[:, None], self.labels].add((self.labels >= 0) * 1.0)

    def answers_by_annotator(self) -> jax.Array:
        """`[M]`: how many answers each annotator gave."""
        answered = jnp.asarray(self.labels >= 0, float)
        if self.annotators is None:
            return answered.sum(0)
        return jnp.zeros(self.num_annotators).at[self.annotators].add(answered)
