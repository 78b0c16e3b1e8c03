"""The model behind `auto`: hierarchical confusion matrices, each level shrunk to the one before.

1. The crowd's accuracy, with errors spread evenly.
2. The crowd's pooled confusion matrix.
3. Each annotator's skill, and their bias towards some labels.
4. The annotator's own matrix.

An annotator with few answers is thus described by K + 1 numbers, and one with many by K^2.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax.typing import ArrayLike

from jaxcrowd.aggregation import sums, vote
from jaxcrowd.aggregation.aggregator import Aggregator
from jaxcrowd.aggregation.consensus import Statistics, combine, mean_change, posterior, shares
from jaxcrowd.aggregation.dawid_skene import coin_scores, matrix_entries
from jaxcrowd.annotations import Annotations
from jaxcrowd.numerics import iterate

# Dirichlet pseudo-counts of each level. Those of the matrix are estimated, up to this many.
_SKILL, _BIAS, _MATRIX = 4.0, 15.0, 60.0


class HierarchicalFit(NamedTuple):
    """A fit. `evidence [I, K]` is the answers' log-likelihood; `log_shares [K]` the class prior."""

    probabilities: jax.Array
    evidence: jax.Array
    log_shares: jax.Array
    accuracy: jax.Array
    confusion: jax.Array | None
    statistics: Statistics


class _State(NamedTuple):
    probabilities: jax.Array
    log_shares: jax.Array
    model: jax.Array
    mass: jax.Array
    statistics: Statistics


def hierarchical(
    annotations: Annotations,
    *,
    gold: ArrayLike | None = None,
    log_prior: ArrayLike | None = None,
    history: Statistics | None = None,
    learn: bool = True,
    matrices: bool = True,
    detailed: ArrayLike = True,
    vote_weight: ArrayLike = 1.0,
    max_iterations: int = 100,
    tolerance: ArrayLike = 1e-4,
) -> HierarchicalFit:
    """EM from the vote. The first five arguments and the last two are those of `dawid_skene`.

    `matrices` is static: without it there is one accuracy for each annotator and no `[M, K, K]`
    array. Without `detailed` the model is the same, but in the program compiled for matrices.
    `vote_weight` moves the class prior from the model's own estimate (0) to the shares of the
    vote's winners (1), which correlated errors bias less.
    """
    initial, answered = vote.start(annotations, gold, log_prior)
    winners = answered @ shares((initial >= initial.max(1, keepdims=True)) * 1.0)
    # An item with one answer and no gold says nothing of its annotator's accuracy.
    checked = sums.per_item(1.0, annotations) > 1
    if gold is not None:
        checked |= jnp.asarray(gold) >= 0

    def expected_counts(probabilities: jax.Array) -> Statistics:
        batch = {"classes": answered @ probabilities, "winners": winners}
        if matrices:
            batch["counts"] = sums.sum_to_cells(probabilities, annotations)
            batch["certainty"] = answered @ probabilities**2
        else:
            batch["right"] = vote.agreement(probabilities, annotations)["right"]
            counted = probabilities.sum(1)[annotations.item]
            batch["answers"] = sums.per_annotator(counted, annotations)
        return combine(batch, history, learn)

    def step(old: _State) -> tuple[_State, jax.Array, jax.Array]:
        statistics = expected_counts(old.probabilities)
        own, voted = (jnp.log(shares(statistics[name] + 1)) for name in ("classes", "winners"))
        log_shares = jax.nn.log_softmax(own + vote_weight * (voted - own))
        if matrices:
            model, mass = _confusion(statistics, detailed)
            scores = sums.sum_to_items(jnp.log(model), annotations)
        else:
            model, mass = vote.accuracy(statistics, _SKILL), old.mass
            scores = coin_scores(model, annotations)
        scores += log_shares if log_prior is None else log_prior
        probabilities, log_likelihood = posterior(scores, gold)
        change = mean_change(probabilities, old.probabilities, answered)
        new = _State(probabilities, log_shares, model, mass, statistics)
        return new, answered @ log_likelihood, change

    state = _initial_state(initial * checked[:, None], annotations.num_annotators, matrices)
    solution = iterate(step, state, max_iterations=max_iterations, tolerance=tolerance)
    probabilities, log_shares, model, mass, statistics = solution.value
    if not matrices:
        evidence = coin_scores(model, annotations)
        return HierarchicalFit(probabilities, evidence, log_shares, model, None, statistics)
    evidence = leave_one_out_log_likelihood(model, mass, probabilities * learn, annotations)
    accuracy = jnp.einsum("mkk,k->m", model, shares(statistics["classes"] + 1))
    return HierarchicalFit(probabilities, evidence, log_shares, accuracy, model, statistics)


def _initial_state(probabilities: jax.Array, num_annotators: int, matrices: bool) -> _State:
    """The loop makes the first M-step too, as one copy of it compiles faster than two."""
    num_classes = probabilities.shape[1]
    by_class = jnp.zeros(num_classes)
    model = jnp.zeros((num_annotators, num_classes, num_classes) if matrices else num_annotators)
    own = {"right": model, "answers": model}
    if matrices:
        own = {"counts": model, "certainty": by_class}
    statistics = {"classes": by_class, "winners": by_class, **own}
    return _State(probabilities, by_class, model, model[:, 0] if matrices else model, statistics)


def leave_one_out_log_likelihood(
    confusion: jax.Array, mass: jax.Array, probabilities: jax.Array, annotations: Annotations
) -> jax.Array:
    """`[I, K]` log-likelihoods, each answer's own count taken out of its annotator's matrix.

    Otherwise a rare mistake inflates its own likelihood, and with many classes all are rare.
    """
    flat = confusion.reshape(-1, annotations.num_classes)

    def add(totals: jax.Array, rows: Annotations) -> jax.Array:
        chance = sums.take(flat, sums.cell(rows))
        own = sums.take(probabilities, rows.item) / sums.take(mass, rows.annotator)
        without = jnp.maximum(chance - own, chance / 20) / (1 - own)
        return sums.add_at(totals, rows.item, jnp.log(without), rows)

    zeros = jnp.zeros_like(probabilities)
    return sums.fold_answers(add, zeros, annotations, width=annotations.num_classes)


def _confusion(statistics: Statistics, detailed: ArrayLike) -> tuple[jax.Array, jax.Array]:
    """`[M, given, true]`, and `[M, true]` the counts and pseudo-counts of each column."""
    counts = statistics["counts"]
    num_classes = counts.shape[-1]
    diagonal = jnp.eye(num_classes, dtype=bool)
    agreement = {"right": jnp.einsum("mkk->m", counts), "answers": counts.sum((1, 2))}
    certainty = (statistics["certainty"].sum() + 1) / (statistics["classes"].sum() + 1)
    # Among each annotator's items.
    class_shares = shares(counts.sum(1) + shares(statistics["classes"] + 1))[:, None, :]

    def coin(accuracy: jax.Array) -> jax.Array:
        accuracy = _clipped(accuracy)[:, None, None]
        return jnp.where(diagonal, accuracy, (1 - accuracy) / max(num_classes - 1, 1))

    def accuracy_of(matrix: jax.Array) -> jax.Array:
        return _clipped((matrix * diagonal * class_shares).sum((1, 2)))

    def with_skill(matrix: jax.Array) -> jax.Array:
        now = accuracy_of(matrix)
        odds = skill / (1 - skill) * (1 - now) / now
        return shares(matrix * jnp.where(diagonal, odds[:, None, None], 1), axis=1)

    def with_bias(_: int, matrix: jax.Array) -> jax.Array:
        ratio = label_shares / (matrix * class_shares).sum(2)
        return with_skill(shares(matrix * ratio[..., None], axis=1))

    overall = vote.accuracy(jax.tree.map(lambda a: a.sum(keepdims=True), agreement), _SKILL)
    crowd = shares(_shrunk(counts.sum(0, keepdims=True), coin(overall), certainty, 1e6), axis=1)
    skill = (agreement["right"] + _SKILL * accuracy_of(crowd)) / (agreement["answers"] + _SKILL)
    skill = _clipped(skill)
    matrix = with_skill(crowd)
    expected = (matrix * class_shares).sum(2)
    label_shares = shares(counts.sum(2) + max(_BIAS, 4 * num_classes) * expected)
    # Iterative proportional fitting, to the annotator's label shares and accuracy.
    matrix = jax.lax.fori_loop(0, 3, with_bias, matrix)
    shrunk = _shrunk(counts, matrix, certainty, _MATRIX)
    matrix = jnp.where(detailed, shares(shrunk, axis=1), coin(vote.accuracy(agreement, _SKILL)))
    return matrix, jnp.where(detailed, shrunk.sum(1), jnp.inf)


def _shrunk(counts: jax.Array, base: jax.Array, certainty: jax.Array, most: float) -> jax.Array:
    """Adds up to `most` pseudo-counts of `base`, their number fitted by the method of moments.

    Expected counts vary less than real ones, by the factor `certainty`.
    """
    totals = counts.sum(1, keepdims=True)
    weight, freedom = totals / (totals + 20), counts.shape[1] - 1
    pearson = jnp.sum(weight * (counts - totals * base) ** 2 / (totals * base + 1e-3))
    excess = pearson - freedom * certainty * weight.sum()
    room = freedom * jnp.sum(weight * jnp.maximum(totals - certainty, 0))
    strength = jnp.clip((room + 1e-6) / jnp.maximum(excess, 1e-12) - 1, 2, most)
    return counts + strength * base


def _clipped(probability: jax.Array) -> jax.Array:
    return jnp.clip(probability, 1e-5, 1 - 1e-5)


def affords_matrices(annotations: Annotations) -> bool:
    """The limit is lower than Dawid-Skene's, as an iteration passes over them many times."""
    return matrix_entries(annotations) <= 4_000_000


_AXES = {"counts": "mkk", "classes": "k", "winners": "k", "certainty": "k", **vote.AGREEMENT_AXES}
HIERARCHICAL = Aggregator("auto", hierarchical, _AXES, static=("matrices",))
