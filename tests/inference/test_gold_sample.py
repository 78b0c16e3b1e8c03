import jax
import numpy as np
import pytest
from scipy.special import softmax
from scipy.stats import betabinom

from jaxcrowd.constants import CONSTANTS as C
from jaxcrowd.inference import gold_sample
from jaxcrowd.inference.gold_sample import Sampling

ITEMS = 3000
examine = jax.jit(gold_sample.examine)


def crowd(seed, accuracy=0.8, sizes=3):
    """Votes `[I, 2]`, the truth, and the chance that the vote is wrong."""
    rng = np.random.default_rng(seed)
    truth, sizes = (rng.random(ITEMS) < 0.2).astype(int), np.broadcast_to(sizes, ITEMS)
    yeses = rng.binomial(sizes, np.where(truth, accuracy, 1 - accuracy))
    votes = np.stack([sizes - yeses, yeses], axis=1).astype(np.float32)
    return votes, truth, 1 - softmax(votes * abs(np.log(accuracy / (1 - accuracy))), 1).max(1)


def first(marked, size):
    return np.flatnonzero(marked)[:size]


CHOSEN = {
    "random": (Sampling.RANDOM, lambda votes, truth: np.arange(100)),
    "common class": (Sampling.ONE_CLASS, lambda votes, truth: first(truth == 0, 100)),
    "balanced": (
        Sampling.BY_CLASS,
        lambda v, truth: np.r_[first(truth, 50), first(truth == 0, 50)],
    ),
    "disputed": (Sampling.CORRECTIONS, lambda votes, truth: first(votes.all(1), 100)),
    "unanimous": (Sampling.BY_ANSWERS, lambda votes, truth: first(~votes.all(1), 100)),
    "half mistakes": (
        Sampling.CORRECTIONS,
        lambda votes, truth: np.r_[first(votes.argmax(1) != truth, 60), ITEMS - 1 - np.arange(40)],
    ),
    "mistakes": (Sampling.CORRECTIONS, lambda votes, truth: first(votes.argmax(1) != truth, 10)),
}


def sampling(votes, truth, doubt, items):
    gold = np.where(np.isin(np.arange(ITEMS), items), truth, -1)
    return examine(votes, gold, doubt)


@pytest.mark.parametrize("name", CHOSEN)
def test_the_way_that_gold_was_chosen_is_recognised(name):
    expected, choose_fn = CHOSEN[name]
    found = [sampling(*c, choose_fn(*c[:2])).sampling for c in map(crowd, range(20))]
    assert np.mean(np.array(found) == expected) >= 0.9


@pytest.mark.parametrize("accuracy", [0.8, 0.25, 0.05])
def test_a_random_sample_seldom_fails_even_if_the_crowd_is_inverted(accuracy):
    found = [sampling(*crowd(seed, accuracy), np.arange(60)).sampling for seed in range(100)]
    assert np.mean(np.array(found) == Sampling.RANDOM) >= 0.95


def test_control_items_are_told_by_their_number_of_answers():
    sizes = np.where(np.arange(ITEMS) < 30, 20, 3)
    assert sampling(*crowd(0, sizes=sizes), np.arange(30)).sampling == Sampling.BY_SIZE


def test_balanced_gold_is_weighted_to_the_job_s_class_shares():
    votes, truth, doubt = crowd(0)
    weights = sampling(
        votes, truth, doubt, np.r_[first(truth, 300), first(truth == 0, 300)]
    ).weights
    assert weights @ truth / weights.sum() == pytest.approx(0.2, abs=0.04)
    assert weights.sum() == pytest.approx(600, rel=1e-3)


def test_a_difference_is_judged_as_written_out():
    rng = np.random.default_rng(0)
    among, weights = rng.random(900) < 0.9, rng.random(900) * (np.arange(900) < 400)
    values = rng.normal(size=(900, 60)) + np.outer(weights > 0, np.linspace(0, 1, 60))
    for limit in 2.0, 6.0:
        expected = []
        for x in values[among].T:
            w = weights[among] / weights[among].sum()
            deviation = np.sqrt(max(x.var(), w @ (x - w @ x) ** 2))
            gap = abs(w @ x - x.mean()) / deviation
            expected.append(gap > 0.2 and gap / np.sqrt(w @ w) > limit)
        assert 10 < sum(expected) < 50
        found = gold_sample.differs(values, among * 1.0, among * weights, limit)
        assert found.tolist() == expected


def test_class_weights_solve_the_label_shift_equation():
    votes, truth, _ = crowd(0)
    labels, items = votes / 3, np.r_[first(truth, 70), first(truth == 0, 30)]
    given = np.stack([labels[items][truth[items] == k].mean(0) for k in range(2)], axis=1)
    known = np.eye(2)[truth] * np.isin(np.arange(ITEMS), items)[:, None]
    found = gold_sample.class_weights(labels, known, np.ones(ITEMS))
    np.testing.assert_allclose(
        found * np.array([0.3, 0.7]), np.linalg.solve(given, labels.mean(0)), atol=0.01
    )


def test_corrections_are_judged_by_the_literal_bayes_factor():
    votes, truth, doubt = crowd(0)
    wrong, rng, verdicts = votes.argmax(1) != truth, np.random.default_rng(0), []
    for hits in np.arange(40) % 8:
        misses = rng.choice(np.flatnonzero(wrong), 8, replace=False)
        items = np.r_[misses, first(~wrong, hits)]
        chosen = (8 / len(items) - doubt.mean()) / (1 - doubt.mean())
        odds = np.prod(1 - chosen + chosen * doubt[items] / doubt.mean())
        pure = betabinom.pmf(8, len(items), C.crowd_prior, 1) / betabinom.pmf(8, len(items), 1, 1)
        odds *= max(pure, 0.1)
        known = np.isin(np.arange(ITEMS), items)
        found = gold_sample.are_corrections(votes, np.eye(2)[truth] * known[:, None], doubt, C)
        verdicts.append(odds > 1)
        assert found == verdicts[-1]
    assert 5 < sum(verdicts) < 35


def test_unrelated_gold_is_judged_as_written_out():
    votes, truth, doubt = crowd(0, 0.9)
    rng, verdicts = np.random.default_rng(0), []
    for trial in range(60):
        size, kept, informed = [6, 30, 80][trial % 3], trial % 4 / 4, trial % 5 == 0
        gold = np.where(rng.random(size) < kept, truth[:size], rng.integers(2, size=size))
        says = softmax(informed * 2 * np.eye(2)[gold], 1)
        label = votes[:size].argmax(1)
        hits, chance = sum(label == gold), sum(np.mean(label == k) for k in gold)
        gain = sum(np.log(says[i, k] * (size + 1) / sum(gold == k)) for i, k in enumerate(gold))
        surprise = (sum(1 - doubt[:size]) - hits) / np.sqrt(doubt[:size] @ (1 - doubt[:size]) + 1)
        is_chance = hits <= chance + 2 * np.sqrt(chance * (1 - chance / size))
        verdicts.append(is_chance and surprise > C.significance and gain < C.significance)
        found = gold_sample.are_unrelated(votes[:size], gold, doubt[:size], says[None])
        assert found == verdicts[-1]
    assert 5 < sum(verdicts) < 40


@pytest.mark.parametrize("size", [6400, 300_000])
def test_a_trait_that_all_items_share_never_differs(size):
    values = np.tile(np.log1p(np.arange(1, 12, dtype=np.float32)), (size, 1))
    among, sample = np.ones(size, np.float32), np.arange(size) < 200
    assert not jax.jit(gold_sample.differs)(values, among, sample * among, 3.0).any()
