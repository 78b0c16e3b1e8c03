"""Leave-one-out predictions from features, by kernel ridge regression.

Ridge regression gives every leave-one-out prediction from one fit. The kernel is
exp(-sharpness x distance); on large jobs it is a Nystrom approximation through a sample of
landmark rows, so time and memory grow linearly with the rows.
"""

import numpy as np

# There are as many landmarks as keep the basis within this many values, between the two bounds.
_BASIS_VALUES, _LANDMARKS = 60_000_000, (100, 1500)
_TRIAL_ROWS = 1000
_BLOCK = 8192
_SHARPNESS = (0.3, 1.0, 3.0, 9.0)
_PENALTIES = np.logspace(-2, 2, 9)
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
        self._known = np.asarray(known, bool)[:, None]
        self._basis = _basis(np.asarray(features), np.asarray(targets), self._known[:, 0])
        squares = np.einsum("ij,ij->i", self._basis, self._basis)[:, None]
        self._leverage = self._known * np.minimum(squares, 0.999)

    def predict(self, targets: np.ndarray) -> np.ndarray:
        """Leave-one-out predictions for the known rows, and plain ones for the rest."""
        known = np.where(self._known, targets, 0)
        mean = known.sum(0, dtype=np.float64) / max(self._known.sum(), 1)
        centred = ((known - mean) * self._known).astype(np.float32)
        fitted = self._basis @ (self._basis.T @ centred)
        return (fitted - self._leverage * centred) / (1 - self._leverage) + mean.astype(np.float32)


def _basis(features: np.ndarray, targets: np.ndarray, known: np.ndarray) -> np.ndarray:
    """`[I, L]` whose product with its own transpose is the ridge regression's hat matrix."""
    rows = np.random.default_rng(0).permutation(np.flatnonzero(known))[: _LANDMARKS[1]]
    if len(rows) < 3:
        return np.zeros((len(features), 0), np.float32)
    sample = features[rows].astype(np.float64)
    mean, spread = sample.mean(0), sample.std(0)
    varies = spread > 1e-12 * np.abs(mean)
    # Scaled so that the mean squared distance between rows is 1.
    unit = 1 / np.sqrt(2 * max(varies.sum(), 1))

    def standardised(values: np.ndarray) -> np.ndarray:
        scores = (values - mean) * (varies / np.where(varies, spread, 1))
        return unit * np.clip(scores, -_OUTLIER, _OUTLIER)

    sample = standardised(sample)
    sharpness, penalty = _choose(sample[:_TRIAL_ROWS], targets[rows[:_TRIAL_ROWS]])
    landmarks = sample[: np.clip(_BASIS_VALUES // len(features), *_LANDMARKS)]
    kernel = np.exp(-sharpness * _distances(landmarks, landmarks))
    gram = penalty * (kernel + 1e-6 * np.eye(len(kernel)))
    basis = np.empty((len(features), len(landmarks)), np.float32)
    blocks = [slice(start, start + _BLOCK) for start in range(0, len(features), _BLOCK)]
    for block in blocks:
        basis[block] = np.exp(-sharpness * _distances(standardised(features[block]), landmarks))
        kernel = basis[block][known[block]].astype(np.float64)
        gram += kernel.T @ kernel
    gram += 1e-13 * np.trace(gram) * np.eye(len(gram))
    whitening = np.linalg.inv(np.linalg.cholesky(gram)).T
    for block in blocks:
        basis[block] = basis[block] @ whitening
    return basis


def _choose(points: np.ndarray, targets: np.ndarray) -> tuple[float, float]:
    """The sharpness and penalty with the least leave-one-out squared error."""
    centred = targets - targets.mean(0)
    distances = _distances(points, points)
    trials = []
    for sharpness in _SHARPNESS:
        values, vectors = np.linalg.eigh(np.exp(-sharpness * distances))
        projected, squares = vectors.T @ centred, vectors**2
        for penalty in _PENALTIES:
            inverse = 1 / (np.maximum(values, 0) + penalty)
            residuals = vectors @ (inverse[:, None] * projected) / (squares @ inverse)[:, None]
            trials.append((float(np.sum(residuals**2)), sharpness, float(penalty)))
    return min(trials)[1:]


def _distances(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    squares = (left**2).sum(1)[:, None] + (right**2).sum(1) - 2 * left @ right.T
    return np.sqrt(np.maximum(squares, 0))
