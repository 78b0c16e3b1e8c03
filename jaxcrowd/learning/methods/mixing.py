"""Mixup (Zhang et al., ICLR 2018), as the methods that use it share it."""

from typing import TypeVar

import jax
import jax.numpy as jnp

from jaxcrowd.learning.method import Batch

T = TypeVar("T")


def partners(tree: T) -> T:
    """Each row's partner: its neighbour, which is a random row since batches are shuffled."""
    return jax.tree.map(lambda rows: jnp.roll(rows, 1, axis=0), tree)


def draw_weights(key: jax.Array, batch: Batch) -> jax.Array:
    """`[B]`, each row's own share of its mixture: Beta(1, 1).

    The setting `mixup` scales the partner's share, so that 0 turns mixing off.
    """
    return 1 - batch.settings.get("mixup", 1.0) * jax.random.uniform(key, batch.labels.shape[:1])


def mix(weights: jax.Array, rows: jax.Array) -> jax.Array:
    """`rows [B, ...]`, each blended with its partner."""
    own = weights.reshape(-1, *[1] * (rows.ndim - 1))
    return own * rows + (1 - own) * partners(rows)
