"""Goodness of fit: held-out log-likelihood, and the correlation of residuals within items."""

import numpy as np

from jaxcrowd.aggregation.hierarchical import HierarchicalFit
from jaxcrowd.annotations import Annotations

_MAX_VALUES = 2_000_000
_MAX_RANKS = 6
# A fit absorbs most of the errors that annotators share, taking them for the truth, so the
# correlation left in its residuals understates theirs by about this factor.
CORRELATION_BIAS = 6.0


def likelihood(fit: HierarchicalFit, annotator: np.ndarray, label: np.ndarray) -> np.ndarray:
    """`[n, true]`: the probability of each answer under each class."""
    if fit.confusion is not None:
        return np.asarray(fit.confusion)[annotator, label]
    return _coin(fit, annotator, label)


def held_out_scores(fit: HierarchicalFit, annotations: Annotations, rows: np.ndarray) -> np.ndarray:
    """The log-probability of answers that `fit` did not see."""
    item, annotator, label = _columns(annotations, rows)
    joint = np.asarray(fit.probabilities)[item] * likelihood(fit, annotator, label)
    return np.log(joint.sum(1) + 1e-30)


def chance_of_right(fit: HierarchicalFit, annotator: np.ndarray) -> np.ndarray:
    """`[n, true]`: the probability that each annotator gets each class right."""
    if fit.confusion is not None:
        return np.einsum("nkk->nk", np.asarray(fit.confusion)[annotator])
    return np.repeat(np.asarray(fit.accuracy)[annotator, None], len(fit.log_shares), axis=1)


def residual_sums(fit: HierarchicalFit, annotations: Annotations, gold: np.ndarray) -> np.ndarray:
    """Sums for `correlation`, which add up over batches.

    A residual is an answer, one-hot, less what the model expects for the item's class. Residuals
    of one item's answers are uncorrelated if the model holds.
    """
    num_classes = annotations.num_classes
    rows = sample(annotations, np.asarray(annotations.label) >= 0)
    item, annotator, label = _columns(annotations, rows[np.argsort(annotations.item[rows])])
    if len(item) == 0:
        return np.zeros(3)
    items, starts, slot = np.unique(item, return_index=True, return_inverse=True)
    probabilities = np.asarray(fit.probabilities)[items]
    product, scale = np.zeros(len(items)), np.zeros(len(items))
    for true in np.argsort(-probabilities, axis=1, kind="stable").T[:_MAX_RANKS]:
        if fit.confusion is None:
            expected = _coin(fit, annotator, true[slot])
        else:
            expected = np.asarray(fit.confusion)[annotator, :, true[slot]]
        residual = (label[:, None] == np.arange(num_classes)) - expected
        spread = np.sqrt(np.maximum(1 - (expected**2).sum(1, keepdims=True), 0))
        weight = probabilities[np.arange(len(items)), true]
        product += weight * _sum_over_pairs(residual, starts)
        scale += weight * _sum_over_pairs(spread, starts)
    # Weight an item by its number of answers, not of pairs of answers.
    sizes = np.bincount(slot)
    product, scale = product / sizes, scale / sizes
    product[gold[items] >= 0] /= CORRELATION_BIAS  # Gold items need no bias correction.
    noise = product - scale * product.sum() / max(scale.sum(), 1e-9)
    return np.array([product.sum(), scale.sum(), np.sum(noise**2)])


def correlation(sums: np.ndarray) -> float:
    """The correlation between errors on one item, less a standard error; at least 0."""
    product, scale, variance = sums
    return float(np.clip((product - np.sqrt(variance)) / (scale + 1), 0, 1))


def sample(annotations: Annotations, wanted: np.ndarray) -> np.ndarray:
    """The `wanted` rows, or those of a sample of items if `[rows, K]` would be large."""
    share = _MAX_VALUES / (annotations.num_classes * max(int(wanted.sum()), 1))
    if share < 1:
        wanted = wanted & (scramble(np.asarray(annotations.item)) < int(share * 2**32))
    return np.flatnonzero(wanted)


def scramble(codes: np.ndarray) -> np.ndarray:
    """A 32-bit hash: random-looking choices that do not depend on the order of the rows."""
    mixed = codes.astype(np.uint32) + np.uint32(1)
    for _ in range(2):
        mixed *= np.uint32(0x45D9F3B)
        mixed ^= mixed >> np.uint32(16)
    return mixed


def _columns(annotations: Annotations, rows: np.ndarray) -> list[np.ndarray]:
    columns = annotations.item, annotations.annotator, annotations.label
    return [np.asarray(column)[rows] for column in columns]


def _coin(fit: HierarchicalFit, annotator: np.ndarray, peak: np.ndarray) -> np.ndarray:
    num_classes = len(fit.log_shares)
    accuracy = np.asarray(fit.accuracy)[annotator, None]
    wrong = (1 - accuracy) / max(num_classes - 1, 1)
    return np.where(peak[:, None] == np.arange(num_classes), accuracy, wrong)


def _sum_over_pairs(vectors: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """For each run of rows, the sum of inner products between distinct rows."""
    total = np.add.reduceat(vectors, starts)
    return (total**2).sum(1) - np.add.reduceat((vectors**2).sum(1), starts)
