"""Rounding sizes up, so that data of about the same size shares one compiled program."""

import jax
import numpy as np


def bucket(size: int) -> int:
    """The padded size: the next power of two, or above 16,384 the next eighth of one.

    >>> [bucket(n) for n in (1, 807, 8070, 70_000, 10_000_000)]
    [16, 1024, 8192, 81920, 10485760]
    """
    if size <= 16:
        return 16
    power = 1 << (size - 1).bit_length()
    step = power if power <= 1 << 14 else power // 8
    return -(-size // step) * step


def pad_rows(array: np.ndarray | jax.Array, size: int, fill: float = 0) -> np.ndarray:
    """A copy of `array` with rows of `fill` appended, up to `size` rows.

    >>> pad_rows(np.array([4, 5]), 4, fill=-1).tolist()
    [4, 5, -1, -1]
    """
    widths = [(0, size - len(array))] + [(0, 0)] * (array.ndim - 1)
    return np.pad(array, widths, constant_values=fill)
