"""GeoCrowdNet's regulariser (Ibrahim et al., ICLR 2023)."""

import jax
import jax.numpy as jnp
from jax.typing import ArrayLike

from jaxcrowd.losses.answers import as_float
from jaxcrowd.numerics.lapack import log_determinant
from jaxcrowd.numerics.precision import full_precision
from jaxcrowd.numerics.shapes import check_shape


@full_precision
def log_volume(matrix: ArrayLike, *, ridge: float = 1e-3) -> jax.Array:
    """`log det(X'X + ridge I)` of `X [N, K]`: large where the classes' columns are far apart.

    `X` is a batch's class probabilities, or the stacked confusion matrices. The ridge keeps the
    value finite when a batch lacks a class.

    >>> bool(jnp.allclose(log_volume(2 * jnp.eye(3), ridge=0), 3 * jnp.log(4)))
    True
    """
    columns = as_float(matrix)
    check_shape("matrix", columns, (None, None), "[N, K]")
    gram = columns.T @ columns + ridge * jnp.eye(columns.shape[1])
    return log_determinant(gram)
