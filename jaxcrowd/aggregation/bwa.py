"""Bayesian weighted averaging (Li, Rubinstein and Cohn, WWW 2019)."""

import jax
import jax.numpy as jnp
from jax.typing import ArrayLike

from jaxcrowd.aggregation import consensus, sums, vote
from jaxcrowd.aggregation.aggregator import Aggregator
from jaxcrowd.aggregation.consensus import Consensus, Statistics, combine, mean_change, shares
from jaxcrowd.annotations import Annotations
from jaxcrowd.numerics import iterate

_PRIOR_ANSWERS = 15.0


def bwa(
    annotations: Annotations,
    *,
    gold: ArrayLike | None = None,
    log_prior: ArrayLike | None = None,
    history: Statistics | None = None,
    learn: bool = True,
    max_iterations: int = 100,
    tolerance: ArrayLike = 1e-5,
) -> Consensus:
    """A vote on each class against the rest, weighted by each annotator's precision for it.

    precision[m, k] = (15 + answers) / (b + squared residuals), where b follows from how much the
    crowd disagrees, and z[i, k] = (mean z + sum of precision y) / (1 + sum of precision). The
    probabilities are the z normalised, which are weighted vote shares and not calibrated. The
    objective is minus the squared residuals. An annotator who is not in `history` starts from the
    crowd's residuals in place of b. The arguments are those of `dawid_skene`.
    """
    num_classes = annotations.num_classes
    initial, answered = vote.start(annotations, gold, log_prior)
    who = annotations.annotator
    answers = sums.per_annotator(1.0, annotations)
    spread = answered @ (initial * (1 - initial)).sum(1) / num_classes

    def residuals(z: jax.Array) -> Statistics:
        # (y - z)^2 = z^2 + y (1 - 2z), and y is 1 on the given label alone.
        given = sums.per_label(1 - 2 * sums.at_label(z, annotations.item, annotations), annotations)
        squares = given + sums.route(z**2, lambda r: (r.item, r.annotator), len(given), annotations)
        batch = {"squares": jnp.maximum(squares, 0), "answers": answers, "spread": spread}
        return combine({**batch, "classes": answered @ z, "items": answered.sum()}, history, learn)

    def step(old: jax.Array) -> tuple[jax.Array, jax.Array, jax.Array]:
        statistics = residuals(old)
        num_items = jnp.maximum(statistics["items"], 1)
        error = 4 * (1 - 1 / num_classes) * statistics["spread"] / num_items
        if history is not None:
            pooled = statistics["squares"].sum(0) / jnp.maximum(statistics["answers"].sum(), 1)
            is_new = (history["answers"] == 0) & (history["items"] > 0)
            error = jnp.where(is_new[:, None], pooled, error)
        squares = _PRIOR_ANSWERS * jnp.maximum(error, 1e-3) + statistics["squares"]
        precision = (_PRIOR_ANSWERS + statistics["answers"][:, None]) / squares
        mean = statistics["classes"] / num_items if log_prior is None else jnp.exp(log_prior)
        weighted = sums.votes(annotations, sums.at_label(precision, who, annotations))
        total = sums.route(precision, lambda r: (r.annotator, r.item), len(old), annotations)
        new = consensus.clamp((mean + weighted) / (1 + total), gold)
        return new, -statistics["squares"].sum(), mean_change(new, old, answered)

    solution = iterate(step, initial, max_iterations=max_iterations, tolerance=tolerance)
    probabilities = shares(solution.value)
    agreement = combine(vote.agreement(probabilities, annotations), history, learn)
    statistics = residuals(solution.value) | agreement
    return Consensus.of(solution, probabilities, vote.accuracy(statistics), statistics)


_AXES = {"squares": "mk", "spread": "", "classes": "k", "items": "", **vote.AGREEMENT_AXES}
BWA = Aggregator("BWA", bwa, _AXES)
