"""The losses of ratings and comparisons, against literal NumPy."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import scipy.stats

from jaxcrowd import losses

RNG = np.random.default_rng(0)
B, R, M = 5, 3, 4
WHO, WEIGHTS = RNG.integers(M, size=(B, R)), RNG.uniform(0.2, 1, (B, R))
SIDES, PARAMS = RNG.integers(-1, 2, (B, R)), RNG.normal(size=(3, M))
GAPS = np.where(RNG.random((B, R)) < 0.3, np.nan, 0)
GAPS[0], GAPS[1] = np.nan, 0


def literal_student_t(scores, params, ratings):
    (offset, slope, log_noise), total = params, np.zeros(B)
    for b, r in np.argwhere(~np.isnan(ratings)):
        m = WHO[b, r]
        density = scipy.stats.t(4, offset[m] + slope[m] * scores[b], np.exp(log_noise[m]))
        total[b] -= WEIGHTS[b, r] * density.logpdf(ratings[b, r])
    return total


def literal_davidson(scores, params, outcomes):
    (skill, side_bias, log_tie), total = params, np.zeros(B)
    for b, r in np.argwhere(~np.isnan(outcomes)):
        m = WHO[b, r]
        first, second = np.exp(skill[m] * scores[b] + [SIDES[b, r] * side_bias[m], 0])
        odds = {1: first, 0: second, 0.5: np.exp(log_tie[m]) * np.sqrt(first * second)}
        total[b] -= WEIGHTS[b, r] * np.log(odds[outcomes[b, r]] / sum(odds.values()))
    return total


@jax.jit
def student_t(scores, params, answers, who=WHO):
    return losses.student_t(scores, losses.StudentTParams(*params), answers, who, weights=WEIGHTS)


@jax.jit
def davidson(scores, params, answers, who=WHO):
    params = losses.DavidsonParams(*params)
    return losses.davidson(scores, params, answers, who, sides=SIDES, weights=WEIGHTS)


both = pytest.mark.parametrize(
    ("loss_fn", "literal_fn", "scores", "answers"),
    [
        (student_t, literal_student_t, RNG.normal(size=B), 3 * RNG.normal(size=(B, R)) + GAPS),
        (
            davidson,
            literal_davidson,
            RNG.normal(size=(B, 2)),
            RNG.integers(3, size=(B, R)) / 2 + GAPS,
        ),
    ],
    ids=["student_t", "davidson"],
)


@both
def test_values_under_vmap_and_gradients_are_the_literal_ones(loss_fn, literal_fn, scores, answers):
    found = jax.vmap(loss_fn, (0, 0, None))(
        np.stack([scores, -scores]), np.stack([PARAMS] * 2), answers
    )
    expected = [literal_fn(each, PARAMS, answers) for each in (scores, -scores)]
    np.testing.assert_allclose(found, expected, rtol=1e-5)

    gradients = jax.grad(lambda *x: loss_fn(*x, answers).sum(), (0, 1))(scores, PARAMS)
    steps = [1e-5 * RNG.normal(size=each.shape) for each in gradients]
    up, down = (literal_fn(scores + s * steps[0], PARAMS + s * steps[1], answers) for s in (1, -1))
    change = sum(np.vdot(g, step) for g, step in zip(gradients, steps, strict=True))
    assert change == pytest.approx((up - down).sum() / 2, rel=1e-3)


@both
def test_no_answer_adds_exactly_nothing(loss_fn, literal_fn, scores, answers):
    gradient_fn = jax.grad(lambda *x: loss_fn(*x).sum(), (0, 1))
    unseen, anyone = scores.copy(), np.where(np.isnan(answers), 99, WHO)
    unseen[0] = np.inf
    assert loss_fn(unseen, PARAMS, answers, anyone)[0] == 0
    found, expected = (
        gradient_fn(unseen, PARAMS, answers, anyone),
        gradient_fn(scores, PARAMS, answers, WHO),
    )
    assert not np.any(found[0][0])
    jax.tree.map(np.testing.assert_array_equal, found, expected)


@both
def test_what_is_out_of_range_makes_its_own_row_nan(loss_fn, literal_fn, scores, answers):
    is_bad = np.arange(B * R).reshape(B, R) == R
    cases = [(answers, np.where(is_bad, code, WHO)) for code in (-1, M)]
    for given, who in [*cases, (np.where(is_bad, np.inf, answers), WHO)]:
        assert np.isnan(loss_fn(scores, PARAMS, given, who)).tolist() == is_bad.any(1).tolist()


def test_an_outcome_is_a_win_a_loss_or_a_tie():
    assert np.isnan(davidson(np.zeros((B, 2)), PARAMS, np.full((B, R), 0.7))).all()


def test_a_wild_rating_pulls_less_than_a_near_one():
    ratings = np.repeat([[2.0], [200], [0], [0], [0]], R, 1)
    params, who = np.array(losses.student_t_init(M)), np.zeros_like(WHO)
    pull = -jax.grad(lambda s: student_t(s, params, ratings, who).sum())(np.zeros(B))
    assert 0 < pull[1] < 0.1 * pull[0]


def test_half_precision_is_computed_in_float32():
    half = jnp.ones((1, 2), jnp.bfloat16)
    assert jax.eval_shape(losses.davidson, half, losses.davidson_init(2), half).dtype == np.float32
    assert (
        jax.eval_shape(losses.student_t, half[0, :1], losses.student_t_init(2), half).dtype
        == np.float32
    )


@pytest.mark.parametrize(
    ("scores", "params", "message"),
    [
        (np.zeros((B, 1)), PARAMS, "scores must be"),
        (np.zeros(B + 1), PARAMS, "ratings must be"),
        (np.zeros(B), [PARAMS[0], PARAMS[1, :2], PARAMS[2]], "slope must be"),
    ],
)
def test_a_wrong_shape_is_named(scores, params, message):
    with pytest.raises(ValueError, match=message):
        student_t(scores, params, GAPS)
