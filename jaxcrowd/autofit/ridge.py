"""Ridge regression on consensus scores that can be compared only within groups of items.

Each group has a free intercept. With one group this is the usual regression, and where every group
is a pair it is regression on the differences of their features. Penalties and the kernel's width
maximise the restricted likelihood, since leaving one item out of a pair leaves its score in sight.
"""

import dataclasses
from typing import NamedTuple, Self

import numpy as np
import scipy.linalg
import scipy.sparse

from jaxcrowd.numerics.kernel_ridge import GAUSSIAN, KernelRidge, KernelSetting

# Scores are often close to linear in the features, so these kernels are wider than for classes.
_GAMMAS, _PENALTIES = (0.03, 0.15, 0.7, 3.0), np.geomspace(1e-3, 1e3, 19)
_MIN_RELIABILITY, _UNEXPLAINED_SHARE = 0.1, 0.25


@dataclasses.dataclass(frozen=True)
class NoisyScores:
    """`[items]` each: `value` is the true score plus an error of this `variance`.

    Attributes:
        weight: What a regression should count each for.
        group: Values in different groups have unrelated origins.
        is_checked: Whether gold or a second annotator could show the variance.
    """

    value: np.ndarray
    variance: np.ndarray
    weight: np.ndarray
    group: np.ndarray
    is_checked: np.ndarray

    @classmethod
    def from_posterior(
        cls, mean: np.ndarray, sd: np.ndarray, group: np.ndarray, is_checked: np.ndarray
    ) -> Self:
        """Undoes a label model's shrinkage, which a regression on its scores would inherit.

        An item whose `mean` is NaN gets no weight.
        """
        known = np.isfinite(mean) & np.isfinite(sd)
        centre = mean[known].mean() if known.any() else 0.0
        mean, sd = np.where(known, mean - centre, 0), np.where(known, sd, 0)
        # By the law of total variance, this is the variance of the true scores.
        prior = max(float((mean**2 + sd**2).sum()) / max(known.sum(), 1), 1e-200)
        reliability = np.maximum(1 - sd**2 / prior, _MIN_RELIABILITY)
        variance = sd**2 / reliability
        weight = known / (variance / prior + _UNEXPLAINED_SHARE)
        return cls(centre + mean / reliability, variance, weight, group, is_checked)

    def moved(self, intercept: float, slope: float) -> Self:
        value, variance = intercept + slope * self.value, slope**2 * self.variance
        return dataclasses.replace(self, value=value, variance=variance)

    def __getitem__(self, items: np.ndarray) -> Self:
        return type(self)(*(column[items] for column in vars(self).values()))


class LinearRidge(NamedTuple):
    """`coefficients [D, 1]`."""

    coefficients: np.ndarray

    def predict(self, rows: np.ndarray) -> np.ndarray:
        return rows @ self.coefficients


def tune(points: np.ndarray, scores: NoisyScores) -> KernelSetting:
    """The likeliest Gaussian kernel and penalty; `error` is minus the log-likelihood."""
    contrasts, distances = _Contrasts(scores), GAUSSIAN.distances(points, points).astype(float)
    settings = []
    for gamma in np.array(_GAMMAS) / (distances.mean() + 1e-12):
        gram = contrasts.of(contrasts.of(np.exp(-gamma * distances)).T)
        values, vectors = scipy.linalg.eigh(gram, driver="evd")
        values = np.maximum(values, 0)
        error, penalty = contrasts.likeliest(
            values, values * np.square(vectors.T @ contrasts.targets)[:, 0], _PENALTIES
        )
        settings.append(KernelSetting(error, float(gamma), penalty))
    return min(settings)


def fit_kernel(points: np.ndarray, scores: NoisyScores, setting: KernelSetting) -> KernelRidge:
    contrasts, gamma = _Contrasts(scores), np.array(setting.gamma, np.float32)
    gram = contrasts.of(contrasts.of(GAUSSIAN.matrix(gamma, points.astype(float), points)).T)
    gram[np.diag_indices(len(gram))] += setting.penalty
    try:
        dual = scipy.linalg.cho_solve(scipy.linalg.cho_factor(gram), contrasts.targets)
    except np.linalg.LinAlgError:  # Rounding can outweigh a small penalty.
        return fit_kernel(points, scores, setting._replace(penalty=10 * setting.penalty))
    return KernelRidge(GAUSSIAN, points, contrasts.root * dual, np.zeros(1), gamma)


def fit_linear(points: np.ndarray, scores: NoisyScores) -> LinearRidge:
    """Unlike a kernel, it takes any number of items."""
    contrasts = _Contrasts(scores)
    design = contrasts.of(points)
    values, vectors = scipy.linalg.eigh((design.T @ design).astype(float), driver="evd")
    values, rotated = np.maximum(values, 0), vectors.T @ (design.T @ contrasts.targets)
    penalties = 10 * points.shape[1] * _PENALTIES
    _, penalty = contrasts.likeliest(values, np.square(rotated[:, 0]), penalties)
    return LinearRidge(vectors @ (rotated / (values + penalty)[:, None]))


class _Contrasts:
    """Weighted least squares, with the groups' intercepts projected out."""

    def __init__(self, scores: NoisyScores) -> None:
        weight = scores.weight / max(scores.weight.mean(), 1e-12)
        self._group = np.unique(scores.group, return_inverse=True)[1]
        totals = np.bincount(self._group, weight)
        share = weight / np.maximum(totals, 1e-12)[self._group]
        self._means = scipy.sparse.csr_array((share, (self._group, np.arange(len(share)))))
        self._freedom = np.count_nonzero(weight) - np.count_nonzero(totals)
        self.root = np.sqrt(weight)[:, None]
        self.targets = self.of(scores.value[:, None])

    def of(self, columns: np.ndarray) -> np.ndarray:
        centred = columns - (self._means.astype(columns.dtype) @ columns)[self._group]
        centred *= self.root.astype(columns.dtype)
        return centred

    def likeliest(
        self, values: np.ndarray, explained: np.ndarray, penalties: np.ndarray
    ) -> tuple[float, float]:
        """The least of minus the log-likelihood, with the noise profiled out, and its penalty.

        `values` are the Gram matrix's eigenvalues, and `explained` is each times the square of
        the targets' component along its eigenvector.
        """
        total = float(np.square(self.targets).sum()) + 1e-200
        left = 1 - (explained / total / (values + penalties[:, None])).sum(1)
        volume = np.log1p(values / penalties[:, None]).sum(1)
        errors = (self._freedom * np.log(np.maximum(left, 1e-9)) + volume) / 2
        return float(errors.min()), float(penalties[errors.argmin()])
