from pathlib import Path

import numpy as np
import polars as pl
import pytest

import jaxcrowd
from jaxcrowd import InputError
from jaxcrowd.cli import main
from jaxcrowd.store import container

pytestmark = pytest.mark.optimised

FIXTURES = Path(__file__).parent / "models"


@pytest.fixture
def path(classifier, tmp_path):
    classifier.save(tmp_path / "model.safetensors")
    return tmp_path / "model.safetensors"


def test_a_loaded_model_predicts_the_same(classifier, job, path):
    loaded = jaxcrowd.load_classifier(path)
    np.testing.assert_array_equal(
        loaded.predict_proba(job.test), classifier.predict_proba(job.test)
    )
    assert loaded.classes == ["bird", "cat", "dog"]
    assert loaded.candidates == classifier.candidates


def test_format_1_still_predicts_what_it_did(job):
    table = jaxcrowd.predict(FIXTURES / "v1.safetensors", job.test[:6], probabilities=True)
    expected = pl.read_csv(FIXTURES / "v1.csv")
    assert table["label"].to_list() == expected["label"].to_list()
    np.testing.assert_allclose(table.select("^p_.*$"), expected.select("^p_.*$"), atol=1e-4)


@pytest.mark.parametrize("share", [0, 0.001, 0.5, 0.999])
def test_a_truncated_file_is_refused(path, share, capsys):
    content = path.read_bytes()
    path.write_bytes(content[: int(share * len(content))])
    assert main(["predict", str(path), "--features", "unread.csv"]) == 2
    assert "truncated" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": 3}, "upgrade jaxcrowd"),
        ({"content": "label model"}, "classifier is needed"),
        ({"arrays": {}}, "damaged"),
        ({"info": {}}, "damaged"),
    ],
)
def test_a_newer_or_foreign_file_is_refused(path, change, message):
    stored = container.load(path, content="classifier", version=2)
    container.save(path, **{"content": "classifier", **stored._asdict(), **change})
    with pytest.raises(InputError, match=message):
        jaxcrowd.load_classifier(path)
