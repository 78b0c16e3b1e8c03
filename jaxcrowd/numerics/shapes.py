"""Shape checks for the array functions."""

from typing import Any

import chex
import jax
import numpy as np


def check_shape(
    name: str, array: Any, shape: tuple, axes: str, *, error: type = ValueError
) -> None:
    """`chex.assert_shape`, raising an `error` that names the argument and its `axes`.

    In `shape`, None is any size, a set is any of its sizes, and `...` is any number of axes.

    >>> check_shape("logits", np.zeros((4, 3)), (None, 3), "[B, K]")
    """
    chex.assert_shape(
        jax.ShapeDtypeStruct(np.shape(array), float),  # chex takes a list for several arrays.
        shape,
        custom_message=f"{name} must be {axes}",
        include_default_message=False,
        exception_type=error,
    )
