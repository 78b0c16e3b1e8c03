"""Expectation propagation between items and annotators, for the model of `linear_raters`.

Each answer sends a normal message to its item and one to its annotator's line, and is judged by
the beliefs that leave it out. So nobody is confirmed by their own answers, or by their copies'.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp

from jaxcrowd.annotations import Array
from jaxcrowd.numerics.loop import iterate
from jaxcrowd.rating import raters
from jaxcrowd.rating.likelihood import Readings, evidence, normal_density, wide_density
from jaxcrowd.rating.raters import NOISE_ANSWERS, Line, RaterPrior
from jaxcrowd.rating.state import STRAYS, ItemPrior, RaterHistory, RatingPosterior
from jaxcrowd.rating.summaries import item_medians

# The answers that the expected share of strays counts for, and the largest share.
_STRAY_ANSWERS, _MOST_STRAYS = 100.0, 0.05
# A stray counts as this squared error, in variances, towards its annotator's noise. Were it left
# out, the noise of somebody who often agrees exactly would fall until all else was stray.
_STRAY_SQUARE = 6.0
_FAR_ITEMS = 0.01  # The share of items whose values lie outside the normal prior.
_ANCHOR_PRECISION = 100.0
_NODES = 48


class _State(NamedTuple):
    to_item: Array  # [N, 2]: a precision, and that times a mean.
    to_line: Array  # [N, 5]
    noise: Array
    noise_answers: Array
    typical: Array
    crowd: RaterPrior
    population: ItemPrior
    score: Array


def propagate(
    readings: Readings,
    history: RaterHistory,
    covariate: Array,
    shift: Array,
    anchor: Array,
    *,
    max_iterations: int = 150,
) -> RatingPosterior:
    """Fits the model.

    Args:
        covariate: `[I]`, a prediction of the items' values on a unit scale, or 0.
        shift: `[I]`, what is known to add to that prediction, in the answers' units.
        anchor: `[I]`, scores that the annotators are checked against, or NaN.
    """
    job = _Job(*jax.tree.map(jnp.asarray, (readings, history, covariate, shift, anchor)))
    solution = iterate(job.step, job.start(), max_iterations=max_iterations, tolerance=1e-3)
    return job.finish(solution.value, solution.converged)


class _Job:
    def __init__(
        self,
        readings: Readings,
        history: RaterHistory,
        covariate: Array,
        shift: Array,
        anchor: Array,
    ):
        self.readings, self.history, self.covariate = readings, history, covariate
        self.item, self.annotator = readings.item, readings.annotator
        self.anchor, self.is_anchored = jnp.nan_to_num(anchor), ~jnp.isnan(anchor)
        self.is_first = history.crowd.size == 0
        self.counts = 1.0 * (readings.valid & (readings.counted == jnp.arange(len(self.item))))
        self.voices = self.by_item(self.counts)
        self.shift, self.shift_variance = (
            shift,
            jnp.nan_to_num(jnp.var(shift, where=self.voices > 0)),
        )
        # A lone answer teaches nothing: a high one may be a good item's or a lenient annotator's.
        is_checked = readings.valid & ((self.voices + self.is_anchored)[self.item] > 1)
        self.teaches = 1.0 * (is_checked & history.learns[self.annotator])
        # Two answers cannot mark a guesser, and leaving out the flattest would stretch the scale.
        checked = self.by_annotator(self.teaches) + history.noise_answers
        self.is_judged = jnp.where(checked > 0, ((checked - 2) / 3).clip(0, 1), 1)
        totals = self.by_annotator(jnp.stack([self.counts, 1.0 * readings.valid], axis=1))
        self.share = totals[:, 0] / jnp.maximum(totals[:, 1], 1)
        value = jnp.where(self.counts > 0, readings.value, jnp.nan)
        self.median = jnp.nan_to_num(item_medians(self.item, value, len(covariate)))

    def by_item(self, values: Array) -> jax.Array:
        return jax.ops.segment_sum(values, self.item, len(self.covariate))

    def by_annotator(self, values: Array) -> jax.Array:
        return jax.ops.segment_sum(values, self.annotator, len(self.history.noise))

    def start(self) -> _State:
        crowd = self.history.crowd
        middle = (self.median[self.item] - crowd.offset) / crowd.slope
        to_item = 2 * self.counts[:, None] * jnp.stack([jnp.ones_like(middle), middle], axis=1)
        none, population = jnp.zeros_like(self.share), ItemPrior(*jnp.array([0.0, 0, 1]))
        to_line, noise = jnp.zeros((len(middle), 5)), self.history.noise
        return _State(to_item, to_line, noise, none, none + 1, crowd, population, 0 * self.voices)

    def step(self, state: _State) -> tuple[_State, jax.Array, jax.Array]:
        crowd, history = state.crowd, self.history
        population, total = self.items(state)
        others = total[self.item] - state.to_item[self.readings.counted]
        variance = 1 / jnp.maximum(others[:, 0], 1e-6 * total[self.item, 0])
        mean = others[:, 1] * variance
        record, line = self.lines(state)
        expected, line_doubt = line.at(mean)
        line_doubt += line.slope_variance * jnp.minimum(variance, population.variance)
        noise, item_doubt = state.noise[self.annotator], line.slope**2 * variance
        spread = noise + item_doubt + line_doubt
        mass, move, removed = evidence(self.readings, expected, spread)
        kept = _kept(mass, self.readings.stray, crowd.strays)

        gain = kept * self.counts / (noise + line_doubt + (1 - removed) * item_doubt)
        precision = gain * removed * line.slope**2
        to_item = jnp.stack([precision, precision * mean + gain * line.slope * move], axis=1)
        gain = kept * self.teaches / (noise + item_doubt + (1 - removed) * line_doubt)
        precision, pull = gain * removed, gain * (removed * expected + move)
        sums = precision, precision * mean, precision * mean**2, pull, pull * mean

        # Fisher scoring of each variance, under its inverse-gamma prior.
        part, squared = noise / spread, move**2 / spread
        squared = kept * squared + (1 - kept) * jnp.minimum(squared, _STRAY_SQUARE)
        terms = (part * removed) ** 2, part * noise * (squared - removed)
        answers, surplus = self.by_annotator(self.teaches[:, None] * jnp.stack(terms, axis=1)).T
        base = jnp.where(history.noise_answers > 0, history.noise, crowd.noise)
        strength = NOISE_ANSWERS + history.noise_answers
        ratio = (strength * (base - state.noise) + surplus) / (strength + answers) / state.noise
        noise = (state.noise * (1 + ratio.clip(-0.6, 2) / 2)).clip(self.readings.floor)

        share = self.share * (answers > 0)
        odd = self.is_judged * (1 - raters.typicality(crowd, record, noise, share))
        typical = (state.typical + 1 - odd) / 2
        weight = share * typical
        refit = raters.refit_crowd(crowd, record, noise, answers, weight, population.variance)
        strays = jnp.sum(self.teaches * (1 - kept)) + STRAYS * _STRAY_ANSWERS
        strays = jnp.minimum(strays / (self.teaches.sum() + _STRAY_ANSWERS), _MOST_STRAYS)
        refit = refit._replace(strays=strays)
        refit = jax.tree.map(lambda new, old: jnp.where(self.is_first, new, old), refit, crowd)

        score = crowd.offset + crowd.slope * total[:, 1] / total[:, 0]
        moved = jnp.minimum((score - state.score) ** 2 * total[:, 0], 1) * (self.voices > 0)
        change = jnp.sqrt(moved).sum() / jnp.maximum(jnp.sum(self.voices > 0), 1)
        change += jnp.abs(jnp.log(noise / state.noise)).max() / 10
        messages = (state.to_item + to_item) / 2, (state.to_line + jnp.stack(sums, axis=1)) / 2
        state = _State(*messages, noise, answers, typical, refit, population, score)
        return self.standardise(state), change, change

    def standardise(self, state: _State) -> _State:
        """The same fit on values of mean 0 and variance 1, unless earlier records fix them."""
        crowd, (mean, trend, variance) = state.crowd, state.population
        centre = jnp.where(self.is_first, mean, 0)
        whole = variance + trend**2 + self.shift_variance / crowd.slope**2
        unit = jnp.where(self.is_first, jnp.sqrt(whole), 1)
        precision, pull = state.to_item.T
        return state._replace(
            to_item=jnp.stack([precision * unit**2, (pull - precision * centre) * unit], axis=1),
            to_line=raters.rescale(state.to_line, centre, unit),
            crowd=crowd._replace(
                offset=crowd.offset + crowd.slope * centre,
                slope=crowd.slope * unit,
                slope_variance=crowd.slope_variance * unit**2,
            ),
            population=ItemPrior(mean - centre, trend / unit, variance / unit**2),
        )

    def items(self, state: _State) -> tuple[ItemPrior, jax.Array]:
        """The population after a step of Fisher scoring, and `[I, 2]` each item's belief."""
        (mean, trend, variance), crowd, x = state.population, state.crowd, self.covariate
        precision, pull = self.by_item(state.to_item).T
        precision += _ANCHOR_PRECISION * self.is_anchored
        pull += _ANCHOR_PRECISION * self.is_anchored * (self.anchor - crowd.offset) / crowd.slope
        expected = mean + trend * x + self.shift / crowd.slope
        gap, spread = pull / (precision + 1e-9) - expected, variance + 1 / (precision + 1e-9)
        near = _kept(normal_density(gap, spread), wide_density(gap), _FAR_ITEMS)
        weight = near * (self.voices > 0) / spread
        # Weak priors: a mean of 0, no trend, and half a standard unit of variance from two items.
        mean += (jnp.sum(weight * gap) - mean) / (weight.sum() + 1) / 2
        trend += (jnp.sum(weight * gap * x) - 10 * trend) / (jnp.sum(weight * x**2) + 10) / 2
        usual = jnp.where(self.is_first, 0.5 / crowd.slope**2, 1) / variance
        surplus = jnp.sum(weight * variance * (gap**2 / spread - 1)) + 2 * (usual - 1)
        ratio = surplus / (jnp.sum(weight * variance**2 / spread) + 2 * jnp.maximum(usual, 1))
        own = variance + jnp.where(precision > 0.1, (1 - near) * gap**2, 0)
        total = jnp.stack([precision + 1 / own, pull + expected / own], axis=1)
        return ItemPrior(mean, trend.clip(0), variance * (1 + ratio.clip(-0.6, 2) / 2)), total

    def lines(self, state: _State) -> tuple[Array, Line]:
        """The records `[M, 5]`, and for each answer its annotator's line without it."""
        record = self.history.record + self.by_annotator(state.to_line)
        before = raters.prior(state.crowd, state.typical)
        return record, raters.solve(record[self.annotator] - state.to_line + before[self.annotator])

    def near_scale(self, score: Array) -> Array | float:
        """Falls from 1 past the ends of a scale of levels.

        No answer bounds an item that all put at an end, so a heavy tail would leave it unsure.
        """
        if self.readings.cell is None:
            return 1.0
        lower, upper = self.readings.cell
        beyond = jnp.maximum(score - lower.max(), upper.min() - score).clip(0)
        return jnp.exp(-(beyond**2) / 2)

    def finish(self, state: _State, converged: Array) -> RatingPosterior:
        """Integrates each item's value exactly: messages make too much of answers that agree."""
        crowd, (record, line) = state.crowd, self.lines(state)
        population, total = self.items(state)
        centre, width = total[:, 1] / total[:, 0], total[:, 0] ** -0.5
        usual = population.mean + population.trend * self.covariate + self.shift / crowd.slope
        # One team's item may well be like another team's.
        far = _FAR_ITEMS * ((jnp.abs(centre - usual) > 2) | (self.shift_variance > 0))

        def likelihood(value: jax.Array) -> jax.Array:
            mean, doubt = line.at(value[self.item])
            return evidence(self.readings, mean, state.noise[self.annotator] + doubt)[0]

        def log_density(node: jax.Array) -> jax.Array:
            value = centre + width * jnp.sinh(node)
            mass = (1 - crowd.strays) * likelihood(value) + crowd.strays * self.readings.stray
            gap = value - usual
            tail = far * wide_density(gap) * self.near_scale(crowd.offset + crowd.slope * value)
            before = normal_density(gap, population.variance) + tail + 1e-30
            return self.by_item(self.counts * jnp.log(mass)) + jnp.log(before * jnp.cosh(node))

        # The nodes are dense at the centre, and reach a second mode 27 sds away.
        nodes = jnp.linspace(-4, 4, _NODES)
        share, steps = jax.nn.softmax(jax.lax.map(log_density, nodes), 0), jnp.sinh(nodes)[:, None]
        shift = jnp.sum(share * steps, axis=0)
        mean, variance = centre + width * shift, width**2 * jnp.sum(share * (steps - shift) ** 2, 0)

        kept = _kept(likelihood(centre), self.readings.stray, crowd.strays)
        # Where half of the answers look stray, the item is harder than the model allows; where all
        # do, it is off the scale of the others.
        voices, lost = jnp.maximum(self.voices, 1), self.by_item(self.counts * (1 - kept))
        mean = jnp.where(lost > 0.9 * voices, (self.median - crowd.offset) / crowd.slope, mean)
        expected = line.at(mean[self.item])[0]
        squares = self.by_item(self.counts * (1 - kept) * (self.readings.value - expected) ** 2)
        own = crowd.slope**2 * variance + (lost > 0.45 * voices) * squares / voices**2
        own += (self.voices == 0) * self.shift_variance
        move = evidence(self.readings, expected, state.noise[self.annotator])[1]
        offset_doubt, slope_doubt = crowd.doubts()
        answers = self.history.noise_answers + state.noise_answers
        return RatingPosterior(
            mean=crowd.offset + crowd.slope * mean,
            variance=own + offset_doubt + slope_doubt * mean**2,
            own_variance=own,
            history=RaterHistory(crowd, record, state.noise, answers, self.history.learns),
            population=population,
            line=raters.solve(record + raters.prior(crowd, state.typical)),
            expected=expected,
            unrounded=expected + kept * move,
            kept=kept,
            converged=converged,
        )


def _kept(mass: Array, stray: Array, share: Array | float) -> jax.Array:
    """The probability of the first of two causes, where the second has the prior `share`."""
    return jnp.asarray((1 - share) * mass / ((1 - share) * mass + share * stray + 1e-30))
