"""A normal belief about each item's value, and what it means on a scale with ends."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import jax.numpy as jnp
import jax.scipy.special
import numpy as np

from jaxcrowd.annotations import Array


class Scores(NamedTuple):
    """`[I]` each: an estimate and the sd of its error; NaN for an item with no answers."""

    score: Array
    sd: Array

    def interval(self, level: float = 0.95) -> tuple[Array, Array]:
        """The central interval that holds the true score with probability `level`."""
        half = backend(self.sd)[1].ndtri(0.5 + level / 2) * self.sd
        return self.score - half, self.score + half


def backend(array: Array) -> tuple[Any, Any]:
    """NumPy and SciPy's special functions for a host array, which keeps float64; else JAX's."""
    if isinstance(array, np.ndarray):
        import scipy.special  # Here, as importing the package is quicker without SciPy.

        return np, scipy.special
    return jnp, jax.scipy.special


def level_probabilities(scores: Scores, levels: Sequence[float]) -> Array:
    """`[I, L]`: the probability that each of the rising `levels` is the nearest to the true score.

    >>> level_probabilities(Scores(np.array([2.5]), np.array([0.1])), (1, 2, 3)).round(2).tolist()
    [[0.0, 0.5, 0.5]]
    """
    xp, special = backend(scores.score)
    cuts = np.concatenate([[-np.inf], np.add(levels[:-1], levels[1:]) / 2, [np.inf]])
    sd = xp.maximum(scores.sd, 1e-6 * np.ptp(levels) + 1e-30)
    return xp.diff(special.ndtr((cuts - scores.score[:, None]) / sd[:, None]), axis=1)


def within(value: Array, low: float, high: float, softness: Array | float) -> Array:
    """The mean of a normal around `value` with the sd `softness`, cut off at the ends of a scale.

    Items past an end so keep their order.
    """
    (xp, special), sd = backend(value), softness + 1e-9 * (high - low)

    def past(distance: Array) -> Array:
        z = distance / sd
        return distance * special.ndtr(z) + sd * xp.exp(-(z**2) / 2) / np.sqrt(2 * np.pi)

    # Each end's cut is the clip and a remainder, which stays exact far from the scale.
    rest = past(-xp.abs(value - low)) - past(-xp.abs(value - high))
    return xp.clip(xp.clip(value, low, high) + rest, low, high)
