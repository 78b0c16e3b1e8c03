"""`fit` and `predict` on simulated ratings and comparisons."""

from pathlib import Path

import flax.linen as nn
import numpy as np
import polars as pl
import pytest
from scipy.special import expit

import jaxcrowd
from jaxcrowd import CrowdWarning, InputError
from jaxcrowd.autofit.networks import own_network
from jaxcrowd.cli import main
from jaxcrowd.learning import SCORE_METHODS

FIXTURES = Path(__file__).parent / "models"
RNG = np.random.default_rng(0)
VALUES = RNG.normal(size=(400, 3))
TRUTH = VALUES @ [2, -1, 0] + 0.5 * RNG.normal(size=400)
KNOWN, NEW = VALUES[:100], VALUES[100:]
RATINGS = 50 + 5 * TRUTH[:100, None] + [-2, 0, 0, 2] + 3 * RNG.normal(size=(100, 4))
WINS = RNG.random(50) < expit(TRUTH[:50] - TRUTH[50:100])
PAIRS = pl.DataFrame({"chosen": np.arange(50) + 50 * ~WINS, "rejected": np.arange(50) + 50 * WINS})


@pytest.fixture(scope="module")
def regressor():
    return jaxcrowd.fit(RATINGS, KNOWN, kind="rating", num_epochs=30)


@pytest.fixture(scope="module")
def scorer():
    return jaxcrowd.fit(PAIRS, KNOWN, num_epochs=30)


def scores(model):
    return model.predict(NEW).sort("item")["score"].to_numpy()


def test_a_regressor_s_intervals_hold_the_true_ratings(regressor):
    table, truth = regressor.predict(NEW), 50 + 5 * TRUTH[100:]
    low, high = table["low", "high"].to_numpy().T
    assert table.columns[:4] == ["item", "score", "low", "high"]
    assert np.sqrt(np.mean((scores(regressor) - truth) ** 2)) < 3
    assert 0.9 < np.mean((low < truth) & (truth < high)) < 0.99
    assert regressor.estimated_accuracy > 0.9 and "RMSE" in regressor.notices[-1]
    assert "a regressor" in repr(regressor) and "correlation" in repr(regressor)


def test_a_scorer_learns_from_items_that_were_compared_once(scorer):
    assert scorer.kind == "pairs"
    assert np.corrcoef(scores(scorer), TRUTH[100:])[0, 1] > 0.85
    assert 0.7 < scorer.estimated_accuracy < 0.97
    assert "cannot be measured" in scorer.notices[-1]
    assert not any("settles little" in notice for notice in scorer.notices)


def test_gold_sets_the_scale():
    gold = pl.DataFrame({"item": np.arange(40), "label": TRUTH[:40]})
    model = jaxcrowd.fit(RATINGS, KNOWN, kind="rating", gold=gold, num_epochs=30)
    assert np.sqrt(np.mean((scores(model) - TRUTH[100:]) ** 2)) < 0.7


def test_useless_features_give_a_warning():
    with pytest.warns(CrowdWarning, match="ignores the features"):
        jaxcrowd.fit(RATINGS, NEW[:100], kind="rating", num_epochs=30)


@pytest.mark.parametrize("name", ["regressor", "scorer"])
def test_the_command_predicts_from_a_saved_model_at_any_level(name, request, tmp_path, capsys):
    model, path = request.getfixturevalue(name), tmp_path / "model.safetensors"
    model.save(path)
    np.save(tmp_path / "new.npy", NEW)
    assert main(["predict", str(path), "--features", str(tmp_path / "new.npy"), "--level=0.5"]) == 0
    found, expected = pl.read_csv(capsys.readouterr().out.encode()), model.predict(NEW)
    np.testing.assert_allclose(found["score"], expected["score"])
    widths = [(table["high"] - table["low"]).mean() for table in (found, expected)]
    assert widths[0] / widths[1] == pytest.approx(0.6745 / 1.96, rel=0.01)
    assert repr(jaxcrowd.load_classifier(path)) == repr(model)


@pytest.mark.parametrize("kind", ["rating", "pairs"])
def test_format_2_still_predicts_what_it_did(kind):
    expected = pl.read_csv(FIXTURES / f"v2_{kind}.csv")
    table = jaxcrowd.predict(FIXTURES / f"v2_{kind}.safetensors", np.eye(3), kind=kind)
    np.testing.assert_allclose(table.select(expected.columns), expected, atol=0.01)


@pytest.mark.parametrize(
    ("answers", "options", "message"),
    [
        (RATINGS, {"kind": "rating", "method": "union_b"}, "choose auto or student_t"),
        (RATINGS, {"kind": "rating", "method": SCORE_METHODS["davidson"]}, "'Davidson' is not"),
        (PAIRS, {"method": "student_t"}, "choose auto or davidson"),
        (WINS[:, None], {"method": "student_t"}, "pass --kind rating"),
        (RATINGS, {"kind": "rating", "network": nn.Dense(2)}, "one number an item"),
        (0 * RATINGS, {"kind": "rating"}, "all ratings are the same"),
    ],
)
@pytest.mark.filterwarnings("ignore::jaxcrowd.CrowdWarning")
def test_what_does_not_suit_the_kind_is_refused(answers, options, message):
    with pytest.raises(InputError, match=message):
        jaxcrowd.fit(answers, KNOWN, **options)


def test_scores_are_no_classes(regressor):
    with pytest.raises(InputError, match="gives scores"):
        regressor.predict_proba(NEW)
    with pytest.raises(InputError, match="--level"):
        regressor.predict(NEW, level=95)
    for answers, kind in (RATINGS, "rating"), (PAIRS, None):
        with pytest.raises(InputError, match="CrowdClassifier predicts classes"):
            jaxcrowd.CrowdClassifier(kind=kind).fit(KNOWN, answers)


def test_a_network_may_return_a_vector_of_scores():
    class Total(nn.Module):
        def __call__(self, x):
            return x.sum(1)

    assert own_network(Total(), (3,), 1).apply({}, np.eye(3), train=False).logits.shape == (3, 1)
