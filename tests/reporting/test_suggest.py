import io

import pandas as pd
import polars as pl
import pytest

import jaxcrowd
from jaxcrowd.cli import main

PAIR = ["item", "annotator"]


def test_the_batch_is_new_spread_and_aimed_at_wrong_labels(example):
    table = jaxcrowd.suggest(example.annotations, budget=120, gold=example.gold)
    assert table.columns == [*PAIR, "gain"] and table["gain"].is_sorted(descending=True)
    assert table.n_unique(PAIR) == 120 and table.join(example.annotations, on=PAIR).is_empty()
    assert table["item"].n_unique() > 60 and table["annotator"].n_unique() >= 6
    assert "w07" not in table["annotator"] and table.join(example.gold, on="item").is_empty()
    labels = jaxcrowd.aggregate(example.annotations, gold=example.gold).table
    wrong = labels.join(example.truth, on=["item", "label"], how="anti")["item"]
    assert table["item"].is_in(wrong.to_list()).mean() > 3 * len(wrong) / len(labels)


def test_available_pairs_and_annotators_both_apply(example):
    available = pd.DataFrame(
        {"task": ["img0100", "img0100", "fresh", "fresh"], "worker": ["new", "w01", "new", "w02"]}
    )
    answers = pd.DataFrame(example.annotations.to_dict(as_series=False))
    with pytest.warns(jaxcrowd.CrowdWarning) as caught:
        table = jaxcrowd.suggest(answers, budget=9, available=available, annotators="new,w02")
    assert isinstance(table, pd.DataFrame) and table["item"][0] == "fresh"
    assert sorted(table[PAIR].to_numpy().tolist()) == [
        ["fresh", "new"],
        ["fresh", "w02"],
        ["img0100", "new"],
    ]
    assert "only 3 of the budget of 9" in str(caught[-1].message)


def test_items_with_features_alone_can_be_suggested(example):
    answered = example.annotations["item"].to_list()
    table = jaxcrowd.suggest(example.annotations, budget=300, features=example.features)
    assert not table["item"].is_in(answered).all()


def test_a_matrix_keeps_its_integer_names():
    table = jaxcrowd.suggest([[0, 1, None], [1, None, 1]], budget=5, annotators=[1, 2, 7])
    assert sorted(table[PAIR].rows()) == [(0, 2), (0, 7), (1, 1), (1, 7)]


@pytest.mark.parametrize("strategy", ["auto", "cria"])
def test_multilabel(tags, strategy):
    table = jaxcrowd.suggest(
        tags, multilabel=True, budget=20, strategy=strategy, annotators=["a4", "a5"]
    )
    assert table.columns == [*PAIR, "label", "gain"] and table.n_unique([*PAIR, "label"]) == 20
    assert table.join(tags, on=PAIR).is_empty() and set(table["annotator"]) <= {"a4", "a5"}


def test_the_command_prints_csv(inputs, tmp_path, capsys):
    (roster := tmp_path / "free.csv").write_text("annotator\nb\nc\n")
    words = ["suggest", str(inputs / "no_overlap.csv"), "--budget", "9", "--available", str(roster)]
    assert main([*words, "--max-per-annotator", "2"]) == 0
    table = pl.read_csv(io.StringIO(capsys.readouterr().out))
    assert sorted(table["annotator"]) == ["b", "b", "c", "c"]
    assert main([*words, "--out", str(roster)]) == 2 and "also an input" in capsys.readouterr().err


def test_a_finished_job_gives_an_empty_table(inputs):
    with pytest.warns(jaxcrowd.CrowdWarning, match="only 0 of the budget"):
        assert jaxcrowd.suggest(inputs / "one_class.csv", budget=3).shape == (0, 3)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"budget": 0}, "--budget is a whole number"),
        ({"budget": 2.5}, "--budget is a whole number"),
        ({"max_per_annotator": 0}, "--max-per-annotator is a whole number"),
        ({"strategy": "best"}, "--strategy is one of"),
        ({"strategy": "cria"}, "pass --multilabel"),
        ({"annotators": []}, "names nobody"),
        ({"annotators": __file__}, "as --available"),
        ({"available": {"picture": ["p1"], "colour": ["a"]}}, "expected the columns"),
        ({"available": {"item": ["p1", None], "annotator": ["a", "b"]}}, "'item' is empty"),
    ],
)
def test_bad_requests_name_their_cause(inputs, options, message):
    with pytest.raises(jaxcrowd.InputError, match=message):
        jaxcrowd.suggest(inputs / "clean.csv", **{"budget": 1, **options})
