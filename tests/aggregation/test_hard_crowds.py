import numpy as np
import polars as pl
import pytest

import jaxcrowd
from benchmarks import hard_crowds
from benchmarks.aggregation_hard import Trial, crowds, trial
from benchmarks.hard_crowds import CROWDS, VARIED
from jaxcrowd.aggregation import padded_job

pytestmark = pytest.mark.optimised


@pytest.fixture(autouse=True)
def one_size(monkeypatch):
    """Padded to the largest, the crowds share their compiled programs."""
    monkeypatch.setattr(padded_job, "_LEAST_ANSWERS", 24_576)


@pytest.mark.parametrize("name", CROWDS)
def test_every_seed_is_within_three_points_of_the_target(name):
    for found in map(trial, crowds(CROWDS[name], 5)):
        assert found.auto >= found.target - 3 and found.accused <= 0.01


@pytest.mark.parametrize("name", VARIED)
def test_so_is_the_mean_at_other_settings(name):
    mean = Trial(*np.mean(list(map(trial, crowds(VARIED[name], 5))), axis=0))
    assert mean.auto >= mean.target - 3 and mean.accused <= 0.01


@pytest.mark.parametrize(
    ("name", "num_flagged"), [("constant_spammers", 12), ("few_experts", 3), ("ambiguous_items", 0)]
)
def test_the_report_spares_the_honest(name, num_flagged):
    crowd = hard_crowds.CROWDS[name](np.random.default_rng(0))
    frame = pl.DataFrame({"task": crowd.item, "worker": crowd.annotator, "label": crowd.label})
    flagged = jaxcrowd.report(frame).annotators.sort("annotator")["flagged"].to_numpy()
    right = np.bincount(crowd.annotator, crowd.label == crowd.truth[crowd.item])
    assert flagged.tolist() == (right / np.bincount(crowd.annotator) < 0.6).tolist()
    assert flagged.sum() == num_flagged
