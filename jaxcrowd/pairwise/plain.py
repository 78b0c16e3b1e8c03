"""Rankings in which every annotator counts the same, and a tie is half a win."""

import jax
import jax.numpy as jnp
from jax.typing import ArrayLike

from jaxcrowd.annotations import Array, Comparisons
from jaxcrowd.numerics.loop import Solution, iterate
from jaxcrowd.pairwise.newton import by_item, levelled, newton_step

WIDE_PRIOR = 5.0
_DAMPING = 1e-5  # Without it, rounding outweighs so weak a prior, and all scores drift together.


def win_rate(comparisons: Comparisons) -> jax.Array:
    """`[I]`: the share of its comparisons, by weight, that each item won; NaN if it had none.

    >>> win_rate(Comparisons.from_outcomes([0, 0], [1, 2], [1, 0.5])).tolist()
    [0.75, 0.0, 0.5]
    """
    c = comparisons
    weight = jnp.asarray(c.weight)
    return by_item(c, weight * c.outcome, weight * (1 - c.outcome)) / by_item(c, weight, weight)


def bradley_terry(
    comparisons: Comparisons,
    *,
    component: Array | None = None,
    prior_sd: ArrayLike = WIDE_PRIOR,
    max_iterations: int = 100,
    tolerance: ArrayLike = 1e-3,
) -> Solution[jax.Array]:
    """The scores `[I]` under which left wins with probability `sigmoid(s[left] - s[right])`.

    Newton's method maximises the weighted likelihood. A wide normal prior around 0 keeps an item
    that never loses finite. Each component's scores are centred.

    Args:
        comparisons: Their annotators, sides and matchups are not read.
        component: `[I]`, codes below I for the connected groups; by default one.
        prior_sd: A number or `[I]`.
        max_iterations: Static.
        tolerance: On the largest step, in standard errors.

    >>> two_to_one = Comparisons.from_outcomes([0] * 300, [1] * 300, [1, 1, 0] * 100)
    >>> score = bradley_terry(two_to_one).value
    >>> round(float(jnp.exp(score[0] - score[1])), 2)
    2.0
    """
    c = comparisons
    precision = 1 / jnp.square(prior_sd)
    group = jnp.zeros(c.num_items, int) if component is None else component
    compared = by_item(c, c.weight, c.weight) > 0

    def advance(score: jax.Array) -> tuple[jax.Array, jax.Array, jax.Array]:
        gap = score[c.left] - score[c.right]
        chance = jax.nn.sigmoid(gap)
        pull, curvature = c.weight * (c.outcome - chance), c.weight * chance * jax.nn.sigmoid(-gap)
        diagonal = by_item(c, curvature, curvature) + precision
        gradient = by_item(c, pull, -pull) - precision * score
        step = newton_step(c, gradient, curvature, diagonal * (1 + _DAMPING))
        step /= jnp.maximum(1, jnp.abs(step).max() / 2)
        step = levelled(score + step, precision, group, compared) - score
        fit = jnp.sum(c.weight * (c.outcome * gap - jax.nn.softplus(gap)))
        change = jnp.max(jnp.abs(step) * jnp.sqrt(jnp.minimum(diagonal, 1e4)))
        return score + step, fit - jnp.sum(precision * score**2) / 2, change

    start = jnp.zeros(c.num_items)
    return iterate(advance, start, max_iterations=max_iterations, tolerance=tolerance)
