"""How annotators answer, in the default multi-label method.

Each (item, class) has a latent level, one of four from clearly absent to clearly present. All
annotators see the same level, so their errors correlate. At level `t` in 0..1 an annotator
says no with probability `exp(-rate)` (a complementary log-log model), where

    log rate = (1 - t) * false_alarm + t * hit,

and (false_alarm, hit) is a sum of effects: overall, of the annotator, of the class, and their
interaction. A spammer has the two equal. Since the rate is a product, the noes that a list of ticks
implies add up to a product too, and are never listed.
"""

from functools import reduce
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.ops import segment_sum

from jaxcrowd.annotations import Array
from jaxcrowd.multilabel.cells import Cells

NUM_LEVELS = 4
DESIGN = np.linspace([1, 0], [0, 1], NUM_LEVELS).T  # [false alarm or hit, level]
# A present label is taken for one that at least this share of the crowd would tick, or one at the
# top level. Without that, in a matter of taste any minority's label would count as present.
_MIN_SHARE, _MIN_SHARE_WIDTH = 0.35, 0.05
_BLOCK_CELLS = 1 << 15


class AnswerModel(NamedTuple):
    """The parameters. The last axis of an effect is (false alarm, hit).

    Attributes:
        centre: `[classes, 2]`, fixed: where the effects are measured from.
        effects: Overall, and of each annotator, class and link.
        variance: `[4, 2, 2]`, the prior covariance of each kind of effect.
        emission: `[absent or present, level]`, the probability of each level.
    """

    centre: Array
    effects: tuple[Array, ...]
    variance: Array
    emission: Array


def log_rates(model: AnswerModel, cells: Cells) -> jax.Array:
    """`[level, links]`."""
    overall, annotators, classes, links = map(jnp.asarray, model.effects)
    of_class = (model.centre + overall + classes)[cells.link_class]
    return ((annotators[cells.link_annotator] + of_class + links) @ DESIGN).T


def clipped_rate(log_rate: jax.Array) -> jax.Array:
    return jnp.exp(jnp.clip(log_rate, -30, 4))


def effect_factors(model: AnswerModel) -> tuple[jax.Array, jax.Array]:
    """`[level, ...]`: each annotator's and each class's factor of the rate."""
    overall, annotators, classes, _ = model.effects
    return jnp.exp(annotators @ DESIGN).T, jnp.exp((model.centre + overall + classes) @ DESIGN).T


def rate_factors(
    model: AnswerModel, cells: Cells, num_items: int
) -> tuple[jax.Array, jax.Array, jax.Array]:
    """For lists of ticks, `[level, ...]`: each annotator's factor of the rate, the sum of those
    for each item, and each class's factor."""
    assert cells.pair_item is not None
    own, classes = effect_factors(model)
    return own, segment_sum(own.T[cells.pair_annotator], cells.pair_item, num_items).T, classes


def cell_likelihood(
    model: AnswerModel, cells: Cells, num_items: int
) -> tuple[jax.Array, jax.Array]:
    """`[level, cells]` log-likelihoods: of the answers, and of nothing but implied noes."""
    rate = clipped_rate(log_rates(model, cells))
    yes, all_noes = jnp.log(-jnp.expm1(-rate)), jnp.zeros((NUM_LEVELS, 1))
    if cells.pair_item is not None:
        _, items, classes = rate_factors(model, cells, num_items)
        all_noes = -items[:, cells.cell_item] * classes[:, cells.cell_class]
        yes = yes + rate  # Takes back the implied no.
    table = jnp.stack([-rate.T, yes.T], axis=1).reshape(-1, NUM_LEVELS)
    listed = segment_sum(table[cells.entry_slot], cells.entry_cell, len(cells.cell_item))
    return all_noes + listed.T, all_noes


def over_levels(values: jax.Array, weights: Array) -> jax.Array:
    """The weighted sum over the first axis, unrolled: on a CPU that beats a reduction."""
    return reduce(jnp.add, map(jnp.multiply, values, weights))


def relative(likelihood: jax.Array) -> tuple[jax.Array, jax.Array]:
    """From log-likelihoods `[level, cells]`: likelihoods divided by the greatest, and its log."""
    peak = reduce(jnp.maximum, likelihood)
    return jnp.exp(likelihood - peak), peak


def block_size(num_items: int, num_classes: int) -> int:
    """How many items to take at a time in a pass over all cells."""
    return min(max(_BLOCK_CELLS // num_classes, 1), num_items)


def weigh_answers(
    model: AnswerModel, cells: Cells, yes_rate: Array, answers: Array, num_items: int
) -> tuple[jax.Array, jax.Array]:
    """`[classes]` prior log-odds of presence, and `[items, classes]` log-likelihood ratios.

    `answers` is `[links]`, the number of entries that the model was fitted to.
    """
    num_classes, link = len(yes_rate), cells.entry_slot // 2
    # A class that is new to an applied model has only its entries here.
    is_new = segment_sum(answers, cells.link_class, num_classes)[cells.link_class] == 0
    answers = jnp.where(is_new, segment_sum(jnp.ones(len(link)), link, len(answers)), answers)
    yeses = -jnp.expm1(-clipped_rate(log_rates(model, cells))) * answers
    total = jnp.maximum(segment_sum(answers, cells.link_class, num_classes), 1)
    share = segment_sum(yeses.T, cells.link_class, num_classes).T / total
    enough = jax.nn.sigmoid((share - _MIN_SHARE) / _MIN_SHARE_WIDTH).at[-1].set(1)
    showing = model.emission[1][:, None] * yes_rate
    absent = model.emission[0][:, None] * (1 - yes_rate) + showing * (1 - enough)
    present = showing * enough
    base = jnp.log(present.sum(axis=0) / absent.sum(axis=0))

    def log_ratio(likelihood: jax.Array, label: Array | slice) -> jax.Array:
        chance, _ = relative(likelihood)
        odds = over_levels(chance, present[:, label]) / over_levels(chance, absent[:, label])
        return jnp.log(odds) - base[label]

    evidence = jnp.zeros((num_items, num_classes))
    if cells.pair_item is not None:
        _, items, classes = rate_factors(model, cells, num_items)
        evidence = jax.lax.map(
            lambda rates: log_ratio(-rates[:, None] * classes, slice(None)) * (rates[0] > 0),
            items.T,
            batch_size=block_size(num_items, num_classes),
        )
    listed = log_ratio(cell_likelihood(model, cells, num_items)[0], cells.cell_class)
    return base, evidence.at[cells.cell_item, cells.cell_class].set(listed, mode="drop")
