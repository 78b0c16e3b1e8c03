"""What an item's features and other labels say about a label, before its own answers.

A covariate is an `[items, classes]` array computed without each cell's own answers, which can
therefore fit its weight. `answered` is `[items]`, 1 for the items to learn from.
"""

import jax
import jax.numpy as jnp
from jax.scipy.special import logit

from jaxcrowd.annotations import Array
from jaxcrowd.numerics.loop import iterate

_MAX_PREDICTORS = 256
_RIDGE = 3.0
_WEIGHT_PRECISION = 0.25


def from_other_labels(beliefs: jax.Array, targets: jax.Array, answered: Array) -> jax.Array:
    """Predicts each of the `targets`, less its class's mean, from the item's other `beliefs`.

    One ridge regression serves all classes. It leaves out, in closed form, both the class and the
    item that it predicts. With very many classes only the commonest are predictors.
    """
    weight, size = jnp.asarray(answered)[:, None], min(beliefs.shape[1], _MAX_PREDICTORS)
    mean = _mean(beliefs, answered)
    chosen = jax.lax.top_k(mean, size)[1]
    x = weight * (beliefs[:, chosen] - mean[chosen])
    y = weight * (targets - _mean(targets, answered))
    inverse = jnp.linalg.inv(x.T @ x + _RIDGE * jnp.eye(size))
    solved, coefficients = x @ inverse, inverse @ (x.T @ y)
    leverage = (solved * x).sum(axis=1, keepdims=True)
    own = solved / jnp.diag(inverse)
    fitted = x @ coefficients[:, chosen] - own * coefficients[jnp.arange(size), chosen]
    without_own = leverage - own * solved
    others = (x @ coefficients - leverage * y) / (1 - leverage)
    return others.at[:, chosen].set((fitted - without_own * y[:, chosen]) / (1 - without_own))


def no_other_label(beliefs: jax.Array) -> jax.Array:
    """The chance that an item has no label besides each one: most jobs give every item a label."""
    absent = jnp.log1p(-jnp.minimum(beliefs, 1 - 1e-4))
    return jnp.exp(absent.sum(axis=1, keepdims=True) - absent)


def as_log_odds(change: Array, base: jax.Array) -> jax.Array:
    """Turns a linear prediction of a change in chance into a change in the log-odds `base`."""

    def smooth_relu(chance: jax.Array, width: jax.Array) -> jax.Array:
        root = jnp.sqrt(chance**2 + 4 * width**2) + jnp.abs(chance)
        return jnp.where(chance > 0, root / 2, 2 * width**2 / root)

    rate = jnp.clip(jax.nn.sigmoid(base), 1e-6, 1 - 1e-6)
    present = smooth_relu(rate + change, 0.1 * rate)
    return jnp.log(present / smooth_relu(1 - rate - change, 0.1 * (1 - rate))) - logit(rate)


def fit_prior(
    covariates: list[jax.Array], base: jax.Array, evidence: jax.Array, answered: Array, rows: Array
) -> tuple[jax.Array, jax.Array]:
    """Prior log-odds `base + shift + sum_j w_j covariate_j`, with the shift of each class and
    the `w_j >= 0` of maximum likelihood on the items `rows`; so a useless covariate gets no weight.

    Returns:
        The `[items, classes]` log-odds, and the weights.
    """
    means = jnp.stack([_mean(covariate, answered) for covariate in covariates])
    x = jnp.stack([covariate[rows] for covariate in covariates]) - means[:, None]
    seen = evidence[rows]
    State = tuple[jax.Array, jax.Array]

    def step(state: State) -> tuple[State, jax.Array, jax.Array]:
        weights, shift = state
        prior = base + shift + jnp.tensordot(weights, x, 1)
        chance = jax.nn.sigmoid(prior)
        residual = jax.nn.sigmoid(prior + seen) - chance
        variance = (seen != 0) * chance * (1 - chance)
        # EM with a Newton step, from which the shifts, a standard normal each, are eliminated.
        slope, curvature = residual.sum(axis=0) - shift, variance.sum(axis=0) + 1
        coupling = (x * variance).sum(axis=1)
        hessian = jnp.einsum("aik,bik->ab", x * variance, x) - coupling / curvature @ coupling.T
        gradient = jnp.tensordot(x, residual, 2) - _WEIGHT_PRECISION * weights
        gradient -= coupling @ (slope / curvature)
        free = (weights > 0) | (gradient > 0)
        hessian = hessian * free * free[:, None] + _WEIGHT_PRECISION * jnp.eye(len(covariates))
        move = jnp.linalg.solve(hessian, gradient * free)
        move = jnp.maximum(move / jnp.maximum(jnp.abs(move).max(), 1), -weights)
        shift_move = jnp.clip((slope - move @ coupling) / curvature, -1, 1)
        fit = jnp.sum(jax.nn.softplus(prior + seen) - jax.nn.softplus(prior))
        change = jnp.maximum(jnp.abs(move).max(), jnp.abs(shift_move).mean())
        return (weights + move, shift + shift_move), fit, change

    start = (jnp.zeros(len(covariates)), jnp.zeros_like(base))
    weights, shift = iterate(step, start, max_iterations=50, tolerance=1e-3).value
    terms = (weights[j] * (covariate - means[j]) for j, covariate in enumerate(covariates))
    return base + shift + sum(terms), weights


def _mean(values: jax.Array, answered: Array) -> jax.Array:
    return answered @ values / jnp.maximum(answered.sum(), 1)
