"""Cheap random draws for training and resampling.

On a CPU, `jax.random`'s permutation costs as much as a small model's epoch, and its dropout mask
as much as the layer.
"""

import math

import jax
import jax.numpy as jnp

_ROUNDS = 8


def shuffled_indices(key: jax.Array, size: int) -> jax.Array:
    """0 to `size - 1` in a pseudo-random order.

    A Feistel network permutes the cells of the smallest square that holds them all; an index that
    lands past `size` goes through it again.

    >>> sorted(shuffled_indices(jax.random.key(0), 5).tolist())
    [0, 1, 2, 3, 4]
    """
    side = math.isqrt(size - 1) + 1
    round_keys = jax.random.bits(key, (_ROUNDS,), jnp.uint32)

    def permute(index: jax.Array) -> jax.Array:
        def swap(cell: tuple[jax.Array, jax.Array], salt: jax.Array) -> tuple[tuple, None]:
            row, column = cell
            return (column, (row + (_hash(column ^ salt) >> 1)) % side), None

        (row, column), _ = jax.lax.scan(swap, (index // side, index % side), round_keys)
        return row * side + column

    def walk(carry: tuple[jax.Array, jax.Array]) -> tuple[jax.Array, jax.Array]:
        index, pending = carry
        index = jnp.where(pending, permute(index), index)
        return index, index >= size

    start = jnp.arange(size, dtype=jnp.uint32), jnp.ones(size, bool)
    return jax.lax.while_loop(lambda carry: carry[1].any(), walk, start)[0].astype(jnp.int32)


def dropout(key: jax.Array, values: jax.Array, rate: float) -> jax.Array:
    """Zeroes each value with probability `rate`, and scales the rest to keep the mean."""
    first, second = jax.random.bits(key, (2,), jnp.uint32)
    index = jnp.arange(values.size, dtype=jnp.uint32).reshape(values.shape)
    kept = _hash(_hash(index + first) ^ second) >= jnp.uint32(int(rate * 2**32))
    return values * jnp.where(kept, 1 / (1 - rate), 0).astype(values.dtype)


def exponentials(key: jax.Array, names: jax.Array, size: int) -> jax.Array:
    """`[size, N]` unit exponential draws. Equal integers among `names [N]` get equal columns."""
    first, second = jax.random.bits(key, (2,), jnp.uint32)
    rows = _hash(jnp.arange(size, dtype=jnp.uint32) + first)[:, None]
    bits = _hash(_hash(rows ^ _hash(names.astype(jnp.uint32) + second)) + rows)
    return -jnp.log(((bits >> 9) + 0.5) / 2**23)


def _hash(x: jax.Array) -> jax.Array:
    for multiplier in (0x85EBCA6B, 0xC2B2AE35):
        x = (x ^ (x >> 16)) * jnp.uint32(multiplier)
    return x ^ (x >> 16)
