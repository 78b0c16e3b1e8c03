"""How far down the ranking by confidence labels can be accepted, at a promised precision.

Each cut of the ranking is a hypothesis test on the gold items above it. The cuts share one level,
found by resampling, at which a job that is just too bad passes any of them one time in ten.
"""

import jax
import jax.numpy as jnp

RISK = 0.1
NUM_CUTS = 64
_NUM_RESAMPLES = 8192
# Standard errors for the usual shared level, and for a power of 80%.
_Z_LEVEL, _Z_POWER = 1.85, 0.84


def passing_cuts(
    key: jax.Array,
    checked: jax.Array,
    wrong: jax.Array,
    allowed: jax.Array,
    unchecked: jax.Array,
    error: jax.Array | float,
    *,
    max_checked: int,
) -> jax.Array:
    """`[C]` bool: the cuts that may be taken. All arrays are `[C]` counts above each cut.

    Args:
        checked, wrong: The gold items, in rising order up to `max_checked`, and their mistakes.
        allowed, unchecked: How many of the other items may be wrong, and how many there are.
        error: The share that may be wrong.
    """
    count = jnp.arange(max_checked + 1.0)
    size, mistakes = checked[:, None] * 1.0, (wrong + allowed + 1.0)[:, None]
    binomial = _cdf((size - count) * error, (count + 1) * (1 - error), count <= size)
    # Had the unchecked items one mistake too many, so few would seldom have been sampled.
    right = size + unchecked[:, None] - mistakes
    possible = (count <= jnp.minimum(size, mistakes)) & (count >= size - right)
    above, below = (mistakes - count) * (size - count), (count + 1) * (right - size + count + 1)
    hypergeometric = _cdf(above, below, possible)

    cut = jnp.arange(len(checked))
    steps = jnp.diff(checked, prepend=0)
    paths = jax.random.binomial(key, steps, error, (_NUM_RESAMPLES, len(cut))).cumsum(1)
    level = jnp.quantile(binomial[cut, paths.astype(int)].min(1), RISK, method="lower")
    p_value = jnp.maximum(binomial, hypergeometric)[cut, wrong]
    return (p_value < jnp.minimum(level, RISK)) & (unchecked > 0)


def _cdf(above: jax.Array, below: jax.Array, possible: jax.Array) -> jax.Array:
    """From the ratios `above / below` of P(x + 1) to P(x), which unlike factorials fit float32."""
    ratios = jnp.where((above > 0) & (below > 0) & possible, jnp.log(above / below), 0)
    logs = jnp.pad(ratios[:, :-1], ((0, 0), (1, 0))).cumsum(1)
    return jax.nn.softmax(logs, where=possible).cumsum(1)


def checks_needed(rate: jax.Array, share: jax.Array, error: jax.Array | float) -> jax.Array:
    """The gold that four times in five passes a cut with `share` of the items, wrong at `rate`.

    It is infinite where the rate is too high for any amount.
    """
    spread = _Z_LEVEL * jnp.sqrt(error * (1 - error)) + _Z_POWER * jnp.sqrt(rate * (1 - rate))
    return jnp.where(rate < error, (spread / (error - rate)) ** 2 / share, jnp.inf)
