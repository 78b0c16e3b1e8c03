"""The regressions, folds and validation behind the scores of `fit`, on simulated crowds."""

import dataclasses

import numpy as np
import pytest
from scipy.special import expit

from jaxcrowd import InputError
from jaxcrowd.annotations import Comparisons
from jaxcrowd.autofit import ridge
from jaxcrowd.autofit.held_out_scores import HeldOutRatings
from jaxcrowd.autofit.ridge import NoisyScores
from jaxcrowd.autofit.score_tasks import PairTask
from jaxcrowd.numerics.kernel_ridge import GAUSSIAN, KernelSetting


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def noisy(value, variance=1.0, weight=1.0, group=0, is_checked=True):
    return NoisyScores(*np.broadcast_arrays(value, variance, weight, group, is_checked))


def pair_task(left, right, outcome=1.0, **gold):
    answers = Comparisons.from_outcomes(left, right, np.broadcast_to(outcome, len(left)))
    return PairTask(
        answers, np.zeros((answers.num_items, 1)), np.ones(answers.num_items, bool), **gold
    )


def test_the_kernel_is_weighted_ridge_with_an_intercept_for_each_group(rng):
    points, group = rng.normal(size=(12, 2)), np.arange(12) % 3
    scores = noisy(rng.normal(size=12) + 10 * group, weight=np.tile([0.5, 1.5], 6), group=group)
    gram, members = GAUSSIAN.matrix(0.5, points, points), np.eye(3)[group]
    system = np.block(
        [[gram + np.diag(0.3 / scores.weight), members], [members.T, np.zeros((3, 3))]]
    )
    expected = np.linalg.solve(system, np.append(scores.value, np.zeros(3)))[:12]
    found = ridge.fit_kernel(points, scores, KernelSetting(0, 0.5, 0.3))
    np.testing.assert_allclose(found.predict(points)[:, 0], gram @ expected, atol=1e-6)


def test_regressions_learn_from_differences_within_pairs_and_not_from_noise(rng):
    """Prompts differ far more than their two responses, of which the winner scores 1."""
    group = np.arange(300) // 2
    points = rng.normal(size=(300, 3)) + 5 * rng.normal(size=(150, 3))[group]
    wins = np.sign(points[:, 0] - points[np.arange(300) ^ 1, 0])
    learned = ridge.fit_linear(points, noisy(wins, group=group)).coefficients[:, 0]
    assert learned[0] > 0.5 and np.abs(learned[1:]).max() < 0.15
    chance = noisy(np.repeat(rng.choice([-1, 1], 150), 2) * np.tile([1, -1], 150), group=group)
    assert ridge.fit_kernel(points, chance, ridge.tune(points, chance)).predict(points).std() < 0.3


def test_shrinkage_is_undone(rng):
    truth, variance = 3 + 2 * rng.normal(size=4000), np.tile([1.0, 8.0], 2000)
    seen, reliability = truth + variance**0.5 * rng.normal(size=4000), 4 / (4 + variance)
    posterior = 3 + reliability * (seen - 3), (reliability * variance) ** 0.5
    found = NoisyScores.from_posterior(*posterior, np.zeros(4000), np.ones(4000, bool))
    assert np.abs(found.value - seen).mean() < 0.15
    np.testing.assert_allclose(found.variance, variance, rtol=0.1)


def test_a_regressor_s_error_leaves_out_the_noise_of_the_ratings_if_that_is_known(rng):
    predicted = rng.normal(size=(3000, 1))
    truth = 5 + predicted[:, 0] + 0.6 * rng.normal(size=3000)
    consensus = noisy(truth + 0.8 * rng.normal(size=3000), 0.64)
    held_out = HeldOutRatings(consensus)
    assert held_out.calibrate(4 * predicted, np.asarray) == pytest.approx(0.25, rel=0.05)
    assert held_out.weigh([predicted[::-1], predicted]).tolist() == [0, 1]
    assert held_out.validation(predicted, []).scale[:4] == pytest.approx(
        (5, 1, 0.6, True), abs=0.05
    )
    unchecked = HeldOutRatings(noisy(consensus.value, 0.64, is_checked=False))
    assert unchecked.validation(predicted, []).scale[2:4] == pytest.approx((1, False), abs=0.05)


def test_gold_shows_an_error_that_the_regressor_shares_with_the_crowd(rng):
    predicted, is_gold = rng.normal(size=(1000, 1)), np.arange(1000) < 100
    consensus = noisy(predicted[:, 0] + rng.normal(size=1000), 1.0 - is_gold)
    scale = HeldOutRatings(consensus).validation(predicted, []).scale
    assert scale.sd == pytest.approx(1, abs=0.15)


@pytest.mark.parametrize("sd", [0.5, 1.0])
def test_a_scorer_s_scale_and_error_are_those_of_the_true_scores(rng, sd):
    predicted, left = rng.normal(size=(1000, 1)), rng.integers(1000, size=8000)
    truth, right = (
        predicted[:, 0] + sd * rng.normal(size=1000),
        (left + rng.integers(1, 1000, 8000)) % 1000,
    )
    task = pair_task(left, right, rng.random(8000) < expit(truth[left] - truth[right]))
    held_out = task.held_out(np.arange(1000), None)
    factor = held_out.calibrate(predicted, np.asarray)
    scale = held_out.validation(factor * predicted, []).scale
    assert (factor * scale.gain, scale.sd) == pytest.approx((1, sd), rel=0.12)


def test_items_compared_once_stay_with_their_partners_and_cannot_show_the_error(rng):
    task = pair_task(np.arange(50), np.arange(50) + 50)
    order, folds = task.split(rng, thorough=True)
    assert sorted(np.concatenate(folds)) == sorted(order) == list(range(100))
    for fold in folds:
        assert len(task.without(fold).answers().left) == 50 - len(fold) / 2
        assert not np.isin(task.without(fold).examples, fold).any()
    assert not task.answers().has_sides.any()
    scores = np.repeat([[1.0], [-1.0]], 50, 0) * np.tile(np.arange(50) - 9.5, 2)[:, None]
    validation = task.held_out(np.arange(100), None).validation(scores / 20, [])
    assert validation.estimate == pytest.approx(0.8) and not validation.scale.is_measured


def test_a_baseline_that_all_items_met_is_not_held_out_and_earns_no_credit(rng):
    task = pair_task(np.zeros(40, int), np.arange(1, 41), np.arange(40) < 32)
    _, folds = task.split(rng, thorough=True)
    assert sorted(np.concatenate(folds)) == list(range(1, 41))
    items = task.validated(folds)
    validation = task.held_out(items, None).validation(1.0 * (items == 0)[:, None], [])
    assert validation.estimate == validation.baseline == pytest.approx(0.8)
    assert "ignores the features" in PairTask.doubts(validation, "")[0]


def test_gold_scores_and_an_expert_are_one_more_annotator_whom_a_fold_hides():
    gold, expert = np.array([np.nan, 7, 9, np.nan]), Comparisons.from_outcomes([3], [0], [1])
    task = pair_task([0, 2], [1, 3], gold=gold, expert=expert)

    def wins(task):
        a = task.answers()
        won = np.where(a.outcome == 1, [a.left, a.right], [a.right, a.left])
        return sorted(zip(a.annotator.tolist(), *won.tolist(), strict=True))

    assert wins(task) == [(0, 0, 1), (0, 2, 3), (1, 2, 1), (1, 3, 0)]
    assert wins(task.without([1])) == [(0, 2, 3), (1, 3, 0)]
    assert wins(task.without([0])) == [(0, 2, 3), (1, 2, 1)]


def test_comparisons_that_teach_nothing_are_refused():
    with pytest.raises(InputError, match="all comparisons are ties"):
        pair_task(np.arange(9), np.arange(9) + 1, 0.5).check()
    unpaired = dataclasses.replace(
        pair_task(np.arange(9), np.arange(9) + 9), has_features=np.arange(18) < 10
    )
    with pytest.raises(InputError, match="at least 8 items"):
        unpaired.check()


@pytest.mark.parametrize("is_reversed", [False, True])
def test_gold_turns_a_reversed_crowd_round_before_anything_learns_from_it(rng, is_reversed):
    left = rng.integers(30, size=300)
    right = (left + rng.integers(1, 30, 300)) % 30
    outcome = 1.0 * (left - right + 5 * rng.logistic(size=300) > 0)
    given = Comparisons.from_outcomes(left, right, np.abs(is_reversed - outcome))
    gold = np.where(np.arange(30) % 2, np.arange(30.0), np.nan)
    task, warnings = PairTask(given, np.eye(30), np.ones(30, bool), gold).settled()
    np.testing.assert_array_equal(task.annotations.outcome, outcome)
    assert any("turned round" in warning for warning in warnings) == is_reversed
