"""The majority vote, which is also where every other model starts."""

import jax
import jax.numpy as jnp
from jax.typing import ArrayLike

from jaxcrowd.aggregation import sums
from jaxcrowd.aggregation.consensus import Consensus, Statistics, at_label, clamp, combine, shares
from jaxcrowd.annotations import Annotations


def majority_vote(
    annotations: Annotations,
    *,
    gold: ArrayLike | None = None,
    log_prior: ArrayLike | None = None,
    history: Statistics | None = None,
    learn: bool = True,
) -> Consensus:
    """Each item's vote shares; an annotator's accuracy is the mean share of their answers.

    Args:
        annotations: The answers.
        gold: `[I]`, the known class or -1. Known items are fixed and inform the annotator model.
        log_prior: `[I, K]`, normalised. Here it counts as one more, soft, vote.
        history: The `statistics` of an earlier `Consensus` of the same method and sizes.
        learn: Static. If false, the annotator model comes from `history` alone.

    >>> majority_vote(Annotations.from_matrix([[0, 0, 0, 1]])).probabilities.tolist()
    [[0.75, 0.25]]
    """
    counts = sums.votes(annotations)
    if log_prior is not None:
        counts += jnp.exp(jnp.asarray(log_prior))
    probabilities = clamp(shares(counts), gold)
    statistics = combine(agreement(probabilities, annotations), history, learn)
    done = jnp.zeros(0), jnp.int32(0), jnp.bool_(True)
    return Consensus(probabilities, accuracy(statistics), None, statistics, *done)


def start(annotations: Annotations, gold: ArrayLike | None) -> tuple[jax.Array, jax.Array]:
    """The vote shares `[I, K]`, and `[I]` ones on the items that have answers."""
    counts = sums.votes(annotations)
    return clamp(shares(counts), gold), (counts.sum(1) > 0).astype(counts.dtype)


def agreement(probabilities: jax.Array, annotations: Annotations) -> Statistics:
    """Each annotator's number of `answers`, and how many are expected to be `right`."""
    right = at_label(probabilities, annotations.item, annotations)
    return {
        "right": sums.per_annotator(right, annotations),
        "answers": sums.per_annotator(1.0, annotations),
    }


def accuracy(statistics: Statistics, shrinkage: ArrayLike = 0.0) -> jax.Array:
    """`[M]` from `agreement`, with `shrinkage` made-up answers at the crowd's own accuracy."""
    right, answers = statistics["right"], statistics["answers"]
    pooled = (right.sum() + 1.5) / (answers.sum() + 2)
    strength = jnp.maximum(shrinkage, 1e-10)
    return (right + strength * pooled) / (answers + strength)
