import warnings
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import jaxcrowd


@pytest.fixture(scope="session")
def inputs():
    return Path(__file__).parents[1] / "io" / "inputs"


@pytest.fixture(scope="session")
def example():
    return jaxcrowd.example()


@pytest.fixture(scope="session")
def example_report(example):
    return jaxcrowd.report(example.annotations, gold=example.gold)


@pytest.fixture(scope="session")
def tags():
    """A simulated multi-label job. `a0` ticks at random, `a1` never, and `a2` copies `a3`.

    The others take "sea" for "sky" now and then.
    """
    rng = np.random.default_rng(0)
    classes = np.array(["sea", "sky", "tree", "road"])
    truth = rng.random((150, 1, 4)) < 0.3
    ticks = truth ^ (rng.random((150, 10, 4)) < 0.1)
    mixed_up = truth[..., 0] & ~truth[..., 1] & (rng.random((150, 10)) < 0.2)
    ticks[mixed_up, :2] = False, True
    ticks[:, 0], ticks[:, 1], ticks[:, 2] = rng.random((150, 4)) < 0.3, False, ticks[:, 3]
    rows = [
        (f"i{item}", f"a{annotator}", "|".join(classes[ticks[item, annotator]]))
        for item, annotator in np.argwhere(rng.random((150, 10)) < 0.8)
    ]
    return pl.DataFrame(rows, schema=["item", "annotator", "labels"], orient="row")


@pytest.fixture(scope="session")
def tags_report(tags):
    return jaxcrowd.report(tags, multilabel=True)


@pytest.fixture(autouse=True)
def numerical_warnings_fail():
    with warnings.catch_warnings():
        warnings.simplefilter("error", RuntimeWarning)
        warnings.simplefilter("ignore", jaxcrowd.CrowdWarning)
        yield
