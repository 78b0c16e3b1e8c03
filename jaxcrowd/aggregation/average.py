"""The pure part of `auto`: four models, tempered and averaged. The manual has the formulas."""

import functools
from typing import NamedTuple

import jax
import jax.numpy as jnp

from jaxcrowd.aggregation import members, sums, weighing
from jaxcrowd.aggregation.aggregator import Aggregator
from jaxcrowd.aggregation.consensus import Statistics, clamp, combine, shares
from jaxcrowd.aggregation.dawid_skene import matrix_entries
from jaxcrowd.aggregation.members import FitData
from jaxcrowd.annotations import Annotations
from jaxcrowd.constants import CONSTANTS, Constants

# Each learned member's prefix among the statistics, and whether it is `local` and has `matrices`.
_LEARNED = {"equal": (False, False), "local": (True, False), "matrix": (True, True)}


class Average(NamedTuple):
    """A fit. Its probabilities are from the answers, without what features or gold add.

    Attributes:
        probabilities: `[I, K]`, the weighted mean of `members`.
        members: `[4, I, K]`: the vote, one coin with equal and with local priors, Dawid-Skene.
        weights: `[4]`.
        kappa: The agreement beyond chance.
        z: Standard errors by which agreement exceeds what annotators' habits explain.
        correlation: Of errors within items.
        misfit: Whether this batch agrees less than half as well as the `history`, and its own vote
            predicts it better than the models do.
        statistics: Sums over these answers and the `history` passed in.
    """

    probabilities: jax.Array
    members: jax.Array
    weights: jax.Array
    kappa: jax.Array
    z: jax.Array
    correlation: jax.Array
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
    a, votes = annotations, sums.votes(annotations)
    sizes = votes.sum(1)
    checked = sizes > 1
    if log_prior is not None:
        checked |= (sizes > 0) & log_prior.any(1)
    counts = {
        "given": sums.per_label(checked[a.item] * 1.0, a),
        "compared": (sizes > 1) @ votes,
        "disagreement": weighing.disagreement(votes).sum(),
    }
    statistics = combine(counts, history, learn)
    given, tilt = statistics["given"], jnp.zeros(()) if log_prior is None else log_prior
    batch = FitData(a, sizes, checked * 1.0, given.sum(1), gold, tilt, learn)
    variety = weighing.variety(given)

    kappa = _kappa(statistics, constants)
    fits = [members.vote(batch, kappa)]
    # An annotator who always says the same has no say in where EM starts.
    start = clamp(shares(sums.votes(a, variety[a.annotator])), gold)
    for name, (local, detailed) in list(_LEARNED.items())[: 2 + matrices]:
        earlier = _part(history, name)
        fit = members.learned(batch, start, earlier, constants, local=local, matrices=detailed)
        statistics |= {f"{name}_{key}": value for key, value in fit.statistics.items()}
        fits.append(fit)
    fits += fits[-1:] * (not matrices)

    checks = {
        "fits": jnp.stack([fit.fit for fit in fits]) @ variety,
        "habit_fits": weighing.habit_fits(counts["given"], given) @ variety,
        "covariance": weighing.covariance(batch, votes, given),
        "residuals": weighing.residuals(batch, votes, fits[-1]),
    }
    statistics |= combine(checks, history, learn)
    gains = (statistics["fits"] - statistics["habit_fits"].max()).at[-1].multiply(matrices)
    z = weighing.z_score(statistics["covariance"])
    rho = weighing.correlation(statistics["residuals"], constants)
    weights = weighing.weights(gains, given, z, rho, constants)
    # The design effect: correlated answers are worth fewer independent ones.
    temperature = 1 + constants.tempering * (rho + constants.correlation) * jnp.maximum(
        sizes - 1, 0
    )
    tempered = [jax.nn.softmax(fit.scores / temperature[:, None]) for fit in fits]
    coverage = weighing.coverage(batch, given, constants)[:, None]
    each = [tempered[0] + coverage * (p - tempered[0]) for p in tempered]
    guessing = weighing.guessing(kappa, z, constants)
    each = [p + guessing * (1 / a.num_classes - p) for p in each]
    # As a sum over a stacked axis, this takes XLA's CPU backend minutes with 2,000 classes.
    mean = functools.reduce(jnp.add, map(jnp.multiply, weights, each))

    misfit = jnp.bool_(False)
    if history is not None:
        before, now = (_kappa(part, constants) for part in (history, counts))
        excess = members.vote(batch, now).fit @ variety - weights @ checks["fits"]
        misfit = (now < before / 2) & (excess > constants.significance**2)
    return Average(mean, jnp.stack(each), weights, kappa, z, rho, misfit, statistics)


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
AVERAGE = Aggregator("auto", average, _AXES, static=("matrices",))
