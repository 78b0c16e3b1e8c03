"""The trainer on simulated ratings and comparisons."""

import dataclasses

import numpy as np
import pytest

from jaxcrowd.annotations import Comparisons, Ratings
from jaxcrowd.learning import SCORE_METHODS, Crowd, Features, Plan, Rates, train
from jaxcrowd.learning.networks import MLP

RNG = np.random.default_rng(0)
FEATURES = Features(RNG.normal(size=(400, 2)).astype(np.float32))
TRUTH = FEATURES.values @ [1.0, -0.5]
RATES = Rates(0.05, 0.05)


def plan(name):
    return Plan(MLP(1), SCORE_METHODS[name], num_epochs=100, batch_size=200)


def test_ratings_give_the_scores_and_annotators_on_their_own_scale():
    offset, slope, noise = [-10, 0, 4, 6], [2, 1.5, 1, -0.5], np.array([2, 4, 8, 4])
    truth = 50 + 10 * TRUTH
    matrix = 50 + np.outer(truth - 50, slope) + offset + noise * RNG.standard_t(4, (400, 4))
    matrix[RNG.random(matrix.shape) < 0.1] = np.nan
    crowd = Crowd.from_ratings(Ratings.from_matrix(matrix))
    trained = train([0, 1], plan("student_t"), FEATURES, crowd, rates=RATES)
    assert np.abs(trained.predict(FEATURES)[..., 0] - truth).mean() < 0.6
    found = trained.annotator_params()
    np.testing.assert_allclose(found.slope, [slope] * 2, atol=0.1)
    np.testing.assert_allclose(found.offset + 50 * (found.slope - 1), [offset] * 2, atol=1.2)
    np.testing.assert_allclose(np.exp(found.log_noise), [noise] * 2, rtol=0.2)
    # This is what pins the scores' scale and sign.
    mean = np.average(found.slope, axis=1, weights=crowd.answers_by_annotator())
    np.testing.assert_allclose(mean, 1, atol=1e-5)


def test_comparisons_give_skills_sides_and_ties_whether_or_not_they_are_streamed():
    skill, side_bias = np.array([2, 1.5, -0.5]), np.array([0, 1, -0.5])
    tie = np.array([1e-9, 0.5, 2])
    left, who = RNG.integers(400, size=3000), np.arange(3000) % 3
    right = (left + RNG.choice([-2, -1, 1, 2], 3000)) % 400
    half = (skill[who] * (TRUTH[left] - TRUTH[right]) + side_bias[who]) / 2
    logits = np.stack([-half, np.log(tie[who]), half]) + RNG.gumbel(size=(3, 3000))
    answers = Comparisons.from_outcomes(left, right, logits.argmax(0) / 2, annotator=who)
    crowd = Crowd.from_comparisons(answers)
    trained, streamed = (
        train([0, 1], plan("davidson"), FEATURES, crowd, rates=RATES, stream=stream)
        for stream in (False, True)
    )
    scores = trained.predict(FEATURES)[..., 0]
    np.testing.assert_allclose(streamed.predict(FEATURES)[..., 0], scores, atol=0.02)
    assert (scores - TRUTH).std(1).max() < 0.15
    found = trained.annotator_params()
    np.testing.assert_allclose(found.skill, [skill] * 2, atol=0.25)
    np.testing.assert_allclose(found.side_bias, [side_bias] * 2, atol=0.25)
    np.testing.assert_allclose(np.exp(found.log_tie), [tie] * 2, atol=0.25)


def test_rows_hold_every_comparison_but_padding():
    answers = Comparisons.from_outcomes([2, 0, 2, 1], [0, 2, 0, 0], [1, 1, 0.5, 0])
    weight, has_sides = np.array([1, 0.5, 1, 0]), np.array([True, True, False, True])
    answers = dataclasses.replace(answers, weight=weight, has_sides=has_sides)
    crowd = Crowd.from_comparisons(answers, width=2)
    assert crowd.item.tolist() == [[0, 2], [0, 2]]
    np.testing.assert_array_equal(crowd.labels, [[0, 1], [0.5, np.nan]])
    assert (crowd.sides.tolist(), crowd.weights.tolist()) == ([[-1, 1], [0, 0]], [[1, 0.5], [1, 0]])


def test_a_crowd_of_another_kind_is_refused():
    crowd = Crowd.from_ratings(Ratings.from_matrix(TRUTH[:, None]))
    with pytest.raises(ValueError, match="from_comparisons"):
        train([0], plan("davidson"), FEATURES, crowd)
