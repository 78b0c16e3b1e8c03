"""UnionNet's losses (Wei et al., "Deep Learning From Multiple Noisy Annotators as a Union")."""

import jax
import jax.numpy as jnp
from jax.typing import ArrayLike

from jaxcrowd.losses.answers import check_arguments, count_annotators, index_answers, mixture_loss


def union_vector(
    labels: ArrayLike,
    annotators: ArrayLike | None = None,
    *,
    num_classes: int,
    num_annotators: int | None = None,
) -> jax.Array:
    """The annotators' one-hot answers, concatenated (Eq. 2): `[B, R]` to `[B, M * K]`.

    The losses never build it: they gather the rows that it would select.

    >>> union_vector(jnp.array([[1, -1, 0]]), num_classes=2).tolist()
    [[0.0, 1.0, 0.0, 0.0, 1.0, 0.0]]
    """
    num_annotators = count_annotators(labels, annotators, num_annotators)
    answers = index_answers(labels, annotators, (None, num_annotators, num_classes))
    rows = jnp.arange(len(answers.label))[:, None]
    union = jnp.zeros((len(rows), num_annotators * num_classes))
    weight = jnp.where(answers.out_of_range, jnp.nan, answers.valid)
    return union.at[rows, answers.annotator * num_classes + answers.label].add(weight)


def union_a(
    logits: ArrayLike,
    transition: ArrayLike,
    labels: ArrayLike,
    annotators: ArrayLike | None = None,
) -> jax.Array:
    """UnionNet-A (Eq. 5): `-y . log softmax(T p)`, one softmax over all annotators' outputs.

    Args:
        logits: `[B, K]`; `p` is their softmax.
        transition: `[M, K, K]`; `T` is its `[M * K, K]` stack.
        labels: `[B, R]`; `y` is their union vector.
        annotators: `[B, R]`, who gave each label.

    Returns:
        `[B]`, summed over each item's answers.

    >>> loss = union_a(jnp.zeros((1, 2)), jnp.zeros((3, 2, 2)), jnp.array([[1, -1, -1]]))
    >>> bool(jnp.allclose(loss, jnp.log(6)))
    True
    """
    logits, transition, answers = check_arguments(logits, transition, labels, annotators)
    stacked = transition.reshape(-1, logits.shape[1])
    outputs = jax.nn.log_softmax(jax.nn.softmax(logits) @ stacked.T)
    index = answers.annotator * logits.shape[1] + answers.label
    return answers.total(-jnp.take_along_axis(outputs, index, axis=1))


def union_b(
    logits: ArrayLike,
    transition: ArrayLike,
    labels: ArrayLike,
    annotators: ArrayLike | None = None,
) -> jax.Array:
    """UnionNet-B (Eq. 6): `-y . log(softmax(T) p)`, the softmax down each whole column of `T`.

    Args:
        logits: `[B, K]`; `p` is their softmax.
        transition: `[M, K, K]`; `T` is its `[M * K, K]` stack.
        labels: `[B, R]`; `y` is their union vector.
        annotators: `[B, R]`, who gave each label.

    Returns:
        `[B]`, summed over each item's answers.

    >>> loss = union_b(jnp.zeros((1, 2)), jnp.zeros((3, 2, 2)), jnp.array([[1, 0, -1]]))
    >>> bool(jnp.allclose(loss, 2 * jnp.log(6)))
    True
    """
    logits, transition, answers = check_arguments(logits, transition, labels, annotators)
    log_scale = jax.nn.logsumexp(transition.reshape(-1, logits.shape[1]), axis=0)
    return mixture_loss(logits, transition, answers, log_scale[:, None])
