import numpy as np
import pytest

from jaxcrowd import Annotations
from jaxcrowd.constants import CONSTANTS
from jaxcrowd.dependence import copiers, overlap, statistics
from jaxcrowd.dependence.copiers import search
from jaxcrowd.dependence.panels import Panels
from jaxcrowd.dependence.screening import most_shared


@pytest.mark.parametrize("seed", range(3))
def test_the_bound_is_never_below_the_items_shared(seed):
    rng = np.random.default_rng(seed)
    answered = rng.random((900, 120)) < 0.02 * rng.exponential(size=120)
    answered[: 256 + seed, :2] = True  # A count of eight bits wraps round.
    answered[500:503] = True
    shared = answered.T.astype(int) @ answered
    exact = (shared - np.diag(shared.diagonal())).max(1)
    bound = most_shared(np.nonzero(answered)[1], answered.sum(1), 120)
    assert (bound >= exact).all() and np.median(bound - exact) <= 3


def test_screening_clears_most_and_changes_no_finding(monkeypatch):
    rng = np.random.default_rng(0)
    truth, who = rng.integers(4, size=(3000, 1)), rng.random((3000, 300)).argsort(1) < 4
    matrix = np.where(rng.random(who.shape) < 0.6, truth, rng.integers(4, size=who.shape))
    who[:150, :2], matrix[:, 1] = True, matrix[:, 0]
    answers = Annotations.from_matrix(np.where(who, matrix, -1))
    expected = search(answers)
    monkeypatch.setattr(overlap, "_WORTH_SCREENING", 0)
    assert len(overlap.Overlap(answers).candidates(12)) < 30
    assert expected.pairs.tolist() == [[0, 1]]
    for found, value in zip(search(answers), expected, strict=True):
        np.testing.assert_array_equal(found, value)


def test_a_pair_that_agrees_too_little_to_be_tested_would_have_failed():
    rng = np.random.default_rng(0)
    truth, skill = rng.integers(3, size=(60, 1)), np.linspace(0.3, 0.99, 9)
    matrix = np.where(rng.random((60, 9)) < skill, truth, rng.integers(3, size=(60, 9)))
    matrix[:50, 1], matrix[:, 2] = matrix[:50, 0], 0
    matrix[rng.random(matrix.shape) < 0.2] = -1
    answers = overlap.Overlap(Annotations.from_matrix(matrix))
    panels, pairs = Panels(answers), np.transpose(np.triu_indices(9, 1))
    moments = panels.apply(copiers._moments, pairs, np.arange(9), answers.label >= 0)
    np.testing.assert_allclose(panels.kappas(pairs), moments.within, atol=1e-5)
    passes = np.isfinite(statistics.margin_needed(moments, False, CONSTANTS))
    is_tested = moments.within >= statistics.least_kappa(CONSTANTS)
    assert passes.any() and is_tested[passes].all() and is_tested.mean() < 0.5
