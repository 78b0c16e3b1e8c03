"""The default model of ratings, as one pure function."""

import functools
from typing import NamedTuple

import jax
import jax.numpy as jnp

from jaxcrowd.annotations import Array, Ratings
from jaxcrowd.rating import likelihood
from jaxcrowd.rating.propagation import propagate
from jaxcrowd.rating.raters import NOISE_ANSWERS
from jaxcrowd.rating.result import RaterFigures
from jaxcrowd.rating.scores import Scores, backend, level_probabilities, within
from jaxcrowd.rating.state import RatingPosterior, blank_history


class LinearRaters(NamedTuple):
    """What `linear_raters` returns.

    Attributes:
        score: `[I]`, within the ends of a scale of levels; NaN for an item with nothing to go on.
        belief: The normal belief behind it, whose `interval` may reach past those ends.
        probabilities: `[I, L]` over the levels, or None if there are none.
    """

    score: Array
    belief: Scores
    probabilities: Array | None
    annotators: RaterFigures
    converged: Array


@functools.partial(jax.jit, static_argnames="max_iterations")
def linear_raters(ratings: Ratings, *, max_iterations: int = 150) -> LinearRaters:
    """Scores that allow for each annotator's offset, slope and noise.

    An answer is `offset[m] + slope[m] * value[i] + noise[m] * normal`, rounded to the nearest of
    `ratings.levels` if there are any; a few answers are strays, which ignore the item. An item's
    score is the mean answer that very many such annotators would give. `run` adds gold, features,
    saved records, the search for copies and for annotators who were given unlike items, and the
    precision that values such as `1e6 + x` need.

    >>> answers = [[1, 2, 1], [2, 3, 2], [3, 4, 3], [4, 5, 44], [2, 3, 2], [5, 6, 5]]
    >>> fit = linear_raters(Ratings.from_matrix(answers))
    >>> fit.score.round().tolist(), int(fit.annotators.offset.argmax())
    ([1.0, 2.0, 3.0, 4.0, 2.0, 5.0], 1)
    """
    value, sizes = ratings.value, (ratings.num_items, ratings.num_annotators)
    centre, spread = likelihood.units(value)
    readings = likelihood.read(ratings, centre, spread, jnp.arange(len(value)))
    history, none = blank_history(sizes[1]), jnp.zeros(sizes[0])
    fit = propagate(readings, history, none, none, none + jnp.nan, max_iterations=max_iterations)
    count = jnp.bincount(ratings.item, 1 * readings.valid, length=sizes[0])
    is_checked = readings.valid & (count[ratings.item] > 1)
    checked = jnp.bincount(ratings.annotator, 1 * is_checked, length=sizes[1])
    blank = jnp.where(count > 0, 0, jnp.nan)
    belief = Scores(centre + spread * fit.mean + blank, spread * jnp.sqrt(fit.variance) + blank)
    score, probabilities = belief.score, None
    if ratings.levels:
        softness = spread * jnp.sqrt(fit.history.crowd.scatter)
        score = within(score, ratings.levels[0], ratings.levels[-1], softness)
        probabilities = level_probabilities(belief, ratings.levels)
    return LinearRaters(score, belief, probabilities, figures(fit, spread, checked), fit.converged)


def figures(fit: RatingPosterior, spread: Array, checked: Array) -> RaterFigures:
    """The annotators against the average one, on a scale whose standard unit is `spread`."""
    xp, crowd, line = backend(fit.mean)[0], fit.history.crowd, fit.line
    answer, doubt = line.at(fit.population.mean)
    noise = spread * xp.sqrt(fit.history.noise)
    return RaterFigures(
        offset=spread * (answer - crowd.offset - crowd.slope * fit.population.mean),
        offset_sd=spread * xp.sqrt(doubt),
        slope=line.slope / crowd.slope,
        slope_sd=xp.sqrt(line.slope_variance) / crowd.slope,
        noise=noise,
        noise_sd=noise / xp.sqrt(2 * (fit.history.noise_answers + NOISE_ANSWERS)),
        checked=checked,
    )
