import numpy as np
import pytest


@pytest.fixture(scope="session")
def simulate():
    """`[items, annotators]` answers with evenly spread errors, and the truth."""

    def draw(seed, accuracies, *, num_items=200, num_classes=3, answered=1.0):
        rng = np.random.default_rng(seed)
        shape = (num_items, len(accuracies))
        truth = rng.integers(num_classes, size=(num_items, 1))
        wrong = (truth + rng.integers(1, num_classes, shape)) % num_classes
        matrix = np.where(rng.random(shape) < accuracies, truth, wrong)
        return np.where(rng.random(shape) < answered, matrix, -1), truth[:, 0]

    return draw
