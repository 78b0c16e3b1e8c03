import jax
import numpy as np
import pytest
import scipy.stats

from jaxcrowd.inference.alt_test import (
    Outcomes,
    alt_test,
    benjamini_yekutieli,
    count_outcomes,
    margins,
    same_item,
)

run = jax.jit(alt_test)


def literal(humans, judge, distance_fn, epsilon):
    """Item by item, with SciPy's t-test and its Benjamini-Yekutieli correction."""
    p_values, advantages = [], []
    for h in range(humans.shape[1]):
        scores = []
        for row, answer in zip(humans, judge, strict=True):
            rest = np.delete(row, h)
            if min(row[h], answer, rest.max()) >= 0:
                scores.append([-distance_fn(x, rest[rest >= 0]).mean() for x in (row[h], answer)])
        if len(scores) >= 30:
            human, rival = np.transpose(scores)
            lead = 1.0 * (human >= rival) - (rival >= human)
            p_values.append(scipy.stats.ttest_1samp(lead, epsilon, alternative="less").pvalue)
            advantages.append(np.mean(rival >= human))
    beaten = scipy.stats.false_discovery_control(p_values, method="by") <= 0.05
    return p_values, beaten.mean(), np.mean(advantages)


def outcomes_of(humans, judge, distance_fn):
    item, human = np.indices(humans.shape).reshape(2, -1)
    rival, left_out = meetings = same_item(np.arange(len(judge)), item)
    margin = margins((item, humans.ravel()), (np.arange(len(judge)), judge), meetings, distance_fn)
    counts = count_outcomes(margin, 0 * rival, human[left_out], (1, humans.shape[1]))
    return Outcomes(*(each[0] for each in counts))


@pytest.mark.parametrize("distance_fn", [np.not_equal, lambda a, b: (a - b) ** 2])
def test_equals_the_literal_version(distance_fn):
    rng, rates = np.random.default_rng(0), set()
    for skill in (0.3, 0.6, 0.7, 0.95):
        right = rng.random((150, 6)) < [0.5, 0.6, 0.8, 0.9, 0.8, skill]
        matrix = np.where(right, rng.integers(4, size=(150, 1)), rng.integers(4, size=(150, 6)))
        matrix[rng.random(matrix.shape) < [0.3, 0.3, 0.3, 0.3, 0.9, 0.1]] = -1
        humans, judge = matrix[:, :5], matrix[:, 5]
        found = run(outcomes_of(humans, judge, distance_fn), 0.15)
        p_values, rate, advantage = literal(humans, judge, distance_fn, 0.15)
        assert found.compared.tolist() == [True] * 4 + [False]
        np.testing.assert_allclose(np.asarray(found.p_values)[:4], p_values, rtol=1e-3)
        assert (found.winning_rate, found.passed) == (rate, rate >= 0.5)
        assert float(found.advantage_probability) == pytest.approx(advantage, abs=1e-6)
        rates.add(rate)
    assert len(rates) > 2


def test_p_values_hold_from_thirty_items_to_millions():
    size = np.array([30, 100, 10_000, 1_000_000, 3_000_000])
    wins, losses = size // 5, np.round(0.3 * size - 1.5 * np.sqrt(size)).astype(int)
    lead = (losses - wins) / size
    t = (lead - 0.1) / np.sqrt(((wins + losses) / size - lead**2) / (size - 1))
    found = run(Outcomes(wins, size - wins - losses, losses), 0.1)
    np.testing.assert_allclose(found.p_values, scipy.stats.t.cdf(t, size - 1), rtol=1e-3)


def test_outcomes_that_never_vary_and_humans_with_too_few_items():
    counts = np.array([[40, 0, 0], [0, 40, 0], [0, 0, 40], [29, 0, 0], [0, 0, 0]])
    expected = [0, scipy.stats.binom.pmf(0, 40, 0.1), 1, np.nan, np.nan]
    np.testing.assert_allclose(run(Outcomes(*counts.T), 0.1).p_values, expected, rtol=1e-4)
    assert run(Outcomes(*counts.T), 0.1).passed
    assert not run(Outcomes(*counts.T), 0.01).passed  # Forty ties cannot show so small a lead.
    nobody = run(Outcomes(*counts.T // 2), 0.1)
    assert not nobody.passed and np.isnan(nobody.winning_rate)


def test_a_judge_that_never_wins_gets_the_exact_binomial_test():
    size, losses = np.array([30, 50, 100, 200, 1_000_000]), np.array([1, 2, 5, 12, 0])
    for epsilon in (0.1, 1e-6, 0.0):
        found = run(Outcomes(0 * size, size - losses, losses), epsilon).p_values
        np.testing.assert_allclose(found, scipy.stats.binom.cdf(losses, size, epsilon), 1e-3)


def test_benjamini_yekutieli_equals_scipy():
    p_values = np.random.default_rng(0).random((200, 5)) * 0.03
    expected = scipy.stats.false_discovery_control(p_values, axis=1, method="by") <= 0.05
    with_gap = np.insert(p_values, 2, np.nan, axis=1)
    found = jax.jit(jax.vmap(benjamini_yekutieli))(with_gap)
    np.testing.assert_array_equal(found, np.insert(expected, 2, False, axis=1))
    assert 0.1 < expected.mean() < 0.9
