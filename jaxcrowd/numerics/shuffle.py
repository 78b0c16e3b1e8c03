"""A keyed permutation without sorting, which on a CPU costs as much as a small model's epoch."""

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


def _hash(x: jax.Array) -> jax.Array:
    for multiplier in (0x85EBCA6B, 0xC2B2AE35):
        x = (x ^ (x >> 16)) * jnp.uint32(multiplier)
    return x ^ (x >> 16)
