"""Leave-one-out predictions from features, by kernel ridge regression.

Ridge regression gives every leave-one-out prediction from one fit. Past `_LANDMARKS` rows the
kernel is a Nystrom approximation, worked through in blocks: memory does not grow with rows^2.
"""

from collections.abc import Iterator

import numpy as np

_LANDMARKS = 1500
_TRIAL_ROWS = 1000
_BLOCK = 4096
# Kernel sharpness, in units of the mean squared distance; the first is nearly a linear model.
_SHARPNESS = (0.1, 1.0, 2.0, 4.0, 12.0)
_PENALTIES = np.logspace(-2.5, 2, 10)
_OUTLIER = 6.0


def out_of_fold(features: np.ndarray, targets: np.ndarray, known: np.ndarray) -> np.ndarray:
    """`[I, C]`: each row of `targets`, predicted from `features` and the other `known` rows.

    Args:
        features: `[I, D]`, finite, on any scale.
        targets: `[I, C]`; only the known rows are read.
        known: `[I]` booleans.
    """
    return Smoother(features, targets, known).predict(targets)


class Smoother:
    """A kernel and a penalty chosen for `targets`, reusable for similar targets."""

    def __init__(self, features: np.ndarray, targets: np.ndarray, known: np.ndarray) -> None:
        self._known = np.asarray(known, bool)
        rows = np.random.default_rng(0).permutation(np.flatnonzero(self._known))
        self._features = np.asarray(features)
        self._projection = None
        if len(rows) < 3:
            return
        sample = self._features[rows[:_LANDMARKS]].astype(np.float64)
        self._mean, spread = sample.mean(0), sample.std(0)
        varies = spread > 1e-12 * np.abs(self._mean)
        self._scale = varies / np.where(varies, spread, 1) / np.sqrt(2 * max(varies.sum(), 1))
        self._landmarks = self._standardised(sample)
        trial = rows[:_TRIAL_ROWS]
        self._sharpness, penalty = _choose(self._landmarks[: len(trial)], targets[trial])
        values, vectors = np.linalg.eigh(self._kernel(self._landmarks))
        kept = values > 1e-6 * values[-1]
        self._projection = vectors[:, kept] / np.sqrt(values[kept])
        gram = penalty * np.eye(kept.sum())
        for block, basis in self._bases():
            basis = basis[self._known[block]]
            gram += basis.T @ basis
        # In this basis the hat matrix is a plain product.
        self._projection = np.linalg.solve(np.linalg.cholesky(gram), self._projection.T).T

    def predict(self, targets: np.ndarray) -> np.ndarray:
        """Leave-one-out predictions for the known rows, and plain ones for the rest."""
        known = self._known[:, None]
        mean = np.where(known, targets, 0).sum(0, dtype=np.float64) / max(known.sum(), 1)
        centred = np.where(known, targets - mean, 0)
        predictions = np.zeros(centred.shape)
        if self._projection is not None:
            total = sum(kernel.T @ centred[block] for block, kernel in self._kernels())
            weights = self._projection.T @ total
            for block, basis in self._bases():
                leverage = known[block] * (basis**2).sum(1, keepdims=True)
                predictions[block] = (basis @ weights - leverage * centred[block]) / (1 - leverage)
        return (predictions + mean).astype(np.float32)

    def _standardised(self, features: np.ndarray) -> np.ndarray:
        limit = _OUTLIER / np.sqrt(2 * max(np.count_nonzero(self._scale), 1))
        return np.clip((features - self._mean) * self._scale, -limit, limit)

    def _kernel(self, points: np.ndarray) -> np.ndarray:
        return np.exp(-self._sharpness * _squared_distances(points, self._landmarks))

    def _kernels(self) -> Iterator[tuple[slice, np.ndarray]]:
        for start in range(0, len(self._features), _BLOCK):
            block = slice(start, start + _BLOCK)
            yield block, self._kernel(self._standardised(self._features[block]))

    def _bases(self) -> Iterator[tuple[slice, np.ndarray]]:
        return ((block, kernel @ self._projection) for block, kernel in self._kernels())


def _choose(points: np.ndarray, targets: np.ndarray) -> tuple[float, float]:
    """The sharpness and penalty with the least leave-one-out squared error."""
    centred = targets - targets.mean(0)
    distances = _squared_distances(points, points)
    trials = []
    for sharpness in _SHARPNESS:
        values, vectors = np.linalg.eigh(np.exp(-sharpness * distances))
        projected, squares = vectors.T @ centred, vectors**2
        for penalty in _PENALTIES:
            inverse = 1 / (np.maximum(values, 0) + penalty)
            residuals = vectors @ (inverse[:, None] * projected) / (squares @ inverse)[:, None]
            trials.append((float(np.sum(residuals**2)), sharpness, float(penalty)))
    return min(trials)[1:]


def _squared_distances(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    return np.maximum((left**2).sum(1)[:, None] + (right**2).sum(1) - 2 * left @ right.T, 0)
