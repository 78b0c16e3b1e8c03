"""The pure part of `auto`: four models, tempered and averaged. The manual has the formulas."""

import functools
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp

from jaxcrowd.aggregation import leave_one_out, members, sums, tiles, weighing
from jaxcrowd.aggregation.aggregator import Aggregator
from jaxcrowd.aggregation.consensus import Statistics, combine
from jaxcrowd.aggregation.dawid_skene import matrix_entries
from jaxcrowd.aggregation.members import CrowdModel, FitData, Learned
from jaxcrowd.annotations import Annotations
from jaxcrowd.constants import CONSTANTS, Constants
from jaxcrowd.numerics.exporting import exportable, traced_once

# Each learned member's prefix among the statistics, and whether it is `local` and has `matrices`.
_LEARNED = {"equal": (False, False), "local": (True, False), "matrix": (True, True)}


@exportable
class Average(NamedTuple):
    """A fit. Its probabilities are from the answers, without what features or gold add.

    Attributes:
        probabilities: `[I, K]`, the weighted mean of `members`.
        members: `[I, K]` each: the vote, one coin with equal and with local priors, Dawid-Skene.
        weights: `[4]`.
        kappa: The agreement beyond chance.
        z: Standard errors by which agreement exceeds what annotators' habits explain.
        correlation: Of errors within items.
        sizes: `[I]`, the number of answers.
        dispute: `[I]`, as from `weighing.dispute`.
        misfit: Whether this batch agrees less than half as well as the `history`, and its own vote
            predicts it better than the models do.
        statistics: Sums over these answers and the `history` passed in.
    """

    probabilities: jax.Array
    members: list[jax.Array]
    weights: jax.Array
    kappa: jax.Array
    z: jax.Array
    correlation: jax.Array
    sizes: jax.Array
    dispute: jax.Array
    misfit: jax.Array
    statistics: Statistics


def average(
    annotations: Annotations,
    *,
    gold: jax.Array | None = None,
    log_prior: jax.Array | None = None,
    history: Statistics | None = None,
    learn: bool = True,
    matrices: bool = True,
    constants: Constants = CONSTANTS,
) -> Average:
    """`annotations`, `gold`, `history` and `learn` are those of `dawid_skene`.

    Args:
        log_prior: `[I, K]`, what features add to each item's log prior; zeros without any.
        matrices: Static. Without it Dawid-Skene gets no weight, and no `[M, K, K]` array exists.
    """
    a = annotations
    counts, (sizes, checked) = tiles.summed(_tally, a, log_prior)
    batch, unchecked = FitData(a, sizes, checked, gold, log_prior), counts.pop("unchecked")
    statistics = combine(counts, history, learn)
    given, kappa = statistics["given"], _kappa(statistics, constants)
    variety, answers = weighing.variety(given), given.sum(1)

    named = {
        name: CrowdModel(*form, a.num_classes, answers, _part(history, name), learn, constants)
        for name, form in list(_LEARNED.items())[: 2 + matrices]
    }
    models = list(named.values())
    states = members.learn(models, batch, variety)
    for name, state in zip(named, states, strict=True):
        statistics |= {f"{name}_{key}": value for key, value in state.statistics.items()}
    own_kappa = None if history is None else _kappa(counts, constants)
    checks, scores, log_priors = _score(batch, models, states, given, kappa, own_kappa)
    own_vote = checks.pop("own_vote", jnp.zeros(()))
    checks["habit_fits"] = weighing.habit_fits(counts["given"], given) @ variety
    statistics |= combine(checks, history, learn)

    gains = (statistics["fits"] - statistics["habit_fits"].max()).at[-1].multiply(matrices)
    z = weighing.z_score(statistics["covariance"])
    rho = weighing.correlation(statistics["residuals"], constants)
    weights = weighing.weights(gains, given, z, rho, constants)
    shortfall = weighing.lacking(given, unchecked, constants)
    guessing = weighing.guessing(kappa, z, constants)
    # The counts are of other items than these, whose classes may have other shares.
    apart = (sizes > 0) * (1 - checked * (history is None))
    shifts = [_shift(batch, *own, apart, constants) for own in zip(scores, log_priors, strict=True)]

    def mix(_: None, tile: FitData, rows: Any) -> tuple[None, Any]:
        # The design effect: correlated answers are worth fewer independent ones.
        spread = constants.tempering * (rho + constants.correlation)
        temperature = 1 + spread * jnp.maximum(tile.sizes - 1, 0)
        each = [
            jax.nn.softmax((own + rows[1][:, None] * shift) / temperature[:, None])
            for own, shift in zip(rows[0], shifts, strict=True)
        ]
        coverage = weighing.coverage(tile, shortfall)[:, None]
        each = [each[0] + coverage * (p - each[0]) for p in each]
        each = [p + guessing * (1 / a.num_classes - p) for p in each]
        each += each[-1:] * (not matrices)
        # As a sum over a stacked axis, this takes XLA's CPU backend minutes with 2,000 classes.
        mean = functools.reduce(jnp.add, map(jnp.multiply, weights, each))
        return None, (mean, each, weighing.dispute(each, weights))

    mean, each, dispute = batch.sweep(mix, None, (scores, apart))[1]
    misfit = jnp.bool_(False)
    if history is not None and own_kappa is not None:
        excess = own_vote - weights @ checks["fits"]
        misfit = (own_kappa < _kappa(history, constants) / 2) & (excess > constants.significance**2)
    return Average(mean, each, weights, kappa, z, rho, sizes, dispute, misfit, statistics)


def _tally(a: Annotations, log_prior: jax.Array | None) -> tuple[Statistics, tuple[jax.Array, ...]]:
    """The counts that need no model, and each item's `sizes` and `checked`."""
    votes = sums.votes(a)
    sizes = votes.sum(1)
    checked = sizes > 1
    if log_prior is not None:
        checked |= (sizes > 0) & log_prior.any(1)
    counts = {
        "given": sums.per_label(checked[a.item] * 1.0, a),
        "unchecked": sums.per_label(~checked[a.item] * 1.0, a),
        "compared": (sizes > 1) @ votes,
        "disagreement": weighing.disagreement(votes).sum(),
    }
    return counts, (sizes, checked * 1.0)


def _score(
    batch: FitData,
    models: list[CrowdModel],
    states: list[Learned],
    given: jax.Array,
    kappa: jax.Array,
    own_kappa: jax.Array | None,
) -> tuple[Statistics, list[jax.Array], list[jax.Array | None]]:
    """One pass for the sums that weigh the vote and the `models`, and their scores and priors."""
    pairs, variety = list(zip(models, states, strict=True)), weighing.variety(given)
    fit_fns = [leave_one_out.scorer(model, state.statistics) for model, state in pairs]
    is_whole = tiles.count_tiles(batch.annotations) == 1
    e_steps = [] if is_whole else [model.e_step(state.previous) for model, state in pairs]
    last = models[-1].likelihood(states[-1].statistics)
    recall = jnp.einsum("mkk->mk", last) if last.ndim > 1 else jnp.tile(last[:, None], len(given.T))

    def score(a: Annotations, rows: Any) -> tuple[Statistics, Any]:
        tile, votes = FitData(a, *rows), sums.votes(a)
        posteriors = [e_step(tile) for e_step in e_steps] or [state.watched for state in states]
        fits = [fit_fn(tile, p) for fit_fn, p in zip(fit_fns, posteriors, strict=True)]
        fits.insert(0, leave_one_out.vote(tile, kappa))
        checks = {
            "fits": jnp.stack([each.fit for each in [*fits, fits[-1]][:4]]) @ variety,
            "covariance": weighing.covariance(tile, votes, given),
            "residuals": weighing.residuals(tile, votes, posteriors[-1], recall),
        }
        if own_kappa is not None:
            checks["own_vote"] = leave_one_out.vote(tile, own_kappa).fit @ variety
        return checks, ([each.scores for each in fits], [each.log_prior for each in fits])

    checks, (scores, log_priors) = tiles.summed(score, batch.annotations, batch[1:])
    return checks, scores, log_priors


def _shift(
    batch: FitData,
    scores: jax.Array,
    log_prior: jax.Array | None,
    items: jax.Array,
    constants: Constants,
) -> jax.Array:
    def shift() -> jax.Array:
        assert log_prior is not None
        tilted = batch.tilted(scores), batch.tilted(log_prior)
        return leave_one_out.prior_shift(*tilted, items, constants)

    none = jnp.zeros(scores.shape[1])
    return none if log_prior is None else jax.lax.cond(items.any(), shift, lambda: none)


def _kappa(statistics: Statistics, constants: Constants) -> jax.Array:
    return weighing.kappa(statistics["disagreement"], statistics["compared"], constants)


def _part(history: Statistics | None, prefix: str) -> Statistics | None:
    return history and {name.removeprefix(f"{prefix}_"): history[name] for name in history}


def affords_matrices(annotations: Annotations) -> bool:
    """The limit is lower than `dawid_skene`'s, as a saved model holds two sets of them."""
    return matrix_entries(annotations) <= 4_000_000


_AXES = {
    "given": "mk",
    "compared": "k",
    "equal_right": "m",
    "local_right": "m",
    "local_met": "mk",
    "matrix_counts": "mkk",
    **dict.fromkeys(("disagreement", "fits", "habit_fits", "covariance", "residuals"), ""),
}
AVERAGE = Aggregator("auto", traced_once(average), _AXES, static=("matrices",), tiled=True)
