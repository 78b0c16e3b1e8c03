import warnings

import numpy as np
import polars as pl
import pytest

import jaxcrowd


@pytest.fixture(scope="session")
def panel():
    return jaxcrowd.example(judges=True)


@pytest.fixture(scope="session")
def gold(panel):
    return panel.truth.sample(250, seed=0)


@pytest.fixture(scope="session")
def tagged():
    """Simulated lists of tags and their truth. Everybody misses 'sky' on a third of its items."""
    rng = np.random.default_rng(0)
    classes, truth = np.array(["sea", "sky", "tree"]), rng.random((600, 3)) < 0.3
    seen = truth & ~((rng.random((600, 1)) < 0.33) & (classes == "sky"))
    ticks = seen[:, None] ^ (rng.random((600, 5, 3)) < 0.05)
    rows = [(i, f"a{m}", "|".join(classes[ticks[i, m]])) for i, m in np.ndindex(600, 5)]
    lists = {"item": range(600), "label": ["|".join(classes[row]) for row in truth]}
    return pl.DataFrame(rows, ["item", "annotator", "labels"], orient="row"), pl.DataFrame(lists)


@pytest.fixture(autouse=True)
def numerical_warnings_fail():
    with warnings.catch_warnings():
        warnings.simplefilter("error", RuntimeWarning)
        warnings.simplefilter("ignore", jaxcrowd.CrowdWarning)
        yield
