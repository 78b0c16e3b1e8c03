"""Enhanced Bayesian classifier combination (Li, Rubinstein and Cohn, ICML 2019)."""

import jax
import jax.numpy as jnp
from jax.scipy.special import digamma, gammaln
from jax.typing import ArrayLike

from jaxcrowd.aggregation import sums, vote
from jaxcrowd.aggregation.aggregator import Aggregator
from jaxcrowd.aggregation.consensus import Consensus, Statistics, combine, mean_change, shares
from jaxcrowd.aggregation.dawid_skene import matrix_entries
from jaxcrowd.annotations import Annotations
from jaxcrowd.numerics import iterate

_RIGHT_PRIOR, _WRONG_PRIOR, _SUBTYPE_PRIOR = 4.0, 1.0, 0.01


def ebcc(
    key: jax.Array,
    annotations: Annotations,
    *,
    gold: ArrayLike | None = None,
    log_prior: ArrayLike | None = None,
    history: Statistics | None = None,
    learn: bool = True,
    num_subtypes: int = 10,
    num_restarts: int = 8,
    max_iterations: int = 300,
    tolerance: ArrayLike = 1e-5,
) -> Consensus:
    """Mean-field inference for classes made of subtypes, on which annotators behave differently.

    Subtypes capture errors that annotators share. The restarts split the vote shares among the
    subtypes at random and run side by side; the one with the best bound, the objective, is kept.
    With a `history`, annotators who are not in it start from its pooled behaviour. `num_subtypes`
    and `num_restarts` are static; the other arguments are those of `dawid_skene`.
    """
    num_items, num_classes = annotations.num_items, annotations.num_classes
    initial, answered = vote.start(annotations, gold, log_prior)
    vote_counts = answered @ initial
    label_prior = _label_prior(num_classes, history)
    classes = jnp.arange(num_classes)
    known = jnp.full(num_items, -1) if gold is None else jnp.asarray(gold)
    possible = (known[:, None] < 0) | (known[:, None] == classes)

    def expected_counts(joint: jax.Array) -> Statistics:
        counts = sums.sum_to_cells(joint.reshape(num_items, -1), annotations)
        batch = {
            "counts": counts.reshape(-1, num_classes, num_classes, num_subtypes),
            "subtypes": jnp.tensordot(answered, joint, 1),
            "votes": vote_counts,
        }
        return combine(batch, history, learn)

    def step(old: jax.Array) -> tuple[jax.Array, jax.Array, jax.Array]:
        statistics = expected_counts(old)
        subtypes = statistics["subtypes"]
        log_label, label_cost = _dirichlet(label_prior, statistics["counts"], axis=1)
        log_subtype, subtype_cost = _dirichlet(_SUBTYPE_PRIOR, subtypes, axis=1)
        log_class, class_cost = _dirichlet(statistics["votes"] + 1e-2, subtypes.sum(1), axis=0)
        if log_prior is not None:
            log_class, class_cost = jnp.asarray(log_prior), jnp.zeros(())
        scores = sums.sum_to_items(log_label.reshape(*log_label.shape[:2], -1), annotations)
        scores = scores.reshape(old.shape) + log_subtype + log_class[..., None]
        scores = jnp.where(possible[:, :, None], scores, -jnp.inf)
        log_total = jax.nn.logsumexp(scores, axis=(1, 2))
        new = jnp.exp(scores - log_total[:, None, None])
        bound = answered @ log_total - label_cost - subtype_cost - class_cost
        change = mean_change(new.reshape(num_items, -1), old.reshape(num_items, -1), answered)
        return new, bound, change

    def restart(split: jax.Array) -> Consensus:
        joint = initial[:, :, None] * shares(split)
        solution = iterate(step, joint, max_iterations=max_iterations, tolerance=tolerance)
        statistics = expected_counts(solution.value)
        behaviour = shares(statistics["counts"] + label_prior, axis=1)
        matrices = jnp.einsum("mgts,ts->mgt", behaviour, shares(statistics["subtypes"]))
        accuracy = jnp.einsum("mkk,k->m", matrices, shares(statistics["subtypes"].sum(1)))
        return Consensus.of(solution, shares(solution.value.sum(2)), accuracy, statistics, matrices)

    # Drawn flat and by item: that compiles many times faster, and padding changes no draw.
    draws = jax.random.uniform(key, (initial.size * num_restarts * num_subtypes,))
    exponential = -jnp.log1p(-jax.lax.optimization_barrier(draws))
    splits = exponential.reshape(*initial.shape, num_restarts, -1)
    results = jax.vmap(restart, in_axes=2)(splits)
    best = results.objective[jnp.arange(num_restarts), results.num_iterations - 1].argmax()
    return jax.tree.map(lambda array: array[best], results)


def _label_prior(num_classes: int, history: Statistics | None) -> jax.Array:
    """Dirichlet counts that broadcast to `[M, given, true, subtype]`."""
    prior = jnp.where(jnp.eye(num_classes, dtype=bool), _RIGHT_PRIOR, _WRONG_PRIOR)[None, ..., None]
    if history is None:
        return prior
    counts = jnp.asarray(history["counts"])
    pooled = shares(counts.sum(0, keepdims=True) + prior, axis=1) * prior.sum(1, keepdims=True)
    return jnp.where(counts.sum((1, 2, 3), keepdims=True) > 0, prior, pooled + 0.5)


def _dirichlet(prior: ArrayLike, counts: jax.Array, *, axis: int) -> tuple[jax.Array, jax.Array]:
    """E[log p] under Dirichlet(prior + counts), and its summed divergence from the prior."""
    prior = jnp.asarray(prior)
    if prior.ndim == 0:
        prior = jnp.full_like(counts, prior)
    updated = prior + counts
    total, prior_total = updated.sum(axis, keepdims=True), prior.sum(axis, keepdims=True)
    expected_log = digamma(updated) - digamma(total)
    cells = gammaln(prior) - gammaln(updated) + counts * expected_log
    return expected_log, cells.sum() + jnp.sum(gammaln(total) - gammaln(prior_total))


def _num_restarts(annotations: Annotations) -> int:
    """How many restarts there is room for side by side, with ten subtypes; perhaps none."""
    entries = annotations.num_items * annotations.num_classes + matrix_entries(annotations)
    return min(20_000_000 // max(entries, 1), 8)


EBCC = Aggregator(
    "EBCC",
    lambda annotations, **options: ebcc(jax.random.key(0), annotations, **options),
    axes={"counts": "mkk", "subtypes": "k", "votes": "k"},
    static=("num_restarts", "num_subtypes"),
    defaults_fn=lambda annotations: {"num_restarts": _num_restarts(annotations)},
    fits_fn=lambda annotations: _num_restarts(annotations) > 0,
    seeded=True,
)
