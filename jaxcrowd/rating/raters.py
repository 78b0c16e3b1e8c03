"""Each annotator's offset, slope and noise, shrunk to the crowd's; and the crowd's own."""

from typing import NamedTuple

import jax
import jax.numpy as jnp

from jaxcrowd.annotations import Array

# The crowd's noise counts as this many of an annotator's own answers.
NOISE_ANSWERS = 5.0
# Before any answer, the variances of offsets and of slopes are these shares of the noise's, on
# the strength of this many annotators.
OFFSET_SHARE, _SLOPE_SHARE, SPREAD_ANNOTATORS = 0.4, 0.1, 2.0
# Guessers, constant and reversed raters: their share, and the variances of their offsets and of
# their slopes, which centre on 0. They do not count towards the average annotator.
_ODD_SHARE, _ODD_OFFSET, _ODD_SLOPE = 0.03, 2.0, 0.3
_FLAT = 0.3  # A slope below this share of the best annotators' is a guesser's.


class RaterPrior(NamedTuple):
    """The average annotator and the spread around them; scalars, in standard units.

    Attributes:
        noise: The variance of a typical annotator's noise.
        strays: The share of answers that have nothing to do with their item.
        size: How many annotators' worth of evidence the average rests on.
    """

    offset: Array
    slope: Array
    offset_variance: Array
    slope_variance: Array
    noise: Array
    strays: Array
    size: Array

    @property
    def scatter(self) -> Array:
        """The variance of a random annotator's answer."""
        return self.noise + self.offset_variance

    def doubts(self) -> tuple[Array, Array]:
        """The variances of `offset` and `slope`: a few annotators' average is not everybody's."""
        size = self.size.clip(1)
        factor = (1 + 1 / size) / size  # The numerator is about Student's correction.
        return factor * self.offset_variance, factor * self.slope_variance


class Line(NamedTuple):
    """A normal belief about an offset and a slope."""

    offset: Array
    slope: Array
    offset_variance: Array
    covariance: Array
    slope_variance: Array

    def at(self, value: Array) -> tuple[Array, Array]:
        """The mean and the variance of `offset + slope * value`."""
        variance = self.offset_variance + value * (
            2 * self.covariance + value * self.slope_variance
        )
        return self.offset + self.slope * value, variance.clip(0)


def rescale(record: Array, centre: Array, unit: Array) -> jax.Array:
    """The same `record [..., 5]` on `(x - centre) / unit`."""
    count, x, xx, y, xy = (record[..., column] for column in range(5))
    xx = (xx - centre * (2 * x - centre * count)) / unit**2
    return jnp.stack([count, (x - centre * count) / unit, xx, y, (xy - centre * y) / unit], axis=-1)


def solve(record: Array) -> Line:
    """From `[..., 5]`, the weighted sums of 1, x, x * x, y and x * y of a regression."""
    count, x, xx, y, xy = (record[..., column] for column in range(5))
    centre = x / count
    slope_variance = 1 / jnp.maximum(xx - x * centre, 1e-6 * xx)
    slope = (xy - y * centre) * slope_variance
    offset_variance = 1 / count + centre**2 * slope_variance
    offset = y / count - slope * centre
    return Line(offset, slope, offset_variance, -centre * slope_variance, slope_variance)


def prior(crowd: RaterPrior, typical: Array) -> jax.Array:
    """`[M, 5]`: the crowd's prior as a record, for annotators who are `typical [M]`, 0 to 1."""
    offset_variance = crowd.offset_variance + (1 - typical) * _ODD_OFFSET
    slope_variance = typical * crowd.slope_variance + (1 - typical) * _ODD_SLOPE * crowd.slope**2
    # The variance of the mixture of both priors, which keeps a newcomer's in doubt.
    slope_variance += typical * (1 - typical) * crowd.slope**2
    sums = 1 / offset_variance, 0 * typical, 1 / slope_variance
    means = crowd.offset / offset_variance, typical * crowd.slope / slope_variance
    return jnp.stack([*sums, *means], axis=-1)


def typicality(crowd: RaterPrior, record: Array, noise: Array, share: Array) -> jax.Array:
    """`[M]`: the probability that each annotator's line is drawn around the crowd's.

    `noise [M]` is their variance, and `share [M]` what each counts for.
    """

    count, x, xx = record[:, 0], record[:, 1], record[:, 2]
    # Misfits are measured from the annotator's own best line, or large terms would cancel.
    own = solve(record + 1e-3 * prior(crowd, jnp.asarray(0.0)))

    def log_evidence(typical: float) -> jax.Array:
        before = prior(crowd, jnp.asarray(typical))
        line, slope = solve(record + before), typical * crowd.slope
        offset_gap, slope_gap = line.offset - own.offset, line.slope - own.slope
        misfit = count * offset_gap**2 + 2 * x * offset_gap * slope_gap + xx * slope_gap**2
        misfit += before[0] * (line.offset - crowd.offset) ** 2
        misfit += before[2] * (line.slope - slope) ** 2
        volume = before[0] * before[2] * line.slope_variance / (count + before[0])
        return (jnp.log(volume) - misfit) / 2

    odds = jnp.log((1 - _ODD_SHARE) / _ODD_SHARE)
    # Many guessers would pass for a crowd whose slopes vary, and flatten the scale. So slopes are
    # also held against those of the annotators who follow the items best.
    line = solve(record + prior(crowd, jnp.asarray(1.0)))
    signal = line.slope.clip(0) ** 2
    weight = share * signal / (signal + noise + crowd.noise) + 1e-12
    least = _FLAT * jnp.sum(weight * line.slope) / weight.sum()
    follows = jax.nn.sigmoid(
        (line.slope - least) / (0.5 * line.slope_variance**0.5 + 0.1 * jnp.abs(least))
    )
    return follows * jax.nn.sigmoid(odds + log_evidence(1.0) - log_evidence(0.0))


def refit_crowd(
    crowd: RaterPrior,
    record: Array,
    noise: Array,
    noise_answers: Array,
    weight: Array,
    spread: Array,
) -> RaterPrior:
    """One step of empirical Bayes.

    Args:
        record: `[M, 5]`, as `solve` takes it.
        noise, noise_answers: `[M]`, each annotator's variance and the answers that it rests on.
        weight: `[M]`, what each counts for in the average.
        spread: The variance of the items' values.
    """
    line = solve(record + prior(crowd, jnp.asarray(1.0)))

    def pooled(
        own: Array, doubt: Array, mean: Array, variance: Array, expected: Array
    ) -> tuple[Array, Array, Array]:
        # MacKay's update, by the share of each parameter that its answers determine.
        known = jnp.sum(weight * (1 - doubt / variance).clip(0))
        move = jnp.sum(weight * (own - mean)) / (known + 0.1)
        squares = jnp.sum(weight * (own - mean) ** 2) + SPREAD_ANNOTATORS * expected
        target = squares / (jnp.maximum(known - 1, 0) + SPREAD_ANNOTATORS)
        return mean + move / 2, (variance + target) / 2, known

    offset, offset_variance, size = pooled(
        line.offset,
        line.offset_variance,
        crowd.offset,
        crowd.offset_variance,
        OFFSET_SHARE * crowd.noise,
    )
    expected = _SLOPE_SHARE * jnp.minimum(crowd.noise / spread, crowd.slope**2)
    slope, slope_variance, _ = pooled(
        line.slope, line.slope_variance, crowd.slope, crowd.slope_variance, expected
    )
    known = jnp.sum(weight * noise_answers / (noise_answers + NOISE_ANSWERS))
    move = jnp.sum(weight * jnp.log(noise / crowd.noise).clip(-1.5, 1.5)) / (known + 0.5)
    typical_noise = crowd.noise * jnp.exp(move.clip(-1, 1) / 2)
    slope = jnp.maximum(slope, 0.05)
    return RaterPrior(
        offset, slope, offset_variance, slope_variance, typical_noise, crowd.strays, size
    )
