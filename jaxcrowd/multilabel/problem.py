"""What every multi-label method is given."""

from typing import NamedTuple

import numpy as np

from jaxcrowd.annotations import MultiLabelAnnotations
from jaxcrowd.errors import InputError
from jaxcrowd.multilabel.features import standardised
from jaxcrowd.multilabel.layouts import unpadded

# The dense methods hold about a dozen float32 arrays of their largest shape.
MAX_DENSE_ENTRIES = 50_000_000
_WORKING_BYTES = 48
MAX_RESULT_CELLS = 500_000_000


class Problem(NamedTuple):
    """Checked and unpadded input.

    Attributes:
        method: The name that the user chose, for messages.
        annotations: The answers.
        answered: `[items]`, whether an item has any.
        gold: `[items, classes]`, 1, -1, or 0 for unknown.
        features: `[items, features]`, standardised; zeros for an item without.
        has_features: `[items]`.
    """

    method: str
    annotations: MultiLabelAnnotations
    answered: np.ndarray
    gold: np.ndarray | None
    features: np.ndarray | None
    has_features: np.ndarray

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

    def padded_gold(self, num_items: int) -> np.ndarray:
        """The gold labels, none being known by default, for `num_items` rows."""
        gold = np.zeros((num_items, self.annotations.num_classes), np.int8)
        if self.gold is not None:
            gold[: len(self.gold)] = self.gold
        return gold


def pose(
    method: str,
    annotations: MultiLabelAnnotations,
    gold: np.ndarray | None,
    features: np.ndarray | None,
    has_features: np.ndarray | None,
) -> Problem:
    """Checks the arguments of `run`."""
    a = unpadded(annotations)
    if not len(a.item) or not a.num_classes or not (a.untagged_is_no or len(a.value)):
        raise InputError("there are no answers about any label")
    if not a.untagged_is_no and (a.value > 0).all():
        raise InputError(
            "every answer is a yes and a label left out counts as unknown, so nothing can be "
            "learned about absence; if annotators saw all the labels, pass --untagged no "
            "(untagged='no' in Python)"
        )
    answered = np.zeros(a.num_items, bool)
    answered[a.item if a.untagged_is_no else a.item[a.pair]] = True
    if gold is not None:
        gold = np.asarray(gold)
        if gold.shape != (a.num_items, a.num_classes) or not np.isin(gold, (-1, 0, 1)).all():
            raise InputError(
                f"gold must be 1, -1 or 0 in shape {(a.num_items, a.num_classes)}, "
                f"got shape {gold.shape}"
            )
        gold = gold.astype(np.int8)
    if features is None:
        return Problem(method, a, answered, gold, None, np.zeros(a.num_items, bool))
    features = np.asarray(features)
    real = np.ones(a.num_items, bool) if has_features is None else np.asarray(has_features, bool)
    if (
        features.ndim != 2
        or not features.size
        or len(features) != a.num_items
        or real.shape != answered.shape
    ):
        raise InputError(
            f"features must have a row for each of {a.num_items} items, got shape {features.shape}"
        )
    if not np.isfinite(features[real]).all():
        raise InputError("features must be finite: fill in or drop the missing values")
    if not (real & answered).any():
        raise InputError("no item has both features and answers: check that their ids match")
    features = np.where(real[:, None], standardised(features, real & answered), 0)
    return Problem(method, a, answered, gold, features, real)
