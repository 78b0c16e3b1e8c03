import itertools

import numpy as np
import pytest
import scipy.stats

from jaxcrowd.inference.ordering import discordance, expected_discordance


def test_both_shares_are_those_of_a_loop_over_pairs():
    rng = np.random.default_rng(0)
    score, gold = rng.normal(size=(2, 30)).round()
    sd, group = rng.uniform(0.2, 1, 30), np.arange(30) % 2
    pairs = [(a, b) for a, b in itertools.combinations(range(30), 2) if group[a] == group[b]]
    expected = [
        scipy.stats.norm.sf(abs(score[a] - score[b]), scale=np.hypot(sd[a], sd[b]))
        for a, b in pairs
    ]
    assert expected_discordance(score, sd, group) == pytest.approx(np.mean(expected), abs=0.003)
    signs = [
        np.sign((score[a] - score[b]) * (gold[a] - gold[b])) for a, b in pairs if gold[a] != gold[b]
    ]
    assert discordance(score, gold, group, 0.95).estimate == pytest.approx((1 - np.mean(signs)) / 2)


@pytest.mark.parametrize(("size", "correlation"), [(12, 0.97), (40, 0.5), (150, 0.9)])
def test_the_interval_holds_the_true_share(size, correlation):
    gold, noise = np.random.default_rng(size).normal(size=(2, 300, size))
    scores = correlation * gold + np.sqrt(1 - correlation**2) * noise
    found = [discordance(*each, np.zeros(size), 0.95) for each in zip(scores, gold, strict=True)]
    _, low, high = np.transpose(found)
    truth = np.arccos(correlation) / np.pi
    assert np.mean((low <= truth) & (truth <= high)) > 0.92
    assert np.mean(high - low) < 1.3 / np.sqrt(size)


def test_without_two_items_to_order_there_is_no_share():
    assert np.isnan(expected_discordance(np.arange(2.0), np.ones(2), np.arange(2)))
    assert np.isnan(discordance(np.arange(3.0), np.ones(3), np.zeros(3), 0.95).estimate)
