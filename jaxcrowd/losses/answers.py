"""Checking the losses' arguments, and turning answers into safe indices."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax.typing import ArrayLike

from jaxcrowd.numerics.shapes import check_shape


class Answers(NamedTuple):
    """`[B, R]` arrays. The indices are 0 wherever `valid` is false."""

    label: jax.Array
    annotator: jax.Array
    valid: jax.Array
    out_of_range: jax.Array

    def total(self, losses: jax.Array) -> jax.Array:
        """Sums `[B, R]` losses over each item's answers."""
        return jnp.where(self.valid, losses, jnp.where(self.out_of_range, jnp.nan, 0)).sum(-1)


def as_float(values: ArrayLike) -> jax.Array:
    array = jnp.asarray(values)
    return array.astype(jnp.promote_types(array.dtype, jnp.float32))


def count_annotators(labels: ArrayLike, annotators: ArrayLike | None, stated: int | None) -> int:
    if stated is not None:
        return stated
    if annotators is not None:
        raise ValueError("num_annotators is needed when annotators are given")
    return jnp.atleast_1d(jnp.asarray(labels)).shape[-1]


def index_answers(labels: ArrayLike, annotators: ArrayLike | None, sizes: tuple) -> Answers:
    """`sizes` are B, M and K. A B of None allows any number of items."""
    num_items, num_annotators, num_classes = sizes
    label = _as_index("labels", labels)
    check_shape("labels", label, (num_items, None), f"[B, R] = [{num_items or 'B'}, R]")
    if annotators is None:
        check_shape("without annotators, labels", label, (len(label), num_annotators), "[B, M]")
        annotator = jnp.broadcast_to(jnp.arange(num_annotators), label.shape)
    else:
        annotator = _as_index("annotators", annotators)
        check_shape("annotators", annotator, label.shape, "[B, R], like labels")
    valid = (label >= 0) & (label < num_classes) & (annotator >= 0) & (annotator < num_annotators)
    label, annotator, answered = label * valid, annotator * valid, label != -1
    return Answers(label, annotator, valid, answered & ~valid)


def check_arguments(
    logits: ArrayLike, transition: ArrayLike, labels: ArrayLike, annotators: ArrayLike | None
) -> tuple[jax.Array, jax.Array, Answers]:
    """The checked arguments of a loss that has a transition matrix."""
    logits, transition = as_float(logits), as_float(transition)
    check_shape("logits", logits, (None, None), "[B, K]")
    num_items, k = logits.shape
    check_shape("transition", transition, (None, k, k), f"[M, K, K] = [M, {k}, {k}]")
    answers = index_answers(labels, annotators, (num_items, len(transition), k))
    return logits, transition, answers


def mixture_loss(
    logits: jax.Array, log_matrix: jax.Array, answers: Answers, log_scale: ArrayLike = 0.0
) -> jax.Array:
    """`-log sum_k P(answer | k) P(k)`, where `log P(answer | k) = log_matrix - log_scale [K, 1]`.

    Classes go on the first axis and items on the last: a CPU vectorises only the last axis.
    """
    num_classes = logits.shape[1]
    index = (answers.annotator * num_classes + answers.label).T
    rows = log_matrix.reshape(-1, num_classes).at[index].get(mode="promise_in_bounds")
    log_prior = jax.nn.log_softmax(logits.T, axis=0) - log_scale
    # An empty slot may point at a row of -inf, whose gradient would be NaN.
    joint = jnp.where(answers.valid.T, rows.transpose(2, 0, 1) + log_prior[:, None, :], 0)
    return answers.total(-jax.nn.logsumexp(joint, axis=0).T)


def _as_index(name: str, values: ArrayLike) -> jax.Array:
    array = jnp.asarray(values)
    if not jnp.issubdtype(array.dtype, jnp.integer):
        raise TypeError(f"{name} must be integers, got {array.dtype}")
    return array.astype(jnp.int32)
