"""Accelerators multiply float32 matrices to three digits unless told otherwise."""

import functools
from collections.abc import Callable
from typing import ParamSpec, TypeVar

import jax
import jax.numpy as jnp

P = ParamSpec("P")
T = TypeVar("T")

# A Gram matrix squares the condition number: an accelerator's reduced precision is not enough.
exact_matmul = functools.partial(jnp.matmul, precision=jax.lax.Precision.HIGHEST)


def full_precision(fn: Callable[P, T]) -> Callable[P, T]:
    """For code that inverts a Gram matrix, or sums counts and log-likelihoods by a product."""

    @functools.wraps(fn)
    def exact(*args: P.args, **options: P.kwargs) -> T:
        with jax.default_matmul_precision("highest"):
            return fn(*args, **options)

    return exact
