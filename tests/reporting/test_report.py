import datetime
import re
import shlex
import shutil

import numpy as np
import pandas as pd
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import jaxcrowd
from jaxcrowd.cli import main
from jaxcrowd.reporting.audit import TABLES


def flagged(report):
    return dict(report.annotators.filter("flagged").select("annotator", "verdict").rows())


def test_the_examples_spammer_copier_and_newcomer_are_named(example_report):
    report = example_report
    assert flagged(report) == {"w07": "spammer", "w04": "copying group", "w14": "copying group"}
    assert report.annotators.row(-1)[:2] == ("w20", "too few answers to judge")
    assert report.copiers.select("annotator", "identical").rows() == [("w04", 1), ("w14", 1)]
    assert "“w07”" in report.summary and "“w04” and “w14”" in report.summary


def vote_on(accuracy, *, num_gold=0, rare=0.5, size=(200, 8), **options):
    """A simulated yes-or-no crowd's report. `accuracy` may differ by item and by annotator."""
    rng = np.random.default_rng(1)
    truth = rng.random(size[0]) < rare
    answers = truth[:, None] ^ (rng.random(size) > accuracy)
    if num_gold:
        options["gold"] = {int(i): int(truth[i]) for i in rng.permutation(size[0])[:num_gold]}
    return jaxcrowd.report(answers.astype(int), **{"method": "majority_vote"} | options)


def misleading(share):
    """Accuracies by which nearly everybody is wrong on that share of the items."""
    return np.where(np.random.default_rng(2).random((200, 1)) < share, 0.01, 0.99)


@pytest.mark.parametrize(
    ("crowd", "verdict", "reason"),
    [
        ({"accuracy": 0.99}, "usable", "No gold has checked"),
        ({"accuracy": 0.99, "num_gold": 80}, "usable", "rests on 80 gold items"),
        ({"accuracy": 0.99, "num_gold": 80, "precision": 0.999}, "usable after review", "may be"),
        ({"accuracy": 0.99, "size": (3, 3)}, "usable after review", "may be over"),
        # Only gold sees a mistake that everybody shares.
        ({"accuracy": misleading(0.4), "num_gold": 80}, "usable after review", "is over"),
        ({"accuracy": misleading(0.75), "num_gold": 80}, "not usable", "labelling them again"),
        ({"accuracy": 0.5, "num_gold": 80}, "not usable", "by guessing"),
        # Noise around a common class: the vote is nearly always right, and worth nothing.
        ({"accuracy": 0.93, "rare": 0, "num_gold": 80}, "not usable", "does not show"),
    ],
)
def test_the_verdict(crowd, verdict, reason):
    report = vote_on(**crowd)
    assert (report.verdict, report.checked) == (verdict, "num_gold" in crowd)
    heading, *reasons = report.summary.split("What to do next")[0].splitlines()
    assert heading.startswith(f"Verdict: {verdict} (") and reason in " ".join(reasons)
    assert ("not checked" in heading) != report.checked


def test_the_models_own_doubt_does_not_condemn_a_job():
    """Each simulated answer is right about half the time, but the vote of 15 nearly always is."""
    rng = np.random.default_rng(0)
    truth, guesses = rng.integers(6, size=(200, 1)), rng.integers(6, size=(200, 15))
    answers = np.where(rng.random(guesses.shape) < 0.45, truth, guesses)
    report = jaxcrowd.report(answers, method="majority_vote")
    assert (report.items["label"].to_numpy() == truth[:, 0]).mean() > 0.9
    assert report.expected_wrong > 0.4 * 200 and report.verdict == "usable after review"


def test_a_few_items_do_not_prove_chance():
    report = jaxcrowd.report([[0, 1, 1], [1, 0, 0], [0, 0, 1]], method="majority_vote")
    assert report.alpha < 0.1 and report.verdict == "usable after review"
    assert "Too few answers to tell" in report.summary


def test_a_few_who_agree_among_guessers_are_left_to_gold():
    accuracy = np.array([0.95, 0.95, 0.95, *[0.5] * 5])
    report = vote_on(accuracy)
    assert report.alpha < 0.1 and report.verdict == "usable after review"
    assert "rest on the few who do agree" in report.summary


def test_gold_can_show_that_many_weak_answers_make_good_labels():
    report = vote_on(0.63, size=(200, 81), num_gold=80)
    assert report.alpha < 0.1 and report.verdict == "usable" and report.wrong_range[1] <= 20


def test_absent_tags_do_not_make_a_job_usable():
    """One item in twelve has a tag, and the whole simulated crowd misses half of those."""
    rng = np.random.default_rng(0)
    truth = np.where(rng.random(400) < 1 / 12, rng.choice(["a", "b"], 400), "")
    seen = np.where(rng.random(400) < 0.5, truth, "")
    rows = [(item, who, str(seen[item])) for item in range(400) for who in "xyz"]
    answers = pl.DataFrame(rows, ["item", "annotator", "labels"], orient="row")
    gold = pl.DataFrame({"item": range(400), "labels": truth}).sample(200, seed=0)
    report = jaxcrowd.report(answers, kind="tags", gold=gold, method="majority_vote")
    assert report.checked and report.verdict == "usable after review"
    assert "within your limit" in report.summary and "very same label" in report.summary


def test_at_chance_every_estimate_and_accusation_is_withheld(chance_report, example_report):
    report = chance_report
    assert report.verdict == "not usable" and report.expected_wrong is report.wrong_range is None
    assert not flagged(report) and report.copiers.is_empty() and report.confused.is_empty()
    estimates = [
        *report.annotators["accuracy", "accuracy_low", "accuracy_high", "spam_score", "group"],
        *report.classes["expected_wrong", "recognised"],
        *(table["confidence"] for table in (report.items, report.doubtful)),
    ]
    assert all(column.null_count() == len(column) > 0 for column in estimates)
    assert "%" not in report.summary.replace("95% confidence", "") and "“" not in report.summary
    for name in TABLES:
        assert getattr(report, name).columns == getattr(example_report, name).columns


def test_gold_and_labels_that_nobody_gave_are_marked():
    answers = [["a", "a"], ["a", "b"], ["b", "b"], ["b", "b"]]
    features = np.array([[0.0], [0.1], [1.0], [0.9], [1.1]])
    frame = pl.DataFrame(
        [
            (i, who, label)
            for i, row in enumerate(answers)
            for who, label in zip("xy", row, strict=True)
        ],
        ["item", "annotator", "label"],
        orient="row",
    )
    report = jaxcrowd.report(
        frame, gold={0: "b", 2: "b"}, features=features, method="majority_vote"
    )
    assert report.items["source", "nobody_gave"].rows() == [
        ("gold", True),
        ("answers", False),
        ("gold", False),
        ("answers", False),
        ("predicted", True),
    ]
    assert report.changed["item", "source", "nobody_gave"].rows() == [(0, "gold", True)]
    assert "does not cover the 1 item" in report.summary and "By itself" not in report.summary


def test_at_the_terminal_the_verdict_comes_before_any_warning(tmp_path, capsys):
    (tmp_path / "gold.csv").write_text("item,label\n0,a\n")
    (tmp_path / "job.csv").write_text("item,annotator,label\n0,x,a\n0,y,a\n1,x,b\n1,y,b\n")
    files = [tmp_path / "job.csv", "--gold", tmp_path / "gold.csv", "--out", tmp_path / "r.html"]
    assert main(["report", *map(str, files), "--method=majority_vote"]) == 0
    said = capsys.readouterr().err
    assert said.startswith("Verdict: ") and said.count("warning: gold gives") == 1


def test_each_judge_gets_a_sentence(panel_report, example_report):
    assert dict(panel_report.judges["annotator", "can_replace"].rows()) == {
        "good": True,
        "poor": False,
    }
    text = re.sub("<[^>]*>", "", panel_report.html)
    assert "“good” can replace the humans: it beats 3 of 3 humans" in text
    assert "“poor” has not shown that it can replace the humans: it beats 0 of 3" in text
    assert "Judges: 1 of 2 can replace" in panel_report.summary and example_report.judges is None


def test_the_page_is_dated_and_its_advice_runs_as_typed(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = [(i, who, "abb"[(i + k) % 3]) for i in range(4) for k, who in enumerate("xy")]
    pl.DataFrame(rows, ["c1", "c2", "c3"], orient="row").write_csv("my job.csv")
    days = {datetime.date.today()}
    columns = {"item": "c1", "annotator": "c2", "label": "c3"}
    report = jaxcrowd.report("my job.csv", method="majority_vote", precision=0.8, **columns)
    assert any(f'datetime="{day}"' in report.html for day in days | {datetime.date.today()})
    sample, accept = map(shlex.split, re.findall("^ +jaxcrowd (.*)", report.summary, re.MULTILINE))
    assert main(sample) == 0
    pl.read_csv("sheet.csv").with_columns(label=pl.lit("b")).write_csv("sheet.csv")
    assert main(accept) == 0 and accept[accept.index("--precision") + 1] == "0.8"
    assert pl.read_csv("labels.csv")["accepted"].to_list() == [1] * 4


def test_estimates_are_near_the_examples_truth(example, example_report):
    truth = example.truth.rename({"label": "truth"})
    labels = jaxcrowd.aggregate(example.annotations, gold=example.gold).table.join(truth, on="item")
    (low, high), wrong = example_report.wrong_range, (labels["label"] != labels["truth"]).sum()
    assert low < wrong < high and low < example_report.expected_wrong < high
    assert example_report.expected_wrong == pytest.approx(wrong, rel=0.3)
    assert example_report.classes["expected_wrong"].sum() == pytest.approx(
        example_report.expected_wrong, abs=0.01
    )

    answers = example.annotations.join(truth, on="item").with_columns(
        right=pl.col("label") == pl.col("truth")
    )
    on_gold = pl.col("right").filter(pl.col("item").is_in(example.gold["item"].to_list())).mean()
    actual = answers.group_by("annotator").agg(pl.col("right").mean(), on_gold=on_gold, n=pl.len())
    table = example_report.annotators.join(actual, on="annotator")
    assert (table["answers"] == table["n"]).all()
    assert table["right"].is_between(table["accuracy_low"], table["accuracy_high"]).mean() >= 0.9
    np.testing.assert_allclose(table["gold_accuracy"], table["on_gold"], atol=1e-6)


def test_gold_scores_the_consensus_that_did_not_see_it(example, example_report):
    # The vote on one item learns nothing from the gold of the others.
    labels = jaxcrowd.aggregate(example.annotations, method="majority_vote").table
    report = jaxcrowd.report(example.annotations, gold=example.gold, method="majority_vote")
    wrong = example.gold.join(labels, on=["item", "label"], how="anti")
    assert len(wrong) and f"the crowd got {len(wrong)} of 60" in report.summary
    assert re.search(r"the crowd got [1-9]\d* of 60", example_report.summary)


def test_item_tables_agree_with_aggregate_and_the_vote(example, example_report):
    labels = jaxcrowd.aggregate(example.annotations, gold=example.gold).table
    votes = example.annotations.group_by("item", "label").len()
    winners = votes.filter(pl.col("len") == pl.col("len").max().over("item"))
    changed = labels.join(winners, on=["item", "label"], how="anti")
    assert sorted(example_report.changed["item", "label"].rows()) == changed["item", "label"].rows()
    columns = ["item", "label", "confidence", "source"]
    assert_frame_equal(example_report.items[columns], labels[columns])
    doubtful = example_report.doubtful["item", "label", "confidence"]
    assert doubtful["confidence"].is_sorted()
    assert_frame_equal(
        doubtful.sort("item"), labels.filter(pl.col("confidence") < 0.99)[doubtful.columns]
    )

    answers = example.annotations.join(labels.select("item", consensus="label"), on="item")
    cells = answers.group_by("annotator", "consensus", given="label").len()
    assert sorted(example_report.confusion.drop("share").rows()) == sorted(cells.rows())
    label, other, count, share = example_report.confused.row(0)
    of_class = answers.filter(consensus=label)["label"]
    assert (count, share) == (
        (of_class == other).sum(),
        pytest.approx((of_class == other).mean(), abs=1e-6),
    )


def test_the_order_of_rows_changes_nothing_and_pandas_gets_pandas(example, example_report):
    rows = example.annotations.sample(fraction=1, shuffle=True, seed=0)
    report = jaxcrowd.report(pd.DataFrame(rows.to_dict(as_series=False)), gold=example.gold)
    undated = [re.sub("<time.*</time>", "", each.html) for each in (report, example_report)]
    assert undated[0] == undated[1]
    assert all(isinstance(getattr(report, name), pd.DataFrame) for name in TABLES)


def test_multilabel(tags, tags_report):
    assert flagged(tags_report) == {
        "a0": "spammer",
        "a1": "spammer",
        "a2": "copying group",
        "a3": "copying group",
    }
    assert tags_report.confused.row(0)[:2] == ("sea", "sky")
    # a1 ticks nothing: only the pseudo-counts are left in their recall.
    precision, recall = tags_report.annotators.filter(annotator="a1")["precision", "recall"].row(0)
    assert precision is None and 0 < recall < 0.025
    sound = jaxcrowd.report(tags.filter(pl.col("annotator") != "a1"), kind="tags")
    worst = sound.classes.sort("alpha")["label"][0]
    assert f"Least reliable class: “{worst}”" in tags_report.summary
    assert tags_report.confusion["answers"].sum() == 4 * len(tags)
    probability = jaxcrowd.aggregate(tags, multilabel=True).probabilities
    assert tags_report.expected_wrong == pytest.approx(
        np.minimum(probability, 1 - probability).sum(), abs=0.01
    )
    sea = tags.select("item", "annotator", label=pl.col("labels").str.contains("sea"))
    alone = jaxcrowd.report(sea, method="majority_vote").alpha
    assert tags_report.classes.filter(label="sea")["alpha"].item() == pytest.approx(alone, abs=1e-6)


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("one_annotator.csv", "no item has answers from two annotators"),
        ("no_overlap.csv", "no item has answers from two annotators"),
        ("one_class.csv", "the answers that can be compared are all the same"),
    ],
)
def test_undefined_agreement_comes_with_its_reason(inputs, name, reason):
    report = jaxcrowd.report(inputs / name)
    assert report.alpha is None and f"undefined: {reason}" in report.html
    assert (report.expected_wrong is None) == (name != "one_class.csv")
    assert (report.verdict, report.checked) == ("usable after review", False)
    assert set(report.annotators["verdict"]) == {"too few answers to judge"}


def test_every_awkward_file_gets_a_page_and_suggestions(inputs):
    for path in sorted(inputs.glob("[a-z]*.*")):
        if path.name not in ("stray_comma.csv", "damaged.parquet"):
            options = {"multilabel": path.name == "tags.csv"}
            report = jaxcrowd.report(path, **options)
            top = report.html[report.html.index("<body") : report.html.index("<footer")]
            assert not re.search(r"\b(nan|None|inf)\b(?! stands)", top), path.name
            assert report.verdict != "usable", path.name  # They are all too small to tell.
            table = jaxcrowd.suggest(path, budget=1, annotators=["newcomer"], **options)
            assert table["annotator"].to_list() == ["newcomer"] and table["gain"].is_finite().all()


def test_an_item_without_answers_has_no_label_to_doubt(inputs):
    report = jaxcrowd.report(inputs / "unanswered.csv")
    assert "t2" not in report.doubtful["item"]
    assert report.items.filter(item="t2")["label", "confidence", "source"].row(0) == (None,) * 3


def test_the_command_writes_the_page_and_inert_tables(inputs, tmp_path, capsys):
    page, folder = tmp_path / "r.html", tmp_path / "new" / "tables"
    assert (
        main(["report", str(inputs / "markup.csv"), "--out", str(page), "--tables", str(folder)])
        == 0
    )
    output = capsys.readouterr()
    assert (
        output.out == "" and output.err.startswith("Verdict: ") and "Whom to look at" in output.err
    )
    assert "<script>alert" not in page.read_text("utf-8")
    assert sorted(path.stem for path in folder.iterdir()) == sorted(TABLES)
    assert set(pl.read_csv(folder / "classes.csv")["label"]) == {"'=1+1", "-1", "$x^$"}


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--out", "annotators.csv"], "also an input"),
        (["--out", "labels.csv"], "name it .html"),
        (["--out", "nowhere/r.html"], "does not exist"),
        (["--tables", "."], "also an input"),
        (["--precision", "90"], "write 0.9"),
        (["--level", "1"], "--level is a share"),
        (["--epsilon", "2"], "--epsilon is a number"),
        (["--humans", "nobody,else"], "not among the annotators"),
        (["--tables", "annotators.csv/below"], "is not a folder"),
    ],
)
def test_a_bad_target_is_refused_before_anything_is_written(
    inputs, tmp_path, monkeypatch, capsys, flags, message
):
    monkeypatch.chdir(tmp_path)
    shutil.copy(inputs / "clean.csv", "annotators.csv")
    assert main(["report", "annotators.csv", *flags]) == 2
    assert message in capsys.readouterr().err
    assert [path.name for path in tmp_path.iterdir()] == ["annotators.csv"]


def test_the_example_is_written_again_but_never_over_other_files(example, tmp_path, capsys):
    folder = tmp_path / "job"
    assert main(["example", str(folder)]) == main(["example", str(folder)]) == 0
    assert_frame_equal(pl.read_csv(folder / "annotations.csv"), example.annotations)
    assert len(set(example.features["item"]) - set(example.annotations["item"])) == 300
    (folder / "gold.csv").write_text("mine")
    assert main(["example", str(folder)]) == 2 and "gold.csv exists" in capsys.readouterr().err
    assert (folder / "gold.csv").read_text() == "mine"


def test_a_spammer_does_not_make_a_rare_easy_tag_the_least_reliable():
    rng = np.random.default_rng(0)
    names, truth = np.array(["rare", "easy", "hard"]), rng.random((600, 1, 3)) < [0.05, 0.3, 0.3]
    ticks = truth ^ (rng.random((600, 5, 3)) < [0.01, 0.05, 0.2])
    ticks[:, 0] = True
    rows = [(i, f"a{m}", "|".join(names[ticks[i, m]])) for i, m in np.ndindex(600, 5)]
    answers = pl.DataFrame(rows, ["item", "annotator", "labels"], orient="row")
    report = jaxcrowd.report(answers, kind="tags", method="majority_vote")
    assert report.classes.sort("alpha")["label"][0] == "rare"
    assert "Least reliable class: “hard”" in report.summary
