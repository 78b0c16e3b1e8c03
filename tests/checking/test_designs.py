"""Gold that was not drawn item by item from the whole job. All crowds are simulated."""

import numpy as np
import polars as pl
import pytest

import jaxcrowd
from jaxcrowd.inference import design
from jaxcrowd.inference.population import Population
from jaxcrowd.kinds import randomness

VOTE = {"method": "majority_vote"}


def crowd(rng, seen):
    """Three annotators who nearly always answer `seen`."""
    item, annotator = np.divmod(np.arange(3 * len(seen)), 3)
    label = (seen[item] ^ (rng.random(len(item)) < 0.03)) * 1
    return pl.DataFrame({"item": item, "annotator": annotator, "label": label})


def gold_of(truth, items):
    return pl.DataFrame({"item": items, "label": truth[items] * 1})


def each_group(rng, group, sizes):
    drawn = [rng.choice(np.flatnonzero(group == g), n, replace=False) for g, n in enumerate(sizes)]
    return np.isin(np.arange(len(group)), np.concatenate(drawn))


def drawing(group, sampled, stratum=None):
    columns = pl.DataFrame({"group": group})
    return randomness.by_columns(columns, np.ones(len(group), bool), sampled, stratum)


def test_thinning_gives_items_of_large_and_small_sets_the_same_chance():
    units = np.repeat(np.arange(3000), [2] * 2700 + [18] * 300)
    kept = design.one_of_each(units, np.ones(len(units), bool), 18)
    assert len(np.unique(units[kept])) == len(kept)
    assert np.mean(units[kept] >= 2700) == pytest.approx(0.5, abs=0.04)


def test_mistakes_in_a_few_large_sets_are_not_accepted():
    rng = np.random.default_rng(0)
    prompt = np.repeat(np.arange(1000), rng.permutation([2] * 900 + [18] * 100))
    truth = rng.random(len(prompt)) < 0.5
    seen = truth ^ ((np.bincount(prompt)[prompt] > 2) & (rng.random(len(prompt)) < 0.35))
    result = jaxcrowd.aggregate(
        crowd(rng, seen),
        gold=gold_of(truth, np.flatnonzero(prompt % 7 == 0)),
        items=pl.DataFrame({"item": range(len(prompt)), "prompt": prompt}),
        precision=0.9,
        **VOTE,
    )
    assert any("whole sets" in notice for notice in result.notices)
    assert result.table.filter(source="answers")["accepted"].sum() == 0


def test_as_many_checks_in_large_groups_as_in_small_ones_are_seen_or_weighted():
    rng = np.random.default_rng(1)
    group = np.repeat(np.arange(20), [100] * 10 + [200] * 10)
    sampled = each_group(rng, group, [10] * 20)
    assert drawing(group, sampled).is_plain
    found = drawing(group, sampled, group)
    assert found.flaw is None and set(found.chance) == {0.1, 0.05}
    assert not any(drawing(group, rng.permutation(sampled)).flaw for _ in range(200))


def test_a_few_items_from_each_of_some_topics_are_no_whole_sets():
    group = np.repeat(np.arange(200), 30)
    assert drawing(group, np.arange(6000) % 240 < 30).cluster == "group"
    assert drawing(group, np.arange(6000) % 240 < 8).is_plain


def test_a_rare_class_is_covered_when_one_group_has_most_of_the_gold():
    rng = np.random.default_rng(2)
    group, truth = np.arange(4000) % 20, rng.random((4000, 1)) < 0.05
    predicted, covered = 1.0 * (truth ^ (rng.random((4000, 1)) < 0.1)), []
    for _ in range(60):
        sampled = each_group(rng, group, [100] + [5] * 19)
        weights = sampled / drawing(group, sampled, group).chance
        found = Population(predicted, truth, sampled, weights, np.arange(4000), (0, 1)).tuned()
        _, low, high = found.mean(np.arange(4000)).interval(0.95)
        covered.append(low[0] <= truth.mean() <= high[0] < 0.2)
    assert np.mean(covered) >= 0.9


def test_random_samples_are_not_bunched():
    rng, sampled = np.random.default_rng(3), np.arange(2000) < 200
    chance = np.full(2000, 0.1)
    assert not any(design.is_bunched(rng.permutation(sampled), chance) for _ in range(500))
    assert all(design.is_bunched(np.roll(sampled, shift), chance) for shift in (0, 900, 1800))


def test_gold_from_an_earlier_batch_does_not_make_the_job_usable():
    rng = np.random.default_rng(4)
    truth, is_later = rng.random(2000) < 0.5, np.arange(2000) >= 1000
    gold = gold_of(truth, rng.choice(1000, 150, replace=False))
    with pytest.warns(jaxcrowd.CrowdWarning, match="ids lie close together"):
        report = jaxcrowd.report(crowd(rng, truth), gold=gold, **VOTE)
    assert (report.verdict, report.checked) == ("usable after review", True)
    drifting = crowd(rng, truth | (is_later & (rng.random(2000) < 0.25)))
    assert not jaxcrowd.report(drifting, gold=gold, **VOTE).checked


def test_gold_beside_the_wrong_ids_is_the_first_thing_to_check():
    rng = np.random.default_rng(5)
    truth, items = rng.random(2000) < 0.5, rng.choice(2000, 150, replace=False)
    answers = crowd(rng, truth ^ (rng.random(2000) < 0.2))
    summaries = [
        jaxcrowd.report(answers, gold=gold_of(labels, items), **VOTE).summary
        for labels in (truth, rng.permutation(truth))
    ]
    assert ["1. Check first that each gold label" in text for text in summaries] == [False, True]


def test_a_saved_model_may_have_seen_the_gold(panel, gold):
    model = jaxcrowd.aggregate(panel.annotations, gold=gold, method="dawid_skene").model
    with pytest.warns(jaxcrowd.CrowdWarning, match="learned from this gold"):
        jaxcrowd.aggregate(panel.annotations, gold=gold, model=model, precision=0.9)


def test_a_shift_from_holding_gold_out_is_not_blamed_on_the_sample(panel, gold, monkeypatch):
    def shifted(found, _):
        return np.where(found.sampled[:, None], 0.3 + 0.4 * found.predicted, found.predicted)

    monkeypatch.setattr("jaxcrowd.kinds.checking._held_out", shifted)
    assert jaxcrowd.estimate(panel.annotations, gold=gold, **VOTE)["basis"][0] == "gold"
