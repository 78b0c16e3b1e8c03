"""The array functions, against literal versions."""

import dataclasses

import jax
import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import softmax

from benchmarks.pair_crowds import crowd
from jaxcrowd import pairwise
from jaxcrowd.numerics.codes import connected
from jaxcrowd.pairwise import laplace
from jaxcrowd.pairwise.counts import PairCounts


def job(seed=0):
    rng = np.random.default_rng(seed)
    c = crowd(rng, 8, 4, skills=0.4, side=0.4, biases=0.3, tie=0.6).compare(rng, 600)
    return dataclasses.replace(c, weight=rng.choice([0, 0.5, 1], 600).astype(np.float32))


def test_win_rate_is_the_weighted_share_won():
    c, won, met = job(), np.zeros(8), np.zeros(8)
    for left, right, outcome, weight in zip(c.left, c.right, c.outcome, c.weight, strict=True):
        won[[left, right]] += weight * outcome, weight * (1 - outcome)
        met[[left, right]] += weight
    np.testing.assert_allclose(jax.jit(pairwise.win_rate)(c), won / met, rtol=1e-5)


def test_bradley_terry_maximises_its_posterior_under_vmap():
    jobs = [job(0), job(1)]
    stacked = jax.tree.map(lambda *leaves: np.stack(leaves), *jobs)
    solution = jax.jit(jax.vmap(pairwise.bradley_terry))(stacked)
    assert solution.converged.all() and solution.num_iterations.max() < 10

    def loss(score, c):
        gap = score[c.left] - score[c.right]
        return c.weight @ (np.logaddexp(0, gap) - c.outcome * gap) + score @ score / 50

    for c, found in zip(jobs, solution.value, strict=True):
        np.testing.assert_allclose(found, minimize(loss, np.zeros(8), c).x, atol=1e-3)


def test_the_default_solves_its_literal_equations_under_vmap():
    jobs = [job(0), job(1)]
    stacked = jax.tree.map(lambda *leaves: np.stack(leaves), *jobs)
    solve = jax.vmap(lambda c: pairwise.crowd_bradley_terry(c, tolerance=1e-4))
    solution = jax.device_get(jax.jit(solve)(stacked))
    assert solution.converged.all()
    c, fit = jobs[1], jax.tree.map(lambda leaf: leaf[1].astype(float), solution.value)
    score = -fit.score / fit.spread**2
    skill, bias, tie = (-(t.value - t.mean) / t.spread**2 for t in (fit.skill, fit.bias, fit.tie))
    nodes, masses = np.polynomial.hermite_e.hermegauss(15)
    for i, j, m, y, w in zip(c.left, c.right, c.annotator, c.outcome, c.weight, strict=True):
        gap, doubt = fit.score[i] - fit.score[j], fit.variance[i] + fit.variance[j]
        a, a_doubt = fit.skill.value[m], fit.skill.variance[m]
        sd = np.sqrt(a**2 * doubt + a_doubt * (gap**2 + doubt) + fit.bias.variance[m])
        z = a * gap + fit.bias.value[m] + sd * nodes
        p = softmax([-z / 2, np.full(15, fit.tie.value[m]), z / 2], axis=0)
        mean, square = np.array([[0, 0.5, 1], [0, 0.25, 1]]) @ p
        residual, bend, tied = [y - mean, square - mean**2, p[1]] @ (masses / masses.sum())
        score[[i, j]] += w * (a * residual - bend * a_doubt * gap) * np.array([1, -1])
        skill[m] += w * (gap * residual - bend * a * doubt)
        bias[m] += w * residual
        tie[m] += w * ((y == 0.5) - tied)
    np.testing.assert_allclose(np.concatenate([score, bias, tie]), 0, atol=0.02)
    # The skills' gradient is that of the constraint on their average.
    load = np.bincount(c.annotator, c.weight) / c.weight.sum()
    assert load @ fit.skill.value == pytest.approx(1, abs=1e-4)
    np.testing.assert_allclose(skill, load * skill.sum(), atol=0.05)


@pytest.mark.parametrize("dense_items, error", [(1500, 1e-9), (10, 0.05)])
def test_the_variances_are_those_of_the_inverse(monkeypatch, dense_items, error):
    monkeypatch.setattr(laplace, "DENSE_ITEMS", dense_items)
    rng = np.random.default_rng(0)
    c = PairCounts.of(crowd(rng, 200, 1).compare(rng, 1000))
    c = c._replace(left=np.append(c.left[2:], [200, 202]), right=np.append(c.right[2:], [201, 203]))
    curvature, prior, vector = (
        rng.uniform(0.1, 0.25, 1000),
        rng.uniform(0.05, 1, 205),
        rng.random(205),
    )
    group, design = connected(c.left, c.right, 205), np.eye(205)[c.left] - np.eye(205)[c.right]
    inverse = np.linalg.inv(design.T @ (curvature[:, None] * design) + np.diag(prior))
    centring = np.eye(205) - (group[:, None] == group) / np.bincount(group)[group]
    found = laplace.covariance(c, curvature, prior, group, vector)
    expected = np.diag(centring @ inverse @ centring)
    assert np.abs(found.centred(group)[:204] / expected[:204] - 1).mean() < error
    np.testing.assert_allclose(found.product, inverse @ vector, rtol=1e-5)
