import jax
import numpy as np
import pytest
import scipy.stats

from jaxcrowd.inference import design, means, population
from jaxcrowd.inference.population import Population


def sampled(predicted, known, rows, units=None):
    weights = np.bincount(rows, minlength=len(known)) * 1.0
    units = np.arange(len(known)) if units is None else units
    return Population(predicted, known, weights > 0, weights, units, (0.0, 1.0)).tuned()


def biased_crowd(seed, size=2000, share=0.3):
    """Predictions that miss a fifth of the true class, and sound sure all the same."""
    rng = np.random.default_rng(seed)
    known = rng.random((size, 1)) < share
    return rng, np.where(known & (rng.random((size, 1)) < 0.8), 0.98, 0.02), known * 1.0


def test_the_weight_of_the_predictions_is_a_shrunk_least_squares_slope():
    rng = np.random.default_rng(0)
    x, weights = rng.random((40, 3)), np.append(rng.integers(1, 3, 30), np.zeros(10))
    y = 0.6 * x + 0.1 * rng.random((40, 3))
    intercepts, slope = means.power_tuning(x, y, weights)
    x, y = (np.repeat(each, weights.astype(int), axis=0) for each in (x, y))
    products = sum(np.cov(x[:, k], y[:, k], ddof=0) for k in range(3)) * len(x)
    assert slope == pytest.approx((products[0, 1] + 2) / (products[0, 0] + 2), rel=1e-4)
    np.testing.assert_allclose(intercepts, (y - slope * x).mean(0), rtol=1e-4)


def test_the_estimate_is_that_of_ppi():
    rng, predicted, known = biased_crowd(1)
    rows = rng.permutation(2000)[:200]
    found = sampled(predicted, known, rows)
    slope = found.tuning[1]
    literal = slope * predicted.mean() + (known[rows] - slope * predicted[rows]).mean()
    assert found.mean(np.arange(2000)).estimate == pytest.approx(literal, abs=1e-6)


@pytest.mark.parametrize("hits", [1, 12, 25])
@pytest.mark.parametrize(("is_uniform", "prior"), [(False, 0.5), (True, 1)])
def test_useless_predictions_give_the_beta_posterior(hits, is_uniform, prior):
    known = (np.arange(100_000) < hits)[:, None] * 1.0
    found = sampled(np.full(known.shape, 0.5), known, np.arange(50))
    _, low, high = found.mean(np.arange(len(known)), is_uniform=is_uniform).interval(0.95)
    expected = scipy.stats.beta.interval(0.95, hits + prior, 50 - hits + prior)
    np.testing.assert_allclose([low[0], high[0]], expected, atol=0.008)


def test_resampling_in_chunks_counts_every_item_and_no_padding():
    residuals = np.append(np.arange(300) >= 256, np.full(212, 9.0))[:, None]
    units, key = np.append(np.arange(300), np.full(212, -1)), jax.random.key(0)
    draws = means.resampled_means(key, residuals, units, np.zeros((2, 1)), jax.random.key(1))
    assert draws.mean() == pytest.approx(44 / 301, abs=0.002)


@pytest.mark.parametrize(("share", "size"), [(0.3, 200), (0.02, 200), (0.3, 20)])
def test_intervals_cover_the_job_s_share_though_the_crowd_is_biased(share, size):
    rng, predicted, known = biased_crowd(2, share=share)
    found = [sampled(predicted, known, rng.permutation(2000)[:size]) for _ in range(60)]
    _, low, high = np.array([each.mean(np.arange(2000)).interval(0.95) for each in found]).T[0]
    assert np.mean((low <= known.mean()) & (known.mean() <= high)) >= 0.9
    alone = np.ptp(scipy.stats.beta.interval(0.95, share * size + 0.5, (1 - share) * size + 0.5))
    assert np.mean(high - low) < alone


def test_checking_everything_leaves_no_doubt():
    _, predicted, known = biased_crowd(3, size=100)
    found = sampled(predicted, known, np.arange(100)).mean(np.arange(100)).interval(0.95)
    np.testing.assert_allclose(found, known.mean())


def test_pairing_removes_the_luck_that_two_groups_share():
    rng = np.random.default_rng(4)
    first = rng.random(128) < 0.5
    second = first & (rng.random(128) < 0.8)
    known, prompt = np.append(first, second)[:, None] * 1.0, np.tile(np.arange(128), 2)
    found = sampled(known, known, np.arange(256))
    for paired, variance in (True, np.var(first ^ second)), (False, first.var() + second.var()):
        units = prompt if paired else np.arange(256)
        sides = (found.side(items, units) for items in np.arange(256).reshape(2, -1))
        estimate, low, high = population.difference(*sides, span=1).interval(0.95)
        assert estimate == pytest.approx(first.mean() - second.mean())
        assert high - low == pytest.approx(3.92 * np.sqrt(variance / 128), rel=0.15)


def test_a_planned_size_gives_its_margin():
    rng, predicted, known = biased_crowd(5)
    variance = sampled(predicted, known, np.arange(256)).residuals(np.arange(2000)).var()
    size = int(design.size_for(0.032, variance, 2000, 0.95))
    found = [sampled(predicted, known, rng.permutation(2000)[:size]) for _ in range(15)]
    widths = [np.ptp(each.mean(np.arange(2000)).interval(0.95)) for each in found]
    assert np.mean(widths) / 2 == pytest.approx(0.032, rel=0.15)


def test_every_item_has_the_same_chance_also_after_a_top_up():
    stratum, counts = np.repeat([0, 1, 2], [3, 10, 27]), np.zeros(40)
    for seed in range(1500):
        chosen = np.zeros(40, bool)
        chosen[design.drawing_order(seed, stratum, chosen)[:6]] = True
        chosen[design.drawing_order(seed, stratum, chosen)[:6]] = True
        assert np.abs(np.bincount(stratum, chosen) - [0.9, 3, 8.1]).max() < 1.5
        counts += chosen
    np.testing.assert_allclose(counts / 1500, 0.3, atol=0.045)
