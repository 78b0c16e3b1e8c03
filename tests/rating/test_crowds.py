"""`run` on simulated crowds, plain and awkward."""

import dataclasses

import numpy as np
import pytest

from benchmarks.rated_crowds import LEVELS, simulate
from jaxcrowd import rating
from jaxcrowd.annotations import Ratings
from jaxcrowd.rating.hosting import select

NAN = np.nan
both_scales = pytest.mark.parametrize("rounded", [False, True])


def joined_by(crowd, *columns):
    extra = np.column_stack(columns)
    answers = np.hstack([crowd.answers, extra.round().clip(1, 5) if crowd.levels else extra])
    return crowd._replace(answers=answers, asked=np.ones(answers.shape, bool))


@both_scales
@pytest.mark.parametrize(("shape", "draws"), [((100, 3, 3), 40), ((200, 50, 5), 6)])
def test_intervals_cover_the_truth(rounded, shape, draws):
    crowds = [simulate(seed, *shape, rounded=rounded) for seed in range(draws)]
    errors = {}
    for method in rating.METHODS:
        results = [(crowd, rating.run(crowd.ratings, method=method)) for crowd in crowds]
        assert 0.92 <= np.mean([crowd.coverage(result) for crowd, result in results]) <= 0.985
        assert not any((result.groups.group >= 0).any() for _, result in results)
        errors[method] = np.mean([crowd.rmse(result) for crowd, result in results])
    assert errors["auto"] < 0.95 * errors["mean"]


@both_scales
def test_annotators_are_recovered_within_their_sds(rounded):
    crowd = simulate(0, 200, 20, 5, rounded=rounded)
    found = rating.run(crowd.ratings).annotators
    truths = crowd.offset - crowd.offset.mean(), crowd.slope / crowd.slope.mean(), crowd.noise
    for truth, (value, sd) in zip(truths, (found[0:2], found[2:4], found[4:6]), strict=True):
        assert 0.5 < np.sqrt(np.mean(((value - truth) / sd) ** 2)) < 1.6
    np.testing.assert_array_equal(found.checked, crowd.asked.sum(0))


@both_scales
@pytest.mark.parametrize(("odd", "slope"), [("guesser", 0), ("constant", 0), ("reversed", -1)])
def test_an_odd_rater_does_no_harm(rounded, odd, slope):
    crowd, rng = simulate(2, 150, 4, 4, rounded=rounded), np.random.default_rng(0)
    columns = {
        "guesser": rng.uniform(0.5, 5.5, 150),
        "constant": np.full(150, 3.0),
        "reversed": 6 - crowd.truth + rng.normal(0, 0.4, 150),
    }
    result = rating.run(joined_by(crowd, columns[odd]).ratings)
    assert crowd.rmse(result) < 1.05 * crowd.rmse(rating.run(crowd.ratings))
    assert result.annotators.slope[-1] == pytest.approx(slope, abs=0.5)


def test_a_typo_is_dropped_and_a_far_item_is_kept():
    crowd = simulate(0, 100, 4, 4)
    before = rating.run(crowd.ratings)
    crowd.answers[0, 0], crowd.answers[1], crowd.answers[2] = (
        55,
        [40, 41, 39, 40],
        [400, 500, 600, 700],
    )
    result = rating.run(crowd.ratings)
    assert result.score[0] == pytest.approx(before.score[0], abs=0.5)
    assert result.score[1] == pytest.approx(40, rel=0.2)
    assert result.score[2] == pytest.approx(550, rel=0.2) and result.sd[2] > 30
    np.testing.assert_allclose(result.score[3:], before.score[3:], atol=0.2)
    assert np.median(rating.run(crowd.ratings, method="median").sd) < 1


def test_levels_see_past_the_ceiling():
    crowd = simulate(0, 200, 30, 4, noise=0.4)
    answers = (crowd.answers + 1.5).round().clip(1, 5)
    crowd = crowd._replace(answers=answers, truth=(crowd.truth + 1.5).clip(1, 5), levels=LEVELS)
    result = rating.run(crowd.ratings)
    flat = rating.run(crowd._replace(levels=()).ratings)
    assert np.sqrt(np.mean((result.belief.score.clip(1, 5) - crowd.truth) ** 2)) < 0.9 * crowd.rmse(
        flat
    )
    everybody = crowd._replace(truth=answers.mean(1))
    assert everybody.rmse(result) < everybody.rmse(flat)
    low, high = result.interval(0.95)
    assert ((low >= 1) & (low <= result.score) & (result.score <= high) & (high <= 5)).all()
    np.testing.assert_allclose(result.probabilities.sum(1), 1)
    hits = result.probabilities.argmax(1) + 1 == crowd.truth.round()
    assert hits.mean() == pytest.approx(result.probabilities.max(1).mean(), abs=0.08)


@both_scales
@pytest.mark.parametrize(("shift", "unit"), [(1e6, 1.0), (0.0, 1e-6), (-3e9, 1e8)])
def test_the_scale_the_names_and_the_order_do_not_matter(rounded, shift, unit):
    ratings, rng = simulate(0, 80, 12, 4, rounded=rounded).ratings, np.random.default_rng(0)
    items, annotators = rng.permutation(80), rng.permutation(12)
    levels = tuple(shift + unit * level for level in ratings.levels)
    moved = Ratings(
        items[ratings.item],
        annotators[ratings.annotator],
        shift + unit * ratings.value,
        80,
        12,
        levels,
    )
    before, after = rating.run(ratings), rating.run(select(moved, rng.permutation(320)))
    np.testing.assert_allclose((after.score[items] - shift) / unit, before.score, atol=2e-3)
    np.testing.assert_allclose(after.sd[items] / unit, before.sd, atol=2e-3)
    np.testing.assert_allclose(
        after.annotators.slope[annotators], before.annotators.slope, atol=2e-3
    )


@pytest.mark.parametrize("method", rating.METHODS)
@pytest.mark.parametrize("levels", [(), LEVELS])
@pytest.mark.parametrize(
    ("answers", "warning", "least_sd"),
    [
        ([[3]], "No item has two", 1),
        ([[3, 4, 5]], "Fewer than 5 items", 0.5),
        ([[1], [3], [5], [4]], "No item has two", 1),
        ([[1, NAN], [NAN, 3], [5, NAN]], "No item has two", 1),
        ([[4, 4, 4]] * 6, "Every answer is 4", 0.05),
        ([[1, 5], [5, 1], [2, 4], [4, 2], [3, 3]] * 4, "hardly agree", 1),
    ],
)
def test_degenerate_jobs_are_finite_and_say_so(method, levels, answers, warning, least_sd):
    result = rating.run(Ratings.from_matrix(answers, levels=levels), method=method)
    np.testing.assert_allclose(result.score, np.nanmean(answers, 1), atol=0.1)
    assert np.isfinite(result.annotators).all() and np.isfinite(result.interval(0.95)).all()
    assert (result.sd > least_sd).all() and any(warning in each for each in result.warnings)


def test_items_and_annotators_without_answers_change_nothing():
    ratings = simulate(0, 50, 4, 3).ratings
    result = rating.run(dataclasses.replace(ratings, num_items=52, num_annotators=5))
    np.testing.assert_allclose(result.score[:50], rating.run(ratings).score, atol=1e-5)
    assert np.isnan(result.score[50:]).all() and np.isnan(result.interval(0.9)[0][50:]).all()
    assert result.annotators.slope[4] == pytest.approx(1, abs=0.05)


def test_groups_that_share_no_item_are_named():
    crowd = simulate(0, 60, 6, 6)
    crowd.asked[:30, :3] = crowd.asked[30:, 3:] = False
    assert "2 groups that share no item" in rating.run(crowd.ratings).warnings[0]


@both_scales
@pytest.mark.parametrize(("jitter", "shifts"), [(0, 0), (0.15, 0), (0, [0, 1, 0, -1, 0])])
def test_five_copies_of_a_poor_judge_count_once(rounded, jitter, shifts):
    crowd, rng = simulate(3, 100, 4, 4, rounded=rounded), np.random.default_rng(0)
    poor = crowd.truth + rng.normal(0, 1.2, 100)
    copied = joined_by(crowd, poor[:, None] + shifts + rng.normal(0, jitter, (100, 5)))
    result = rating.run(copied.ratings)
    assert result.groups.group.tolist() == [-1] * 4 + [0] * 5
    assert crowd.rmse(result) < 1.1 * crowd.rmse(rating.run(joined_by(crowd, poor).ratings))
    assert (result.annotators.noise[4:] > 0.8).all() and result.groups.sentence in result.warnings


@both_scales
def test_two_good_raters_among_noisy_ones_are_no_copiers(rounded):
    for seed in range(5):
        crowd = simulate(seed, 140, 5, 5, rounded=rounded, noise=1.2)
        good = crowd.truth[:, None] + np.random.default_rng(seed + 9).normal(0, 0.15, (140, 2))
        result = rating.run(joined_by(crowd, good).ratings)
        assert (result.groups.group < 0).all()
        assert np.corrcoef(result.score, crowd.truth)[0, 1] > 0.95


def test_copies_that_one_witness_cannot_convict_widen_the_intervals():
    crowd = simulate(0, 150, 1, 1, noise=0.4)
    poor = crowd.truth + np.random.default_rng(1).normal(0, 1.2, 150)
    result = rating.run(joined_by(crowd, *[poor] * 5).ratings)
    assert "either copies" in result.warnings[0] and crowd.coverage(result) > 0.85


@pytest.mark.parametrize(
    "options", [{"method": "mode"}, {"gold": np.zeros(3)}, {"features": np.zeros(2)}]
)
def test_bad_options_are_refused(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        rating.run(Ratings.from_matrix([[1, 2], [3, 4]]), **options)
