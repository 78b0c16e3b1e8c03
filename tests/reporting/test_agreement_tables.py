"""The tables of agreement and of judges, on simulated crowds."""

from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest

from jaxcrowd.errors import InputError
from jaxcrowd.io.notices import Caution
from jaxcrowd.kinds import read_job
from jaxcrowd.kinds.estimate import Estimate, Evidence
from jaxcrowd.quality.agreement import alpha, disagreement
from jaxcrowd.reporting.agreement_tables import agreement_tables
from jaxcrowd.reporting.judge_table import judge_table, named_humans

HUMANS = ["ann", "bo", "cy"]


def estimate_of(source, **options):
    """Neither table reads the label model, so none is run."""
    job = read_job(source, **options)
    beliefs = np.zeros((len(job.items), len(job.classes)))
    result = SimpleNamespace(probabilities=beliefs, copiers=None, groups=None)
    return Estimate(job, "", Evidence(), result)


def from_answers(answers, **options):
    """From each annotator's labels, in which -1 is no answer."""
    rows = [(i, who, x) for who, xs in answers.items() for i, x in enumerate(xs) if x != -1]
    frame = pl.DataFrame(rows, schema=["item", "annotator", "label"], orient="row")
    return estimate_of(frame, **options)


def panel(num_items=400, shares=(0.4, 0.3, 0.3), human=0.85, **judges):
    rng = np.random.default_rng(0)
    truth = rng.choice(len(shares), num_items, p=shares)

    def answers(skill):
        guess = rng.choice(len(shares), num_items, p=shares)
        return np.where(rng.random(num_items) < skill, truth, guess).tolist()

    return {who: answers(skill) for who, skill in (dict.fromkeys(HUMANS, human) | judges).items()}


def judged(answers, humans=HUMANS, epsilon=0.1, **options):
    estimate = from_answers(answers, **options)
    found = judge_table(estimate, named_humans(estimate.job, humans), epsilon=epsilon)
    return dict(found.table.select("annotator", "verdict").rows()), found


def cautions(found):
    return " ".join(notice for notice in found.notices if isinstance(notice, Caution))


def test_tags_pool_their_terms_and_show_each_tag(tags):
    estimate = estimate_of(tags, kind="tags")
    found = agreement_tables(estimate)
    terms = [
        disagreement(s.item, s.label, np.not_equal, num_classes=2) for s in estimate.subtasks()
    ]
    observed, expected = np.array([each[:2] for each in terms]).sum(axis=2).T
    assert found.alpha == pytest.approx(alpha(observed.sum(), expected.sum()))
    assert found.alpha_low < found.alpha < found.alpha_high
    assert found.num_paired == sum(each.num_answers for each in terms)
    assert found.by_class["label"].equals(estimate.job.classes)
    np.testing.assert_allclose(found.by_class["alpha"], alpha(observed, expected))
    copier = found.pairs.row(-1, named=True)
    assert (copier["annotator"], copier["other"], copier["cohen_kappa"]) == ("a2", "a3", 1)
    both = tags.filter(pl.col("annotator").is_in(["a2", "a3"]))
    assert copier["shared_items"] == len(both) - both["item"].n_unique()


def test_the_worst_pairs_lead_and_those_with_few_items_follow():
    answers = panel(100, spammer=0.0)
    answers["new"] = [(x + 1) % 3 for x in answers["ann"][:2]] + [-1] * 98
    found = agreement_tables(from_answers(answers))
    assert found.pairs["other"].to_list()[:3] == ["spammer"] * 3
    assert found.pairs["shared_items"].to_list() == [100] * 6 + [2] * 4
    mean = found.overall.row(by_predicate=pl.col("measure") == "Mean Cohen's kappa")
    assert mean[1:] == (pytest.approx(found.pairs["cohen_kappa"][:6].mean()), None, None)
    assert found.notices == []


def test_a_lower_level_gives_a_narrower_interval():
    estimate = from_answers(panel(100))
    wide, narrow = agreement_tables(estimate), agreement_tables(estimate, level=0.8)
    assert wide.alpha_low < narrow.alpha_low < narrow.alpha_high < wide.alpha_high
    with pytest.raises(InputError, match="--level"):
        agreement_tables(estimate, level=95)


@pytest.mark.parametrize("name", ["no_overlap", "one_annotator", "one_class"])
def test_what_is_undefined_is_null(inputs, name):
    found = agreement_tables(estimate_of(inputs / f"{name}.csv"))
    assert (found.alpha, found.alpha_low, found.alpha_high) == (None, None, None)
    for table in (found.overall[1:], found.by_class):
        assert table[:, 1:].null_count().row(0) == (len(table),) * (table.width - 1)


def test_says_when_pairs_are_left_out(monkeypatch):
    estimate = from_answers(panel(100, dee=0.8))
    whole = agreement_tables(estimate)
    monkeypatch.setattr("jaxcrowd.quality.pair_agreement._MAX_ANNOTATORS", 3)
    found = agreement_tables(estimate)
    assert len(found.pairs) == 3 and "3 busiest annotators" in found.notices[0]
    assert found.alpha == whole.alpha


def test_no_mean_kappa_from_pairs_that_share_few_items():
    answers = {f"w{j}": [i % 2 if j in (i, i + 1) else -1 for i in range(20)] for j in range(21)}
    found = agreement_tables(from_answers(answers))
    assert found.overall["value"][3] is None and "0 of 20 pairs" in found.notices[0]


def test_a_verdict_for_each_judge_best_first(monkeypatch):
    answers = panel(bad=0.4, good=0.95, rare=1.0)
    answers["rare"][20:] = [-1] * 380
    verdicts, found = judged(answers)
    expected = {"good": "can replace them", "bad": "not shown", "rare": "cannot tell"}
    assert list(verdicts.items()) == list(expected.items())
    columns = found.table.select("can_replace", "winning_rate", "humans_compared", "items")
    assert columns.rows() == [(True, 1, 3, 400), (False, 0, 3, 400), (None, None, 0, 20)]
    assert len(found.notices) == 1 and "'rare'" in cautions(found)
    monkeypatch.setattr("jaxcrowd.reporting.judge_table._BLOCK", 500)
    assert judged(answers)[1].table.equals(found.table)


def test_beating_flagged_humans_shows_nothing():
    estimate = from_answers(panel(human=0.97, dee=0.45, ed=0.45, flo=0.45, judge=0.6))
    names = estimate.job.annotators
    humans, weak = names != "judge", names.is_in(["dee", "ed", "flo"]).to_numpy()
    found = [judge_table(estimate, humans.to_numpy(), poor=poor) for poor in (None, weak)]
    assert [each.table["verdict"][0] for each in found] == ["can replace them", "cannot tell"]
    assert "flagged" in cautions(found[1])


def test_a_pass_says_what_the_judge_never_did():
    answers = panel(shares=(0.48, 0.47, 0.05), blind=1.0, lazy=1.0, whole=1.0)
    answers["blind"] = [label % 2 for label in answers["blind"]]
    answers["lazy"][100:] = [-1] * 300
    said = cautions(judged(answers)[1])
    assert "'lazy' answered at most 25%" in said and "'blind' passed, but never" in said
    assert "whole" not in said


def test_too_few_humans_or_items_are_said():
    assert "only two humans" in cautions(judged(panel(judge=0.95), "ann,bo")[1])
    verdicts, found = judged(panel(40, human=0.7, judge=0.7))
    assert verdicts == {"judge": "not shown"} and "more items" in found.notices[0]
    answers = panel(judge=0.95) | {"dee": [0] * 5}
    assert "1 human ('dee')" in judged(answers, [*HUMANS, "dee"])[1].notices[0]
    apart = {"ann": [0, 1], "bo": [-1, -1, 1], "judge": [0, 1, 1]}
    assert judged(apart, "ann,bo")[0] == {"judge": "cannot tell"}


def test_matching_humans_who_guess_is_no_pass():
    verdicts, found = judged(panel(2000, human=0.0, judge=0.0))
    assert found.table["winning_rate"][0] == 1
    assert verdicts == {"judge": "cannot tell"} and "chance" in cautions(found)


def test_a_judge_that_a_human_copied_gets_no_pass():
    answers = panel(dee=0.85, eve=0.85, judge=0.8)
    answers["ann"] = answers["judge"]
    verdicts, found = judged(answers, [*HUMANS, "dee", "eve"])
    assert found.table["winning_rate"][0] >= 0.5
    assert verdicts == {"judge": "cannot tell"} and "suggestions" in cautions(found)


def test_a_pass_that_the_commonest_class_would_earn_too_is_no_pass():
    answers = panel(2000, (0.05, 0.95), 0.9, good=0.97) | {"lazy": [1] * 2000}
    verdicts, found = judged(answers)
    assert found.table["winning_rate"].to_list() == [1, 1]
    assert verdicts == {"good": "can replace them", "lazy": "cannot tell"}
    assert "'lazy' shows nothing" in cautions(found) and "'good'" not in cautions(found)


@pytest.mark.parametrize(("share", "verdict"), [(0.08, "not shown"), (0.005, "cannot tell")])
def test_ticking_nothing_does_not_pass(share, verdict):
    # Tag by tag it would tie on 92% of the labels, but an item is scored over all of them.
    rng, classes = np.random.default_rng(0), np.array(list("abcdefgh"))
    truth = rng.random((800, 8)) < share
    ticks = {who: truth & (rng.random(truth.shape) < 0.9) for who in HUMANS}
    ticks |= {"good": truth, "lazy": np.zeros_like(truth)}
    answers = {who: ["|".join(classes[row]) for row in rows] for who, rows in ticks.items()}
    assert judged(answers, kind="tags")[0] == {"good": "can replace them", "lazy": verdict}


def test_humans_are_named_as_typed():
    job = from_answers({who: [0, 1] for who in ["Lee, A", "7", "bo", "gpt"]}).job
    for typed, expected in (("bo, 7", {"bo", "7"}), (["Lee, A", 7, 7], {"Lee, A", "7"})):
        assert set(job.annotators.filter(named_humans(job, typed))) == expected
    refused = {
        "BO,7": "did you mean 'bo'",
        "zzz,7": "they are .*'gpt'",
        "bo,bo": "at least two",
        ",": "names nobody",
        __file__: "takes names",
        tuple(job.annotators): "every annotator",
    }
    for typed, message in refused.items():
        with pytest.raises(InputError, match=message):
            named_humans(job, typed)


@pytest.mark.parametrize("epsilon", [-0.1, 10, float("nan"), "0.1"])
def test_a_bad_epsilon_is_refused(epsilon):
    with pytest.raises(InputError, match="--epsilon"):
        judged(panel(10, judge=0.9), epsilon=epsilon)
