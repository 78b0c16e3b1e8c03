"""What every multi-label method is given, and what it declares."""

import dataclasses
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import numpy as np

from jaxcrowd.annotations import Annotations, Array, MultiLabelAnnotations
from jaxcrowd.dependence.groups import Groups
from jaxcrowd.errors import InputError
from jaxcrowd.multilabel.layouts import to_rows, to_tensor, unpadded
from jaxcrowd.numerics.padding import bucket, pad_rows
from jaxcrowd.numerics.scaling import standardiser
from jaxcrowd.numerics.shapes import check_shape

# The dense methods hold about a dozen float32 arrays of their largest shape.
MAX_DENSE_ENTRIES = 50_000_000
_WORKING_BYTES = 48
MAX_RESULT_CELLS = 500_000_000


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class Sheets:
    """One row for each (item, annotator) pair: `value[p, k]` is 1, -1, or 0 for not asked.

    `gold` is `[num_items, classes]`, as in `Problem`.
    """

    item: Array
    annotator: Array
    value: Array
    gold: Array
    num_items: int = dataclasses.field(metadata={"static": True})
    num_annotators: int = dataclasses.field(metadata={"static": True})

    def labelled(self, label: Array, num_classes: int) -> Annotations:
        """Single-label answers in which each sheet gives its `label`."""
        sizes = self.num_items, self.num_annotators, num_classes
        return Annotations(self.item, self.annotator, label, *sizes)


class Problem(NamedTuple):
    """Checked and unpadded input.

    Attributes:
        method: The name that the user chose, for messages.
        annotations: The answers.
        answered: `[items]`, whether an item has any.
        gold: `[items, classes]`, 1, -1, or 0 for unknown.
        features: `[items, features]`, standardised; zeros for an item without.
        has_features: `[items]`.
        history: The arrays of a `TagModel` of earlier batches.
        learn: Whether these answers teach the model, or `history` is only applied to them.
    """

    method: str
    annotations: MultiLabelAnnotations
    answered: np.ndarray
    gold: np.ndarray
    features: np.ndarray | None
    has_features: np.ndarray
    history: dict[str, np.ndarray] | None = None
    learn: bool = True

    def require_room(self, **sizes: int) -> None:
        """Refuses, before it is allocated, a dense array whose named sizes are too large."""
        entries = float(np.prod(list(sizes.values()), dtype=float))
        if entries > MAX_DENSE_ENTRIES:
            shape = " x ".join(f"{n:,} {name.replace('_', ' ')}" for name, n in sizes.items())
            raise InputError(
                f"{self.method} needs a dense tensor of {shape} = {entries:,.0f} entries (about "
                f"{entries * _WORKING_BYTES / 1e9:,.1f} GB to work on), past the limit of "
                f"{MAX_DENSE_ENTRIES:,}; use method auto, which needs memory only for the "
                "answers and the result"
            )

    def require_result_room(self) -> None:
        """Refuses a job whose result alone is too large."""
        a = self.annotations
        if a.num_items * a.num_classes > MAX_RESULT_CELLS:
            raise InputError(
                f"{a.num_items:,} items x {a.num_classes:,} classes are more than the "
                f"{MAX_RESULT_CELLS:,} decisions that a result can hold; split the job by item"
            )

    def require_features(self) -> np.ndarray:
        if self.features is None:
            raise InputError(f"{self.method} learns from features: give some, or use method auto")
        return self.features

    def sheets(self) -> Sheets:
        """The answers as sheets, with every size but the classes rounded up to a bucket."""
        a = self.annotations
        self.require_room(answer_sheets=len(a.item), classes=a.num_classes)
        size, num_items = bucket(len(a.item)), bucket(a.num_items)
        item, annotator = pad_rows(a.item, size, num_items - 1), pad_rows(a.annotator, size)
        value, gold = pad_rows(to_rows(a), size), pad_rows(self.gold, num_items)
        return Sheets(item, annotator, value, gold, num_items, bucket(a.num_annotators))

    def tensor(self) -> np.ndarray:
        """The answers as `[items, classes, annotators]`."""
        a = self.annotations
        self.require_room(items=a.num_items, classes=a.num_classes, annotators=a.num_annotators)
        return to_tensor(a)


class TagFit(NamedTuple):
    """What a method made of a `Problem`: fields of `MultiLabelConsensus`, and its own state."""

    probabilities: np.ndarray
    description: str
    arrays: dict[str, np.ndarray] | None = None
    groups: Groups | None = None
    warnings: tuple[str, ...] = ()


@dataclasses.dataclass(frozen=True)
class TagAggregator:
    """An entry of `registry.TAG_METHODS`.

    Attributes:
        title: What it does, for notices.
        model_fn: From a `Problem` to probabilities `[items, classes]`, perhaps with padded rows.
        uses_features: If false, `run` uses them to label only what nobody answered.
    """

    title: str
    model_fn: Callable[[Problem], Any]
    uses_features: bool = False

    def fit(self, problem: Problem) -> TagFit:
        padded = np.asarray(self.model_fn(problem))
        return TagFit(np.clip(padded[: problem.annotations.num_items], 0, 1), self.title)


def pose(
    method: str,
    annotations: MultiLabelAnnotations,
    gold: np.ndarray | None,
    features: np.ndarray | None,
    has_features: np.ndarray | None,
    *,
    is_later: bool = False,
) -> Problem:
    """Checks the arguments of `run`. In a batch that `is_later`, a model knows about absence."""
    a = unpadded(annotations)
    if not len(a.item) or not a.num_classes or not (a.untagged_is_no or len(a.value)):
        raise InputError("there are no answers about any label")
    if not a.untagged_is_no and not is_later and (a.value > 0).all():
        raise InputError(
            "every answer is a yes and a label left out counts as unknown, so nothing can be "
            "learned about absence; if annotators saw all the labels, pass --untagged no "
            "(untagged='no' in Python)"
        )
    answered = np.zeros(a.num_items, bool)
    answered[a.item if a.untagged_is_no else a.item[a.pair]] = True
    if gold is None:
        gold = np.broadcast_to(np.int8(0), (a.num_items, a.num_classes))  # Takes no memory.
    else:
        check_shape("gold", gold, (a.num_items, a.num_classes), "[I, K]", error=InputError)
        if not np.isin(gold, (-1, 0, 1)).all():
            raise InputError("gold must be 1, -1 or 0")
        gold = np.asarray(gold, np.int8)
    if features is None:
        return Problem(method, a, answered, gold, None, np.zeros(a.num_items, bool))
    features = np.asarray(features)
    real = np.ones(a.num_items, bool) if has_features is None else np.asarray(has_features, bool)
    check_shape("features", features, (a.num_items, None), "a row for each item", error=InputError)
    check_shape("has_features", real, (a.num_items,), "[I]", error=InputError)
    if not features.size:
        raise InputError("features must have at least one column")
    if not np.isfinite(features[real]).all():
        raise InputError("features must be finite: fill in or drop the missing values")
    if not (real & answered).any():
        raise InputError("no item has both features and answers: check that their ids match")
    scaled = standardiser(features[real & answered])(features).astype(np.float32)
    return Problem(method, a, answered, gold, np.where(real[:, None], scaled, 0), real)
