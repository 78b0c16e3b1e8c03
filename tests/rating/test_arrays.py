"""The pure functions, against slow literal versions."""

import dataclasses

import jax
import numpy as np
import pytest
from scipy import stats

from benchmarks.rated_crowds import LEVELS, simulate
from jaxcrowd import rating
from jaxcrowd.annotations import Ratings
from jaxcrowd.rating import calibration, likelihood, raters
from jaxcrowd.rating.hosting import RatedBatch


@pytest.mark.parametrize("method", ["mean", "median"])
def test_summaries_are_numpys(method):
    crowd = simulate(0, 40, 6, 4)
    crowd.asked[::3, :3], crowd.asked[:, 5] = False, True
    matrix = np.where(crowd.asked, 1e6 + crowd.answers, np.nan)
    result = rating.run(Ratings.from_matrix(matrix), method=method)
    np.testing.assert_allclose(result.score, getattr(np, "nan" + method)(matrix, 1), rtol=1e-14)
    assert result.model is None and result.probabilities is None


def test_a_rounded_answer_gives_the_moments_of_a_truncated_normal():
    ratings = Ratings.from_matrix([[1, 2, 3, 5, 5]], levels=LEVELS)
    readings = likelihood.read(ratings, np.zeros(()), np.ones(()), np.arange(5))
    mean, sd = np.array([2.0, 2.2, 6, 4, 1]), 0.8
    low, high = (np.array([[-99, 1.5, 2.5, 4.5, 4.5], [1.5, 2.5, 3.5, 99, 99]]) - mean) / sd
    mass, move, removed = jax.jit(likelihood.evidence)(readings, mean, sd**2)
    np.testing.assert_allclose(mass, stats.norm.cdf(high) - stats.norm.cdf(low), rtol=1e-3)
    np.testing.assert_allclose(move, sd * stats.truncnorm.mean(low, high), rtol=1e-3)
    np.testing.assert_allclose(removed, 1 - stats.truncnorm.var(low, high), atol=1e-3)


def test_a_record_is_a_weighted_regression_on_any_unit():
    x, y, w = np.random.default_rng(0).uniform(0.5, 2, (3, 9))
    record = np.array([w.sum(), w @ x, w @ x**2, w @ y, w @ (x * y)])
    line = jax.jit(lambda sums: raters.solve(raters.rescale(sums, 1.0, 0.5)))(record)
    fit, covariance = np.polyfit(2 * (x - 1), y, 1, w=w**0.5, cov="unscaled")
    np.testing.assert_allclose(line, [*fit[::-1], *covariance.ravel()[[3, 1, 0]]], rtol=1e-3)


@pytest.mark.parametrize("rounded", [False, True])
def test_scores_are_the_posterior_given_the_annotators(rounded):
    crowd = simulate(1, 200, 4, 4, rounded=rounded)
    groups = rating.run(crowd.ratings).groups
    fit = RatedBatch(crowd.ratings, np.array([3.0, 1]), groups, None, False).fit()
    found, grid = fit.history.crowd, np.linspace(-6, 6, 1201)
    expected = 3 + fit.line.offset + fit.line.slope * grid[:, None]
    answer = stats.norm(expected, fit.history.noise**0.5)
    for item, values in enumerate(crowd.answers[:20]):
        mass, stray = answer.pdf(values), stats.cauchy.pdf(values, 3, 2)
        if rounded:
            upper = np.where(values == 5, 1, answer.cdf(values + 0.5))
            mass, stray = upper - np.where(values == 1, 0, answer.cdf(values - 0.5)), 1 / 5
        share = stats.norm.pdf(grid) * np.prod((1 - found.strays) * mass + found.strays * stray, 1)
        score = found.offset + found.slope * grid
        mean = np.average(score, weights=share)
        assert fit.mean[item] == pytest.approx(mean, abs=0.02)
        variance = np.average((score - mean) ** 2, weights=share)
        assert fit.own_variance[item] == pytest.approx(variance, rel=0.1)


def test_the_model_runs_under_jit_and_vmap_and_ignores_padding():
    crowds = [simulate(seed, 60, 4, 4, rounded=True).ratings for seed in range(2)]
    crowds[1].value[-4:] = np.nan
    template = crowds[0]
    fits = jax.jit(
        jax.vmap(lambda v: rating.linear_raters(dataclasses.replace(template, value=v)))
    )(np.stack([each.value for each in crowds]))
    assert fits.converged.all() and np.isnan(fits.score[1, -1])
    for index, result in enumerate(map(rating.run, crowds)):
        np.testing.assert_allclose(fits.score[index], result.score, atol=0.01)
        np.testing.assert_allclose(fits.probabilities[index], result.probabilities, atol=0.01)
        np.testing.assert_allclose(fits.annotators.noise[index], result.annotators.noise, atol=0.01)


def test_the_closed_form_leaves_one_out_as_a_refit_does():
    rng = np.random.default_rng(0)
    score, none = rng.normal(size=20), np.zeros(0, int)
    crowd = calibration.Predictors(score, np.full(20, 0.1), 0 * score, none, none, np.zeros((0, 2)))
    before = calibration.GoldCalibration(
        np.eye(5)[1], np.zeros((5, 5)), np.zeros((1, 2)), np.eye(2)[0]
    )
    gold = 0.5 + 1.2 * score + rng.normal(0, 0.5, 20)
    held_out = calibration.calibrate(before, crowd, gold)[1]
    for item in range(4):
        others = np.where(np.arange(20) == item, np.nan, gold)
        refit = calibration.calibrate(before, crowd, others)[0].predict(crowd)
        assert held_out.score[item] == pytest.approx(refit.score[item], abs=0.02)
        assert held_out.sd[item] == pytest.approx(refit.sd[item], rel=0.03)
