"""Starting values for `transition[annotator, given, true]`."""

import jax
import jax.numpy as jnp
from jax.typing import ArrayLike

from jaxcrowd.losses.answers import count_annotators, index_answers
from jaxcrowd.numerics.shapes import check_shape


def identity_init(num_annotators: int, num_classes: int, *, epsilon: float = 1e-5) -> jax.Array:
    """Eq. 7: `1 - epsilon` on the diagonal, `epsilon / (K - 1)` elsewhere.

    As logits these are a weak start, the weaker the more classes: see `log_identity_init`.

    >>> identity_init(1, 2, epsilon=0.25).tolist()
    [[[0.75, 0.25], [0.25, 0.75]]]
    """
    diagonal = jnp.eye(num_classes, dtype=bool)
    matrix = jnp.where(diagonal, 1 - epsilon, epsilon / max(num_classes - 1, 1))
    # A weakly typed parameter would make the caller's training step compile twice.
    return jnp.tile(matrix.astype(float), (num_annotators, 1, 1))


def log_identity_init(
    num_annotators: int,
    num_classes: int,
    *,
    epsilon: float = 0.2,
    num_answers: ArrayLike | None = None,
) -> jax.Array:
    """The logarithm of Eq. 7, so that a softmax gives annotators of accuracy `1 - epsilon`.

    `num_answers [M]` scales each annotator by their share of the answers, which UnionNet's joint
    softmax would otherwise have to learn.

    >>> bool(jnp.allclose(jnp.exp(log_identity_init(1, 2)), jnp.array([[0.8, 0.2], [0.2, 0.8]])))
    True
    """
    transition = jnp.log(identity_init(num_annotators, num_classes, epsilon=epsilon))
    if num_answers is None:
        return transition
    counts = jnp.asarray(num_answers)
    check_shape("num_answers", counts, (num_annotators,), "[M]")
    counts = jnp.maximum(counts, 1e-3)
    return transition + jnp.log(counts / counts.sum())[:, None, None]


def confusion_init(
    labels: ArrayLike,
    annotators: ArrayLike | None = None,
    *,
    num_classes: int,
    num_annotators: int | None = None,
    floor: float = 1e-6,
) -> jax.Array:
    """Eq. 8: the log of how often each annotator gives each label, by the items' vote shares.

    `labels [N, R]` are the answers on the whole training set. An item's vote shares are over its
    own answers, and `floor` stands in for a frequency of zero.

    >>> jnp.exp(confusion_init(jnp.array([[0, 0], [1, -1]]), num_classes=2)).round().tolist()
    [[[1.0, 0.0], [0.0, 1.0]], [[1.0, 0.0], [0.0, 0.0]]]
    """
    num_annotators = count_annotators(labels, annotators, num_annotators)
    answers = index_answers(labels, annotators, (None, num_annotators, num_classes))
    weight = jnp.where(answers.out_of_range, jnp.nan, answers.valid)[..., None]
    votes = (jax.nn.one_hot(answers.label, num_classes) * weight).sum(1)
    shares = votes / jnp.maximum(votes.sum(-1, keepdims=True), 1)
    counts = jnp.zeros((num_annotators, num_classes, num_classes))
    counts = counts.at[answers.annotator, answers.label].add(shares[:, None, :] * weight)
    return jnp.log(jnp.maximum(counts / jnp.maximum(shares.sum(0), floor), floor))
