"""Regularised minimax entropy (Zhou et al., 2012 and 2015)."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax.typing import ArrayLike

from jaxcrowd.aggregation import consensus, sums, vote
from jaxcrowd.aggregation.aggregator import Aggregator
from jaxcrowd.aggregation.consensus import Consensus, Statistics, combine, mean_change, shares
from jaxcrowd.aggregation.dawid_skene import confusion, matrices_fit
from jaxcrowd.annotations import Annotations
from jaxcrowd.numerics import iterate


class _State(NamedTuple):
    probabilities: jax.Array
    skill: jax.Array
    bias: jax.Array
    statistics: Statistics


def minimax_entropy(
    annotations: Annotations,
    *,
    gold: ArrayLike | None = None,
    log_prior: ArrayLike | None = None,
    history: Statistics | None = None,
    learn: bool = True,
    penalty: ArrayLike = 0.25,
    shared_skill: ArrayLike = True,
    max_iterations: int = 100,
    tolerance: ArrayLike = 1e-5,
) -> Consensus:
    """EM for P(m gives g to i | t) = softmax over g of skill[m, g, t] + bias[i, g].

    The ridge on skills is `penalty` K^2; that on the items' biases is this times answers per
    annotator over answers per item. With `shared_skill` it draws skills to the crowd's mean;
    without, to zero as in the papers, which erases them when there are many classes and few
    answers. Classes are equally likely unless `log_prior` is given. The objective is the
    penalised log-likelihood. The other arguments are those of `dawid_skene`.
    """
    num_classes = annotations.num_classes
    initial, answered = vote.start(annotations, gold, log_prior)
    votes = sums.votes(annotations)
    num_active = jnp.sum(sums.per_annotator(1.0, annotations) > 0)
    skill_ridge = jnp.asarray(penalty) * num_classes**2
    bias_ridge = skill_ridge * jnp.maximum(answered.sum(), 1) / jnp.maximum(num_active, 1)
    prior = -jnp.log(num_classes) if log_prior is None else jnp.asarray(log_prior)

    def centre(statistics: Statistics) -> jax.Array:
        return _shared_skill(statistics, skill_ridge) * shared_skill

    def maximise(probabilities: jax.Array, skill: jax.Array, bias: jax.Array) -> _State:
        seen = sums.sum_to_cells(probabilities, annotations)
        expected, expected_votes = _expected_counts(probabilities, skill, bias, annotations)
        # Twice the larger count bounds the curvature along a joint step in skills and biases.
        precision = 2 * jnp.maximum(seen, expected)
        batch = {"skill_precision": precision, "skill_pull": precision * skill + seen - expected}
        statistics = combine({**batch, "classes": answered @ probabilities}, history, learn)
        weighted = statistics["skill_pull"] + skill_ridge * centre(statistics)
        skill = weighted / (statistics["skill_precision"] + skill_ridge)
        gradient = votes - expected_votes - bias_ridge * bias
        bias += gradient / (2 * jnp.maximum(votes, expected_votes) + bias_ridge)
        return _State(probabilities, skill, bias, statistics)

    def step(old: _State) -> tuple[_State, jax.Array, jax.Array]:
        scores = sums.sum_to_items(old.skill, annotations) + prior
        scores += (votes * old.bias).sum(1, keepdims=True)
        scores -= _log_normalisers(old.skill, old.bias, annotations)
        probabilities, log_likelihood = consensus.posterior(scores, gold)
        ridge = skill_ridge * jnp.sum((old.skill - centre(old.statistics)) ** 2)
        ridge += bias_ridge * jnp.sum(old.bias**2)
        change = mean_change(probabilities, old.probabilities, answered)
        new = maximise(probabilities, old.skill, old.bias)
        return new, answered @ log_likelihood - ridge / 2, change

    # Start at the vote's own matrices: small steps from zero would forget the vote.
    counts = sums.sum_to_cells(initial, annotations)
    skill = jnp.log(confusion(counts, skill_ridge))
    skill -= skill.mean(1, keepdims=True)
    state = maximise(initial, skill, jnp.zeros_like(initial))
    solution = iterate(step, state, max_iterations=max_iterations, tolerance=tolerance)
    probabilities, skill, _, statistics = solution.value
    matrices = jax.nn.softmax(skill, axis=1)
    accuracy = jnp.einsum("mkk,k->m", matrices, shares(statistics["classes"]))
    return Consensus.of(solution, probabilities, accuracy, statistics, matrices)


def _shared_skill(statistics: Statistics, ridge: jax.Array) -> jax.Array:
    """`[given, true]`: the crowd's precision-weighted mean skill, on the diagonal and off it."""
    precision = statistics["skill_precision"]
    total = jnp.sum(statistics["skill_pull"] / (precision + ridge), axis=0)
    weight = jnp.sum(precision / (precision + ridge), axis=0)
    diagonal = jnp.eye(len(weight), dtype=bool)
    # A weak prior for better-than-chance annotators settles jobs too small to tell.
    right = (total.sum(where=diagonal) + 2.0) / (weight.sum(where=diagonal) + 1)
    wrong = total.sum(where=~diagonal) / (weight.sum(where=~diagonal) + 1)
    return jnp.where(diagonal, right, wrong)


def _odds(skill: jax.Array, bias: jax.Array, rows: Annotations) -> jax.Array:
    """`[n, given, true]` from exponentiated parameters: unnormalised label probabilities."""
    return sums.take(skill, rows.annotator) * sums.take(bias, rows.item)[:, :, None]


def _log_normalisers(skill: jax.Array, bias: jax.Array, annotations: Annotations) -> jax.Array:
    """`[I, true]`: the softmax's log-denominator, summed over each item's answers."""
    skill, bias = jnp.exp(skill), jnp.exp(bias)

    def add(totals: jax.Array, rows: Annotations) -> jax.Array:
        return sums.add_at(totals, rows.item, jnp.log(_odds(skill, bias, rows).sum(1)), rows)

    return sums.fold_answers(add, jnp.zeros_like(bias), annotations, width=skill[0].size)


def _expected_counts(
    probabilities: jax.Array, skill: jax.Array, bias: jax.Array, annotations: Annotations
) -> tuple[jax.Array, jax.Array]:
    """The label counts that the model expects: `[M, given, true]` and `[I, given]`."""
    skill, bias = jnp.exp(skill), jnp.exp(bias)

    def add(totals: tuple[jax.Array, jax.Array], rows: Annotations) -> tuple[jax.Array, jax.Array]:
        odds = _odds(skill, bias, rows)
        joint = odds * (sums.take(probabilities, rows.item) / odds.sum(1))[:, None, :]
        by_annotator = sums.add_at(totals[0], rows.annotator, joint, rows)
        return by_annotator, sums.add_at(totals[1], rows.item, joint.sum(2), rows)

    zeros = jnp.zeros_like(skill), jnp.zeros_like(bias)
    return sums.fold_answers(add, zeros, annotations, width=skill[0].size)


_AXES = {"skill_precision": "mkk", "skill_pull": "mkk", "classes": "k"}
MINIMAX_ENTROPY = Aggregator("Minimax entropy", minimax_entropy, _AXES, fits_fn=matrices_fit)
