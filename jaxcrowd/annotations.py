"""Who gave which answer about which item, as arrays."""

import dataclasses
from collections.abc import Iterable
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


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class Ratings:
    """Numeric answers: `annotator[n]` gave `value[n]` to `item[n]`. A value of NaN is padding.

    An (item, annotator) pair has at most one answer. `levels` are the rising values of a short
    scale, such as 1 to 5, of which every answer is one; a continuous scale has none.

    >>> Ratings.from_matrix([[4, 5], [np.nan, 2]]).value.tolist()
    [4.0, 5.0, 2.0]
    """

    item: Array
    annotator: Array
    value: Array
    num_items: int = dataclasses.field(metadata={"static": True})
    num_annotators: int = dataclasses.field(metadata={"static": True})
    levels: tuple[float, ...] = dataclasses.field(default=(), metadata={"static": True})

    @classmethod
    def from_matrix(cls, values: ArrayLike, *, levels: Iterable[float] = ()) -> Self:
        """From an `[items, annotators]` matrix in which NaN is no answer."""
        matrix, levels = np.asarray(values, float), tuple(map(float, levels))
        if matrix.ndim != 2 or np.isinf(matrix).any():
            raise ValueError(f"expected finite values [items, annotators], got {matrix.shape}")
        answered = np.nonzero(~np.isnan(matrix))
        if levels and not (np.isin(matrix[answered], levels).all() and all(np.diff(levels) > 0)):
            raise ValueError(f"levels must rise, and hold every value; they are {levels}")
        item, annotator = (a.astype(np.int32) for a in answered)
        return cls(item, annotator, matrix[answered], matrix.shape[0], matrix.shape[1], levels)


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class Comparisons:
    """Pairwise answers: `annotator[n]` compared the items `left[n]` and `right[n]`.

    Attributes:
        outcome: 1 if the left one won, 0 if the right one did, and 0.5 for a tie.
        weight: What an answer counts for: 0 for padding, and under 1 for a part of a ranking.
        has_sides: Whether `left` was shown first. It was not in a list of winners and losers.
        matchup: A number that the answers on the same two items and the same prompt share, in
            either order. Such answers err together.

    >>> Comparisons.from_outcomes([0, 1, 2], [1, 0, 0], [1, 0.5, 0]).matchup.tolist()
    [0, 1, 2]
    """

    left: Array
    right: Array
    annotator: Array
    outcome: Array
    weight: Array
    has_sides: Array
    matchup: Array
    num_items: int = dataclasses.field(metadata={"static": True})
    num_annotators: int = dataclasses.field(metadata={"static": True})
    num_matchups: int = dataclasses.field(metadata={"static": True})

    @classmethod
    def from_outcomes(
        cls,
        left: ArrayLike,
        right: ArrayLike,
        outcome: ArrayLike,
        *,
        annotator: ArrayLike | None = None,
        matchup: ArrayLike | None = None,
        has_sides: bool = True,
        num_items: int | None = None,
    ) -> Self:
        """From `[N]` arrays; by default of one annotator, with a matchup for each answer."""
        result = np.asarray(outcome, np.float32)
        size = result.size
        annotator = np.zeros(size, int) if annotator is None else annotator
        matchup = np.arange(size) if matchup is None else matchup
        codes = np.stack([np.asarray(each) for each in (left, right, annotator, matchup)])
        if codes.shape[1:] != result.shape or codes.dtype.kind not in "iu" or (codes < 0).any():
            raise ValueError("expected codes [N] of 0 or more, one for each outcome")
        if not np.isin(result, (0, 0.5, 1)).all() or (codes[0] == codes[1]).any():
            raise ValueError("an outcome is 0, 0.5 or 1, between two different items")
        first, second, who, met = codes.astype(np.int32)
        sizes = [int(each.max(initial=-1)) + 1 for each in (codes[:2], who, met)]
        if num_items is not None and num_items < sizes[0]:
            raise ValueError(f"items must lie between 0 and {num_items - 1}")
        weight, sides = np.ones(size, np.float32), np.full(size, has_sides)
        return cls(
            first, second, who, result, weight, sides, met, num_items or sizes[0], *sizes[1:]
        )
