"""Scores of predictions against true labels. Pure, jittable and vmappable.

Multi-label arguments are `[items, classes]`: `truth` and `present` are boolean (or positive for
present), and `scores` rank an item's classes. The conventions for ties and for empty sets are
those of scikit-learn, with `zero_division=0`.
"""

import jax
import jax.numpy as jnp
from jax.typing import ArrayLike

from jaxcrowd.numerics.shapes import check_shape

__all__ = [
    "average_precision",
    "calibration_error",
    "hamming_loss",
    "macro_f1",
    "micro_f1",
    "ranking_loss",
    "top_true_k",
]


def calibration_error(
    probabilities: ArrayLike, labels: ArrayLike, *, num_bins: int = 10
) -> jax.Array:
    """Expected gap between the top probability and accuracy, over equal-width bins, in 0..1.

    Args:
        probabilities: `[items, classes]`.
        labels: `[items]` true classes; an item with -1 is left out.
        num_bins: Bins are open below and closed above.

    >>> float(calibration_error([[0.75, 0.25], [0.25, 0.75]], [0, 0]))
    0.25
    """
    probabilities, labels = jnp.asarray(probabilities), jnp.asarray(labels)
    check_shape("probabilities", probabilities, (None, None), "[items, classes]")
    check_shape("labels", labels, probabilities.shape[:1], "[items]")
    confidence, known = probabilities.max(axis=1), labels >= 0
    gap = jnp.where(known, (probabilities.argmax(axis=1) == labels) - confidence, 0)
    bins = jnp.clip(jnp.ceil(confidence * num_bins).astype(int) - 1, 0, num_bins - 1)
    return jnp.abs(jax.ops.segment_sum(gap, bins, num_bins)).sum() / known.sum()


def top_true_k(scores: ArrayLike, truth: ArrayLike) -> jax.Array:
    """Marks each item's k best classes, k being its true number of labels: the CRIA paper's rule.

    It reads the truth, so it serves only to compare rankings. Ties go to the earlier class.

    >>> top_true_k([[0.1, 0.3, 0.2]], [[1, 1, 0]]).tolist()
    [[False, True, True]]
    """
    scores, truth = _matching(scores, truth)
    rank = jnp.argsort(jnp.argsort(scores, axis=1, descending=True), axis=1)
    return rank < truth.sum(axis=1, keepdims=True)


def macro_f1(present: ArrayLike, truth: ArrayLike) -> jax.Array:
    """The mean over classes of F1; a class that is never true or predicted scores 0."""
    return _f1(present, truth, axis=0).mean()


def micro_f1(present: ArrayLike, truth: ArrayLike) -> jax.Array:
    """F1 over all (item, class) cells."""
    return _f1(present, truth, axis=None)


def hamming_loss(present: ArrayLike, truth: ArrayLike) -> jax.Array:
    """The share of (item, class) cells that are wrong."""
    present, truth = _matching(present, truth)
    return ((present > 0) != truth).mean()


def average_precision(scores: ArrayLike, truth: ArrayLike) -> jax.Array:
    """The mean share of true labels among the classes ranked at or above a true label.

    An item with no true label scores 1.
    """
    scores, truth = _matching(scores, truth)
    precision = _at_or_above(scores, truth) / _at_or_above(scores, jnp.ones_like(truth))
    count = truth.sum(axis=1)
    return jnp.where(count > 0, (precision * truth).sum(axis=1) / jnp.maximum(count, 1), 1).mean()


def ranking_loss(scores: ArrayLike, truth: ArrayLike) -> jax.Array:
    """The mean share of (present, absent) pairs of classes that are tied or in the wrong order."""
    scores, truth = _matching(scores, truth)
    wrong = (_at_or_above(scores, ~truth) * truth).sum(axis=1)
    return (wrong / jnp.maximum(truth.sum(axis=1) * (~truth).sum(axis=1), 1)).mean()


def _matching(values: ArrayLike, truth: ArrayLike) -> tuple[jax.Array, jax.Array]:
    values, truth = jnp.asarray(values), jnp.asarray(truth)
    check_shape("truth", truth, (None, None), "[items, classes]")
    check_shape("predictions", values, truth.shape, "[items, classes], like truth")
    return values, truth > 0


def _f1(present: ArrayLike, truth: ArrayLike, *, axis: int | None) -> jax.Array:
    present, truth = _matching(present, truth)
    present = present > 0
    return 2 * (present & truth).sum(axis) / jnp.maximum(present.sum(axis) + truth.sum(axis), 1)


def _at_or_above(scores: jax.Array, counted: jax.Array) -> jax.Array:
    """For each cell, how many counted classes of its item score at least as much."""
    scores = scores.astype(float)
    ordered = jnp.sort(jnp.where(counted, scores, jnp.inf), axis=1)
    return counted.sum(axis=1, keepdims=True) - jax.vmap(jnp.searchsorted)(ordered, scores)
