"""A Newton step for the scores, by conjugate gradients on the graph of comparisons."""

import jax
import jax.numpy as jnp

from jaxcrowd.annotations import Array, Comparisons
from jaxcrowd.numerics.loop import iterate

_MAX_PRODUCTS = 50
_RESIDUAL = 1e-3  # The share of the squared gradient that a step may leave.


def by_item(c: Comparisons, of_left: Array, of_right: Array) -> jax.Array:
    """`[I, ...]`: the sum over each item's comparisons, of the value for the side it was on."""
    zeros = jnp.zeros((c.num_items, *of_left.shape[1:]), of_left.dtype)
    return zeros.at[c.left].add(of_left).at[c.right].add(of_right)


def levelled(
    deviation: jax.Array, precision: jax.Array, component: Array, compared: jax.Array
) -> jax.Array:
    """Moves each component, `[I]`, to the level that its prior alone decides.

    Beside the comparisons a prior is so weak that conjugate gradients hardly see that direction.
    """
    weight = precision * compared
    sums = jax.ops.segment_sum(jnp.stack([weight * deviation, weight], 1), component, len(weight))
    return compared * (deviation - sums[component, 0] / (sums[component, 1] + 1e-30))


def newton_step(
    c: Comparisons,
    gradient: jax.Array,
    curvature: jax.Array,
    diagonal: jax.Array,
    profiled: jax.Array | None = None,
) -> jax.Array:
    """Solves `(diag(diagonal) - A - profiled profiled') step = gradient`, all `[I]`.

    A joins the two items of each comparison by its `curvature [N]`. `profiled` stands for one more
    parameter that moves with the scores.
    """
    size = c.num_items
    links = None
    if size * size <= 4 * len(curvature):  # Then one pass serves every product.
        links = jnp.zeros((size, size), curvature.dtype).at[c.left, c.right].add(curvature)
        links += links.T

    def times(x: jax.Array) -> jax.Array:
        if links is None:
            joined = by_item(c, curvature * x[c.right], curvature * x[c.left])
        else:
            joined = jnp.matmul(links, x, precision="highest")
        product = diagonal * x - joined
        return product if profiled is None else product - profiled * jnp.sum(profiled * x)

    first = jnp.sum(gradient**2 / diagonal)

    def advance(state: tuple) -> tuple[tuple, jax.Array, jax.Array]:
        step, residual, direction, norm = state
        product = times(direction)
        bend = jnp.sum(direction * product)
        length = jnp.where(bend > 0, norm / bend, 0)
        residual -= length * product
        left = jnp.sum(residual**2 / diagonal)
        turned = residual / diagonal + left / (norm + 1e-30) * direction
        state = step + length * direction, residual, turned, left
        return state, left, jnp.where(bend > 0, left / (first + 1e-30), 0)

    start = jnp.zeros_like(gradient), gradient, gradient / diagonal, first
    return iterate(advance, start, max_iterations=_MAX_PRODUCTS, tolerance=_RESIDUAL).value[0]
