import krippendorff
import numpy as np
import pytest

from jaxcrowd.annotations import Ratings
from jaxcrowd.quality.pair_agreement import find_meetings
from jaxcrowd.quality.score_agreement import (
    coin_p_value,
    interval_alpha,
    ordinal_alpha,
    pair_scores,
)


def crowd(seed, size=60, noise=0.8):
    rng = np.random.default_rng(seed)
    values = 3 + rng.normal(size=(size, 1)) + noise * rng.normal(size=(size, 4))
    return np.where(rng.random(values.shape) < 0.7, values, np.nan)


@pytest.mark.parametrize("seed", range(3))
def test_the_alphas_are_krippendorff_s(seed):
    values = crowd(seed).round().clip(1, 5)
    a = Ratings.from_matrix(values)
    for name, alpha_fn in ("interval", interval_alpha), ("ordinal", ordinal_alpha):
        expected = krippendorff.alpha(values.T, level_of_measurement=name)
        assert alpha_fn(a.item, a.value).value == pytest.approx(expected)
        assert alpha_fn(a.item, 1e9 - 1e3 * a.value).value == pytest.approx(expected)


def test_the_interval_holds_the_true_alpha():
    crowds = [Ratings.from_matrix(crowd(seed)) for seed in range(400)]
    _, low, high = np.transpose([interval_alpha(a.item, a.value) for a in crowds])
    assert 0.92 < np.mean((low < 1 / 1.64) & (high > 1 / 1.64)) < 0.99


def test_about_a_centre_it_does_not_matter_which_side_is_left():
    a = Ratings.from_matrix((crowd(0) > 2.5) + 0 * crowd(0))
    flipped = np.where(a.item % 2, 1 - a.value, a.value)
    found = [interval_alpha(a.item, value, centre=0.5).value for value in (a.value, flipped)]
    assert found[0] == pytest.approx(found[1])
    assert interval_alpha(a.item, np.ones(len(a.item)), centre=0.5).value == 1
    assert np.isnan(interval_alpha(a.item, np.ones(len(a.item))).value)
    assert np.isnan(ordinal_alpha(np.arange(3), np.arange(3.0)).value)


def test_each_pair_s_figures_are_those_of_its_shared_items():
    values = crowd(1).round()
    values[:, 3] = 0.1
    a = Ratings.from_matrix(values)
    meetings = find_meetings(a.item, a.annotator)
    for first, second, *figures in zip(*meetings[:2], *pair_scores(meetings, a.value), strict=True):
        x, y = values[~np.isnan(values[:, [first, second]]).any(1)].T[[first, second]]
        correlation = np.nan if second == 3 else np.corrcoef(x, y)[0, 1]
        np.testing.assert_allclose(figures, [len(x), np.mean(x == y), correlation, np.mean(x - y)])


@pytest.mark.parametrize(("num_items", "size"), [(2, 200), (6, 300), (200, 600)])
def test_coins_are_seldom_taken_for_a_signal(num_items, size):
    rng = np.random.default_rng(0)
    left = rng.integers(num_items, size=size)
    right = (left + rng.integers(1, num_items, size)) % num_items
    leads = rng.integers(-1, 2, (1000, size))
    assert 0.03 < np.mean([coin_p_value(left, right, lead) < 0.05 for lead in leads]) < 0.08
    assert coin_p_value(left, right, np.sign(left - right)) < 1e-6
    assert np.isnan(coin_p_value(np.arange(size), size + np.arange(size), leads[0]))
