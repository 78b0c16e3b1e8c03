"""Prediction-powered means: the model's mean over all items, plus its mean error on gold items.

The weight of the predictions is that of PPI++ (Angelopoulos, Duchi and Zrnic, 2023). The interval
is a Bayesian bootstrap, since a normal one is too short for a rare class or a small group.
"""

import jax
import jax.numpy as jnp

from jaxcrowd.numerics.draws import exponentials

NUM_RESAMPLES = 4096
CHUNK = 256  # Gold items are resampled this many at a time; pad them to a multiple.
# Squared error behind a weight of 1, so that a handful of gold items do not set it alone.
_WEIGHT_PRIOR = 2.0
_MAX_WEIGHT = 1.5


def power_tuning(
    predicted: jax.Array, known: jax.Array, weights: jax.Array
) -> tuple[jax.Array, jax.Array]:
    """The intercepts `[V]` and the one slope that regress `known` on `predicted`, both `[n, V]`.

    One slope for all columns keeps shares that add up to 1 doing so. `weights [n]` are 0 on
    padding, and 1 on average elsewhere.
    """
    share = weights[:, None] / weights.sum()
    mean_predicted, mean_known = (share * predicted).sum(0), (share * known).sum(0)
    x, y = predicted - mean_predicted, known - mean_known
    products, squares = ((weights[:, None] * x * z).sum() + _WEIGHT_PRIOR for z in (y, x))
    slope = jnp.clip(products / squares, 0, _MAX_WEIGHT)
    return mean_known - slope * mean_predicted, slope


def resampled_means(
    key: jax.Array,
    residuals: jax.Array,
    units: jax.Array,
    extremes: jax.Array,
    prior_key: jax.Array,
    is_uniform: jax.Array | bool = False,
    prior_size: jax.Array | float = 1.0,
    weights: jax.Array | None = None,
) -> jax.Array:
    """`[NUM_RESAMPLES, V]` draws of the mean residual, under Dirichlet weights.

    With a constant predictor of a yes or no, these are draws from Jeffreys' posterior.

    Args:
        key: Items of one unit get one weight under one key, also in separate calls.
        residuals: `[n, V]`, gold minus prediction.
        units: `[n]`, what each item was sampled with, such as its prompt; -1 on padding.
        extremes: `[2, V]`, a mistake in each direction that the sample may have missed.
        prior_key: For the weights of those two.
        is_uniform: Whether each counts for one item, as in a uniform prior, and not for half.
        prior_size: How many items make each of those mistakes together.
        weights: `[n]`, what each item counts for, if not for one.
    """

    def add(sums: tuple, chunk: tuple) -> tuple[tuple, None]:
        drawn = exponentials(key, chunk[1], NUM_RESAMPLES) * chunk[2]
        total = sums[0] + jnp.matmul(drawn, chunk[0], precision="highest")
        return (total, sums[1] + drawn.sum(1)), None

    # A gamma variable of shape 1/2 is half a squared normal one, and much quicker to compile.
    halves = jax.random.normal(prior_key, (NUM_RESAMPLES, 2, 2)) ** 2 / 2
    unseen = prior_size * (halves[..., 0] + is_uniform * halves[..., 1])
    start = (unseen[..., None] * extremes).sum(1), unseen.sum(1)
    rows = residuals, units, (units >= 0) * (1.0 if weights is None else weights)
    chunks = tuple(each.reshape(-1, CHUNK, *each.shape[1:]) for each in rows)
    (total, size), _ = jax.lax.scan(add, start, chunks)
    return total / size[:, None]
