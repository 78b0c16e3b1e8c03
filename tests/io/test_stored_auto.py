"""A file of format 2 for single-label `auto`, with copiers and what gold taught."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import jaxcrowd
from jaxcrowd.store.label_models import load_label_model

STORED = Path(__file__).parent / "label_model_v2_auto.safetensors"
ACCURACY = {"ann": 0.1, "bo": 0.15, "di": 0.15, "ed": 0.15, "cy": 0.35}


def batch(seed, num_items):
    """A crowd that only gold can turn. `STORED` has seed 0, 200 items and gold for the first 80."""
    rng = np.random.default_rng(seed)
    truth = rng.random(num_items) < 0.5
    answers = {name: truth == (rng.random(num_items) < right) for name, right in ACCURACY.items()}
    frame = pd.DataFrame(answers | {"echo": answers["cy"]}).map({True: "yes", False: "no"}.get)
    return frame.rename_axis("item").reset_index(), np.where(truth, "yes", "no")


@pytest.mark.filterwarnings("ignore::jaxcrowd.CrowdWarning")
@pytest.mark.parametrize("update", [False, True])
def test_it_keeps_its_copiers_and_its_lesson(update):
    later, truth = batch(1, 100)
    result = jaxcrowd.aggregate(later, model=STORED, update=update)
    assert np.mean(result.labels == truth) > 0.9
    assert np.mean(jaxcrowd.aggregate(later).labels == truth) < 0.3
    before, after = load_label_model(STORED).state.arrays, result.model.state.arrays
    assert before.keys() == after.keys() and np.count_nonzero(before["group"]) == 2
    assert after["classes"].sum() == pytest.approx(200 + 100 * update)
