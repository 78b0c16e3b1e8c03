"""docs/architecture.md is true: a kind, a label model and an export need one registry line each."""

import dataclasses
import re
import sys
import types
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import jaxcrowd
from jaxcrowd import registry
from jaxcrowd.cli import main
from jaxcrowd.io.answers.keys import AnswerKeys
from jaxcrowd.io.answers.reader import EncodedAnswers
from jaxcrowd.kinds.base import Kind

PAGE = (Path(__file__).parents[2] / "docs" / "architecture.md").read_text("utf-8")


@dataclasses.dataclass
class Numbers:
    item: np.ndarray
    annotator: np.ndarray
    value: np.ndarray
    num_items: int
    num_annotators: int
    num_classes: int = 0


class Mean(Kind):
    name, title, flag = "number", "numeric", "--kind number"

    def encode(self, answers, schema, name, notices):
        keys = AnswerKeys.of(answers.frame, name, notices)
        values = answers.frame["label"].cast(pl.Float64).to_numpy()
        numbers = Numbers(keys.item, keys.annotator, values, len(keys.items), len(keys.annotators))
        return EncodedAnswers(numbers, keys.items, keys.annotators, pl.Series([], dtype=pl.String))

    def run(self, a, **_):
        means = np.bincount(a.item, a.value) / np.bincount(a.item)
        return types.SimpleNamespace(means=means, description="The mean.")

    def distance(self, first, second):
        return (first - second) ** 2

    def rests_on_gold(self, gold, unlabelled):
        return np.isfinite(gold)

    def table(self, estimate, **_):
        return pl.DataFrame({"item": estimate.job.items, "score": estimate.result.means})

    def annotator_figures(self, estimate):
        return {}


@pytest.fixture
def added(monkeypatch):
    """A module with the page's examples, and the kind above."""
    module = types.ModuleType("added")
    module.Mean = Mean
    for block in re.findall(r"^```python\n(.*?)^```", PAGE, re.M | re.S):
        exec(block, vars(module))
    monkeypatch.setitem(sys.modules, "added", module)


@pytest.fixture
def batch(tmp_path):
    path = tmp_path / "batch.csv"
    path.write_text(re.search(r"```csv\n(.*?)```", PAGE, re.S)[1])
    return path


def test_the_walk(batch):
    assert jaxcrowd.aggregate(batch).labels.to_list() == ["cat", "dog"]
    assert jaxcrowd.inspect(batch).options["item"] == "Input.url"


def test_a_label_model(added, batch, monkeypatch):
    monkeypatch.setitem(registry.CHOICE_METHODS, "weighted_vote", "added:WEIGHTED_VOTE")
    result = jaxcrowd.aggregate(batch, method="weighted_vote")
    # ann and bo agree with the vote 5/6 of the time, and cy 1/3.
    np.testing.assert_allclose(result.probabilities[1], [1 / 6, 5 / 6], rtol=1e-5)


def test_an_export(added, monkeypatch):
    monkeypatch.setattr("jaxcrowd.io.detection.LAYOUTS", {"acme": "added:Acme", **registry.LAYOUTS})
    rows = [(1, "ann", "approved", "cat"), (1, "bo", "rejected", "dog")]
    rows += [(1, "cy", "approved", "cat")]
    table = pl.DataFrame(rows, ["job.unit", "job.user", "job.state", "out.pet"], orient="row")
    found = jaxcrowd.inspect(table)
    assert found.options["layout"] == "acme" and found.table["annotator"].to_list() == ["ann", "cy"]


def test_a_kind(added, tmp_path, monkeypatch, capsys):
    monkeypatch.setitem(registry.KINDS, "number", ("added:Mean", {"auto": ""}))
    monkeypatch.chdir(tmp_path)
    Path("long.csv").write_text("item,rater,score\na,x,1\na,y,2\nb,x,4.5\n")
    assert main(["aggregate", "long.csv", "--kind", "number"]) == 0
    assert capsys.readouterr().out == "item,score\na,1.5\nb,4.5\n"
    for verb in (["report"], ["suggest", "--budget=1"], ["fit", "--features=long.csv", "-om"]):
        assert main([*verb, "long.csv", "--kind", "number"]) == 2
        assert "not take numeric answers" in capsys.readouterr().err
