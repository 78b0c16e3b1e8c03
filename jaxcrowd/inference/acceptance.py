"""How far down the ranking by confidence labels can be accepted, at a promised precision.

Each cut of the ranking is a hypothesis test on the gold items above it. Its p-value is adjusted
for the other cuts (min-P), so a job that is just too bad passes any of them one time in ten.
"""

import jax
import jax.numpy as jnp

RISK = 0.1
NUM_CUTS = 64
# Standard errors for the usual level of one cut, and for a power of 80%.
_Z_LEVEL, _Z_POWER = 1.85, 0.84


def passing_cuts(
    checked: jax.Array,
    wrong: jax.Array,
    allowed: jax.Array,
    unchecked: jax.Array,
    error: jax.Array | float,
    *,
    size: int,
) -> jax.Array:
    """`[C]` bool: the cuts that may be taken. All arrays are `[C]` counts above each cut.

    Args:
        checked, wrong: The gold items, in rising order and below `size`, and their mistakes.
        allowed, unchecked: How many of the other items may be wrong, and how many there are.
        error: The share that may be wrong.
    """
    count = jnp.arange(size, dtype=float)
    drawn, mistakes = checked[:, None] * 1.0, (wrong + allowed + 1.0)[:, None]
    binomial = _cdf((drawn - count) * error, (count + 1) * (1 - error), count <= drawn)
    # Had the unchecked items one mistake too many, so few would seldom have been sampled.
    right = drawn + unchecked[:, None] - mistakes
    possible = (count <= jnp.minimum(drawn, mistakes)) & (count >= drawn - right)
    above, below = (mistakes - count) * (drawn - count), (count + 1) * (right - drawn + count + 1)
    hypergeometric = _cdf(above, below, possible)

    p_value = jnp.maximum(binomial, hypergeometric)[jnp.arange(len(checked)), wrong]
    steps = jnp.diff(checked, prepend=0)
    adjusted = jax.vmap(lambda p: any_cut_chance(binomial <= p, steps, error))(p_value)
    return (jnp.maximum(adjusted, p_value) <= RISK) & (unchecked > 0)


def any_cut_chance(passes: jax.Array, steps: jax.Array, error: jax.Array | float) -> jax.Array:
    """The chance that some cut c has a count x of mistakes with `passes[c, x]`.

    Each cut adds `steps[c]` items that are wrong with probability `error`.
    """
    size = passes.shape[1]
    # Adding a binomial count is a convolution, so a power of one item's Fourier transform.
    one_item = 1 - error + error * jnp.exp(-2j * jnp.pi * jnp.arange(size // 2 + 1) / size)

    def advance(alive: jax.Array, cut: tuple[jax.Array, jax.Array]) -> tuple[jax.Array, jax.Array]:
        added = jnp.abs(one_item) ** cut[1] * jnp.exp(1j * jnp.angle(one_item) * cut[1])
        alive = jnp.fft.irfft(jnp.fft.rfft(alive) * added, size)
        return alive * ~cut[0], (alive * cut[0]).sum()

    return jax.lax.scan(advance, jnp.zeros(size).at[0].set(1), (passes, steps))[1].sum()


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
