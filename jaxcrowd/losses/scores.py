"""Losses for a network that gives each item one score: from ratings, and from comparisons."""

import math
from typing import NamedTuple, TypeVar

import jax
import jax.numpy as jnp
from jax.typing import ArrayLike

from jaxcrowd.losses.answers import Answers, as_float, index_answers
from jaxcrowd.numerics.shapes import check_shape


class StudentTParams(NamedTuple):
    """`[M]` each, unconstrained: an annotator answers `offset + slope * score`, plus noise."""

    offset: jax.Array
    slope: jax.Array
    log_noise: jax.Array


class DavidsonParams(NamedTuple):
    """`[M]` each, unconstrained. `side_bias` is the log-odds added for the item shown left."""

    skill: jax.Array
    side_bias: jax.Array
    log_tie: jax.Array


P = TypeVar("P", StudentTParams, DavidsonParams)


def student_t(
    scores: ArrayLike,
    params: StudentTParams,
    ratings: ArrayLike,
    annotators: ArrayLike | None = None,
    *,
    weights: ArrayLike | None = None,
    degrees_of_freedom: float = 4.0,
) -> jax.Array:
    """Ratings with heavy tails: `-sum_j log (t((y_j - offset_j - slope_j s) / noise_j) / noise_j)`.

    `t` is the density of Student's t, so a wild rating pulls little on the score.

    Args:
        scores: `[B]`, the scores `s`.
        params: The annotators' offsets, slopes and the logs of their noise.
        ratings: `[B, R]`, the answers `y_j`; NaN is no answer.
        annotators: `[B, R]`, who gave each rating.
        weights: `[B, R]`, what each answer counts for.
        degrees_of_freedom: A Python number; the larger, the nearer to a squared error.

    Returns:
        `[B]`, summed over each item's answers.

    >>> loss = student_t(jnp.array([3.0]), student_t_init(3), jnp.array([[3.0, 3.0, jnp.nan]]))
    >>> bool(jnp.allclose(loss, -2 * jnp.log(3 / 8)))
    True
    """
    if not degrees_of_freedom > 0:
        raise ValueError(f"degrees_of_freedom must be above 0, got {degrees_of_freedom}")
    scores, ratings, nu = as_float(scores), as_float(ratings), degrees_of_freedom
    check_shape("scores", scores, (None,), "[B]")
    check_shape("ratings", ratings, (len(scores), None), f"[B, R] = [{len(scores)}, R]")
    labels = jnp.where(jnp.isnan(ratings), -1, jnp.isinf(ratings))
    own, answers = _by_answer(params, labels, annotators, 1)
    expected = own.offset + own.slope * _masked(answers, scores[:, None])
    residual = (_masked(answers, ratings) - expected) * jnp.exp(-own.log_noise)
    constant = math.lgamma(nu / 2) - math.lgamma((nu + 1) / 2) + math.log(nu * math.pi) / 2
    losses = constant + own.log_noise + (nu + 1) / 2 * jnp.log1p(residual**2 / nu)
    return answers.total(losses * _optional("weights", weights, answers))


def davidson(
    scores: ArrayLike,
    params: DavidsonParams,
    outcomes: ArrayLike,
    annotators: ArrayLike | None = None,
    *,
    sides: ArrayLike | None = None,
    weights: ArrayLike | None = None,
) -> jax.Array:
    """Bradley-Terry with Davidson's ties: `-sum_j log softmax(-d_j/2, log_tie_j, d_j/2)[2 y_j]`.

    `d_j = skill_j (s_0 - s_1) + side_j side_bias_j` is the log-odds that the first item wins
    rather than loses.

    Args:
        scores: `[B, 2]`, the scores `s` of the two items of each pair.
        params: The annotators' skills, side biases and the logs of their liking for ties.
        outcomes: `[B, R]`, the answers `y_j`: 1 if the first item won, 0 if the second did, and 0.5
            for a tie. NaN is no answer.
        annotators: `[B, R]`, who gave each outcome.
        sides: `[B, R]`: 1 (the default) if the first item was shown left, -1 if the second was,
            and 0 if that is unknown.
        weights: `[B, R]`, what each answer counts for.

    Returns:
        `[B]`, summed over each pair's answers.

    >>> params = davidson_init(3, tie_rate=0.2)
    >>> loss = davidson(jnp.zeros((1, 2)), params, jnp.array([[1, 0.5, jnp.nan]]))
    >>> bool(jnp.allclose(loss, -jnp.log(0.4) - jnp.log(0.2)))
    True
    """
    scores, outcomes = as_float(scores), as_float(outcomes)
    check_shape("scores", scores, (None, 2), "[B, 2]")
    check_shape("outcomes", outcomes, (len(scores), None), f"[B, R] = [{len(scores)}, R]")
    cases = [jnp.isnan(outcomes), outcomes == 0, outcomes == 0.5, outcomes == 1]
    own, answers = _by_answer(params, jnp.select(cases, [-1, 0, 1, 2], 3), annotators, 3)
    lead = _masked(answers, scores[:, :1] - scores[:, 1:])
    half = (own.skill * lead + own.side_bias * _optional("sides", sides, answers)) / 2
    given = jnp.where(answers.label == 1, own.log_tie, (answers.label - 1) * half)
    losses = jax.nn.logsumexp(jnp.stack([-half, own.log_tie, half]), axis=0) - given
    return answers.total(losses * _optional("weights", weights, answers))


def student_t_init(num_annotators: int, *, noise: ArrayLike = 1.0) -> StudentTParams:
    """Annotators who answer the score itself; `noise` suits ratings of about that spread.

    >>> [each.tolist() for each in student_t_init(1)]
    [[0.0], [1.0], [0.0]]
    """
    zeros = jnp.zeros(num_annotators)
    return StudentTParams(zeros, zeros + 1, zeros + jnp.log(noise))


def davidson_init(num_annotators: int, *, tie_rate: ArrayLike = 0.1) -> DavidsonParams:
    """Annotators of skill 1 and no side bias, who call a share `tie_rate` of even pairs a tie.

    >>> jnp.exp(davidson_init(1, tie_rate=0.5).log_tie).round(3).tolist()
    [2.0]
    """
    zeros, rate = jnp.zeros(num_annotators), jnp.clip(as_float(tie_rate), 1e-6, 1 - 1e-6)
    return DavidsonParams(zeros + 1, zeros, zeros + jnp.log(2 * rate / (1 - rate)))


def _by_answer(
    params: P, labels: jax.Array, annotators: ArrayLike | None, num_labels: int
) -> tuple[P, Answers]:
    """`[B, R]` parameters of each answer's annotator."""
    arrays = [as_float(each) for each in params]
    for name, array in zip(params._fields, arrays, strict=True):
        check_shape(name, array, (arrays[0].size,), "[M]")
    answers = index_answers(labels, annotators, (len(labels), arrays[0].size, num_labels))
    return type(params)(*(_masked(answers, each[answers.annotator]) for each in arrays)), answers


def _masked(answers: Answers, values: jax.Array) -> jax.Array:
    # Masking the result alone would let a NaN in an empty slot into the gradient.
    return jnp.where(answers.valid, values, 0)


def _optional(name: str, values: ArrayLike | None, answers: Answers) -> ArrayLike:
    if values is None:
        return 1.0
    array = as_float(values)
    check_shape(name, array, answers.valid.shape, "[B, R], like the answers")
    return _masked(answers, array)
