"""Who gave which label to which item, as integer arrays."""

import dataclasses
from typing import Self, TypeAlias

import jax
import numpy as np
from jax.typing import ArrayLike

Array: TypeAlias = jax.Array | np.ndarray


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class Annotations:
    """Single-label answers: `annotator[n]` gave `label[n]` to `item[n]`.

    A pytree whose sizes are static. A label of -1 is no answer, and no result depends on such
    rows. An (item, annotator) pair has at most one answer.

    >>> Annotations.from_matrix([[0, 1], [-1, 1]]).item
    array([0, 0, 1], dtype=int32)
    """

    item: Array
    annotator: Array
    label: Array
    num_items: int = dataclasses.field(metadata={"static": True})
    num_annotators: int = dataclasses.field(metadata={"static": True})
    num_classes: int = dataclasses.field(metadata={"static": True})

    @classmethod
    def from_matrix(cls, labels: ArrayLike, *, num_classes: int | None = None) -> Self:
        """From an `[items, annotators]` integer matrix in which -1 is no answer."""
        matrix = np.asarray(labels)
        if matrix.ndim != 2 or not np.issubdtype(matrix.dtype, np.integer):
            raise ValueError(
                f"expected integer labels [items, annotators], got {matrix.dtype} {matrix.shape}"
            )
        if num_classes is None:
            num_classes = int(matrix.max(initial=0)) + 1
        if matrix.min(initial=0) < -1 or matrix.max(initial=0) >= num_classes:
            raise ValueError(f"labels must lie between -1 and {num_classes - 1}")
        answered = np.nonzero(matrix >= 0)
        item, annotator, label = (a.astype(np.int32) for a in (*answered, matrix[answered]))
        return cls(item, annotator, label, matrix.shape[0], matrix.shape[1], num_classes)


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class MultiLabelAnnotations:
    """Multi-label answers: yes, no or not asked, for each item, annotator and class.

    `item[p]` and `annotator[p]` list the distinct pairs that answered. Entry `e` says that pair
    `pair[e]` gave `value[e]` (1 for yes, -1 for no) on class `label[e]`, at most once. A class
    with no entry is a no when `untagged_is_no`, and not asked otherwise; so a list of ticked boxes
    takes memory for the ticks alone. A pair whose annotator is -1, or an entry whose value is 0,
    is padding.
    """

    item: Array
    annotator: Array
    pair: Array
    label: Array
    value: Array
    num_items: int = dataclasses.field(metadata={"static": True})
    num_annotators: int = dataclasses.field(metadata={"static": True})
    num_classes: int = dataclasses.field(metadata={"static": True})
    untagged_is_no: bool = dataclasses.field(metadata={"static": True})
