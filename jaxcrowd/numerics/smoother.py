"""Leave-one-out kernel ridge regression by a Nystrom approximation, linear in the rows.

All work on the rows is compiled, a block at a time. The host only tunes on a sample and factors
two matrices of the landmarks' size, which need float64.
"""

import functools
import itertools

import jax
import jax.numpy as jnp
import numpy as np

from jaxcrowd.numerics.kernel_ridge import LAPLACIAN, Kernel, tune
from jaxcrowd.numerics.padding import bucket, pad_rows
from jaxcrowd.numerics.precision import full_precision
from jaxcrowd.numerics.scaling import standardiser

# There are as many landmarks as keep the basis within this many values, between the two bounds.
_BASIS_VALUES, _LANDMARKS = 60_000_000, (128, 1500)
_TUNING_ROWS, _BLOCK, _WIDTH_STEP, _STRIP = 1000, 1024, 128, 512
_MAX_Z_SCORE = 6.0
_JITTER = 1e-4  # On the prior's diagonal: it bounds how far whitening magnifies rounding errors.
_FEW_COLUMNS, _ROUNDING = 16, 4e-6  # The relative error of a squared distance by a product.


class Smoother:
    """The hat matrix of a regression tuned for `targets`, reusable for similar targets.

    Args:
        features: `[I, D]`, finite, on any scale.
        targets: `[I, C]`; only the rows that the booleans `known [I]` mark are read.
    """

    @full_precision
    def __init__(
        self, kernel: Kernel, features: np.ndarray, targets: np.ndarray, known: np.ndarray
    ) -> None:
        self._known = np.asarray(known, bool)[:, None]
        self._basis: list[jax.Array] = []
        self._leverage = np.zeros(self._known.shape, np.float32)
        if self._known.sum() >= 3:
            self._basis, squares = _basis(kernel, np.asarray(features), targets, self._known)
            self._leverage = self._known * np.minimum(squares, 0.999)

    @full_precision
    def predict(self, targets: np.ndarray) -> np.ndarray:
        """Leave-one-out predictions for the known rows, and plain ones for the rest."""
        centred = np.where(self._known, targets, 0).astype(np.float32)
        mean = (centred.sum(0, dtype=float) / max(self._known.sum(), 1)).astype(np.float32)
        centred -= mean * self._known
        if not self._basis:
            return np.zeros_like(centred) + mean
        weights = np.zeros((centred.shape[1], self._basis[0].shape[1]), np.float32)
        for rows, part in zip(self._basis, _blocks(centred), strict=True):
            weights = _add_weights(weights, rows, part)
        fitted = np.concatenate([_fitted(rows, weights) for rows in self._basis])[: len(centred)]
        return (fitted - self._leverage * centred) / (1 - self._leverage) + mean


def out_of_fold(features: np.ndarray, targets: np.ndarray, known: np.ndarray) -> np.ndarray:
    """`[I, C]`: each row of `targets`, predicted from `features` and the other `known` rows."""
    return Smoother(LAPLACIAN, features, targets, known).predict(targets)


def _basis(
    kernel: Kernel, features: np.ndarray, targets: np.ndarray, known: np.ndarray
) -> tuple[list[jax.Array], np.ndarray]:
    """Blocks of rows of `B`, where `B B'` is the hat matrix; and the hat matrix's diagonal."""
    rows = np.random.default_rng(0).permutation(np.flatnonzero(known))[: _LANDMARKS[1]]
    scale_fn = standardiser(features[rows], _MAX_Z_SCORE)
    sample = scale_fn(features[rows])
    _, gamma, penalty = tune(kernel, sample[:_TUNING_ROWS], targets[rows[:_TUNING_ROWS]])
    affordable = round(_BASIS_VALUES / len(features) / _WIDTH_STEP) * _WIDTH_STEP
    landmarks = sample[: np.clip(affordable, *_LANDMARKS)]
    count, width = len(landmarks), -(-len(landmarks) // _WIDTH_STEP) * _WIDTH_STEP

    # Whitened by the prior, the columns are near enough to orthogonal for a float32 Gram matrix.
    prior = _inverse_root(kernel.matrix(gamma, landmarks, landmarks), _JITTER, width)
    centres = jnp.asarray(pad_rows(landmarks.astype(np.float32), width))
    basis, gram = [], jnp.zeros((width, width), np.float32)
    for block, counted in zip(_blocks(features), _blocks(known), strict=True):
        points = scale_fn(block).astype(np.float32)
        design, gram = _design(kernel.power, gamma, points, counted, centres, prior, gram)
        basis.append(design)
    # The variance that the landmarks cannot express counts as noise, as in FITC. Without it a small
    # penalty, which suits the exact kernel, leaves the approximation unregularised.
    sums = np.asarray(gram, float)[:count, :count]
    whitening = _inverse_root(sums, penalty + max(1 - sums.trace() / known.sum(), 0), width)
    squares = []
    for index, design in enumerate(basis):
        basis[index], own = _whitened(design, whitening)
        squares.append(own)
    return basis, np.concatenate(squares)[: len(features)]


def _blocks(array: np.ndarray) -> list[np.ndarray]:
    """Of one shape: the last is padded."""
    size = min(bucket(max(len(array), _WIDTH_STEP)), _BLOCK)
    *full, last = np.split(array, range(size, len(array), size))
    return [*full, pad_rows(last, size)]


def _inverse_root(lower: np.ndarray, ridge: float, width: int) -> jax.Array:
    """Upper triangular `U`, padded to `width`: `U U' = (A + ridge I)^-1`, from A's `lower` half."""
    import scipy.linalg  # Here, as `aggregate` starts sooner without SciPy.

    try:
        root = scipy.linalg.cholesky(lower + ridge * np.eye(len(lower)), lower=True)
    except np.linalg.LinAlgError:  # Rounding can outweigh a small ridge.
        return _inverse_root(lower, 10 * ridge, width)
    inverse = scipy.linalg.lapack.dtrtri(root, lower=True)[0].T.astype(np.float32)
    return jnp.asarray(np.pad(inverse, (0, width - len(lower))))


def _strips(width: int) -> list[tuple[int, int]]:
    """XLA has no triangular product, but strips of columns can skip most of the zeros."""
    return list(itertools.pairwise([*range(0, width, _STRIP), width]))


def _times_upper(rows: jax.Array, upper: jax.Array) -> jax.Array:
    parts = [rows[:, :end] @ upper[:end, start:end] for start, end in _strips(len(upper))]
    return jnp.hstack(parts)


def _squared_distances(left: jax.Array, right: jax.Array) -> jax.Array:
    if left.shape[1] <= _FEW_COLUMNS:  # Here rows lie close, and a product would lose their gaps.
        gaps = (jnp.square(a[:, None] - b) for a, b in zip(left.T, right.T, strict=True))
        return sum(gaps, jnp.zeros((len(left), len(right)), left.dtype))
    norms = jnp.square(left).sum(1)[:, None] + jnp.square(right).sum(1)
    squares = norms - 2 * left @ right.T
    # A root would magnify the rounding error of a point's distance from itself.
    return jnp.where(squares > _ROUNDING * norms, squares, 0)


@functools.partial(jax.jit, static_argnames="power", donate_argnames="gram")
def _design(
    power: int,
    gamma: float,
    points: jax.Array,
    counted: jax.Array,
    landmarks: jax.Array,
    prior: jax.Array,
    gram: jax.Array,
) -> tuple[jax.Array, jax.Array]:
    """A block of the design matrix, and the lower triangle of `gram` with its `counted` rows."""
    squares = _squared_distances(points, landmarks)
    design = _times_upper(jnp.exp(-gamma * (jnp.sqrt(squares) if power == 1 else squares)), prior)
    columns = (design * counted).T
    for start, end in _strips(len(gram)):
        gram = gram.at[start:, start:end].add(columns[start:] @ design[:, start:end])
    return design, gram


@functools.partial(jax.jit, donate_argnames="design")
def _whitened(design: jax.Array, whitening: jax.Array) -> tuple[jax.Array, jax.Array]:
    rows = _times_upper(design, whitening)
    return rows, jnp.square(rows).sum(1, keepdims=True)


_add_weights = jax.jit(lambda weights, rows, targets: weights + targets.T @ rows)
_fitted = jax.jit(lambda rows, weights: rows @ weights.T)
