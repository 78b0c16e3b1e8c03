import io
import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import jaxcrowd
from benchmarks.multilabel_accuracy import taggers
from jaxcrowd import CrowdWarning, InputError
from jaxcrowd.cli import main
from jaxcrowd.store import container, label_models

pytestmark = pytest.mark.filterwarnings("ignore:no item has more than one answer")

STORED = Path(__file__).parent / "label_model_v2_tags.safetensors"
CLASSES, PEOPLE = ["sea", "sand", "snow", "ski", "car", "road"], ["ann", "bo", "cy", "guess"]


def history():
    """The answers behind `STORED`."""
    answers, _ = taggers(np.random.default_rng(0), [0.97, 0.9, 0.9, 0.5], num_items=120)
    rows = [
        (item, PEOPLE[who], json.dumps(np.compress(answers[item, :, who] > 0, CLASSES).tolist()))
        for item, who in np.ndindex(120, 4)
    ]
    return pl.DataFrame(rows, ["item", "annotator", "label"], orient="row")


@pytest.fixture(scope="module")
def model():
    return jaxcrowd.aggregate(history(), kind="tags").model


def later(text, model, header="item,annotator,label", **options):
    return jaxcrowd.aggregate(io.StringIO(f"{header}\n{text}"), kind="tags", model=model, **options)


def test_format_2_opens_and_applies():
    result = later("a,ann,SEA|sand\na,guess,car|road\nb,guess,ski", STORED)
    assert list(map(sorted, result.labels)) == [["sand", "sea"], []]
    assert result.probabilities[0, result.classes.index("sea")] > 0.8
    updated = later("a,ann,sea\na,dee,sea", STORED, update=True).model
    assert set(updated.annotators) == {*PEOPLE, "dee"} and set(updated.classes) == set(CLASSES)


def test_the_command_saves_applies_and_updates(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    history().write_csv("march.csv")
    Path("april.csv").write_text("item,annotator,label\na,ann,sea|sand\na,guess,car\n")
    assert main(["aggregate", "march.csv", "--kind=tags", "--save-model=m", "--out=o.csv"]) == 0
    saved, apply = Path("m").read_bytes(), ["aggregate", "april.csv", "--kind=tags", "--model=m"]
    assert main([*apply, "--save-model=same"]) == 0
    table = pl.read_csv(io.StringIO(capsys.readouterr().out))
    assert table.filter(present=1)["label"].to_list() == ["sand", "sea"] and table.height == 6
    assert Path("same").read_bytes() == saved
    assert main([*apply, "--update", "--save-model=m"]) == 0
    assert label_models.load_label_model("m").state.arrays["counts"].sum() == pytest.approx(482 * 6)


def test_a_new_annotator_and_a_new_class_are_named_and_the_absent_are_kept(model):
    with pytest.warns(CrowdWarning, match="classes new to the model: 'boat'"):
        result = later("a,ann,sea|sand|boat\na,dee,sea|sand|boat\nb,dee,car", model, update=True)
    assert any("1 annotator new to the model ('dee')" in notice for notice in result.notices)
    assert result.labels[0].to_list() == ["boat", "sand", "sea"]
    figures = dict(result.annotators.select("annotator", "specificity").rows())
    assert figures["guess"] < 0.6 and figures["bo"] > 0.85
    assert later("c,guess,sea", result.model).labels.to_list() == [[]]


@pytest.mark.parametrize("update", [False, True])
def test_batches_that_could_not_stand_alone(model, update):
    header = "item,annotator,label,value"
    yeses = later("a,ann,sea,yes\nb,guess,sea,yes", model, header, update=update)
    assert yeses.probabilities[0, 0] > 0.75 and yeses.probabilities[1, 0] < 0.5
    for nothing in ("a,ann,[]", "a,ann,\na,bo,"):
        result = later(nothing, model, update=update)
        assert result.probabilities.shape == (1, 6) and result.probabilities.max() < 0.2


def test_a_list_of_gold_says_no_to_the_model_s_other_classes(model):
    result = later("a,ann,sea\nb,ann,sea", model, gold={"a": "ski|snow"})
    assert sorted(result.labels[0]) == ["ski", "snow"]
    assert set(result.probabilities[0]) == {0, 1}


def test_a_missing_column_of_check_boxes_is_pointed_out(model):
    with pytest.warns(CrowdWarning, match="'ski', 'snow' have no column"):
        later("a,ann,1,,,1\nb,bo,,1,1,", model, "item,annotator,sea,sand,car,road")


def test_the_vote_keeps_its_classes_and_counts(tmp_path):
    jaxcrowd.aggregate(history(), kind="tags", method="majority_vote").model.save(tmp_path / "m")
    result = later("a,guess,sea", tmp_path / "m", update=True)
    assert result.probabilities.tolist() == [[1, 0, 0, 0, 0, 0]]
    assert result.model.state.arrays["counts"].sum() == pytest.approx(481 * 6)


def test_other_methods_are_refused_before_any_work(tmp_path, capsys):
    flags = ["--kind=tags", "--method=cria_v", f"--save-model={tmp_path / 'm'}"]
    assert main(["aggregate", "no_such_file.csv", *flags]) == 2
    assert "use --method auto or majority_vote" in capsys.readouterr().err


def test_a_model_of_another_kind_or_task_is_refused(model):
    single = Path(__file__).parent / "label_model_v1_dawid_skene.safetensors"
    with pytest.raises(InputError, match=r"for single-label answers.*--kind choice"):
        later("a,ann,sea", single)
    with pytest.raises(InputError, match=r"for multi-label answers.*--kind tags"):
        jaxcrowd.aggregate(history(), model=STORED)
    with pytest.raises(InputError, match="another task"):
        later("a,ann,cat|dog", model)


@pytest.mark.parametrize(
    ("arrays", "info", "message"),
    [
        ({"votes": None}, {}, "damaged .*votes"),
        ({"votes": np.zeros(6)}, {}, "damaged .*shape"),
        ({"votes": np.full((2, 6), np.nan)}, {}, "damaged .*finite"),
        ({"links.class": np.full(24, 6)}, {}, "damaged .*out of range"),
        ({}, {"annotators": ["ann"]}, "damaged .*shape"),
        ({}, {"checksum": 0}, "damaged .*checksum"),
        ({}, {"kind": "boxes"}, "unknown kind 'boxes': upgrade"),
        ({}, {"method": "cria_v"}, "unknown method 'cria_v': upgrade"),
    ],
)
def test_damaged_and_newer_files(tmp_path, arrays, info, message):
    stored = container.load(STORED, content="label model", version=2)
    arrays = {name: a for name, a in (stored.arrays | arrays).items() if a is not None}
    info = stored.info | {"checksum": label_models._checksum(arrays)} | info
    container.save(tmp_path / "m", content="label model", version=2, arrays=arrays, info=info)
    with pytest.raises(InputError, match=message):
        later("a,ann,sea", tmp_path / "m")


def test_the_report_s_groups_are_those_that_auto_found(monkeypatch):
    monkeypatch.delattr("jaxcrowd.kinds.tags.find_tag_copiers")
    estimate = jaxcrowd.aggregate(history(), kind="tags")._estimate
    assert estimate.groups is estimate.result.groups
