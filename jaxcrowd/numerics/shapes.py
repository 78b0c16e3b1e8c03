"""Shape checks for the array functions."""

from typing import Any

import chex
import jax
import numpy as np


def check_shape(name: str, array: Any, shape: tuple[Any, ...], axes: str) -> None:
    """`chex.assert_shape`, raising a `ValueError` that names the argument and its `axes`.

    In `shape`, None is any size, a set is any of its sizes, and `...` is any number of axes.

    >>> check_shape("logits", np.zeros((4, 3)), (None, 3), "[B, K]")
    """
    chex.assert_shape(
        jax.ShapeDtypeStruct(np.shape(array), float),  # chex takes a list for several arrays.
        shape,
        custom_message=f"{name} must have shape {axes}",
        include_default_message=False,
        exception_type=ValueError,
    )
