"""The same multi-label answers as entries, as answer sheets and as a dense tensor."""

import dataclasses

import jax
import numpy as np
from jax.typing import ArrayLike

from jaxcrowd.annotations import Annotations, Array, MultiLabelAnnotations
from jaxcrowd.numerics.padding import bucket, pad_rows
from jaxcrowd.numerics.shapes import check_shape


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class Sheets:
    """One row for each (item, annotator) pair: `value[p, k]` is 1, -1, or 0 for not asked."""

    item: Array
    annotator: Array
    value: Array
    num_items: int = dataclasses.field(metadata={"static": True})
    num_annotators: int = dataclasses.field(metadata={"static": True})

    def labelled(self, label: Array, num_classes: int) -> Annotations:
        """Single-label answers in which each sheet gives its `label`."""
        sizes = self.num_items, self.num_annotators, num_classes
        return Annotations(self.item, self.annotator, label, *sizes)


def from_tensor(tensor: ArrayLike) -> MultiLabelAnnotations:
    """The entries of an `[items, classes, annotators]` tensor of 1, -1 and 0 (not asked)."""
    values = np.asarray(tensor)
    check_shape("tensor", values, (None, None, None), "[items, classes, annotators]")
    if not np.isin(values, (-1, 0, 1)).all():
        raise ValueError("expected a tensor [items, classes, annotators] of 1, -1 and 0")
    item, annotator = np.array(np.nonzero(values.any(axis=1)), np.int32)
    rows = values[item, :, annotator]
    pair, label = np.array(np.nonzero(rows), np.int32)
    value = rows[pair, label].astype(np.int8)
    num_items, num_classes, num_annotators = values.shape
    sizes = num_items, num_annotators, num_classes
    return MultiLabelAnnotations(item, annotator, pair, label, value, *sizes, untagged_is_no=False)


def unpadded(annotations: MultiLabelAnnotations) -> MultiLabelAnnotations:
    """NumPy arrays without padding, and without the noes that `untagged_is_no` implies."""
    a = jax.tree.map(np.asarray, annotations)
    real = a.annotator >= 0
    kept = real[a.pair] & (a.value > 0 if a.untagged_is_no else a.value != 0)
    if real.all() and kept.all():
        return a
    return dataclasses.replace(
        a,
        item=a.item[real],
        annotator=a.annotator[real],
        pair=(np.cumsum(real, dtype=np.int32) - 1)[a.pair[kept]],
        label=a.label[kept],
        value=a.value[kept],
    )


def to_sheets(annotations: MultiLabelAnnotations) -> Sheets:
    """The answers as sheets, with every size but the classes rounded up to a bucket."""
    a = unpadded(annotations)
    num_pairs, num_items = len(a.item), bucket(a.num_items)
    value = np.zeros((bucket(num_pairs), a.num_classes), np.int8)
    value[:num_pairs] = -1 if a.untagged_is_no else 0
    value[a.pair, a.label] = a.value
    item, annotator = pad_rows(a.item, len(value), num_items - 1), pad_rows(a.annotator, len(value))
    return Sheets(item, annotator, value, num_items, bucket(a.num_annotators))


def to_tensor(annotations: MultiLabelAnnotations) -> np.ndarray:
    """The answers as an `[items, classes, annotators]` tensor of 1, -1 and 0 (not asked)."""
    a = unpadded(annotations)
    tensor = np.zeros((a.num_items, a.num_classes, a.num_annotators), np.int8)
    if a.untagged_is_no:
        tensor[a.item, :, a.annotator] = -1
    tensor[a.item[a.pair], a.label, a.annotator[a.pair]] = a.value
    return tensor


def vote_counts(annotations: MultiLabelAnnotations) -> tuple[np.ndarray, np.ndarray]:
    """For each item and class, the number of yeses and (to be broadcast) of answers."""
    a = unpadded(annotations)
    item = a.item[a.pair]
    yeses = np.zeros((a.num_items, a.num_classes), np.float32)
    np.add.at(yeses, (item, a.label), (a.value > 0).astype(np.float32))
    if a.untagged_is_no:
        return yeses, np.bincount(a.item, minlength=a.num_items).astype(np.float32)[:, None]
    answers = np.zeros_like(yeses)
    np.add.at(answers, (item, a.label), np.float32(1))
    return yeses, answers


def with_explicit_noes(annotations: MultiLabelAnnotations) -> MultiLabelAnnotations:
    """The same unpadded lists of ticks with an entry for every no."""
    a = annotations
    value = np.full((len(a.item), a.num_classes), -1, np.int8)
    value[a.pair, a.label] = a.value
    pair, label = np.indices(value.shape, np.int32).reshape(2, -1)
    return dataclasses.replace(a, pair=pair, label=label, value=value.ravel(), untagged_is_no=False)
