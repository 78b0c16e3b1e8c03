"""Dawid and Skene's model (1979), with a confusion matrix or one coin for each annotator."""

import jax
import jax.numpy as jnp
from jax.typing import ArrayLike

from jaxcrowd.aggregation import sums, vote
from jaxcrowd.aggregation.consensus import (
    TINY,
    Consensus,
    Statistics,
    combine,
    conclude,
    log_class_prior,
    posterior,
    shares,
)
from jaxcrowd.annotations import Annotations
from jaxcrowd.numerics import iterate

_FLOOR = 1e-10


def dawid_skene(
    annotations: Annotations,
    *,
    gold: ArrayLike | None = None,
    log_prior: ArrayLike | None = None,
    history: Statistics | None = None,
    learn: bool = True,
    one_coin: bool = False,
    shrinkage: ArrayLike = 5.0,
    max_iterations: int = 100,
    tolerance: ArrayLike = 1e-5,
) -> Consensus:
    """EM from the vote for P(annotator m gives label g | true class t) = confusion[m, g, t].

    The objective is the log-likelihood of the answers. Without shrinkage it never falls.

    Args:
        annotations: The answers.
        gold: `[I]`, the known class or -1. Known items are fixed and inform the annotator model.
        log_prior: `[I, K]`, normalised: each item's prior, in place of the class shares.
        history: The `statistics` of an earlier `Consensus` of the same method and sizes.
        learn: Static. If false, the annotator model comes from `history` alone.
        one_coin: Static. One accuracy for each annotator, with errors spread evenly. Needs no
            `[M, K, K]` array.
        shrinkage: Made-up answers for each annotator and class, drawn from the whole crowd's
            matrix. 0 is maximum likelihood, as in crowd-kit.
        max_iterations: Static.
        tolerance: Stop once this share of the expected counts moves. Negative: never stop early.

    >>> answers = Annotations.from_matrix([[0, 0, 1], [1, 1, 1], [0, 0, 0]])
    >>> dawid_skene(answers).probabilities.argmax(1).tolist()
    [0, 1, 0]
    """
    initial, answered = vote.start(annotations, gold)
    answers = sums.per_annotator(1.0, annotations)
    watched = "right" if one_coin else "counts"

    def expected_counts(probabilities: jax.Array) -> Statistics:
        if one_coin:
            counts = vote.agreement(probabilities, annotations)
        else:
            counts = {"counts": sums.sum_to_cells(probabilities, annotations)}
        return combine({**counts, "classes": answered @ probabilities}, history, learn)

    def step(
        state: tuple[jax.Array, Statistics],
    ) -> tuple[tuple[jax.Array, Statistics], jax.Array, jax.Array]:
        old = state[1]
        if one_coin:
            scores = coin_scores(vote.accuracy(old, shrinkage), annotations)
        else:
            scores = sums.sum_to_items(jnp.log(confusion(old["counts"], shrinkage)), annotations)
        scores += log_class_prior(old["classes"], log_prior)
        probabilities, log_likelihood = posterior(scores, gold)
        new = expected_counts(probabilities)
        change = jnp.abs(new[watched] - old[watched]).sum() / jnp.maximum(answers.sum(), 1)
        return (probabilities, new), answered @ log_likelihood, change

    state = initial, expected_counts(initial)
    solution = iterate(step, state, max_iterations=max_iterations, tolerance=tolerance)
    probabilities, statistics = solution.value
    if one_coin:
        return conclude(solution, probabilities, vote.accuracy(statistics, shrinkage), statistics)
    matrices = confusion(statistics["counts"], shrinkage)
    accuracy = jnp.einsum("mkk,k->m", matrices, shares(statistics["classes"]))
    return conclude(solution, probabilities, accuracy, statistics, matrices)


def pooled_confusion(counts: jax.Array) -> jax.Array:
    """`[given, true]` for the whole crowd; a class never seen is taken to be mostly got right."""
    num_classes = counts.shape[-1]
    return shares(counts.sum(0) + jnp.eye(num_classes) + 1 / num_classes, axis=0)


def confusion(counts: jax.Array, shrinkage: ArrayLike) -> jax.Array:
    """`[M, given, true]` from expected counts of the same shape."""
    pooled = pooled_confusion(counts)
    unseen = counts.sum((1, 2), keepdims=True) == 0
    used = counts.sum(2, keepdims=True) > 0
    smoothed = counts + jnp.where(unseen, 1.0, shrinkage) * pooled
    return shares(jnp.maximum(smoothed, _FLOOR * used), axis=1)


def coin_scores(accuracy: jax.Array, annotations: Annotations) -> jax.Array:
    """`[I, K]`: the log-likelihood of each item's answers when errors are spread evenly."""
    wrong = jnp.log(jnp.maximum(1 - accuracy, 1e-7) / max(annotations.num_classes - 1, 1))
    gain = jnp.log(accuracy + TINY) - wrong
    who = annotations.annotator
    return sums.votes(annotations, gain[who]) + sums.per_item(wrong[who], annotations)[:, None]
