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


def test_estimates_are_near_the_examples_truth(example, example_report):
    truth = example.truth.rename({"label": "truth"})
    labels = jaxcrowd.aggregate(example.annotations, gold=example.gold).table.join(truth, on="item")
    assert example_report.expected_wrong == pytest.approx(
        (1 - labels["confidence"]).sum(), abs=0.01
    )
    assert example_report.expected_wrong == pytest.approx(
        (labels["label"] != labels["truth"]).sum(), rel=0.3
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
    labels = jaxcrowd.aggregate(example.annotations).table
    wrong = example.gold.join(labels, on=["item", "label"], how="anti")
    assert len(wrong) and f"With gold hidden, {len(wrong)} of 60" in example_report.summary


def test_item_tables_agree_with_aggregate_and_the_vote(example, example_report):
    labels = jaxcrowd.aggregate(example.annotations, gold=example.gold).table
    votes = example.annotations.group_by("item", "label").len()
    winners = votes.filter(pl.col("len") == pl.col("len").max().over("item"))
    changed = labels.join(winners, on=["item", "label"], how="anti")
    assert sorted(example_report.changed["item", "label"].rows()) == changed["item", "label"].rows()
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
    assert report.html == example_report.html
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
    assert set(report.annotators["verdict"]) == {"too few answers to judge"}


def test_every_awkward_file_gets_a_page_and_suggestions(inputs):
    for path in sorted(inputs.glob("[a-z]*")):
        if path.name not in ("stray_comma.csv", "damaged.parquet"):
            options = {"multilabel": path.name == "tags.csv"}
            page = jaxcrowd.report(path, **options).html
            assert ">nan" not in page.lower() and '"nan"' not in page, path.name
            table = jaxcrowd.suggest(path, budget=1, annotators=["newcomer"], **options)
            assert table["annotator"].to_list() == ["newcomer"] and table["gain"].is_finite().all()


def test_an_item_without_answers_has_no_label_to_doubt(inputs):
    assert "t2" not in jaxcrowd.report(inputs / "unanswered.csv").doubtful["item"]


def test_the_command_writes_the_page_and_inert_tables(inputs, tmp_path, capsys):
    page, folder = tmp_path / "r.html", tmp_path / "new" / "tables"
    assert (
        main(["report", str(inputs / "markup.csv"), "--out", str(page), "--tables", str(folder)])
        == 0
    )
    output = capsys.readouterr()
    assert output.out == "" and "Whom to look at" in output.err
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
