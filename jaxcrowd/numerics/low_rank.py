"""Unfolding a tensor, and shrinking the singular values of an unfolding."""

from collections.abc import Sequence
from functools import partial

import jax
import jax.numpy as jnp
from jax.typing import ArrayLike

# A Gram matrix squares the condition number: an accelerator's reduced precision is not enough.
exact_matmul = partial(jnp.matmul, precision=jax.lax.Precision.HIGHEST)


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


def shrinkage(gram: jax.Array, threshold: ArrayLike) -> tuple[jax.Array, jax.Array]:
    """From `A A'`, the symmetric `S` for which `S A` is `svt(A)`, and the trace norm of that."""
    eigenvalues, vectors = jnp.linalg.eigh(gram, symmetrize_input=False)
    singular = jnp.sqrt(jnp.maximum(eigenvalues, 0))
    kept = jnp.maximum(singular - threshold, 0)
    # What is removed is at most the threshold, so rounding stays small when that is small.
    removed = jnp.where(kept > 0, threshold / jnp.where(kept > 0, singular, 1), threshold > 0)
    return jnp.eye(len(gram)) - exact_matmul(vectors * removed, vectors.T), kept.sum()


def svt(matrix: ArrayLike, threshold: ArrayLike) -> tuple[jax.Array, jax.Array]:
    """Singular value thresholding: the `M` that minimises `|A - M|² / 2 + threshold |M|_*`.

    It takes one `eigh` of the smaller Gram matrix in place of an SVD.

    Returns:
        `M` and its trace norm.

    >>> svt(jnp.diag(jnp.array([4.0, 0.5])), 1.0)[0].tolist()
    [[3.0, 0.0], [0.0, 0.0]]
    """
    matrix = jnp.asarray(matrix, float)
    if matrix.shape[0] <= matrix.shape[1]:
        shrink, norm = shrinkage(exact_matmul(matrix, matrix.T), threshold)
        return exact_matmul(shrink, matrix), norm
    shrink, norm = shrinkage(exact_matmul(matrix.T, matrix), threshold)
    return exact_matmul(matrix, shrink), norm
