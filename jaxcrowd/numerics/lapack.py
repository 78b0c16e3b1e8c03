"""Factorisations that are safe under `vmap`.

On a CPU a batched LAPACK call waits for the thread pool from inside it (jaxlib 0.10), so as many
such calls at once as there are cores never return. One matrix at a time does not wait.
"""

import jax
import jax.numpy as jnp

from jaxcrowd.numerics.precision import exact_matmul


@jax.custom_batching.sequential_vmap
def eigh(gram: jax.Array) -> tuple[jax.Array, jax.Array]:
    return jnp.linalg.eigh(gram, symmetrize_input=False)


def log_determinant(gram: jax.Array) -> jax.Array:
    """Of a positive definite matrix."""
    return _with_inverse(gram)[0]


# `sequential_vmap` has no reverse mode, so the derivatives are given, in terms of the inverse.
@jax.custom_jvp
def _with_inverse(gram: jax.Array) -> tuple[jax.Array, jax.Array]:
    def factored(gram: jax.Array) -> tuple[jax.Array, jax.Array]:
        root, identity = jnp.linalg.cholesky(gram), jnp.eye(len(gram), dtype=gram.dtype)
        undone = jax.lax.linalg.triangular_solve(root, identity, lower=True)
        return 2 * jnp.log(jnp.diagonal(root)).sum(), exact_matmul(undone.T, undone)

    is_cpu = jax.default_backend() == "cpu"
    return (jax.custom_batching.sequential_vmap(factored) if is_cpu else factored)(gram)


@_with_inverse.defjvp
def _derivatives(
    primals: tuple[jax.Array], tangents: tuple[jax.Array]
) -> tuple[tuple[jax.Array, jax.Array], tuple[jax.Array, jax.Array]]:
    (value, inverse), (change,) = _with_inverse(*primals), tangents
    of_inverse = -exact_matmul(exact_matmul(inverse, change), inverse)
    return (value, inverse), (jnp.sum(inverse * change), of_inverse)
