import itertools

import numpy as np
import pytest

from jaxcrowd.quality.agreement import alpha, disagreement


def literal_alpha(matrix):
    """From the coincidence matrix, pair by pair."""
    size = matrix.max() + 1
    coincidences = np.zeros((size, size))
    for row in matrix:
        answers = row[row >= 0]
        for a, b in itertools.permutations(answers, 2):
            coincidences[a, b] += 1 / (len(answers) - 1)
    margin, total = coincidences.sum(axis=0), coincidences.sum()
    observed = total - np.trace(coincidences)
    return 1 - (total - 1) * observed / (total**2 - (margin**2).sum())


def terms_of(matrix, distance_fn=np.not_equal):
    item, annotator = np.nonzero(matrix >= 0)
    return disagreement(item, matrix[item, annotator], distance_fn, num_classes=matrix.max() + 1)


def overall(matrix, *distance_fn):
    terms = terms_of(np.array(matrix), *distance_fn)
    return alpha(terms.observed.sum(), terms.expected.sum())


def test_krippendorffs_worked_example():
    observers = [
        [1, 2, 3, 3, 2, 1, 4, 1, 2, -1, -1, -1],
        [1, 2, 3, 3, 2, 2, 4, 1, 2, 5, -1, 3],
        [-1, 3, 3, 3, 2, 3, 4, 2, 2, 5, 1, -1],
        [1, 2, 3, 3, 2, 4, 4, 1, 2, 5, 1, -1],
    ]
    assert overall(np.transpose(observers)) == pytest.approx(0.743, abs=5e-4)
    interval = overall(np.transpose(observers), lambda a, b: (a - b) ** 2)
    assert interval == pytest.approx(0.849, abs=5e-4)


@pytest.mark.parametrize("seed", range(5))
def test_equals_the_literal_version_overall_and_for_each_class(seed):
    rng = np.random.default_rng(seed)
    matrix = np.where(
        rng.random((40, 6)) < 0.5, rng.integers(4, size=(40, 1)), rng.integers(4, size=(40, 6))
    )
    matrix[rng.random(matrix.shape) < 0.6] = -1
    assert overall(matrix) == pytest.approx(literal_alpha(matrix))
    terms = terms_of(matrix)
    against_rest = [literal_alpha(np.where(matrix < 0, -1, matrix == k)) for k in range(4)]
    np.testing.assert_allclose(alpha(terms.observed, terms.expected), against_rest)


@pytest.mark.parametrize("matrix", [[[0], [1], [0]], [[0, 0], [0, 0]], [[0, 0], [1, -1]]])
def test_undefined_without_overlap_or_variety(matrix):
    assert np.isnan(overall(matrix))
