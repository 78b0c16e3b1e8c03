"""Ratings and pairs through the verbs, on the two simulated example jobs."""

import functools
import io
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import jaxcrowd
from jaxcrowd.cli import main

pytestmark = pytest.mark.filterwarnings("ignore::jaxcrowd.CrowdWarning", "error::RuntimeWarning")
RATED, COMPARED = jaxcrowd.example(kind="rating"), jaxcrowd.example(kind="pairs")
WORDS = ["awful", "poor", "fair", "good", "great"]


def rated(verb, answers=RATED.annotations, **options):
    return verb(answers, kind="rating", **options)


def compared(verb, answers=COMPARED.annotations, **options):
    return verb(answers, kind="pairs", **options)


def holds(table, truth):
    return ((table["low"] <= truth) & (truth <= table["high"])).to_numpy()


def test_ratings_give_a_score_an_interval_and_a_level():
    result = rated(jaxcrowd.aggregate, probabilities=True)
    table, truth = result.table, RATED.truth["score"]
    leading = ["item", "score", "low", "high", "label", "confidence", "num_answers", "source"]
    assert table.columns == [*leading, *(f"p_{n}" for n in range(1, 6))]
    plain = rated(jaxcrowd.aggregate, method="mean").labels
    means = RATED.annotations.group_by("item").agg(pl.mean("rating")).sort("item")["rating"]
    np.testing.assert_allclose(plain, means, atol=1e-5)
    assert ((result.labels - truth) ** 2).mean() < 0.6 * ((plain - truth) ** 2).mean()
    assert (
        holds(table, truth).mean()
        > 0.9
        > holds(rated(jaxcrowd.aggregate, level=0.5).table, truth).mean()
    )
    assert (table["label"] == truth.round()).mean() > 0.75


def test_an_item_that_all_put_at_an_end_of_the_scale_is_near_it():
    table = rated(jaxcrowd.aggregate).table.sort("score")
    assert table["high"][:5].max() < 2.3 and table["low"][-5:].min() > 3.7


def test_a_worded_scale_gives_the_same_scores():
    worded = RATED.annotations.with_columns(
        rating=pl.Series(WORDS)[RATED.annotations["rating"] - 1]
    )
    table, plain = (
        rated(jaxcrowd.aggregate, worded, scale=WORDS).table,
        rated(jaxcrowd.aggregate).table,
    )
    assert_frame_equal(table, plain.with_columns(label=pl.Series(WORDS)[plain["label"] - 1]))


def test_small_numbers_keep_their_digits():
    tiny = RATED.annotations.with_columns(pl.col("rating") * 1e-9)
    for verb, column in (jaxcrowd.aggregate, "score"), (jaxcrowd.estimate, "estimate"):
        small, usual = (rated(verb, each, method="mean") for each in (tiny, RATED.annotations))
        small, usual = (getattr(each, "table", each)[column] for each in (small, usual))
        np.testing.assert_allclose(1e9 * small, usual, rtol=1e-4)


def test_pairs_are_ranked_the_best_first_and_groups_apart():
    table, elo = (compared(jaxcrowd.aggregate, elo=elo).table for elo in (False, True))
    assert table.columns[:5] == ["item", "score", "low", "high", "rank"]
    assert table["item"].to_list()[-2:] == ["elm", "fir"] and table["rank"].to_list() == [
        *range(1, 7)
    ]
    np.testing.assert_allclose(elo["low"], 1000 + 400 / np.log(10) * table["low"], atol=1e-3)

    island = pl.DataFrame(
        [("p", "steady_1", "x", "y", "right")], COMPARED.annotations.columns, orient="row"
    )
    with pytest.warns(jaxcrowd.CrowdWarning, match="2 groups that were never compared.*'y', 'x'"):
        result = compared(jaxcrowd.aggregate, pl.concat([COMPARED.annotations, island]))
    assert result.table.select("item", "rank", "group").rows()[-2:] == [("y", 1, 2), ("x", 2, 2)]
    assert result.items == result.table["item"].to_list() and result.probabilities is None


@pytest.mark.parametrize(
    ("call_fn", "options", "message"),
    [
        (rated, {"elo": True}, "--elo does not apply to rating"),
        (rated, {"method": "win_rate"}, "or pass --kind pairs"),
        (compared, {"precision": 0.9}, "--precision does not apply to pairwise"),
        (compared, {"method": "win_rate", "elo": True}, "no Elo scale"),
        (rated, {"answers": [[0.1, 7.3], [2.2, 5.0]], "probabilities": True}, "have none"),
    ],
)
def test_what_a_kind_lacks_is_refused(call_fn, options, message):
    with pytest.raises(jaxcrowd.InputError, match=message):
        call_fn(jaxcrowd.aggregate, **options)


def test_a_saved_model_corrects_a_lone_harsh_rating(tmp_path):
    rated(jaxcrowd.aggregate).model.save(tmp_path / "model")
    later = pl.DataFrame({"item": ["a", "b"], "annotator": ["harsh", "lenient"], "rating": [3, 3]})
    first, second = jaxcrowd.aggregate(later, model=tmp_path / "model").labels
    assert first > 3.4 and second < 2.7


def test_a_saved_model_carries_the_ranking_along(tmp_path):
    is_later = pl.any_horizontal(pl.col("left", "right") == "fir") & (pl.col("right") != "alder")
    is_later &= pl.col("left") != "alder"
    first, later = COMPARED.annotations.filter(~is_later), COMPARED.annotations.filter(is_later)
    compared(jaxcrowd.aggregate, first).model.save(tmp_path / "model")
    both = jaxcrowd.aggregate(later, model=tmp_path / "model", update=True).table.sort("item")
    whole = compared(jaxcrowd.aggregate).table.sort("item")
    np.testing.assert_allclose(both["score"], whole["score"], atol=0.1)
    assert set(both["source"]) == {"answers"}


def test_gold_corrects_the_mean_rating_of_a_system_that_all_overrate():
    is_flattered = pl.col("item").str.starts_with("elm")
    answers = RATED.annotations.with_columns((pl.col("rating") + is_flattered).clip(1, 5))
    by_system = functools.partial(rated, jaxcrowd.estimate, answers, items=RATED.items, by="system")
    means = RATED.truth.join(RATED.items, on="item").group_by(group="system").agg(pl.mean("score"))
    blind, checked = (t.join(means, on="group") for t in (by_system(), by_system(gold=RATED.gold)))
    assert not holds(blind.filter(group="elm"), blind.filter(group="elm")["score"]).any()
    assert set(blind["basis"]) == {"unverified"} and set(checked["basis"]) == {"gold"}
    assert holds(checked, checked["score"]).all() and (checked["high"] - checked["low"]).max() < 0.6
    assert checked["estimate"].is_sorted(descending=True) and set(checked["label"]) == {"mean"}
    gap = by_system(gold=RATED.gold, differences=True).filter(group="alder", other="fir")
    assert gap["paired"][0] and holds(gap, float(np.ptp(means["score"].to_numpy()))).all()


def test_levels_have_shares_and_can_be_accepted():
    truth = RATED.truth["score"].round(mode="half_away_from_zero")
    share = rated(jaxcrowd.estimate, gold=RATED.gold, share_of=4)
    assert share["label"].to_list() == [4] and holds(share, (truth == 4).mean()).all()
    table = rated(jaxcrowd.aggregate, gold=RATED.gold, precision=0.8).table
    taken = (table["accepted"] == 1) & (table["source"] != "gold")
    assert taken.sum() > 50 and (table["label"] == truth).filter(taken).mean() >= 0.8


def win_rates(battles, groups=None):
    won = pl.col("winner").replace_strict({"left": 1.0, "tie": 0.5, "right": 0.0})
    battles = battles.with_columns(pl.col("left", "right").replace(groups or {}))
    battles = battles.filter(pl.col("left") != pl.col("right"))
    sides = [battles.select(group="left", won=won), battles.select(group="right", won=1 - won)]
    return pl.concat(sides).group_by("group").agg(pl.mean("won"))


def test_one_judge_s_win_rates_are_plain_counts():
    answers = COMPARED.annotations.filter(judge="steady_1")
    for by, groups in (None, None), ("family", dict(COMPARED.items.rows())):
        table = compared(jaxcrowd.estimate, answers, items=COMPARED.items, by=by, method="win_rate")
        table = table.join(win_rates(answers, groups), on="group", how="full")
        np.testing.assert_allclose(table["estimate"], table["won"], atol=1e-6)


def test_the_gap_between_two_systems_counts_each_battle_once():
    answers = pl.DataFrame({"left": "a", "right": "b", "winner": ["left"] * 240 + ["right"] * 160})
    gap = compared(jaxcrowd.estimate, answers, differences=True, method="win_rate").row(
        0, named=True
    )
    assert gap["estimate"] == pytest.approx(0.2)
    assert gap["high"] - 0.2 == pytest.approx(1.96 * 2 * np.sqrt(0.24 / 400), rel=0.02)


def test_a_sheet_of_matchups_comes_back_as_gold(tmp_path, monkeypatch, capsys):
    """The expert has it against `alder`, and the judges do not."""
    monkeypatch.chdir(tmp_path)
    jaxcrowd.example("job", kind="pairs")
    reading = ["job/annotations.csv", "--kind=pairs", "--items=job/items.csv"]
    assert main(["sample", *reading, "--size=150", "--out=sheet.csv"]) == 0
    sheet = pl.read_csv("sheet.csv")
    assert {"item", "label", "left", "right", "prompt", "left_family"} <= set(sheet.columns)
    order = {name: n for n, name in enumerate([*COMPARED.truth["item"][1:], "alder"])}
    left, right = (pl.col(side).replace_strict(order) for side in ("left", "right"))
    winner = pl.when(left < right).then(pl.lit("left")).otherwise("right")
    sheet.with_columns(label=pl.when(pl.int_range(150) < 140).then(winner)).write_csv("done.csv")
    capsys.readouterr()
    assert main(["estimate", *reading, "--gold=done.csv"]) == 0
    table = pl.read_csv(io.StringIO(capsys.readouterr().out))
    assert table["group"][-1] == "alder" and table["low"][-1] == 0
    assert table["num_gold"].sum() == 280 and set(table["basis"]) == {"gold"}
    assert main(["sample", *reading, "--top-up=done.csv", "--margin=0.04", "--out=more.csv"]) == 0
    assert 150 < pl.read_csv("more.csv")["item"].n_unique() <= 480


def test_a_margin_is_on_the_scale_of_the_ratings():
    sizes = [len(rated(jaxcrowd.sample, margin=margin)) for margin in (2, 0.1, 0.03)]
    assert sizes[0] < sizes[1] < sizes[2] < 480


def test_suggestions_are_new_and_spare_the_spammer():
    ratings = rated(jaxcrowd.suggest, budget=40, gold=RATED.gold)
    assert ratings.join(RATED.annotations, on=["item", "annotator"]).is_empty()
    assert ratings.join(RATED.gold, on="item").is_empty()
    pairs = compared(jaxcrowd.suggest, budget=40)
    assert (
        pairs.columns == ["left", "right", "annotator", "gain"] and len(pairs) == len(ratings) == 40
    )
    assert "spammer" not in {*pairs["annotator"], *ratings["annotator"]}
    nameless = compared(jaxcrowd.suggest, COMPARED.annotations.drop("judge"), budget=3)
    assert nameless["annotator"].to_list() == [None] * 3


def test_responses_are_paired_only_within_their_prompt():
    rows = [
        (f"q{q}", f"q{q} {a}", f"q{q} {b}", f"w{q % 3}", ("left", "right")[q // 2 % 2])
        for q in range(20)
        for a, b in ("ab", "cd")
    ]
    rows.append((None, "lone a", "lone b", "w0", "left"))
    answers = pl.DataFrame(rows, ["prompt", "left", "right", "judge", "winner"], orient="row")
    found = compared(jaxcrowd.suggest, answers, budget=60)
    left, right = (found[side].str.split(" ").list.first() for side in ("left", "right"))
    assert len(found) == 60 and left.equals(right, check_names=False)


@pytest.mark.parametrize(("call_fn", "job"), [(rated, RATED), (compared, COMPARED)])
def test_the_report_names_each_annotator_s_habit(call_fn, job, tmp_path):
    report = call_fn(jaxcrowd.report, gold=job.gold, tables=tmp_path)
    for name, verdict, flagged in report.annotators["annotator", "verdict", "flagged"].rows():
        assert verdict == {"leftward": "side-biased"}.get(name, "ok" if "_" in name else name)
        assert flagged == (name == "spammer")
    assert (
        report.checked == (job is RATED)
        and report.confusion is None
        and report.expected_wrong is None
    )
    assert report.alpha == pytest.approx(report.agreement["value"][0], abs=1e-5)
    assert sorted(path.stem for path in Path(tmp_path).iterdir())[-1] == "items"


def test_the_report_s_range_holds_the_share_of_wrong_pairs():
    score, truth = rated(jaxcrowd.aggregate).labels.to_numpy(), RATED.truth["score"].to_numpy()
    signs = np.sign((score[:, None] - score) * (truth[:, None] - truth))[truth[:, None] != truth]
    for gold in None, RATED.gold:
        low, high = rated(jaxcrowd.report, gold=gold).wrong_share
        assert low < (1 - signs.mean()) / 2 < high


@pytest.mark.parametrize(("call_fn", "job"), [(rated, RATED), (compared, COMPARED)])
def test_guessers_are_not_usable_and_nobody_is_accused(call_fn, job):
    answer = pl.col(job.annotations.columns[-1])
    report = call_fn(jaxcrowd.report, job.annotations.with_columns(answer.shuffle(0)))
    assert report.verdict == "not usable" and not report.annotators["flagged"].any()
    assert "No clear leader" in report.summary


@pytest.mark.parametrize(
    ("call_fn", "humans", "poor"),
    [
        (rated, "steady_2,steady_3,steady_4", "spammer"),
        (compared, "steady_2,steady_3,leftward", "spammer"),
    ],
)
def test_a_judge_can_replace_humans_who_are_no_better(call_fn, humans, poor):
    passes = dict(call_fn(jaxcrowd.report, humans=humans).judges["annotator", "can_replace"].rows())
    assert passes["steady_1"] and not passes[poor]


def test_an_expert_s_noise_is_no_bias_and_a_dislike_is():
    noisy = COMPARED.annotations.filter(judge="steady_3").drop("judge").sample(200, seed=0)
    others = COMPARED.annotations.filter(pl.col("judge") != "steady_3")
    report = compared(jaxcrowd.report, others, gold=noisy)
    assert report.verdict != "not usable" and "show no bias" in report.summary
    loses = pl.when(left="birch").then(pl.lit("right")).when(right="birch").then(pl.lit("left"))
    report = compared(
        jaxcrowd.report, others, gold=noisy.with_columns(winner=loses.otherwise("winner"))
    )
    assert report.verdict != "usable" and "'birch'" in report.summary.split("What to do")[0]


def test_where_items_do_not_recur_only_an_expert_can_tell():
    answers = pl.DataFrame(
        {side: [f"{side}{n}" for n in range(200)] for side in ("chosen", "rejected")}
    )
    report = compared(jaxcrowd.report, answers)
    assert report.wrong_share is None and "No comparison can be checked" in report.summary
    sheet = compared(jaxcrowd.sample, answers, size=100)
    pick = pl.when(pl.int_range(100) < 20).then(pl.max_horizontal("left", "right"))
    gold = sheet.with_columns(label=pick.otherwise(pl.min_horizontal("left", "right")))
    low, high = compared(jaxcrowd.report, answers, gold=gold).wrong_share
    assert (low, high) == pytest.approx((0.13, 0.285), abs=0.01)


def test_typos_do_not_widen_the_mean_s_interval_or_hide_the_agreement():
    rng = np.random.default_rng(0)
    clean = (rng.uniform(20, 80, (200, 1)) + rng.normal(0, 5, (200, 3))).round(1)
    typed = clean.copy()
    typed[:3, 0] = 5500, 770, -400
    tables = [rated(jaxcrowd.estimate, each).select("low", "high") for each in (clean, typed)]
    np.testing.assert_allclose(*tables, atol=1)
    assert "Agreement: High" in rated(jaxcrowd.report, typed).summary


def test_a_negative_scale_and_a_wide_table_of_responses_need_no_more_flags(tmp_path, capsys):
    rows = [f"r{n},{n // 2},{n % 5 - 2},{n % 3},{n % 2}" for n in range(20)]
    (tmp_path / "wide.csv").write_text("\n".join(["id,prompt_id,gpt,claude,llama", *rows]))
    assert (
        main(["inspect", str(tmp_path / "wide.csv"), "--kind=rating", "--scale", "-2,-1,0,1,2"])
        == 0
    )
    assert "--item id --annotator gpt,claude,llama" in capsys.readouterr().out


def test_a_reversed_judge_does_not_pull_win_rates_to_a_half():
    answers = COMPARED.annotations
    turned = pl.when(judge="steady_1").then(
        pl.col("winner").replace({"left": "right", "right": "left"})
    )
    tables = (answers, answers.with_columns(winner=turned.otherwise("winner")))
    rates = [compared(jaxcrowd.estimate, each).sort("group")["estimate"] for each in tables]
    np.testing.assert_allclose(*rates, atol=0.02)


def test_a_saved_model_notices_another_scale():
    answers = RATED.annotations
    with pytest.warns(jaxcrowd.CrowdWarning, match="If the scale has changed"):
        jaxcrowd.aggregate(
            answers.with_columns(pl.col("rating") * 20), model=rated(jaxcrowd.aggregate).model
        )
    worded = answers.with_columns(rating=pl.Series(WORDS)[answers["rating"] - 1])
    model = rated(jaxcrowd.aggregate, worded, scale=WORDS).model
    assert not [n for n in jaxcrowd.aggregate(worded, model=model).notices if "changed" in n]
    with pytest.raises(jaxcrowd.InputError, match="the model's scale is 'awful'"):
        jaxcrowd.aggregate(worded, model=model, scale=WORDS[::-1])


@pytest.mark.parametrize(
    ("kind", "method"), [("rating", "auto"), ("rating", "mean"), ("pairs", "bradley_terry")]
)
def test_features_that_are_not_used_predict_nothing(kind, method):
    item, who = np.divmod(np.arange(24), 3)
    answers = {"item": item, "annotator": who, "label": 1 + item % 4 + who % 2}
    if kind == "pairs":
        answers = {"left": item, "right": (item + 1 + who) % 8, "winner": ["left", "right"] * 12}
    features = np.arange(10.0)[:, None]
    result = jaxcrowd.aggregate(pl.DataFrame(answers), kind=kind, method=method, features=features)
    unanswered = result.table.filter(pl.col("item") >= 8).drop("item", "num_answers")
    assert unanswered.rows() == [(None,) * unanswered.width] * 2
    said = " ".join(result.notices)
    assert "features alone" not in said
    assert ("features were not used" if method == "auto" else "does not use features") in said
