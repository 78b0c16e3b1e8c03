"""Kernel ridge regression with a Gaussian kernel: on few items, often better than a network."""

from typing import NamedTuple

import numpy as np
import scipy.linalg

_SHARPNESS = (0.2, 1.5, 10.0)
_PENALTIES = np.geomspace(0.003, 30, 9)


class KernelSetting(NamedTuple):
    """The kernel is `exp(-gamma * squared distance)`; `error` is the leave-one-out error."""

    error: float
    gamma: float
    penalty: float


class KernelRidge(NamedTuple):
    """`points [N, D]`, their `coefficients [N, K]`, and the targets' mean `offset [K]`."""

    points: np.ndarray
    coefficients: np.ndarray
    offset: np.ndarray
    gamma: np.ndarray

    def predict(self, rows: np.ndarray) -> np.ndarray:
        similarity = np.exp(-self.gamma * _squared_distances(rows, self.points))
        return similarity.astype(float) @ self.coefficients + self.offset


def tune(points: np.ndarray, targets: np.ndarray) -> KernelSetting:
    """The width and penalty that best predict each row of `targets [N, K]` from the others."""
    distances = _squared_distances(points, points)
    centred = (targets - targets.mean(0)).astype(np.float32)
    settings = []
    for gamma in np.array(_SHARPNESS, np.float32) / (distances.mean() + 1e-12):
        values, vectors = scipy.linalg.eigh(np.exp(-gamma * distances), driver="evd")
        rotated, squared = vectors.T @ centred, np.square(vectors)
        for penalty in _PENALTIES.tolist():
            inverse = 1 / (np.maximum(values, 0) + penalty)
            residuals = vectors @ (inverse[:, None] * rotated) / (squared @ inverse)[:, None]
            error = float(np.square(residuals).mean())
            settings.append(KernelSetting(error, float(gamma), penalty))
    return min(settings)


def fit_kernel(points: np.ndarray, targets: np.ndarray, setting: KernelSetting) -> KernelRidge:
    gamma, offset = np.array(setting.gamma, np.float32), targets.mean(0, dtype=float)
    gram = np.exp(-gamma * _squared_distances(points, points)).astype(float)
    gram[np.diag_indices(len(gram))] = 1 + setting.penalty
    try:
        coefficients = scipy.linalg.cho_solve(scipy.linalg.cho_factor(gram), targets - offset)
    except np.linalg.LinAlgError:  # Rounding can outweigh a small penalty.
        return fit_kernel(points, targets, setting._replace(penalty=10 * setting.penalty))
    return KernelRidge(points, coefficients, offset, gamma)


def _squared_distances(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    distances = -2 * left @ right.T
    distances += np.square(left).sum(1)[:, None]
    distances += np.square(right).sum(1)
    return np.maximum(distances, 0, out=distances)
