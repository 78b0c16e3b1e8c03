"""The same multi-label answers as entries, as dense rows and as a dense tensor."""

import dataclasses

import jax
import numpy as np
from jax.typing import ArrayLike

from jaxcrowd.annotations import MultiLabelAnnotations
from jaxcrowd.numerics.shapes import check_shape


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


def to_rows(a: MultiLabelAnnotations) -> np.ndarray:
    """Unpadded answers as `[pairs, classes]` of 1, -1 and 0 (not asked)."""
    rows = np.full((len(a.item), a.num_classes), -1 if a.untagged_is_no else 0, np.int8)
    rows[a.pair, a.label] = a.value
    return rows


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
