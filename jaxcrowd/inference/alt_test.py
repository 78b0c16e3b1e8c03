"""The alternative annotator test (Calderon, Reichart and Dror, ACL 2025).

Each human is left out in turn. On each of their items, they and the judge are scored against the
remaining humans, and the closer one wins. The judge beats that human if a t-test shows the
human's lead to be under `epsilon`, and passes if it beats half of the humans.

Answers are ragged, so they are compared in NumPy. The test on the counts is pure JAX.
"""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.scipy.special import ndtr
from jax.typing import ArrayLike

from jaxcrowd.annotations import Array

MIN_ITEMS, FALSE_DISCOVERY_RATE = 30, 0.05
# Margins that are equal may differ by rounding.
_TIE = 1e-9


class Outcomes(NamedTuple):
    """`[..., H]`: the items on which a judge is closer than each human, as close, and further."""

    wins: Array
    ties: Array
    losses: Array


class AltTest(NamedTuple):
    """The test of one judge. Its rates are NaN if no human has `MIN_ITEMS`.

    Attributes:
        winning_rate: The share of the compared humans whom the judge beats.
        advantage_probability: The share of items on which the judge is at least as close as the
            human, averaged over humans.
        compared, p_values, lead: `[H]`. `lead` is the human's share of wins less the judge's.
    """

    passed: Array
    winning_rate: Array
    advantage_probability: Array
    compared: Array
    p_values: Array
    lead: Array


def same_item(item: np.ndarray, others: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Every pair of positions with `item[a] == others[b]`; `others` is sorted.

    >>> [side.tolist() for side in same_item(np.array([0, 1, 2]), np.array([0, 0, 2]))]
    [[0, 0, 2], [0, 1, 2]]
    """
    number = np.bincount(others, minlength=item.max(initial=0) + 1)
    start, size = (np.cumsum(number) - number)[item], number[item]
    left = np.repeat(np.arange(len(item)), size)
    return left, np.arange(len(left)) + (start - np.cumsum(size) + size)[left]


def margins(
    humans: tuple[np.ndarray, np.ndarray],
    judges: tuple[np.ndarray, np.ndarray],
    meetings: tuple[np.ndarray, np.ndarray],
    distance_fn: Callable[[np.ndarray, np.ndarray], np.ndarray],
) -> np.ndarray:
    """How much closer a judge's answer is than a human's to the remaining humans, on average.

    Args:
        humans, judges: The item and the label of each of their answers. -1 is no answer.
        meetings: `[C]` positions among the judges' answers and among the humans', as from
            `same_item`.
        distance_fn: Elementwise; zero for equal labels.

    Returns:
        `[C]`; NaN where either gave no answer, or no other human did.
    """
    (item, label), (rival, left_out) = humans, meetings
    answered, span = label >= 0, np.int64(label.max(initial=0)) + 1
    # An item may have thousands of answers, but it has few different labels.
    cells, number = np.unique(item[answered] * span + label[answered], return_counts=True)
    cell_item, cell_label = np.divmod(cells, span)

    def to_all_humans(item: np.ndarray, label: np.ndarray) -> np.ndarray:
        answer, cell = same_item(item, cell_item)
        distance = distance_fn(np.maximum(label, 0)[answer], cell_label[cell])
        return np.where(label >= 0, np.bincount(answer, number[cell] * distance, len(item)), np.nan)

    apart = distance_fn(np.maximum(judges[1], 0)[rival], np.maximum(label, 0)[left_out])
    margin = to_all_humans(*humans)[left_out] - (to_all_humans(*judges)[rival] - apart)
    others = np.bincount(item, answered)[item] - 1
    return margin / np.where(others > 0, others, np.nan)[left_out]


def count_outcomes(
    margin: np.ndarray, judge: np.ndarray, human: np.ndarray, shape: tuple[int, int]
) -> Outcomes:
    """`[J, H]`, from `margins` and whose they are, each `[C]`. NaN counts for nothing."""
    cell = judge.astype(np.int64) * shape[1] + human
    cases = margin > _TIE, abs(margin) <= _TIE, margin < -_TIE
    size = shape[0] * shape[1]
    return Outcomes(*(np.bincount(cell[case], minlength=size).reshape(shape) for case in cases))


def alt_test(outcomes: Outcomes, epsilon: ArrayLike) -> AltTest:
    """Tests one judge; `vmap` it for several. Humans with under `MIN_ITEMS` change nothing.

    >>> outcomes = Outcomes(np.array([9, 2]), np.array([85, 60]), np.array([6, 38]))
    >>> float(jax.jit(alt_test)(outcomes, 0.1).winning_rate)
    0.5
    """
    wins, ties, losses = (jnp.asarray(each, float) for each in outcomes)
    compared = wins + ties + losses >= MIN_ITEMS
    size = jnp.maximum(wins + ties + losses, 2)
    lead = (losses - wins) / size
    squares = losses * (1 - lead) ** 2 + ties * lead**2 + wins * (1 + lead) ** 2
    error = jnp.sqrt(squares / (size - 1) / size)
    varies = error > 0
    t = (lead - epsilon) / jnp.where(varies, error, 1)
    p_values = jnp.where(varies, _student_cdf(t, size - 1), lead >= epsilon)
    # Not in the paper. Without wins the t-test is too bold (ties alone give p = 0 for any
    # epsilon), and the losses have an exact test.
    p_values = jnp.maximum(p_values, (wins == 0) * _binomial_tail(losses, size, epsilon))
    p_values = jnp.where(compared, p_values, jnp.nan)
    beaten, num_humans = benjamini_yekutieli(p_values).sum(), compared.sum()
    advantage = jnp.sum((wins + ties) / size, where=compared) / num_humans
    passed = (num_humans > 0) & (2 * beaten >= num_humans)
    lead = jnp.where(compared, lead, jnp.nan)
    return AltTest(passed, beaten / num_humans, advantage, compared, p_values, lead)


def benjamini_yekutieli(p_values: jax.Array, rate: float = FALSE_DISCOVERY_RATE) -> jax.Array:
    """Which hypotheses to reject, however the tests depend on each other. NaN is no test."""
    rank, number = jnp.arange(1, len(p_values) + 1), jnp.sum(~jnp.isnan(p_values))
    harmonic = jnp.sum(1 / rank, where=rank <= number)
    ordered = jnp.sort(p_values)
    under = ordered <= rank * rate / (number * harmonic)
    return p_values <= jnp.max(ordered, where=under, initial=-1)


def _binomial_tail(number: jax.Array, size: jax.Array, rate: ArrayLike) -> jax.Array:
    """`[H]`: the chance of `number` or fewer; too low from `MIN_ITEMS`, where a t-test serves."""
    k = jnp.arange(1, MIN_ITEMS)[:, None]
    ratios = jnp.log((size - k + 1) / k * rate / (1 - rate))
    none = size * jnp.log1p(jnp.negative(rate))
    return jnp.exp(none) + jnp.sum(jnp.exp(none + ratios.cumsum(axis=0)), 0, where=k <= number)


def _student_cdf(t: jax.Array, freedom: jax.Array) -> jax.Array:
    """By a normalising transformation, since `betainc` is far off in float32 for many items."""
    a = freedom - 0.5
    y = a * jnp.log1p(t**2 / freedom)
    return ndtr(jnp.sign(t) * jnp.sqrt(y) * (1 + (y + 3) / (48 * a**2)))
