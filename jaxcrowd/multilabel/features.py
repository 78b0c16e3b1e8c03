"""The column space of the features, factored once for all of CRIA's sweeps."""

from typing import NamedTuple

import numpy as np
from jax.typing import ArrayLike

from jaxcrowd.annotations import Array
from jaxcrowd.numerics.shapes import check_shape


class FeatureSpace(NamedTuple):
    """The thin SVD `F - mean = U S V'` without zero singular values; an intercept is in `U`.

    Attributes:
        basis: `[items, rank]`, `U`.
        complement: `[items, items - rank]`, the rest of an orthonormal basis, kept only where
            projecting through it is cheaper.
        singular: `[rank]`, `S`; 0 marks the intercept, which is never penalised.
        directions: `[features, rank]`, `V`.
        mean: `[features]`, zeros without an intercept.
        constant: `[rank]`, the coordinates that every item has from the intercept.
    """

    basis: Array
    complement: Array | None
    singular: Array
    directions: Array
    mean: Array
    constant: Array


def feature_space(features: ArrayLike, *, intercept: bool = True) -> FeatureSpace:
    """Factors `[items, features]` in float64 on the host, since the rank decides the shapes."""
    matrix = np.asarray(features, np.float64)
    check_shape("features", matrix, (None, None), "[items, features]")
    if not matrix.size or not np.isfinite(matrix).all():
        raise ValueError(f"expected finite features [items, features], got shape {matrix.shape}")
    num_items, num_features = matrix.shape
    mean = matrix.mean(axis=0) if intercept else np.zeros(num_features)
    left, singular, right = np.linalg.svd(matrix - mean, full_matrices=False)
    # Features mostly come in float32, whose rounding must not pass for a direction.
    kept = singular > np.finfo(np.float32).eps * np.linalg.norm(matrix)
    basis, singular, directions = left[:, kept], singular[kept], right[kept].T
    constant = np.zeros(len(singular))
    if intercept:
        level = num_items**-0.5
        basis = np.column_stack([basis, np.full(num_items, level)])
        singular, constant = np.append(singular, 0), np.append(constant, level)
        directions = np.pad(directions, ((0, 0), (0, 1)))
    rank, complement = basis.shape[1], None
    if 2 * rank > num_items:
        complement = np.linalg.qr(basis, mode="complete").Q[:, rank:]
    return FeatureSpace(basis, complement, singular, directions, mean, constant)
