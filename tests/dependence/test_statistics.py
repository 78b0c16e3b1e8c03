import itertools

import jax
import numpy as np
import pytest

from jaxcrowd.constants import CONSTANTS
from jaxcrowd.dependence import statistics
from jaxcrowd.dependence.statistics import Moments, Panel


def panel(num_items, num_classes, rate):
    rng = np.random.default_rng(0)
    shape = num_items, 6
    truth = rng.integers(num_classes, size=(num_items, 1))
    label = np.where(rng.random(shape) < 0.6, truth, rng.integers(num_classes, size=shape))
    label[:, 1] = np.where(rng.random(num_items) < rate, label[:, 0], label[:, 1])
    label[rng.random(shape) < 0.2] = -1
    return Panel(label, rng.dirichlet(np.full(num_classes, 9), shape).astype(np.float32))


def literal_moments(label, habit):
    num_classes, others = habit.shape[-1], range(2, label.shape[1])
    shared = [i for i in range(len(label)) if min(label[i, :2]) >= 0]

    def correlation(items, seats):
        top = bottom = 0
        for i, (j, k) in itertools.product(items, seats):
            if min(label[i, j], label[i, k]) >= 0:
                x, y = (np.eye(num_classes)[label[i, s]] - habit[i, s] for s in (j, k))
                top += x @ y
                bottom += np.sqrt((1 - sum(habit[i, j] ** 2)) * (1 - sum(habit[i, k] ** 2)))
        return top / bottom

    first, second = label[shared, :2].T
    chance = sum(np.mean(first == k) * np.mean(second == k) for k in range(num_classes))
    rest = correlation(range(len(label)), list(itertools.combinations(others, 2)))
    between = [correlation(shared, [(member, j) for j in others]) for member in (0, 1)]
    within = (np.mean(first == second) - chance) / (1 - chance)
    return within, rest, np.clip(np.prod(between) / rest, 0, 1), chance, np.mean(between)


def literal_log_bayes_factor(label, num_classes):
    def shares_of(answers):
        counts = np.bincount(answers[answers >= 0], minlength=num_classes) + 1 / num_classes
        return counts / counts.sum()

    shares, rest_shares = shares_of(label[:, :2]), shares_of(label[:, 2:])
    rates = np.append(0, statistics.COPY_RATES)

    def chance(row, truth, skill, rest_skill, guess):
        """Of one item's answers, at each copy rate."""
        p = [skill * (y == truth) + (1 - skill) * shares[y] for y in row[:2] if y >= 0]
        if len(p) == 2:
            p[1] = rates * (row[0] == row[1]) + (1 - rates) * p[1]
        p += [rest_skill * (y == truth) + (1 - rest_skill) * guess[y] for y in row[2:] if y >= 0]
        total = shares[truth]
        for factor in p:
            total = total * factor
        return total

    evidence = np.zeros(len(rates))
    for skill, rest_skill in itertools.product(statistics.PAIR_SKILLS, statistics.REST_SKILLS):
        guess = np.maximum((rest_shares - rest_skill * shares) / (1 - rest_skill), rest_shares / 10)
        likelihood = np.ones((len(statistics.HARD_SHARES), len(rates)))
        for row in label.tolist():
            easy, hard = (
                sum(chance(row, truth, *model) for truth in range(num_classes))
                for model in ((skill, rest_skill, guess / guess.sum()), (0, 0, rest_shares))
            )
            share = statistics.HARD_SHARES[:, None]
            likelihood *= (1 - share) * easy + share * hard
        prior = np.where(rates > 0, rest_skill**2 / np.mean(statistics.REST_SKILLS**2), 1)
        evidence += prior * np.sqrt(skill * (1 - skill)) * likelihood.sum(0)
    return np.log(evidence[1:].mean() / evidence[0])


@pytest.mark.parametrize("rate", [0, 0.9])
def test_statistics_match_their_literal_forms(rate):
    p = panel(24, 3, rate)
    np.testing.assert_allclose(jax.jit(statistics.moments)(p), literal_moments(*p), atol=1e-5)
    expected = literal_log_bayes_factor(p.label, 3)
    assert jax.jit(statistics.log_bayes_factor)(p) == pytest.approx(expected, abs=1e-3)


@pytest.mark.optimised
def test_large_optimised_programs_agree_with_small_ones():
    """XLA fuses large arrays differently. Empty items change nothing, so padding exposes that."""
    small = panel(24, 10, 0.5)
    label = np.pad(small.label, [(0, 1000), (0, 4)], constant_values=-1)
    habit = np.pad(small.habit, [(0, 1000), (0, 4), (0, 0)])
    batch = Panel(np.stack([label] * 4), np.stack([habit] * 4))
    found = jax.jit(jax.vmap(statistics.moments))(batch)
    np.testing.assert_allclose(np.array(found)[:, 3], literal_moments(*small), atol=1e-5)
    evidence = jax.jit(jax.vmap(statistics.log_bayes_factor))(batch)
    np.testing.assert_allclose(evidence, literal_log_bayes_factor(small.label, 10), atol=1e-2)


@pytest.mark.parametrize(
    ("within", "rest", "explained", "alone", "in_ring"),
    [
        (0.75, 0.4, 0.1, True, True),
        (0.6, 0.55, 0.2, False, True),  # A rate of a half.
        (0.85, 0.4, 0.5, False, False),  # More skilled than the rest.
        (0.95, 0.4, 0.5, True, True),
        (0.8, 0.9, 0.1, False, False),  # The rest is the tighter side.
        (1.0, 0.0, 0.0, False, False),  # No rest that agrees with itself.
    ],
)
def test_the_copy_rate_needed(within, rest, explained, alone, in_ring):
    m = Moments(*np.array([within, rest, explained, 0.5, 0.5]))
    found = statistics.margin_needed(m, np.array([False, True]), CONSTANTS)
    expected = np.where([alone, in_ring], CONSTANTS.margin / (1 - rest), np.inf)
    np.testing.assert_allclose(found, expected, rtol=1e-5)
