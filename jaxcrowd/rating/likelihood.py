"""The answers in standard units, and the probability of one given a normal belief about it."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from jaxcrowd.annotations import Array, Ratings
from jaxcrowd.rating.scores import backend

_FAR = 1e6  # In standard units. Its square is safe in float32.
_LEAST_NOISE = 3e-3  # Less would cancel in float32.


class Readings(NamedTuple):
    """Answers in standard units, `[N]` each but for `floor`.

    Attributes:
        value: 0 for padding.
        cell: On a scale of levels, the lower and upper bounds of what rounds to the answer.
        stray: The answer's probability, or density, if it has nothing to do with the item.
        valid: False for padding.
        counted: The row that is counted in place of this one: its own, unless it is a copy.
        floor: The least variance of an annotator's noise.
    """

    item: Array
    annotator: Array
    value: Array
    cell: tuple[Array, Array] | None
    stray: Array
    valid: Array
    counted: Array
    floor: Array


def units(value: Array) -> tuple[Array, Array]:
    """The centre and the spread of the values that are not NaN, which typos do not move."""
    xp = backend(value)[0]
    centre = xp.nanmedian(value)
    distance = xp.abs(value - centre)
    is_flat = ~xp.any(distance > 0)
    spread = xp.nanquantile(xp.where((distance > 0) | is_flat, distance, xp.nan), 0.6)
    return centre, xp.where(is_flat, xp.where(centre == 0, 1, xp.abs(centre)), spread)


def resolution(value: Array) -> Array:
    """The typical gap between neighbouring values: 1 for whole numbers, and 0 if all are equal."""
    xp = backend(value)[0]
    gaps = xp.diff(xp.sort(value))
    gaps = xp.sort(xp.append(xp.where(gaps > 0, gaps, xp.inf), xp.inf))
    gap = gaps[xp.maximum(xp.sum(gaps < xp.inf) - 1, 0) // 2]
    return xp.where(gap < xp.inf, gap, 0)


def read(ratings: Ratings, centre: Array, spread: Array, counted: Array) -> Readings:
    """`ratings` as `(value - centre) / spread`, worked out in float64 if they are NumPy's."""
    xp = backend(ratings.value)[0]
    valid = ~xp.isnan(ratings.value)
    value = xp.clip(xp.where(valid, (ratings.value - centre) / spread, 0), -_FAR, _FAR)
    cell, stray = None, wide_density(value)
    # Answers in whole numbers are no more exact than their rounding, however often they agree.
    floor = (resolution(ratings.value) / spread) ** 2 / 12
    if len(ratings.levels) > 1:
        cuts = (xp.asarray(np.add(ratings.levels[:-1], ratings.levels[1:]) / 2) - centre) / spread
        level = xp.sum(value[:, None] > cuts, axis=1)
        bounds = xp.concatenate([xp.array([-_FAR]), cuts, xp.array([_FAR])])
        cell, stray = (bounds[level], bounds[level + 1]), xp.full(len(value), 1 / (len(cuts) + 1))
        floor = (0.15 * np.diff(ratings.levels).min() / spread) ** 2
    floor = xp.asarray(xp.maximum(floor, _LEAST_NOISE**2))
    return Readings(ratings.item, ratings.annotator, value, cell, stray, valid, counted, floor)


def wide_density(value: Array) -> Array:
    """A Cauchy density of twice the answers' spread."""
    return 2 / (np.pi * (4 + value**2))


def normal_density(gap: Array, variance: Array) -> jax.Array:
    return jnp.exp(-(gap**2) / (2 * variance)) / jnp.sqrt(2 * jnp.pi * variance)


def evidence(
    readings: Readings, mean: Array, variance: Array
) -> tuple[jax.Array, jax.Array, jax.Array]:
    """What each answer says of an unrounded one that is believed to be N(`mean`, `variance`).

    Returns:
        `[N]` each: the answer's probability or density; the move in the mean; and the share of
        the variance that it removes, which is 1 unless the answer is rounded.
    """
    if readings.cell is None:
        gap = jnp.asarray(readings.value - mean)
        return normal_density(gap, variance), gap, jnp.ones_like(gap)
    sd = jnp.sqrt(variance)
    low, high = ((bound - mean) / sd for bound in readings.cell)
    # The lower tail is the exact one in floating point, so cells above the mean are mirrored.
    sign = jnp.where(low + high > 0, -1.0, 1.0)
    low, high = jnp.minimum(sign * low, sign * high), jnp.maximum(sign * low, sign * high)
    low, high = jnp.clip(low, -12, 12), jnp.clip(high, -10, 12)
    mass = (jax.lax.erfc(-high / np.sqrt(2)) - jax.lax.erfc(-low / np.sqrt(2))) / 2 + 1e-30
    at_low, at_high = (jnp.exp(-(z**2) / 2) / np.sqrt(2 * np.pi) / mass for z in (low, high))
    move = at_low - at_high
    return mass, sign * move * sd, jnp.clip(move**2 + high * at_high - low * at_low, 0, 1)
