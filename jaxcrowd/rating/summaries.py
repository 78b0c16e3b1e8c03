"""The mean and the median of each item's answers, with the sd of their error."""

import jax
import jax.numpy as jnp

from jaxcrowd.annotations import Array, Ratings
from jaxcrowd.rating.likelihood import resolution
from jaxcrowd.rating.scores import Scores

# An item's own scatter is shrunk to the job's by this many answers.
_POOLED = 10.0
_MOST_POOLED = 30.0  # An item's part in the job's scatter, in medians.


@jax.jit
def mean(ratings: Ratings) -> Scores:
    """Each item's mean answer, `[I]`, as an estimate of what all possible annotators would say.

    >>> mean(Ratings.from_matrix([[1, 2, 6], [4, 5, float("nan")]])).score.tolist()
    [3.0, 4.5]
    """
    centre, count, variance = _scatter(ratings)
    return Scores(centre, jnp.where(count > 0, jnp.sqrt(variance / count), jnp.nan))


@jax.jit
def median(ratings: Ratings) -> Scores:
    """Each item's median answer, `[I]`; of an even number, the mean of the middle two.

    >>> median(Ratings.from_matrix([[1, 2, 6], [4, 5, float("nan")]])).score.tolist()
    [2.0, 4.5]
    """
    _, count, variance = _scatter(ratings)
    # The variance of a normal sample's median over its mean's, within 3%.
    lag = jnp.where(count % 2 == 1, 0.5, 1.3)
    ratio = jnp.maximum(jnp.pi / 2 * count / (count + lag), 1)
    # A median of whole numbers is itself rounded, however many there are.
    rounding = resolution(ratings.value) ** 2 / 12 * (1 - 1 / count)
    sd = jnp.where(count > 0, jnp.sqrt(ratio * variance / count + rounding), jnp.nan)
    return Scores(item_medians(ratings.item, ratings.value, ratings.num_items), sd)


def item_medians(item: Array, value: Array, num_items: int) -> jax.Array:
    """`[I]`: the median of each item's values that are not NaN."""
    key = jnp.where(jnp.isnan(value), num_items, item)
    _, ordered = jax.lax.sort((key, jnp.asarray(value, float)), num_keys=2)
    count = jnp.bincount(key, length=num_items + 1)[:-1]
    start = jnp.cumsum(count) - count
    middle = (ordered[start + (count - 1) // 2] + ordered[start + count // 2]) / 2
    return jnp.where(count > 0, middle, jnp.nan)


def _scatter(ratings: Ratings) -> tuple[jax.Array, jax.Array, jax.Array]:
    """`[I]` each: the mean, the number of answers, and the variance of one answer."""
    answered = ~jnp.isnan(ratings.value)

    def total(values: Array) -> jax.Array:
        values = jnp.where(answered, values, 0.0)
        return jax.ops.segment_sum(values, ratings.item, ratings.num_items)

    count = total(jnp.ones(len(answered)))
    centre = total(ratings.value) / count
    squares, freedom = total((ratings.value - centre[ratings.item]) ** 2), jnp.maximum(count - 1, 0)
    # One typo must not widen every item's interval.
    usual = jnp.nanmedian(jnp.where(squares > 0, squares / freedom, jnp.nan))
    pooled = jnp.minimum(squares, _MOST_POOLED * usual * freedom).sum() / freedom.sum()
    variance = (squares + _POOLED * pooled) / (freedom + _POOLED)
    # A few annotators' offsets recur on every item, so more items do not average them out. This
    # is about Student's correction at 95%, were offsets half of the scatter.
    voices = jnp.sum(
        jnp.bincount(ratings.annotator, 1 * answered, length=ratings.num_annotators) > 0
    )
    variance *= 1 + 0.7 / jnp.maximum(voices - 1, 1) + 4 / (freedom.sum() + 2)
    # Where no two answers differ, or no item has two, all of the answers' spread may be noise.
    overall = jnp.nanvar(ratings.value) / (1 + freedom.sum())
    return centre, count, jnp.where(jnp.isnan(usual), overall, variance)
