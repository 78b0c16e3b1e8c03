"""Unfolding a tensor, and shrinking the singular values of an unfolding."""

from collections.abc import Sequence
from typing import NamedTuple, NoReturn

import jax
import jax.numpy as jnp
from jax.typing import ArrayLike

from jaxcrowd.numerics.lapack import eigh
from jaxcrowd.numerics.precision import exact_matmul

_Pair = tuple[jax.Array, jax.Array]


class Thresholded(NamedTuple):
    """A low-rank fit, its trace norm, and its squared distance from what it was fitted to."""

    value: jax.Array
    trace_norm: jax.Array
    distance: jax.Array


def unfold(tensor: ArrayLike, mode: int) -> jax.Array:
    """The matrix whose rows are the slices of `tensor` along axis `mode`.

    >>> unfold(jnp.zeros((2, 3, 4)), 1).shape
    (3, 8)
    """
    moved = jnp.moveaxis(jnp.asarray(tensor), mode, 0)
    return moved.reshape(len(moved), -1)


def fold(matrix: ArrayLike, mode: int, shape: Sequence[int]) -> jax.Array:
    """The inverse of `unfold`: the tensor of `shape` whose unfolding is `matrix`."""
    others = list(shape)
    size = others.pop(mode)
    return jnp.moveaxis(jnp.asarray(matrix).reshape(size, *others), 0, mode)


def svt(matrix: ArrayLike, threshold: ArrayLike) -> Thresholded:
    """Singular value thresholding: the `M` that minimises `|A - M|² / 2 + threshold |M|_*`.

    It takes one `eigh` of the smaller Gram matrix in place of an SVD.

    >>> svt(jnp.diag(jnp.array([4.0, 0.5])), 1.0).value.tolist()
    [[3.0, 0.0], [0.0, 0.0]]
    """
    matrix, threshold = jnp.asarray(matrix, float), jnp.asarray(threshold, float)
    wide = matrix.shape[0] <= matrix.shape[1]
    gram = exact_matmul(matrix, matrix.T) if wide else exact_matmul(matrix.T, matrix)
    shrink, trace_norm, distance = _shrinkage(gram, threshold)
    value = exact_matmul(shrink, matrix) if wide else exact_matmul(matrix, shrink)
    return Thresholded(value, trace_norm, distance)


@jax.custom_jvp
def _shrinkage(gram: jax.Array, threshold: jax.Array) -> Thresholded:
    """As `svt`, but the value is the matrix that `A` is multiplied by."""
    return _shrink(*_spectrum(gram), threshold)


def _shrink(singular: jax.Array, vectors: jax.Array, threshold: jax.Array) -> Thresholded:
    cut = jnp.minimum(singular, threshold)
    # Subtracting what is cut, rather than adding up what stays, keeps small thresholds accurate.
    share = jnp.where(singular > 0, cut / jnp.where(singular > 0, singular, 1), threshold > 0)
    shrink = jnp.eye(len(vectors)) - exact_matmul(vectors * share, vectors.T)
    return Thresholded(shrink, jnp.sum(singular - cut), jnp.sum(cut**2))


@_shrinkage.defjvp
def _shrinkage_jvp(primals: _Pair, tangents: _Pair) -> tuple[Thresholded, Thresholded]:
    """The Daleckii-Krein formula for `h(gram)`, with `h(s²) = max(1 - threshold / s, 0)`.

    The derivative of `eigh` divides by the gaps between eigenvalues. The divided differences of
    `h` have a closed form, which is finite at repeated and at zero singular values.
    """
    (gram, threshold), (d_gram, d_threshold) = primals, tangents
    singular, vectors = _spectrum(first_order_only(gram))
    kept = singular > threshold
    inverse = kept / jnp.where(kept, singular, 1)
    high, low = jnp.maximum(singular[:, None], singular), jnp.minimum(singular[:, None], singular)
    both, one = low > threshold, (low <= threshold) & (high > threshold)
    slope = jnp.where(one, high - threshold, both * threshold) / jnp.where(
        one, high - low, jnp.where(both, low, 1)
    )
    differences = slope / jnp.where(both | one, high * (high + low), 1)
    rotated = exact_matmul(vectors.T, exact_matmul(d_gram, vectors))
    inner = differences * rotated - jnp.diag(inverse) * d_threshold
    # A kept singular value that the Gram matrix rounds away harms only the derivative: make it NaN.
    noise = (8 * jnp.finfo(gram.dtype).eps) ** 0.5 * singular.max(initial=0)
    inner *= jnp.where(jnp.any(kept & (singular < noise)), jnp.nan, 1)
    d_squares = jnp.diagonal(rotated)
    return _shrink(singular, vectors, threshold), Thresholded(
        exact_matmul(vectors, exact_matmul(inner, vectors.T)),
        jnp.sum(inverse * d_squares) / 2 - kept.sum() * d_threshold,
        jnp.sum(~kept * d_squares) + 2 * threshold * kept.sum() * d_threshold,
    )


def _spectrum(gram: jax.Array) -> _Pair:
    """The singular values and vectors of the matrix whose Gram matrix this is."""
    eigenvalues, vectors = eigh(gram)
    return jnp.sqrt(jnp.maximum(eigenvalues, 0)), vectors


@jax.custom_jvp
def first_order_only(matrix: jax.Array) -> jax.Array:
    """The identity, inside a rule whose own derivative would be wrong: it raises instead."""
    return matrix


@first_order_only.defjvp
def _refuse(primals: tuple[jax.Array], tangents: tuple[jax.Array]) -> NoReturn:
    raise NotImplementedError("low-rank fits and feature spaces have only first derivatives")
