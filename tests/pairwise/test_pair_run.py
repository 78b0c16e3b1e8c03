"""`pairwise.run` on simulated crowds. Jobs keep to a few padded sizes, to share programs."""

import dataclasses

import numpy as np
import pytest
from scipy.stats import spearmanr

from benchmarks.pair_crowds import crowd
from jaxcrowd import pairwise
from jaxcrowd.annotations import Comparisons
from jaxcrowd.pairwise import fitting, run
from jaxcrowd.pairwise.counts import EXPERT

UNEQUAL = {"skills": 0.5, "biases": 0.3, "side": 0.3, "tie": 0.8}


def simulate(seed=0, items=12, annotators=6, matchups=900, panel=None, **traits):
    rng = np.random.default_rng(seed)
    truth = crowd(rng, items, annotators, **traits)
    return truth, truth.compare(rng, matchups, **panel or {})


def warns(result, words):
    return any(words in warning for warning in result.warnings)


def covered(result, score):
    low, high = result.interval(0.95)
    return (low <= score) & (score <= high)


def test_bradley_terry_agrees_with_evalica():
    evalica = pytest.importorskip("evalica")
    c = simulate(tie=0.8)[1]
    winners = [evalica.Winner.Y, evalica.Winner.Draw, evalica.Winner.X]
    won = [winners[int(2 * outcome)] for outcome in c.outcome]
    fit = evalica.bradley_terry(c.left.tolist(), c.right.tolist(), won, tolerance=1e-9, limit=999)
    theirs = np.log(fit.scores.sort_index().to_numpy())
    ours = run(c, method="bradley_terry").score
    np.testing.assert_allclose(ours, theirs - theirs.mean(), atol=2e-4)


@pytest.mark.parametrize(
    "method, seeds, job",
    [
        ("auto", 30, {"items": 20, "spread": 0.4, **UNEQUAL}),
        ("bradley_terry", 30, {"items": 20, "spread": 0.4}),
        ("auto", 20, {"items": 200, "annotators": 30, "matchups": 1000, **UNEQUAL}),
        ("auto", 30, {"items": 20, "matchups": 170, "panel": {"panel": 6, "shared": 0.5}}),
    ],
    ids=["arena", "plain", "sparse", "judges"],
)
def test_intervals_cover(method, seeds, job):
    scores, ranks = [], []
    for seed in range(seeds):
        truth, c = simulate(seed, **job)
        result = run(c, method=method)
        rank, (best, worst) = np.argsort(np.argsort(-truth.score)) + 1, result.rank_interval(0.95)
        scores.append(covered(result, truth.score))
        ranks.append((best <= rank) & (rank <= worst))
        assert ((best <= result.rank) & (result.rank <= worst)).all()
    assert 0.92 <= np.mean(scores) <= 0.98 and np.mean(ranks) >= 0.95
    assert (worst - best).mean() < 0.95 * len(rank)


def test_errors_that_go_together_are_measured():
    together, apart = (
        run(simulate(matchups=170, panel={"panel": 6, "shared": shared})[1]) for shared in (0.5, 0)
    )
    assert together.correlation > 0.2 and apart.correlation < 0.05
    assert together.sd.mean() > 1.4 * apart.sd.mean()
    opinionated, fair = (run(simulate(panel={"taste": taste})[1]) for taste in (0.5, 0))
    assert opinionated.taste > 0.08 and fair.taste < 0.02
    assert opinionated.sd.mean() > 1.5 * fair.sd.mean()


def test_planted_side_biases_and_skills_are_recovered():
    truth = simulate(tie=0.5)[0]._replace(
        bias=np.array([1.5, 0, 0, 0, 0, 0]), skill=np.array([1.3, 1.3, 1.3, 1.3, 0, 0.8])
    )
    c = truth.compare(np.random.default_rng(1), 1000)
    result = run(c)
    found = result.annotators
    assert (abs(found.side_bias - truth.bias) < 2.5 * found.side_bias_sd).all()
    assert (abs(found.skill - truth.skill) < 2.5 * found.skill_sd).all()
    assert found.side_bias[0] > 1 and found.skill[4] < 0.4
    assert result.trust[c.annotator == 4].max() < 0.4 < result.trust[c.annotator == 1].min()
    assert found.tie_rate[2] == pytest.approx((c.outcome[c.annotator == 2] == 0.5).mean())
    value, sd = run(simulate(side=0.7)[1]).side_bias
    assert abs(value - 0.7) < 2.5 * sd < 0.25
    sideless = run(dataclasses.replace(c, has_sides=np.zeros(1000, bool)))
    assert np.isnan([*sideless.side_bias, *sideless.annotators.side_bias]).all()


def test_a_baseline_that_is_always_on_the_left_keeps_its_lead_with_a_warning():
    truth, rng = simulate()[0], np.random.default_rng(0)
    truth = truth._replace(score=np.sort(truth.score)[::-1])
    left, right, who = np.zeros(900, int), rng.integers(1, 12, 900), rng.integers(6, size=900)
    outcome = truth.answer(rng, left, right, who)
    result = run(Comparisons.from_outcomes(left, right, outcome, annotator=who))
    assert covered(result, truth.score)[0] and np.isnan(result.side_bias).all()
    assert len(result.warnings) == 1 and warns(result, "both orders")


def test_a_round_robin_in_one_order_still_shows_a_side_bias():
    (truth, c), rng = simulate(side=1.0), np.random.default_rng(0)
    left, right = np.sort([c.left, c.right], axis=0)
    outcome = truth.answer(rng, left, right, c.annotator)
    result = run(Comparisons.from_outcomes(left, right, outcome, annotator=c.annotator))
    assert abs(result.side_bias[0] - 1) < 2.5 * result.side_bias[1] < 0.5 and not result.warnings


def duel(won, annotators, *, each=1):
    """Two items, in both orders; `each` annotators in a row answer one prompt."""
    rows = np.arange(len(won))
    swap = rows // annotators % 2
    return Comparisons.from_outcomes(
        swap, 1 - swap, won ^ swap, annotator=rows % annotators, matchup=rows // each
    )


@pytest.mark.parametrize("method", pairwise.METHODS)
def test_more_wins_give_a_larger_lead_up_to_a_clean_sweep(method):
    jobs = [duel(np.arange(400) < wins, 2, each=2) for wins in (260, 340, 390, 398, 400)]
    results = [run(job, method=method) for job in jobs]
    assert (np.diff([result.score[0] for result in results]) > 0).all()
    assert all(r.rank_interval()[1][0] == 1 and not r.warnings for r in results)


@pytest.mark.parametrize("annotators", [1, 2, 10])
def test_two_items_differ_about_when_a_binomial_test_says_so(annotators):
    rng = np.random.default_rng(0)
    for wins, differs in ((100, False), (110, False), (118, True), (130, True)):
        result = run(duel(rng.permutation(200) < wins, annotators))
        assert (result.interval(0.95)[0][0] > 0) == differs != warns(result, "is chance")


def test_items_that_were_compared_once_stay_near_each_other():
    rows, won = np.arange(200), np.random.default_rng(0).random(200) < 0.5
    result = run(Comparisons.from_outcomes(2 * rows, 2 * rows + 1, won, annotator=rows % 4))
    assert (abs(result.score) < result.sd).all() and warns(result, "once or twice")
    assert not result.annotators.checked.any()


@pytest.mark.parametrize("method", pairwise.METHODS)
def test_components_are_ranked_apart_and_a_champion_is_finite(method):
    left, right = [0, 0, 1, 4] * 20, [1, 2, 2, 5] * 20
    c = Comparisons.from_outcomes(left, right, [1] * 80, has_sides=False, num_items=7)
    result = run(c, method=method)
    assert result.component.tolist() == [0, 0, 0, -1, 1, 1, -1]
    assert result.rank.tolist() == [1, 2, 3, 0, 1, 2, 0]
    assert (np.isfinite(result.score + result.sd) == (result.component >= 0)).all()
    assert result.score[4] + result.score[5] == pytest.approx(int(method == "win_rate"), abs=1e-4)
    assert not result.annotators.checked.any() and not result.warnings


@pytest.mark.parametrize("method", pairwise.METHODS)
def test_jobs_that_say_nothing_say_so(method):
    truth, c = simulate()
    guessers = truth._replace(skill=np.zeros(6)).compare(np.random.default_rng(0), 900)
    for job, words in (
        (Comparisons.from_outcomes([0], [1], [1]), "is chance"),
        (dataclasses.replace(c, outcome=np.full(900, 0.5)), "is a tie"),
        (dataclasses.replace(c, outcome=np.ones(900)), "always won"),
        (dataclasses.replace(c, outcome=np.zeros(900)), "is chance"),
        (guessers, "is chance"),
    ):
        result = run(job, method=method)
        assert warns(result, words) and not warns(result, "converge")
        assert np.isfinite([*result.score, *result.sd, *result.annotators.skill]).all()
        assert np.median(result.rank_interval()[0]) == 1
    assert not run(c, method=method).warnings


def test_a_solver_that_stops_early_is_reported(monkeypatch):
    solve = fitting._solve

    def stopped(*arguments):
        solution, terms = solve(*arguments)
        return solution._replace(converged=False), terms

    monkeypatch.setattr(fitting, "_solve", stopped)
    assert warns(run(simulate()[1]), "did not converge")


def test_names_order_and_padding_are_of_no_account():
    c, rng = (
        simulate(matchups=160, panel={"panel": 6, "shared": 0.3}, **UNEQUAL)[1],
        np.random.default_rng(0),
    )
    item, who, rows = rng.permutation(12), rng.permutation(6), rng.permutation(960)
    rows = np.append(rows, rows[:40])
    columns = item[c.left], item[c.right], who[c.annotator], c.outcome, c.weight, c.has_sides
    other = Comparisons(*(each[rows] for each in (*columns, 159 - c.matchup)), 12, 6, 160)
    other.weight[960:] = 0
    first, second = run(c), run(other)
    np.testing.assert_allclose(second.score[item], first.score, atol=1e-3)
    np.testing.assert_allclose(second.sd[item], first.sd, atol=1e-3)
    np.testing.assert_allclose(second.annotators.skill[who], first.annotators.skill, atol=1e-3)
    assert not second.trust[960:].any()


def test_a_quarter_of_the_weight_doubles_the_errors():
    c = simulate()[1]
    light = run(dataclasses.replace(c, weight=c.weight / 4), method="bradley_terry")
    np.testing.assert_allclose(light.sd / run(c, method="bradley_terry").sd, 2, rtol=0.1)
    assert run(dataclasses.replace(c, weight=c.weight / 4)).sd.mean() > 1.6 * run(c).sd.mean()


def test_five_copies_of_a_poor_judge_count_once():
    truth, c = simulate(2, annotators=4, matchups=250, panel={"panel": 4})
    rng, own = np.random.default_rng(0), c.annotator == 3
    poor = truth._replace(score=0.3 * truth.score + rng.standard_normal(12))
    outcome = c.outcome.copy()
    outcome[own] = poor.answer(rng, c.left[own], c.right[own], c.annotator[own])
    rows = np.append(np.arange(1000), np.tile(np.flatnonzero(own), 4))
    who = np.append(c.annotator, np.repeat([4, 5, 6, 7], 250))
    outcome = np.where((who > 3) & (rng.random(2000) < 0.03), 1 - outcome[rows], outcome[rows])
    left, right = c.left[rows], c.right[rows]
    swap = who == 7  # A copy that saw the other order is still one.
    left, right = np.where(swap, [right, left], [left, right])
    job = Comparisons.from_outcomes(
        left, right, abs(swap - outcome), annotator=who, matchup=c.matchup[rows]
    )
    result = run(job)
    assert result.groups.group.tolist() == [-1] * 3 + [0] * 5
    assert result.trust[who > 2].max() <= 0.2 and result.groups.sentence in result.description
    assert np.corrcoef(result.score, truth.score)[0, 1] > 0.95
    plain = run(job, method="win_rate")
    assert warns(plain, "copy") and np.corrcoef(plain.score, truth.score)[0, 1] < 0.9


def test_good_rankers_are_no_copiers(data_dir):
    from jaxcrowd.kinds import read_job

    job = read_job(data_dir / "pairs/presidents_order/annotations.csv", kind="pairs")
    assert (run(job.annotations).groups.group < 0).all()


@pytest.mark.parametrize("teacher", ["gold", "expert"])
def test_gold_turns_a_reversed_crowd_round(teacher):
    truth = simulate()[0]._replace(skill=np.array([-2, -2, -2, -2, 1, 1.0]))
    rng = np.random.default_rng(0)
    c = truth.compare(rng, 900)
    taught = {
        "gold": np.where(np.arange(12) < 7, np.exp(3 * truth.score), np.nan),
        "expert": truth._replace(skill=np.full(6, 5.0)).compare(rng, 30),
    }
    assert spearmanr(run(c).score, truth.score)[0] < -0.9
    result = run(c, **{teacher: taught[teacher]})
    assert spearmanr(result.score, truth.score)[0] > 0.9 and warns(result, "turned round")
    assert (np.sign(result.annotators.skill) == np.sign(truth.skill)).all()
    assert spearmanr(run(c, model=result.model).score, truth.score)[0] > 0.9


def test_two_camps_are_reported():
    truth = simulate()[0]._replace(skill=np.array([-2, -2, -2, 2, 2, 2.0]))
    assert warns(run(truth.compare(np.random.default_rng(0), 900)), "two camps")


@pytest.mark.parametrize("method", ["auto", "bradley_terry"])
def test_gold_items_keep_the_gold_s_order_and_unrelated_gold_does_no_harm(method):
    truth, c = simulate(items=40)
    gold = np.append([3, 1, 4, 1, 5, 9, 2, 6, 5, 3], np.full(30, np.nan))
    result, plain = run(c, method=method, gold=gold), run(c, method=method)
    assert spearmanr(result.score[:10], gold[:10])[0] == pytest.approx(1)
    before, after = (spearmanr(r.score[10:], truth.score[10:])[0] for r in (plain, result))
    assert after > before - 0.01


def test_gold_teaches_skills_and_joins_groups():
    errors = []
    for seed in range(4):
        truth, c = simulate(seed, items=200, annotators=30, matchups=600, skills=0.8)
        gold = np.where(np.arange(200) < 150, truth.score, np.nan)
        errors.append([r.annotators.skill - truth.skill for r in (run(c), run(c, gold=gold))])
    before, after = np.square(errors).mean((0, 2))
    assert after < 0.9 * before
    c = Comparisons.from_outcomes([0, 2] * 9, [1, 3] * 9, [1] * 18, has_sides=False, num_items=5)
    result = run(c, gold=np.array([2, 1, 4, np.nan, 9]))
    assert not result.component.any() and np.diff(result.score[[1, 0, 2, 4]]).min() > 0


def test_features_help_as_far_as_they_predict():
    rng = np.random.default_rng(0)
    features, noise = rng.standard_normal((2, 240, 4))
    score = features[:, 0] + 0.3 * rng.standard_normal(240)
    score -= score.mean()
    c = crowd(rng, 200, 30)._replace(score=score[:200]).compare(rng, 1000)
    c, described = dataclasses.replace(c, num_items=240), np.arange(240) != 239
    plain, helped = run(c), run(c, features=features, has_features=described)
    before, after = (np.std((r.score - score)[:200]) for r in (plain, helped))
    assert after < 0.8 * before and np.isnan(helped.score[239])
    assert np.corrcoef(helped.score[200:239], score[200:239])[0, 1] > 0.8
    assert covered(helped, score)[200:239].mean() > 0.85
    np.testing.assert_allclose(run(c, features=noise).score[:200], plain.score[:200], atol=0.1)


@pytest.mark.parametrize("method", pairwise.METHODS)
def test_two_batches_through_the_model_rank_as_one_run(method):
    c = simulate(matchups=330, panel={"panel": 3, "shared": 0.3}, **UNEQUAL)[1]
    early = (c.matchup < 200) & (c.left > 0) & (c.right > 0)
    codes = c.left[early] - 1, c.right[early] - 1, c.outcome[early]
    first = Comparisons.from_outcomes(
        *codes, annotator=5 - c.annotator[early], matchup=c.matchup[early]
    )
    model = run(first, method=method).model.reindex(np.arange(6)[::-1], np.arange(12) - 1)
    later = run(dataclasses.replace(c, weight=c.weight * ~early), method=method, model=model)
    whole = run(c, method=method)
    assert (abs(later.score - whole.score) < 0.3 * whole.sd).all() and not later.warnings
    np.testing.assert_allclose(later.sd, whole.sd, rtol=0.1)
    again = run(dataclasses.replace(c, weight=c.weight * early), method=method, model=later.model)
    assert warns(again, "already")


def test_a_damaged_model_and_bad_arguments_are_refused():
    c = simulate()[1]
    model = run(c).model
    model.check(num_annotators=6, num_items=12)
    arrays = model.arrays
    for damage in (
        {"left": arrays["left"] + 12},
        {"weight": -arrays["weight"]},
        {"outcome": arrays["outcome"][1:]},
        {"right": arrays["right"].astype(float)},
        {"extra": arrays["gold"]},
    ):
        with pytest.raises(ValueError, match="array"):
            model._replace(arrays=arrays | damage).check(num_annotators=6, num_items=12)
    with pytest.raises(ValueError, match="codes once"):
        model.reindex(np.arange(5), np.arange(12))
    for options in ({"method": "elo"}, {"gold": np.zeros(3)}, {"features": np.zeros(12)}):
        with pytest.raises(ValueError, match=next(iter(options))):
            run(c, **options)


def expert_weight(result):
    counts = result.model.counts
    return counts.weight[counts.annotator == EXPERT].sum()


def test_an_expert_s_sheets_add_up_and_a_repeated_one_counts_once():
    (truth, c), rng = simulate(items=3), np.random.default_rng(1)
    both = truth.compare(rng, 80)
    first, second = (
        dataclasses.replace(both, weight=both.weight * rows)
        for rows in (np.arange(80) < 50, np.arange(80) >= 50)
    )
    model = run(c, expert=first).model
    found = [run(c, expert=sheet, model=model) for sheet in (first, second, both)]
    assert list(map(expert_weight, found)) == [50, 80, 80]
    assert expert_weight(run(c, expert=second, model=found[1].model)) == 80


def test_an_expert_s_corrected_sheet_counts_once():
    truth, c = simulate()
    sheet = truth.compare(np.random.default_rng(1), 30)
    model = run(c, expert=sheet).model
    corrected = dataclasses.replace(sheet, outcome=np.append(0.5, sheet.outcome[1:]))
    assert expert_weight(run(c, expert=corrected, model=model)) == 31


def test_items_that_meet_an_anchor_once_leave_the_anchors_measured():
    truth, rng = simulate(items=1010, spread=2.0)[0], np.random.default_rng(0)
    truth = truth._replace(skill=np.array([1.4, 1.4, 1.4, 1.4, 1.4, -1]))
    core = truth._replace(score=truth.score[:10]).compare(rng, 600)
    left, right = (
        np.append(core.left, np.arange(10, 1010)),
        np.append(core.right, np.arange(1000) % 10),
    )
    who = rng.integers(6, size=1600)
    outcome = truth.answer(rng, left, right, who)
    result = run(Comparisons.from_outcomes(left, right, outcome, annotator=who, has_sides=False))
    assert result.annotators.skill[5] < -0.5 and result.annotators.checked.min() > 50


def test_gold_orders_no_items_across_groups_and_changes_no_win_rate():
    outcome = np.tile([1, 1, 1, 1, 1, 1, 0, 0], 10)
    c = Comparisons.from_outcomes([0, 2] * 40, [1, 3] * 40, outcome, has_sides=False)
    for method, gold in (("bradley_terry", [2.0, 1, 4, 3]), ("win_rate", [1.0, 2, 3, 4])):
        taught = run(c, method=method, gold=np.array(gold))
        np.testing.assert_allclose(taught.score, run(c, method=method).score, atol=1e-4)
    truth, c = simulate()
    gold = truth.score.copy()
    assert not warns(run(c, gold=gold), "contradict")
    gold[gold.argmin()] = 9
    assert warns(run(c, gold=gold), "contradict")


def test_items_with_only_features_leave_the_compared_ones_as_they_were():
    c, features = simulate()[1], np.random.default_rng(0).standard_normal((60, 3))
    plain, more = run(c), run(dataclasses.replace(c, num_items=60), features=features)
    np.testing.assert_allclose(more.score[:12], plain.score, atol=0.02)
    np.testing.assert_allclose(more.sd[:12], plain.sd, atol=0.02)
    assert not more.warnings
