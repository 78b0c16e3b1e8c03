import numpy as np
import pandas as pd
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import jaxcrowd
from jaxcrowd.kinds.checking import check
from jaxcrowd.reporting import group_plot

VOTE = {"method": "majority_vote"}


def rates(panel, **options):
    options = {"items": panel.items, "by": "system", "share_of": "pass", **VOTE} | options
    return jaxcrowd.estimate(panel.annotations, **options)


def true_rates(panel):
    table = panel.truth.join(panel.items, on="item").with_columns(passes=pl.col("label") == "pass")
    return dict(table.group_by("system").agg(pl.mean("passes")).rows(), all=table["passes"].mean())


def covered(table, truth):
    return [
        low <= truth[group] <= high for group, low, high in table["group", "low", "high"].rows()
    ]


def test_without_gold_it_answers_and_says_that_nothing_checks_it(panel):
    with pytest.warns(jaxcrowd.CrowdWarning, match="unverified"):
        table = rates(panel)
    assert table.columns == [
        "group",
        "label",
        "estimate",
        "low",
        "high",
        "num_items",
        "num_gold",
        "basis",
    ]
    assert set(table["basis"]) == {"unverified"} and (table["high"] - table["low"] > 0.05).all()
    assert table.filter(group="cedar")["estimate"].item() > true_rates(panel)["cedar"] + 0.2


def test_gold_corrects_a_bias_that_the_judges_share(panel, gold):
    table = rates(panel, gold=gold)
    assert set(table["basis"]) == {"gold"} and all(covered(table, true_rates(panel)))
    assert table["estimate"][1:].is_sorted(descending=True)
    assert table["num_gold"].sum() == 500 and table["num_items"].to_list() == [1600, *[400] * 4]
    narrow = rates(panel, gold=gold, level=0.8)
    assert ((narrow["low"] > table["low"]) & (narrow["high"] < table["high"])).all()


def test_shares_add_up_and_rows_and_frames_make_no_difference(panel, gold):
    table = rates(panel, gold=gold, share_of=None)
    np.testing.assert_allclose(table.group_by("group").agg(pl.sum("estimate"))["estimate"], 1)
    rows = panel.annotations.sample(fraction=1, shuffle=True, seed=0).to_dict(as_series=False)
    again = rates(panel._replace(annotations=pd.DataFrame(rows)), gold=gold[::-1], share_of=None)
    assert_frame_equal(pl.DataFrame(again.to_dict("list")), table)


def test_a_group_s_spellings_merge_as_those_of_a_class_do(panel, gold):
    typed = panel.items["system"].clone().scatter([0, 1], ["ALDER", "Alder."])
    items = panel.items.with_columns(typed)
    assert panel.items["system"][:2].to_list() == ["alder"] * 2
    assert_frame_equal(rates(panel, gold=gold, items=items), rates(panel, gold=gold))
    assert "ALDER" in rates(panel, items=items, exact_labels=True)["group"]


def test_with_all_the_gold_the_shares_are_exact(panel):
    for group, *ends in rates(panel, gold=panel.truth)["group", "estimate", "low", "high"].rows():
        np.testing.assert_allclose(ends, true_rates(panel)[group], atol=1e-6)


def picked(panel, how):
    labels = jaxcrowd.aggregate(panel.annotations, **VOTE).table
    table = panel.truth.join(labels, on="item").sample(fraction=1, shuffle=True, seed=0)
    rows = {
        "corrections": table.filter(pl.col("label") != pl.col("label_right")),
        "doubtful": table.filter(pl.col("confidence") < 1),
        "easy": table.filter(confidence=1),
        "one class": table.filter(label="pass"),
        "two systems": table.filter(pl.col("item") < "c"),
        "first rows": panel.truth,
        "few": table[:9],
    }
    return rows[how]["item", "label"][:120]


@pytest.mark.parametrize(
    "how", ["corrections", "doubtful", "easy", "one class", "two systems", "first rows", "few"]
)
def test_gold_that_was_picked_gives_no_guarantee(panel, how):
    options = {"gold": picked(panel, how), "items": panel.items, **VOTE}
    with pytest.warns(
        jaxcrowd.CrowdWarning, match="too few" if how == "few" else "no random sample"
    ):
        assert set(jaxcrowd.estimate(panel.annotations, **options)["basis"]) == {"unverified"}
    table = jaxcrowd.aggregate(panel.annotations, precision=0.6, **options).table
    assert table["accepted"].to_list() == (table["source"] == "gold").to_list()


def test_groups_may_have_unequal_shares_of_the_gold_or_none(panel):
    def drawn(*sizes):
        parts = [panel.truth[400 * n :][:400].sample(size, seed=0) for n, size in enumerate(sizes)]
        return pl.concat(parts)

    table = rates(panel, gold=drawn(30, 30, 200, 30))
    assert set(table["basis"]) == {"gold"} and all(covered(table, true_rates(panel)))
    assert table["estimate"][0] == pytest.approx(table["estimate"][1:].mean(), abs=0.003)
    with pytest.warns(jaxcrowd.CrowdWarning, match=r"no gold in 1 group \('cedar'\)"):
        table = rates(panel, gold=drawn(60, 60, 0, 60))
    assert set(table.filter(basis="unverified")["group"]) == {"all", "cedar"}


def test_gold_in_whole_prompts_counts_for_less(panel):
    whole = panel.truth.filter(pl.int_range(1600) % 400 % 13 == 0)
    known = jaxcrowd.estimate(panel.annotations, gold=whole, items=panel.items, **VOTE)
    unknown = jaxcrowd.estimate(panel.annotations, gold=whole, **VOTE)
    assert known["basis"][0] == "gold"
    assert (known["high"] - known["low"])[0] > (unknown["high"] - unknown["low"])[0]


def test_differences_are_paired_on_the_prompts_that_both_answered(panel, gold):
    truth, table = true_rates(panel), rates(panel, gold=gold, differences=True)
    assert len(table) == 6 and table["paired"].all() and set(table["basis"]) == {"gold"}
    for group, other, low, high in table["group", "other", "low", "high"].rows():
        assert low <= truth[group] - truth[other] <= high
    apart = rates(panel, gold=gold, differences=True, items=panel.items["item", "system"])
    assert not apart["paired"].any()
    assert (apart["high"] - apart["low"]).mean() > (table["high"] - table["low"]).mean()

    # birch answers only the prompts that alder passes, so alone it seems the better.
    passed = panel.truth["label"][:400] == "pass"
    kept = pl.concat([panel.truth[:400], panel.truth[400:800].filter(passed)])
    part = panel._replace(annotations=panel.annotations.join(kept, on="item", how="semi"))
    row = rates(part, gold=kept, differences=True, share_of=None).row(0, named=True)
    assert row["num_items"] == 2 * passed.sum() and row["label"] == "fail"
    assert row["estimate"] == pytest.approx(-(kept["label"][400:] == "fail").mean(), abs=1e-6)


def test_a_joint_id_gives_the_groups_and_the_prompts(panel, gold):
    def flat(table):
        return table.join(panel.items["item", "system", "prompt"], on="item").drop("item")

    options = {"by": "system", "share_of": "pass", "differences": True, **VOTE}
    table = jaxcrowd.estimate(
        flat(panel.annotations), item=["system", "prompt"], gold=flat(gold), **options
    )
    assert table["paired"].all()
    assert_frame_equal(table, rates(panel, gold=gold, differences=True), abs_tol=0.01)


def test_a_lost_prompt_does_not_end_the_pairing(panel):
    assert rates(panel, items=panel.items[1:], differences=True, by="system")["paired"].sum() == 6


def test_groups_with_little_gold_get_a_warning(panel, gold):
    with pytest.warns(jaxcrowd.CrowdWarning, match="under 10 gold items in 4 groups"):
        rates(panel, gold=gold[:20])


def test_control_items_do_not_spoil_the_expert_s_sample(panel, gold):
    controls = panel.truth.filter(label="fail").join(gold, on="item", how="anti")[:150]
    export = panel.annotations.join(controls, on="item", how="left").select(
        pl.col("item").alias("INPUT:id"),
        pl.col("verdict").alias("OUTPUT:verdict"),
        pl.col("label").alias("GOLDEN:verdict"),
        pl.col("judge").alias("ASSIGNMENT:worker_id"),
    )
    assert jaxcrowd.estimate(export, **VOTE)["basis"][0] == "unverified"
    table = jaxcrowd.estimate(export, gold=gold, share_of="pass", **VOTE)
    assert table["num_gold", "basis"].row(0) == (250, "gold") and all(
        covered(table, true_rates(panel))
    )


def test_accepted_labels_are_the_surest_and_keep_the_promise(panel, gold):
    result = jaxcrowd.aggregate(panel.annotations, gold=gold, precision=0.9)
    table = result.table.join(panel.truth, on="item").filter(source="answers")
    right, accepted = table["label"] == table["label_right"], table["accepted"] == 1
    assert result.table.columns[-1] == "accepted" and 0.5 < accepted.mean() < 1
    assert right.filter(accepted).mean() >= 0.9 > right.filter(~accepted).mean()
    assert table["confidence"].filter(accepted).min() >= table["confidence"].filter(~accepted).max()
    _, low, high = check(result._estimate).wrong_labels()
    assert 0.4 * high < low <= (~right).sum() <= high


def test_auto_s_own_cross_fitting_agrees_with_hiding_the_gold(panel, gold):
    estimate = jaxcrowd.aggregate(panel.annotations, gold=gold)._estimate
    items = np.flatnonzero(estimate.job.gold >= 0)[:25]
    hidden = estimate.without_gold_of(items).result.probabilities[items]
    np.testing.assert_allclose(check(estimate).predicted[items], hidden, atol=0.15)
    assert check(estimate).gold_wrong > 10


def test_tags(tagged):
    answers, truth = tagged
    options = {"kind": "tags", "gold": truth.sample(200, seed=0), **VOTE}
    table = jaxcrowd.estimate(answers, **options)
    for label, low, high in table["label", "low", "high"].rows():
        assert low <= truth["label"].str.contains(label).mean() <= high < low + 0.12

    result = jaxcrowd.aggregate(answers, precision=0.8, **options)
    cells = result.table.join(truth, on="item").with_columns(
        wrong=pl.col("label_right").str.contains(pl.col("label")) != (pl.col("present") == 1)
    )
    items = cells.group_by("item").agg(pl.any("wrong"), pl.mean("accepted"))
    assert set(items["accepted"]) <= {0, 1} and items["accepted"].mean() > 0.6
    assert items.filter(accepted=1)["wrong"].mean() < 0.2
    found = check(result._estimate)
    assert found.wrong_labels().low <= cells["wrong"].sum() <= found.wrong_labels().high
    assert found.wrong_items().low <= items["wrong"].sum() <= found.wrong_items().high


def test_the_plot_draws_the_table_and_keeps_names_as_text(panel, gold, tmp_path):
    odd = {"alder": "$x^$", "birch": "<b>&", "cedar": "all", "dogwood": None}
    items = panel.items.with_columns(pl.col("system").replace(odd))
    table = rates(panel, gold=gold, items=items, plot=tmp_path / "groups.svg")
    assert set(table["group"]) == {"(all)", "$x^$", "<b>&", "all", "(empty)"}
    text = (tmp_path / "groups.svg").read_text("utf-8")
    assert ">$x^$<" in text and ">&lt;b&gt;&amp;<" in text
    (axes,) = group_plot.figure_of(table, level=0.95, by=["system"], scale=group_plot.Scale()).axes
    drawn = [line.get_xdata() for line in axes.lines[:10:2]]
    np.testing.assert_allclose(drawn, 100 * table["low", "high"].to_numpy())
