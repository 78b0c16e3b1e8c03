import numpy as np
import pytest

from jaxcrowd.experiments.cria_data import simulated


@pytest.fixture(scope="session")
def crowd():
    """The crowd of the config that needs no files: one shape, so that little is compiled."""
    return simulated(np.random.default_rng(0))
