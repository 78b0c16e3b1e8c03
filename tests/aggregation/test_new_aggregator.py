"""A new aggregator is one module and one entry of the registry."""

import os
import subprocess
import sys
from pathlib import Path

import jaxcrowd

MODULE = '''
import jax.numpy as jnp

from jaxcrowd.aggregation import Consensus, consensus, sums
from jaxcrowd.aggregation.aggregator import Aggregator


def seniority(annotations, *, gold=None, log_prior=None, history=None, learn=True, power=1):
    """A vote weighted by how many answers each annotator has ever given."""
    statistics = consensus.combine({"given": sums.per_label(1.0, annotations)}, history, learn)
    weight = statistics["given"].sum(1) ** int(power)
    votes = sums.votes(annotations, weight[annotations.annotator])
    probabilities = consensus.clamp(consensus.shares(votes), gold)
    return Consensus(probabilities, weight / weight.max(), None, statistics, jnp.zeros(0), 0, True)


SENIORITY = Aggregator(
    "Seniority", seniority, {"given": "mk"}, ("power",), fits_fn=lambda a: a.num_classes < 5
)
'''

PROGRAM = """
from jaxcrowd import registry

registry.CHOICE_METHODS["seniority"] = "seniority:SENIORITY"

import polars as pl
import pytest

import jaxcrowd
from jaxcrowd import Annotations, aggregation
from jaxcrowd.cli import main


def frame(rows):
    return pl.DataFrame([row.split() for row in rows], ["item", "annotator", "label"], orient="row")


frame(["a zoe cat", "a bob dog", "b zoe dog", "c zoe cat"]).write_csv("first.csv")
first = jaxcrowd.aggregate("first.csv", method="seniority")
assert first.probabilities[0].tolist() == [0.75, 0.25]
assert any("Seniority." in notice for notice in first.notices)
first.model.save("crowd.safetensors")

later = frame(["d al ant", "d zoe dog", "d bob cat"])
updated = jaxcrowd.aggregate(later, model="crowd.safetensors", update=True)
assert updated.classes == ["ant", "cat", "dog"]
assert updated.probabilities[0] == pytest.approx([1 / 7, 2 / 7, 4 / 7])
assert updated.model.state.arrays["given"].tolist() == [[1, 0, 0], [0, 1, 1], [0, 2, 2]]

assert not main(["aggregate", "first.csv", "--method", "seniority", "--out", "labels.csv"])
assert pl.read_csv("labels.csv")["label"].to_list() == ["cat", "dog", "cat"]

squared = aggregation.run(Annotations.from_matrix([[0, 1], [0, -1]]), method="seniority", power=2)
assert squared.probabilities[0] == pytest.approx([0.8, 0.2])
with pytest.raises(jaxcrowd.InputError, match="too many for seniority"):
    aggregation.run(Annotations.from_matrix([[0, 9]]), method="seniority")
"""


def test_it_runs_and_its_model_is_saved_and_updated(tmp_path):
    """In a new process, where adding the entry first is the same as editing the registry."""
    (tmp_path / "seniority.py").write_text(MODULE)
    (tmp_path / "program.py").write_text(PROGRAM)
    env = os.environ | {"PYTHONPATH": str(Path(jaxcrowd.__file__).parent.parent)}
    subprocess.run([sys.executable, "program.py"], cwd=tmp_path, env=env, check=True)
