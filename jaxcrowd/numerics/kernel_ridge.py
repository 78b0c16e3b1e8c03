"""Kernel ridge regression, with the kernel's width and the penalty chosen by leave-one-out error.

`fit_kernel` solves it exactly, to predict new rows; `smoother` has it for many rows.
"""

from typing import NamedTuple

import numpy as np


class Kernel(NamedTuple):
    """`exp(-gamma * distance ** power)`, and the grid of gammas and penalties to search.

    If `relative`, the grid's gammas are divided by the mean of `distance ** power`.
    """

    power: int
    gammas: np.ndarray
    penalties: np.ndarray
    relative: bool

    def distances(self, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        squares = -2 * left @ right.T
        squares += np.square(left).sum(1)[:, None]
        squares += np.square(right).sum(1)
        np.maximum(squares, 0, out=squares)
        squares **= self.power / 2
        return squares

    def matrix(self, gamma: float | np.ndarray, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        exponents = self.distances(left, right)
        exponents *= -gamma
        return np.exp(exponents, out=exponents)


GAUSSIAN = Kernel(2, np.array([0.2, 1.5, 10], np.float32), np.geomspace(0.003, 30, 9), True)
LAPLACIAN = Kernel(1, np.array([0.3, 1, 3, 9]) / np.sqrt(2), np.logspace(-2, 2, 9), False)


class KernelSetting(NamedTuple):
    """A point of the grid, and its mean squared leave-one-out `error`."""

    error: float
    gamma: float
    penalty: float


class KernelRidge(NamedTuple):
    """`points [N, D]`, their dual `coefficients [N, K]`, and the targets' mean `offset [K]`."""

    kernel: Kernel
    points: np.ndarray
    coefficients: np.ndarray
    offset: np.ndarray
    gamma: np.ndarray

    def predict(self, rows: np.ndarray) -> np.ndarray:
        similarity = self.kernel.matrix(self.gamma, rows, self.points)
        return similarity.astype(float) @ self.coefficients + self.offset


def tune(kernel: Kernel, points: np.ndarray, targets: np.ndarray) -> KernelSetting:
    """The setting that best predicts each row of `targets [N, K]` from the other rows."""
    import scipy.linalg  # Here, as `aggregate` starts sooner without SciPy.

    distances = kernel.distances(points, points)
    centred = (targets - targets.mean(0)).astype(np.float32)
    gammas = kernel.gammas / (distances.mean() + 1e-12 if kernel.relative else 1)
    # SciPy and NumPy each have a BLAS, whose idle threads spin: taking turns would halve the speed.
    grams = (np.exp(-gamma * distances, dtype=np.float32) for gamma in gammas.tolist())
    spectra = [scipy.linalg.eigh(gram, driver="evd") for gram in grams]
    settings = []
    for gamma, (values, vectors) in zip(gammas.tolist(), spectra, strict=True):
        inverse = 1 / (np.maximum(values, 0)[:, None] + kernel.penalties.astype(values.dtype))
        rotated, diagonals = vectors.T @ centred, np.square(vectors) @ inverse
        for penalty, own, diagonal in zip(kernel.penalties, inverse.T, diagonals.T, strict=True):
            residuals = vectors @ (own[:, None] * rotated) / diagonal[:, None]
            error = float(np.square(residuals).mean())
            settings.append(KernelSetting(error, gamma, float(penalty)))
    return min(settings)


def fit_kernel(
    kernel: Kernel, points: np.ndarray, targets: np.ndarray, setting: KernelSetting
) -> KernelRidge:
    import scipy.linalg  # Here, as `aggregate` starts sooner without SciPy.

    gamma, offset = np.array(setting.gamma, np.float32), targets.mean(0, dtype=float)
    gram = kernel.matrix(gamma, points, points).astype(float)
    gram[np.diag_indices(len(gram))] = 1 + setting.penalty
    try:
        coefficients = scipy.linalg.cho_solve(scipy.linalg.cho_factor(gram), targets - offset)
    except np.linalg.LinAlgError:  # Rounding can outweigh a small penalty.
        return fit_kernel(kernel, points, targets, setting._replace(penalty=10 * setting.penalty))
    return KernelRidge(kernel, points, coefficients, offset, gamma)
