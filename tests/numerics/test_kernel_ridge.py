"""Both kernels and both solvers, against regressions refitted without each row."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from jaxcrowd.numerics import smoother
from jaxcrowd.numerics.kernel_ridge import GAUSSIAN, LAPLACIAN, fit_kernel, tune
from jaxcrowd.numerics.scaling import standardiser
from jaxcrowd.numerics.smoother import Smoother

POINTS = np.random.default_rng(0).normal(size=(20, 2))
POINTS = (POINTS - POINTS.mean(0)) / POINTS.std(0) / np.sqrt(2)
TARGETS = np.sin(2 * POINTS) - np.sin(2 * POINTS).mean(0)

both_kernels = pytest.mark.parametrize(
    ("kernel", "metric"), [(GAUSSIAN, "sqeuclidean"), (LAPLACIAN, "euclidean")]
)


def refitted(gram, penalty):
    return [
        gram[n, rest] @ np.linalg.solve(gram[rest][:, rest] + penalty * np.eye(19), TARGETS[rest])
        for n, rest in enumerate(~np.eye(20, dtype=bool))
    ]


@both_kernels
def test_tuning_finds_the_least_leave_one_out_error(kernel, metric):
    distances = cdist(POINTS, POINTS, metric)
    gammas = kernel.gammas / (distances.mean() if kernel.relative else 1)
    expected = min(
        (np.square(refitted(np.exp(-gamma * distances), penalty) - TARGETS).mean(), gamma, penalty)
        for gamma in gammas
        for penalty in kernel.penalties
    )
    assert tune(kernel, POINTS, TARGETS) == pytest.approx(expected, rel=1e-4)


@both_kernels
def test_the_exact_and_the_nystrom_solver_fit_the_same_regression(kernel, metric):
    setting = tune(kernel, POINTS, TARGETS)
    gram = np.exp(-setting.gamma * cdist(POINTS, POINTS, metric))
    fitted = fit_kernel(kernel, POINTS, TARGETS + 5, setting).predict(POINTS)
    expected = gram @ np.linalg.solve(gram + setting.penalty * np.eye(20), TARGETS)
    np.testing.assert_allclose(fitted, expected + 5, atol=1e-4)
    nystrom = Smoother(kernel, POINTS * [1, 1000], TARGETS, np.ones(20, bool))
    np.testing.assert_allclose(nystrom.predict(TARGETS), refitted(gram, setting.penalty), atol=2e-3)


def test_standardising_drops_constant_columns_and_clips_outliers():
    scale_fn = standardiser(np.array([[1, 10, 0.1], [3, 30, 0.1]]), limit=6)
    np.testing.assert_allclose(scale_fn(np.array([[1, 1e9, 7]])), [[-1, 6, 0]] / np.sqrt(2))


ROWS = {
    "distinct": lambda x, rng: x,
    "repeated": lambda x, rng: (4 * x).round(),
    "in two tight clusters": lambda x, rng: (x[:, :1] > 0) + 1e-3 * x[:, 1:],
    "wide, and nearly repeated": lambda x, rng: (
        (2 * x).round() @ rng.normal(size=(2, 300)) + 1e-6 * rng.normal(size=(330, 300))
    ),
}


@pytest.mark.parametrize("rows", ROWS)
def test_blocks_and_strips_give_the_literal_nystrom_regression(rows, monkeypatch):
    for name, value in {"_BLOCK": 100, "_STRIP": 48, "_LANDMARKS": (110, 330)}.items():
        monkeypatch.setattr(smoother, name, value)
    monkeypatch.setattr(smoother, "_BASIS_VALUES", 0)
    rng = np.random.default_rng(0)
    x, known = rng.normal(size=(330, 2)), rng.random(330) < 0.8
    features, targets = ROWS[rows](x, rng), np.sin(2 * x) + 0.3 * rng.normal(size=(330, 2))

    order = np.random.default_rng(0).permutation(np.flatnonzero(known))
    points = standardiser(features[known], 6)(features)
    _, gamma, penalty = tune(LAPLACIAN, points[order], targets[order])
    cross = np.exp(-gamma * cdist(points, points[order[:110]]))
    gram = cross @ np.linalg.inv(cross[order[:110]] + 1e-4 * np.eye(110)) @ cross.T
    gram += (penalty + 1 - gram.diagonal()[known].mean()) * np.eye(330)
    mean, expected = targets[known].mean(0), []
    for row in range(0, 330, 7):
        rest = order[order != row]
        weights = np.linalg.solve(gram[rest][:, rest], targets[rest] - mean)
        expected.append(mean + gram[row, rest] @ weights)
    found = smoother.out_of_fold(features, np.where(known[:, None], targets, np.nan), known)
    np.testing.assert_allclose(found[::7], expected, atol=2e-3)
