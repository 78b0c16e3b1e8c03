"""Unfolding a tensor, and shrinking the singular values of an unfolding."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax.typing import ArrayLike

# A Gram matrix squares the condition number: an accelerator's reduced precision is not enough.
exact_matmul = partial(jnp.matmul, precision=jax.lax.Precision.HIGHEST)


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


# On a CPU a batched LAPACK call waits for the thread pool from inside it (jaxlib 0.10), so as many
# such calls at once as there are cores never return. One matrix at a time does not wait.
@jax.custom_batching.sequential_vmap
def _eigh(gram: jax.Array) -> tuple[jax.Array, jax.Array]:
    return jnp.linalg.eigh(gram, symmetrize_input=False)


def svt(matrix: ArrayLike, threshold: ArrayLike) -> Thresholded:
    """Singular value thresholding: the `M` that minimises `|A - M|² / 2 + threshold |M|_*`.

    It takes one `eigh` of the smaller Gram matrix in place of an SVD.

    >>> svt(jnp.diag(jnp.array([4.0, 0.5])), 1.0).value.tolist()
    [[3.0, 0.0], [0.0, 0.0]]
    """
    matrix, threshold = jnp.asarray(matrix, float), jnp.asarray(threshold, float)
    wide = matrix.shape[0] <= matrix.shape[1]
    gram = exact_matmul(matrix, matrix.T) if wide else exact_matmul(matrix.T, matrix)
    eigenvalues, vectors = _eigh(gram)
    singular = jnp.sqrt(jnp.maximum(eigenvalues, 0))
    cut = jnp.minimum(singular, threshold)
    # Subtracting what is cut, rather than adding up what stays, keeps small thresholds accurate.
    share = jnp.where(singular > 0, cut / jnp.where(singular > 0, singular, 1), threshold > 0)
    shrink = jnp.eye(len(gram)) - exact_matmul(vectors * share, vectors.T)
    value = exact_matmul(shrink, matrix) if wide else exact_matmul(matrix, shrink)
    return Thresholded(value, jnp.sum(singular - cut), jnp.sum(cut**2))
