"""`jaxcrowd.aggregate` in Python."""

import io
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest

import jaxcrowd
from jaxcrowd import CrowdWarning, InputError
from jaxcrowd.store import container

VOTE = {"method": "majority_vote"}
FRAME = pd.DataFrame(
    {"task": [20, 20, 10, 10, 30], "worker": list("ababa"), "label": [1, 1, 0, 0, None]}
)


def history():
    """Ten items on which `liar` contradicts the other two."""
    truth = ["no", "yes"] * 5
    return pd.DataFrame({"ann": truth, "bo": truth, "liar": ["yes", "no"] * 5})


def test_pandas_in_pandas_out():
    result = jaxcrowd.aggregate(FRAME, probabilities=True, **VOTE)
    assert result.labels.dropna().to_dict() == {10: 0, 20: 1}
    assert FRAME["task"].map(result.labels).tolist()[:4] == [1, 1, 0, 0]
    assert result.table["p_1"].tolist()[:2] == [0, 1]
    assert result.table["source"].tolist()[:2] == ["answers", "answers"]
    assert (result.items, result.classes, result.probabilities.shape) == (
        [10, 20, 30],
        [0, 1],
        (3, 2),
    )
    assert result.annotators["num_answers"].tolist() == [2, 2]
    assert "read 4 answers" in repr(result)


def test_polars_and_paths_give_polars(inputs):
    for source in (pl.read_csv(inputs / "clean.csv"), inputs / "clean.csv"):
        result = jaxcrowd.aggregate(source, **VOTE)
        assert isinstance(result.table, pl.DataFrame)
        assert result.labels.to_list() == ["café", "thé", "thé", "café"]


def test_multilabel_labels_are_lists(inputs):
    result = jaxcrowd.aggregate(pd.read_csv(inputs / "tags.csv"), multilabel=True, **VOTE)
    assert result.labels.to_dict() == {"i1": ["sea", "sky"], "i2": [], "i3": ["tree"]}
    assert list(result.annotators) == ["annotator", "num_answers", "sensitivity", "specificity"]


def test_only_cautions_warn():
    with warnings.catch_warnings():
        warnings.simplefilter("error", CrowdWarning)
        jaxcrowd.aggregate(FRAME, **VOTE)
    with pytest.warns(CrowdWarning, match="looks like a gap") as caught:
        jaxcrowd.aggregate(np.array([[0, 0], [-1, 0]]), **VOTE)
    assert caught[0].filename == __file__


def test_mistakes_are_named():
    with pytest.raises(TypeError, match="worker"):
        jaxcrowd.aggregate(FRAME, worker="worker")
    with pytest.raises(InputError, match="--multilabel"):
        jaxcrowd.aggregate(FRAME, method="cria_v")
    with pytest.raises(InputError, match="expected a path"):
        jaxcrowd.aggregate(None)


@pytest.mark.parametrize(
    "gold",
    [
        {10: 1, 30: 0},
        {"10": "1.0", "30": "0"},
        io.StringIO("10,1\n30,0\n"),
        pd.Series({10: 1, 30: 0}),
        pl.DataFrame({"task": [30, 10, 99], "text": ["u", "v", "w"], "truth": [0, 1, 1]}),
    ],
)
def test_gold_fixes_items(gold):
    table = jaxcrowd.aggregate(FRAME, gold=gold, **VOTE).table
    assert table["label"].tolist() == [1, 1, 0]
    assert table["source"].tolist() == ["gold", "answers", "gold"]


@pytest.mark.parametrize(
    ("gold", "message"),
    [
        ({1: 0}, "same ids"),
        ({10: "cat", 20: "dog"}, "spell them"),
        (pd.DataFrame({"task": [10, 10], "label": [0, 1]}), "different answers"),
        ("no_such_file.csv", "no such file"),
    ],
)
def test_bad_gold(gold, message):
    with pytest.raises(InputError, match=message):
        jaxcrowd.aggregate(FRAME, gold=gold, **VOTE)


def test_items_with_only_features_are_predicted():
    truth = np.arange(16) % 2
    features = truth[:, None] * 4.0 + np.random.default_rng(0).normal(size=(16, 2)) * 0.2
    frame = pd.DataFrame({"item": np.arange(16), "a": truth, "b": truth}).drop([2, 5])
    table = jaxcrowd.aggregate(frame, features=features, method="dawid_skene").table
    assert table["item"].tolist() == list(range(16))
    assert table["label"].tolist() == truth.tolist()
    assert table.index[table["source"] == "predicted"].tolist() == [2, 5]


LATER = pd.DataFrame({"item": ["n1", "n2"], "liar": ["YES", None], "new": [None, "YES"]})


@pytest.mark.filterwarnings("ignore::jaxcrowd.CrowdWarning")
def test_saved_model_remembers_annotators_and_classes(tmp_path):
    jaxcrowd.aggregate(history(), method="dawid_skene").model.save(tmp_path / "crowd.model")
    applied = jaxcrowd.aggregate(LATER, model=tmp_path / "crowd.model")
    assert applied.labels.to_dict() == {"n1": "no", "n2": "yes"}
    updated = jaxcrowd.aggregate(LATER, model=tmp_path / "crowd.model", update=True).model
    assert set(updated.annotators) == {"ann", "bo", "liar", "new"}
    assert jaxcrowd.aggregate(LATER, model=updated).labels["n1"] == "no"
    with pytest.raises(InputError, match="leave out --method"):
        jaxcrowd.aggregate(LATER, model=updated, method="glad")
    with pytest.raises(InputError, match="another task"):
        jaxcrowd.aggregate(FRAME, model=updated)


@pytest.mark.filterwarnings("ignore::jaxcrowd.CrowdWarning")
@pytest.mark.parametrize("method", ["dawid_skene", "auto"])
def test_format_1_still_loads(method):
    model = Path(__file__).parent / f"label_model_v1_{method}.safetensors"
    later = pd.DataFrame({"item": ["n1", "n2"], "ann": ["no", "yes"], "liar": ["yes", "no"]})
    result = jaxcrowd.aggregate(later, model=model)
    assert result.labels.to_dict() == {"n1": "no", "n2": "yes"}
    assert result.table["confidence"].min() > 0.75


def test_damaged_and_newer_models(tmp_path):
    path = tmp_path / "crowd.model"
    jaxcrowd.aggregate(history(), method="dawid_skene").model.save(path)
    _, arrays, info = container.load(path, content="label model", version=2)
    path.write_bytes(path.read_bytes()[:-8])
    with pytest.raises(InputError, match="truncated"):
        jaxcrowd.aggregate(LATER, model=path)
    container.save(path, content="label model", version=3, arrays=arrays, info=info)
    with pytest.raises(InputError, match="upgrade"):
        jaxcrowd.aggregate(LATER, model=path)
    container.save(path, content="label model", version=1, arrays={}, info=info)
    with pytest.raises(InputError, match="damaged"):
        jaxcrowd.aggregate(LATER, model=path)
