"""Sets of integer keys. For a million of them, `np.unique` can take longer than a model's fit."""

import numpy as np


def renumbered(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct `keys`, which are not negative, in order; and the place of each key among them.

    >>> [each.tolist() for each in renumbered(np.array([7, 2, 7]))]
    [[2, 7], [1, 0, 1]]
    """
    size = int(keys.max(initial=-1)) + 1
    if size > 8 * keys.size:
        return np.unique(keys, return_inverse=True)
    used = np.zeros(size, bool)
    used[keys] = True
    distinct, place = np.flatnonzero(used), np.empty(size, np.intp)
    place[distinct] = np.arange(len(distinct))
    return distinct.astype(keys.dtype), place[keys]


def unused(keys: np.ndarray, size: int) -> np.ndarray:
    """Those of 0 to `size - 1` that are not among the `keys`.

    >>> unused(np.array([2, -1, 0, 2]), 4).tolist()
    [1, 3]
    """
    return np.flatnonzero(np.isin(np.arange(size), keys, invert=True))


def connected(left: np.ndarray, right: np.ndarray, size: int) -> np.ndarray:
    """`[size]`: a code for each connected group. A key in no pair is a group of its own."""
    from scipy.sparse import coo_array, csgraph  # Here, as `aggregate` starts sooner without SciPy.

    graph = coo_array((np.ones(len(left), bool), (left, right)), shape=(size, size))
    return csgraph.connected_components(graph, directed=False)[1]
