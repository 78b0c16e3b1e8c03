"""Standardising the columns of features."""

from collections.abc import Callable

import numpy as np


def standardiser(reference: np.ndarray, limit: float = np.inf) -> Callable[..., np.ndarray]:
    """Maps rows to z-scores of at most `limit`, scaled so that `reference` has unit RMS norm."""
    mean, spread = reference.mean(0, dtype=float), reference.std(0, dtype=float)
    varies = spread > 1e-9 * np.abs(mean)
    spread, norm = np.where(varies, spread, np.inf), np.sqrt(max(varies.sum(), 1))
    return lambda rows: np.clip((rows - mean) / spread, -limit, limit) / norm
