"""Jobs in which items were not dealt to annotators at random, and surveys."""

import numpy as np
import pytest
import scipy.sparse

from benchmarks.rated_crowds import assigned, chain, escalation, simulate, survey, teams
from jaxcrowd import rating
from jaxcrowd.rating import assignment

both_scales = pytest.mark.parametrize("rounded", [False, True])


def gap(score):
    return score[:100].mean() - score[100:].mean()


def warns(result, words):
    return any(words in warning for warning in result.warnings)


@both_scales
@pytest.mark.parametrize(("true", "harshness"), [(1.5, 0), (0, 1), (1, -1)])
def test_shared_items_tell_better_items_from_a_lenient_team(rounded, true, harshness):
    crowds = [teams(seed, 20, gap=true, harshness=harshness, rounded=rounded) for seed in range(5)]
    found = [(crowd, rating.run(crowd.ratings)) for crowd in crowds]
    assert abs(np.mean([gap(r.score - crowd.truth) for crowd, r in found])) < 0.2
    offsets = np.mean([r.annotators.offset for _, r in found], axis=0)
    np.testing.assert_allclose(offsets, crowds[0].offset, atol=0.15)
    assert np.mean([crowd.coverage(r) for crowd, r in found]) > 0.92


@both_scales
def test_teams_that_share_nothing_keep_their_difference_and_are_not_blamed(rounded):
    crowd = teams(0, 0, rounded=rounded)
    result, plain = rating.run(crowd.ratings), rating.run(crowd.ratings, method="mean")
    assert gap(result.score) == pytest.approx(gap(plain.score), abs=0.05)
    assert (abs(result.annotators.offset) < result.annotators.offset_sd).all()
    assert warns(result, "share no item") and "unlike items" in result.description
    assert warns(rating.run(teams(0, 1, rounded=rounded).ratings), "share few")
    linked = rating.run(teams(0, 40, rounded=rounded).ratings)
    assert not linked.warnings and np.median(linked.sd) < np.median(result.sd)


@both_scales
@pytest.mark.parametrize("design", [chain, escalation])
def test_shifts_and_escalations_beat_the_mean(design, rounded):
    crowds = [design(seed, rounded=rounded) for seed in range(6)]
    results = [(c, rating.run(c.ratings), rating.run(c.ratings, method="mean")) for c in crowds]
    assert np.mean([c.rmse(ours) / c.rmse(mean) for c, ours, mean in results]) < 1
    assert np.mean([c.coverage(ours) for c, ours, _ in results]) > 0.92


def test_a_later_batch_of_better_items_keeps_its_level():
    rng, asked = np.random.default_rng(0), np.ones((200, 6), bool)
    model = rating.run(assigned(0, rng.normal(2.5, 0.5, 200), asked).ratings).model
    better = assigned(1, rng.normal(4, 0.5, 200), asked)
    for later in (better, teams(0, 0)):
        error = rating.run(later.ratings, model=model).score - later.truth
        assert abs(error.mean()) < 0.1 and abs(gap(error)) < 0.15


def test_features_and_teams_do_not_count_one_difference_twice():
    crowd = teams(0, 10)
    features = crowd.truth[:, None] + np.random.default_rng(1).normal(0, 0.3, (200, 2))
    result = rating.run(crowd.ratings, features=features)
    assert abs(gap(result.score - crowd.truth)) < 0.15
    assert crowd.rmse(result) < 0.9 * crowd.rmse(rating.run(crowd.ratings))


@pytest.mark.parametrize("noise", [1, 100])
def test_weak_features_do_teams_no_harm_and_leave_new_items_in_doubt(noise):
    crowd = teams(0, 10, gap=3)
    crowd.asked[::5] = False
    features = crowd.truth[:, None] + np.random.default_rng(1).normal(0, noise, (200, 1))
    result, new = rating.run(crowd.ratings, features=features), ~crowd.asked.any(1)
    before, after = (
        (r.score - crowd.truth)[~new].std() for r in (rating.run(crowd.ratings), result)
    )
    assert after < 1.03 * before
    assert (abs(result.score - crowd.truth) < 2 * result.sd)[new].mean() > 0.9


def test_a_system_at_the_floor_does_not_drag_the_others_down():
    means, item_team, team = np.array([4.2, 2.8, 5, 0]), np.arange(200) // 50, np.arange(12) // 3
    for seed in range(4):
        truth = means[item_team] + np.random.default_rng(seed).normal(0, 0.5, 200)
        asked = (item_team[:, None] == team) | (np.arange(200)[:, None] % 25 == 0)
        ratings = assigned(seed, truth, asked, rounded=True).ratings
        ours, mean = (rating.run(ratings, method=each).score for each in ("auto", "mean"))
        assert abs((ours - mean).reshape(4, 50).mean(1)).max() < 0.25


def test_an_item_like_the_other_team_s_follows_its_own_answers():
    crowd = teams(0, 10, gap=4, spreads=(0.3, 0.3))
    truth = crowd.truth.copy()
    truth[[7, 107]] = truth[[107, 7]]
    result = rating.run(assigned(0, truth, crowd.asked).ratings)
    np.testing.assert_allclose(result.score[[7, 107]], truth[[7, 107]], atol=0.8)


def test_newcomers_and_small_teams_that_share_nothing_are_named():
    model = rating.run(simulate(0, 100, 6, 3).ratings).model
    assert not warns(rating.run(teams(0, 0).ratings, model=model), "share no item")
    strangers = model.reindex(np.full(6, -1))
    assert warns(rating.run(teams(0, 0).ratings, model=strangers), "share no item")
    small = assigned(0, np.linspace(1, 5, 16), np.arange(16)[:, None] // 4 == np.arange(12) // 3)
    assert warns(rating.run(small.ratings), "4 groups")


@pytest.mark.parametrize("shape", [(200, 10, 2), (250, 250, 3), (20, 4, 3)])
def test_random_jobs_are_taken_for_random(shape):
    for seed in range(5):
        assert "unlike" not in rating.run(simulate(seed, *shape).ratings).description


@pytest.mark.parametrize(("dense", "tolerance"), [(1000, 1e-5), (0, 0.4)])
def test_offsets_are_those_of_a_literal_regression(dense, tolerance, monkeypatch):
    monkeypatch.setattr(assignment, "_DENSE_ANNOTATORS", dense)
    crowd, noise, prior = teams(0, 4), np.linspace(0.2, 0.4, 6), np.full(6, 0.1)
    (item, who), centre = np.nonzero(crowd.asked), np.linspace(-0.1, 0.1, 6)
    answers = scipy.sparse.coo_array((crowd.answers[item, who], (item, who)))
    found = assignment.Assignment.find(answers, noise, (centre, prior))
    design = np.hstack([np.eye(200)[item], np.eye(6)[who]])
    weighted, before = design.T / noise[who], np.append(np.zeros(200), 1 / prior)
    covariance = np.linalg.inv(weighted @ design + np.diag(before))
    mean = covariance @ (weighted @ answers.data + before * np.append(np.zeros(200), centre))
    np.testing.assert_allclose(found.value, mean[:200], atol=1e-4)
    centring = np.eye(6) - 1 / 6
    variance = np.diag(centring @ covariance[200:, 200:] @ centring)
    np.testing.assert_allclose(found.offset_variance, variance, rtol=tolerance)


@both_scales
@pytest.mark.parametrize("items", [2, 5])
def test_a_survey_s_scores_are_its_means(items, rounded):
    for seed in range(3):
        ratings = survey(seed, items, 1000, 1, rounded=rounded).ratings
        result = rating.run(ratings)
        np.testing.assert_allclose(
            result.score, rating.run(ratings, method="mean").score, atol=0.06
        )
        assert not result.warnings


def test_many_answers_near_the_top_give_their_mean():
    crowd = assigned(0, np.linspace(3, 5.5, 12), np.ones((12, 80), bool), noise=1.0, rounded=True)
    np.testing.assert_allclose(rating.run(crowd.ratings).score, crowd.answers.mean(1), atol=0.1)
