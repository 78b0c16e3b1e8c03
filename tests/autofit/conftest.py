"""One small job for all tests, so that they share compiled programs."""

from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest

import jaxcrowd

CLASSES = np.array(["bird", "cat", "dog"])


@pytest.fixture(scope="session")
def job():
    """60 answered items and 200 to test on, in three clusters; five annotators, 70% right."""
    rng = np.random.default_rng(0)
    truth = np.arange(260) % 3
    values = (3 * np.eye(3, 4)[truth] + 0.6 * rng.normal(size=(260, 4))) * [1, 1000, 0.01, 1]
    errors = rng.integers(1, 3, (60, 5)) * (rng.random((60, 5)) > 0.7)
    matrix = (truth[:60, None] + errors) % 3
    item, annotator = np.indices(matrix.shape).reshape(2, -1)
    ids = np.array([f"i{n}" for n in range(260)])
    table = pl.DataFrame({"item": ids} | dict(zip("abcd", values.T, strict=True)))
    return SimpleNamespace(
        answers=pl.DataFrame(
            {"item": ids[item], "annotator": annotator, "label": CLASSES[matrix.ravel()]}
        ),
        matrix=matrix,
        values=values,
        train=table[:60],
        test=table[60:],
        truth=truth,
        test_labels=CLASSES[truth[60:]],
    )


@pytest.fixture(scope="session")
def classifier(job):
    return jaxcrowd.fit(job.answers, job.train)


@pytest.fixture(scope="session")
def tagged():
    """Five annotators' yes or no on three tags of 60 items; features and true tags of 260."""
    rng = np.random.default_rng(0)
    tags = rng.random((260, 3)) < 0.4
    values = 3 * tags + 0.5 * rng.normal(size=tags.shape)
    said = tags[:60, None, :] ^ (rng.random((60, 5, 3)) < 0.15)
    columns = (*np.indices(said.shape).reshape(3, -1), said.ravel().astype(int))
    answers = pl.DataFrame(dict(zip(("item", "annotator", "label", "value"), columns, strict=True)))
    return answers, values, tags
