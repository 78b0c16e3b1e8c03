"""The column space of the features, factored once for all of CRIA's sweeps."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.typing import ArrayLike

from jaxcrowd.annotations import Array
from jaxcrowd.numerics.low_rank import first_order_only
from jaxcrowd.numerics.precision import exact_matmul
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
        coupling: `[rank, rank]` zeros, for traced features only. Its derivative is that of `S`
            off the diagonal, in place of a rotation of `U` and `V`, which has none where singular
            values repeat.
    """

    basis: Array
    complement: Array | None
    singular: Array
    directions: Array
    mean: Array
    constant: Array
    coupling: Array | None = None


def feature_space(features: ArrayLike, *, intercept: bool = True) -> FeatureSpace:
    """Factors `[items, features]` in float64 on the host, since the rank decides the shapes.

    Under `jit`, `vmap` or `grad`, zero columns fill it to the greatest possible rank.
    """
    if isinstance(features, jax.core.Tracer):
        check_shape("features", features, (None, None), "[items, features]")
        return _traced_space(jnp.asarray(features, float), intercept)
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


def _full_width_space(features: jax.Array, intercept: bool) -> FeatureSpace:
    """The host's factors, in shapes that do not depend on the rank."""
    (num_items, num_features), width = features.shape, min(features.shape) + intercept
    sizes = (num_items, width), (width,), (num_features, width), (num_features,), (width,)
    dtype = features.dtype

    # Arrays cross as bits: the callback's thread does not see `jax.enable_x64`, and would round.
    def factor(bits: Array) -> list[np.ndarray]:
        space = feature_space(np.ascontiguousarray(bits).view(dtype), intercept=intercept)
        parts = space.basis, space.singular, space.directions, space.mean, space.constant
        padded = [np.zeros(size, dtype) for size in sizes]
        for target, part in zip(padded, parts, strict=True):
            target[..., : part.shape[-1]] = part
        return [part.view(np.uint32) for part in padded]

    shapes = jax.eval_shape(lambda: [jnp.zeros(size, dtype).view(np.uint32) for size in sizes])
    found = jax.pure_callback(factor, shapes, features.view(np.uint32), vmap_method="sequential")
    basis, *rest = (part.view(dtype) for part in found)
    return FeatureSpace(basis, None, *rest)._replace(coupling=jnp.zeros((width, width)))


_traced_space = jax.custom_jvp(_full_width_space, nondiff_argnums=(1,))


@_traced_space.defjvp
def _traced_space_jvp(
    intercept: bool, primals: tuple[jax.Array], tangents: tuple[jax.Array]
) -> tuple[FeatureSpace, FeatureSpace]:
    """At constant rank. `U` and `V` move only out of their own spans."""
    (features,), (slope,) = primals, tangents
    space = _full_width_space(first_order_only(features), intercept)
    d_mean = slope.mean(axis=0) * intercept
    kept = jnp.asarray(space.singular) > 0
    inverse = kept / jnp.where(kept, space.singular, 1)
    left, right = space.basis * kept, space.directions
    d_left, d_right = exact_matmul(slope - d_mean, right), exact_matmul((slope - d_mean).T, left)
    d_core = exact_matmul(left.T, d_left)
    return space, FeatureSpace(
        basis=(d_left - exact_matmul(left, d_core)) * inverse,
        complement=None,
        singular=jnp.diagonal(d_core),
        directions=(d_right - exact_matmul(right, d_core.T)) * inverse,
        mean=d_mean,
        constant=jnp.zeros_like(space.constant),
        coupling=d_core * (1 - jnp.eye(len(d_core))),
    )
