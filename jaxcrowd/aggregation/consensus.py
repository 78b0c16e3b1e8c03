"""What an aggregator returns, and the steps that all of them share."""

from functools import partial
from typing import Any, NamedTuple, Self, TypeAlias

import jax
import jax.numpy as jnp
from jax.typing import ArrayLike

from jaxcrowd.numerics import Solution

Statistics: TypeAlias = dict[str, jax.Array]

# Probabilities this close are a tie: float32 sums in another order differ by less.
TIE = 1e-5
TINY = 1e-20


class Consensus(NamedTuple):
    """Class probabilities for each item and a model of each annotator.

    Attributes:
        probabilities: `[I, K]`. An item without answers gets the prior.
        accuracy: `[M]`, the estimated share of right answers.
        confusion: `[M, given, true]`, or None from a model that has no such matrices.
        statistics: Sums over these answers and the `history` passed in. They are the fitted
            state: pass them as `history` with a later batch. Zeros mean "nothing seen".
        objective: `[max_iterations]`, NaN past the last iteration.
        num_iterations: How many iterations ran.
        converged: Whether the last change was within the tolerance.
    """

    probabilities: jax.Array
    accuracy: jax.Array
    confusion: jax.Array | None
    statistics: Statistics
    objective: jax.Array
    num_iterations: jax.Array
    converged: jax.Array

    @property
    def tied(self) -> jax.Array:
        """`[I]`: whether several classes share the top probability."""
        return top_classes(self.probabilities).sum(-1) > 1

    @classmethod
    def of(
        cls,
        solution: Solution,
        probabilities: jax.Array,
        accuracy: jax.Array,
        statistics: Statistics,
        confusion: jax.Array | None = None,
    ) -> Self:
        """With the diagnostics of `solution`."""
        return cls(probabilities, accuracy, confusion, statistics, *solution[1:])


def top_classes(probabilities: Any) -> Any:
    """`[I, K]` bool: the classes that share each item's top probability. The first is its label."""
    return probabilities >= probabilities.max(-1, keepdims=True) - TIE


def clamp(probabilities: jax.Array, gold: ArrayLike | None) -> jax.Array:
    """Makes the rows whose `gold` is not -1 certain."""
    if gold is None:
        return probabilities
    known = jnp.asarray(gold)[:, None]
    return jnp.where(known >= 0, known == jnp.arange(probabilities.shape[1]), probabilities)


def posterior(scores: jax.Array, gold: ArrayLike | None) -> tuple[jax.Array, jax.Array]:
    """From log joint probabilities `[I, K]`, the posterior and each item's log-likelihood."""
    if gold is not None:
        known = jnp.asarray(gold)[:, None]
        scores = jnp.where((known < 0) | (known == jnp.arange(scores.shape[1])), scores, -1e30)
    top = scores.max(1, keepdims=True)
    weights = jnp.exp(scores - top)
    total = weights.sum(1, keepdims=True)
    return weights / total, (top + jnp.log(total))[:, 0]


def combine(statistics: Statistics, history: Statistics | None, learn: bool) -> Statistics:
    """The sums that the parameters are estimated from."""
    if history is None:
        if not learn:
            raise ValueError("learn=False applies a fitted model: pass its statistics as history")
        return statistics
    return {
        name: jnp.asarray(history[name]) + (value if learn else 0)
        for name, value in statistics.items()
    }


def log_class_prior(class_counts: jax.Array, log_prior: ArrayLike | None) -> jax.Array:
    """The caller's prior for each item, or else the estimated class shares."""
    if log_prior is not None:
        return jnp.asarray(log_prior)
    return jnp.log(shares(class_counts + 1e-10))


def shares(counts: jax.Array, axis: int = -1) -> jax.Array:
    """Normalises along `axis`; all zeros become uniform."""
    return _normalise(counts + TINY, axis)


@partial(jax.custom_jvp, nondiff_argnums=(1,))
def _normalise(counts: jax.Array, axis: int) -> jax.Array:
    return counts / counts.sum(axis, keepdims=True)


@_normalise.defjvp
def _normalise_jvp(
    axis: int, primals: tuple[jax.Array], tangents: tuple[jax.Array]
) -> tuple[jax.Array, jax.Array]:
    """JAX's own rule squares the total, and a tiny one then underflows in float32."""
    (counts,), (slope,) = primals, tangents
    value = _normalise(counts, axis)
    return value, (slope - value * slope.sum(axis, keepdims=True)) / counts.sum(axis, keepdims=True)


def mean_change(new: jax.Array, old: jax.Array, answered: jax.Array) -> jax.Array:
    """The probability that moved, averaged over the items that have answers."""
    return answered @ jnp.abs(new - old).sum(1) / jnp.maximum(2 * answered.sum(), 1)
