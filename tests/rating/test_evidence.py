"""Gold, features and saved models, on simulated crowds."""

import dataclasses

import numpy as np
import pytest

from benchmarks.rated_crowds import simulate
from jaxcrowd import rating
from jaxcrowd.annotations import Ratings

both_scales = pytest.mark.parametrize("rounded", [False, True])


def first(truth, amount):
    return np.where(np.arange(len(truth)) < amount, truth, np.nan)


@both_scales
@pytest.mark.parametrize(("shift", "unit"), [(0.7, 1), (-25, 25), (0, 0.01), (6, -1)])
def test_gold_sets_the_scale(rounded, shift, unit):
    crowd = simulate(0, 200, 20, 4, rounded=rounded)
    error = crowd.rmse(rating.run(crowd.ratings))
    crowd = crowd._replace(truth=shift + unit * crowd.truth)
    result = rating.run(crowd.ratings, gold=first(crowd.truth, 25))
    assert crowd.rmse(result) < 1.15 * abs(unit) * error and crowd.coverage(result) > 0.88
    np.testing.assert_array_equal(result.score[:25], crowd.truth[:25])
    np.testing.assert_array_equal(result.score[25:], result.held_out[25:])
    assert any("reversed" in each for each in result.warnings) == (unit < 0)
    assert np.sign(np.median(result.annotators.slope)) == np.sign(unit)


@both_scales
@pytest.mark.parametrize("amount", [1, 3, 10])
def test_little_gold_seldom_does_harm(rounded, amount):
    ratios = []
    for seed in range(4):
        crowd = simulate(seed, 150, 20, 4, rounded=rounded)
        result = rating.run(crowd.ratings, gold=first(crowd.truth, amount))
        ratios.append(crowd.rmse(result) / crowd.rmse(rating.run(crowd.ratings)))
        assert crowd.coverage(result) > 0.88
    # A few values can all err one way by chance, and then they shift the scores.
    assert np.median(ratios) < 1.03 and max(ratios) < 1.4


@pytest.mark.parametrize("amount", [1, 4, 40])
def test_a_held_out_score_has_not_seen_its_gold(amount):
    crowd = simulate(0, 100, 5, 3)
    gold = first(crowd.truth, amount)
    before = rating.run(crowd.ratings, gold=gold)
    gold[0] += 1
    after = rating.run(crowd.ratings, gold=gold)
    assert after.held_out[0] == pytest.approx(before.held_out[0], abs=0.01)


def test_gold_finds_the_good_rater_and_the_shared_error():
    crowd = simulate(0, 250, 4, 4, noise=0.5)
    crowd.answers[:, 1:] += np.random.default_rng(1).normal(0, 1, (250, 1))
    before, after = (rating.run(crowd.ratings, gold=first(crowd.truth, n)) for n in (0, 100))
    assert crowd.coverage(before) < 0.8 and 0.91 < crowd.coverage(after) <= 0.99
    assert crowd.rmse(after) < 0.75 * crowd.rmse(before)


def test_gold_checks_a_lone_annotator():
    crowd = simulate(0, 200, 1, 1, noise=0.3)
    result = rating.run(crowd.ratings, gold=first(crowd.truth, 80))
    assert result.annotators.checked.tolist() == [80] and 0.9 < crowd.coverage(result) < 0.995
    assert result.annotators.noise[0] == pytest.approx(crowd.noise[0], abs=0.15)


def test_a_typo_in_the_gold_or_gold_of_one_level_teaches_nothing_wrong():
    crowd = simulate(0, 200, 20, 4)
    error, typo = crowd.rmse(rating.run(crowd.ratings)), first(crowd.truth, 30)
    typo[0] = 55
    for gold, warning in (typo, "typos"), (np.where(crowd.truth.round() == 4, 4, np.nan), "little"):
        result = rating.run(crowd.ratings, gold=gold)
        assert crowd.rmse(result) < 1.2 * error and warning in result.warnings[0]


def test_features_count_as_far_as_they_predict():
    crowd, rng = simulate(0, 250, 20, 2, noise=1.0), np.random.default_rng(1)
    crowd.asked[200:] = False
    has_features, noise = np.arange(250) < 249, rng.normal(size=(250, 3))
    before = rating.run(crowd.ratings)
    useless = rating.run(crowd.ratings, features=noise, has_features=has_features)
    assert np.abs(useless.score - before.score)[:200].mean() < 0.04
    good = rating.run(
        crowd.ratings, features=crowd.truth[:, None] + 0.5 * noise, has_features=has_features
    )
    error = np.abs(good.score - crowd.truth)
    assert error[:200].mean() < 0.7 * np.abs(before.score - crowd.truth)[:200].mean()
    for result in (useless, good):
        covered = np.abs(result.score - crowd.truth) < 1.96 * result.sd
        assert covered[200:249].mean() > 0.85 and np.isnan(result.score[249])
    assert good.sd[200] < 0.6 * useless.sd[200]


def batches(rounded):
    """A first batch of five answers an item, and a later one of one."""
    crowd = simulate(0, 400, 8, 5, rounded=rounded, noise=0.3)
    alone = np.arange(8) == (np.arange(200) % 8)[:, None]
    return [
        crowd._replace(answers=crowd.answers[rows], asked=asked, truth=crowd.truth[rows])
        for rows, asked in ((slice(200), crowd.asked[:200]), (slice(200, None), alone))
    ]


@both_scales
def test_a_later_batch_is_corrected_for_its_raters(rounded):
    early, late = batches(rounded)
    model = rating.run(early.ratings).model
    result = rating.run(late.ratings, model=model)
    assert late.rmse(result) < 0.85 * late.rmse(rating.run(late.ratings))
    assert late.coverage(result) > 0.9 and result.model is model and not result.warnings


def test_a_calibration_holds_in_later_batches_and_grows():
    early, late = (each._replace(truth=20 * each.truth) for each in batches(False))
    model = rating.run(early.ratings, gold=first(early.truth, 50)).model
    result = rating.run(late.ratings, model=model)
    assert late.rmse(result) < 10 and late.coverage(result) > 0.88
    result = rating.run(late.ratings, model=model, gold=first(late.truth, 8), update=True)
    assert late.rmse(result) < 10 and "58 gold values" in result.description


def test_a_later_batch_may_show_fewer_levels_and_newcomers():
    model = rating.run(batches(True)[0].ratings).model.reindex(np.array([3, -1]))
    full = Ratings.from_matrix([[3, np.nan], [np.nan, 3], [4, 4]], levels=model.arrays["levels"])
    expected = rating.run(full, model=model)
    result = rating.run(dataclasses.replace(full, levels=(3.0, 4.0)), model=model)
    np.testing.assert_allclose(result.score, expected.score)
    assert result.probabilities.shape == (3, 2) and result.sd[1] > result.sd[0]
    assert result.annotators.offset_sd[1] > 3 * result.annotators.offset_sd[0]


def test_an_update_is_close_to_one_fit_of_both_batches():
    crowd = simulate(0, 200, 6, 4)
    early, late = (
        crowd._replace(asked=crowd.asked & (np.arange(200) % 2 == n)[:, None]) for n in (0, 1)
    )
    before = rating.run(early.ratings)
    after, whole = (
        rating.run(late.ratings, model=before.model, update=True),
        rating.run(crowd.ratings),
    )
    after.model.check(num_annotators=6)
    np.testing.assert_allclose(after.annotators[:6], whole.annotators[:6], atol=0.06)
    np.testing.assert_array_equal(after.annotators.checked, whole.annotators.checked)
    assert (after.annotators.offset_sd < 0.85 * before.annotators.offset_sd).all()


def test_copies_are_remembered():
    crowd = simulate(0, 150, 5, 5)
    crowd.answers[:, 3:] = crowd.truth[:, None] + np.random.default_rng(1).normal(0, 1, (150, 1))
    model = rating.run(crowd.ratings).model.reindex(np.array([4, 3]))
    once, twice = (
        rating.run(Ratings.from_matrix([row]), model=model) for row in ([4, np.nan], [4, 4])
    )
    np.testing.assert_allclose(twice.sd, once.sd, rtol=1e-3)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("record", np.zeros((2, 5))),
        ("crowd", np.zeros(7)),
        ("units", np.array([0, np.nan])),
        ("group", np.zeros(3)),
        ("levels", np.array([2.0, 1])),
        ("weights", None),
    ],
)
def test_a_damaged_model_is_refused(name, value):
    model = rating.run(simulate(0, 20, 3, 3).ratings).model
    arrays = {
        key: array for key, array in (model.arrays | {name: value}).items() if array is not None
    }
    with pytest.raises(ValueError, match="expected"):
        model._replace(arrays=arrays).check(num_annotators=3)
