"""An upper bound on the items that an annotator shares with any one other, in one compiled pass.

In a large sparse crowd it clears nearly everybody, before any pair is looked at.
"""

import functools

import jax
import jax.numpy as jnp
import numpy as np

from jaxcrowd.numerics.exporting import traced_once
from jaxcrowd.numerics.padding import bucket, pad_rows

_MAX_SIZE = 32  # An item with more answers is taken to be shared with everybody.
_MEETINGS_A_SLOT, _SLOTS_AN_ANSWER = 2, 16


def most_shared(annotator: np.ndarray, sizes: np.ndarray, num_annotators: int) -> np.ndarray:
    """`[M]`, from the `annotator [N]` of answers in order of item, and the items' `sizes [I]`.

    Each annotator counts their partners in a few slots, as a count-min sketch of one row does.

    >>> most_shared(np.array([0, 1, 0, 1, 2, 2, 3]), np.array([2, 3, 2]), 5).tolist()
    [2, 2, 1, 1, 0]
    """
    small = sizes[sizes <= _MAX_SIZE]
    wanted = min(
        small @ (small - 1) // _MEETINGS_A_SLOT, _SLOTS_AN_ANSWER * len(annotator), 1 << 29
    )
    num_slots = bucket(min(int(wanted) // num_annotators, num_annotators))
    padded = (
        pad_rows(annotator.astype(np.int32, copy=False), bucket(len(annotator)), -1),
        pad_rows(sizes.astype(np.int32), bucket(len(sizes) + 1)),
    )
    return np.asarray(_bound(*padded, bucket(num_annotators), num_slots))[:num_annotators]


@functools.partial(jax.jit, static_argnums=(2, 3))
@traced_once
def _bound(annotator: jax.Array, sizes: jax.Array, num_rows: int, num_slots: int) -> jax.Array:
    count = len(annotator)
    item = jnp.repeat(jnp.arange(len(sizes)), sizes, total_repeat_length=count)
    size = jnp.where(annotator >= 0, sizes[item], 0)
    is_small, end = size <= _MAX_SIZE, jnp.cumsum(sizes)[item]
    place = jnp.arange(count)

    def add(step: jax.Array, counts: jax.Array) -> jax.Array:
        # The answers of an item stand in a ring, and each meets the one `step` further on.
        partner = annotator[place + step - jnp.where(place + step >= end, size, 0)]
        slot = annotator * num_slots + partner % num_slots
        return counts.at[jnp.where(is_small & (step < size), slot, len(counts))].add(1, mode="drop")

    def by_annotator(values: jax.Array) -> jax.Array:
        return jnp.zeros(num_rows, int).at[annotator].add(jnp.where(size > 0, values, 0))

    empty = jnp.zeros(num_rows * num_slots, jnp.uint8)
    counts = jax.lax.fori_loop(1, (size * is_small).max(), add, empty).reshape(num_rows, -1)
    meetings = by_annotator((size - 1) * is_small)
    overflowed = counts.sum(1, dtype=int) != meetings
    return jnp.where(overflowed, meetings, counts.max(1)) + by_annotator(~is_small)
