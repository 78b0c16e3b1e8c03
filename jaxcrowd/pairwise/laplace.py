"""The uncertainty of scores, from the curvature of the posterior on the graph of comparisons."""

from typing import NamedTuple

import numpy as np
import scipy.sparse

from jaxcrowd.pairwise.counts import PairCounts, signatures

DENSE_ITEMS = 1500
_BLOCK_VALUES = 4_000_000
_DRAWS, _DRAWS_AT_ONCE, _MAX_PRODUCTS = 48, 16, 300


class Covariance(NamedTuple):
    """`[I]` each, of the inverse C of a precision matrix: its `diagonal`, `C 1` and `C v`."""

    diagonal: np.ndarray
    row_sum: np.ndarray
    product: np.ndarray

    def centred(self, group: np.ndarray, members: np.ndarray | bool = True) -> np.ndarray:
        """`[I]`: the variance of each score less the mean of its `group`'s `members [I]`, which
        are whole components."""
        size, own = np.bincount(group, np.ones(len(group)) * members)[group], self.row_sum * members
        return np.maximum(
            self.diagonal - 2 * own / size + np.bincount(group, own)[group] / size**2, 0
        )


def covariance(
    counts: PairCounts,
    curvature: np.ndarray,
    precision: np.ndarray,
    component: np.ndarray,
    vector: np.ndarray,
) -> Covariance:
    """Inverts `diag(precision [I])` plus the Laplacian of the links of `curvature [N]`.

    Components of up to `DENSE_ITEMS` are inverted exactly, those of one size together. Beyond,
    memory follows the comparisons.
    """
    num_items = len(precision)
    links = scipy.sparse.csr_array((curvature, counts[:2]), shape=(num_items, num_items))
    links = links + links.T
    diagonal = links.sum(axis=1) + precision
    sizes = np.bincount(component)[component]
    order = np.lexsort((component, sizes))
    found = np.zeros((3, num_items))
    for size in np.unique(sizes[sizes <= DENSE_ITEMS]).tolist():
        members = order[sizes[order] == size].reshape(-1, size)
        step = max(_BLOCK_VALUES // size**2, 1)
        for items in np.split(members, range(step, len(members), step)):
            part = links[items.ravel()][:, items.ravel()].tocoo()
            blocks = np.zeros((len(items), size, size))
            blocks[part.row // size, part.row % size, part.col % size] = -part.data
            blocks[:, range(size), range(size)] = diagonal[items]
            inverse = np.linalg.inv(blocks)
            product = np.einsum("bij,bj->bi", inverse, vector[items])
            found[:, items] = np.einsum("bii->bi", inverse), inverse.sum(2), product
    if (sizes > DENSE_ITEMS).any():
        items = np.argsort(signatures(counts, num_items), kind="stable")
        items = items[sizes[items] > DENSE_ITEMS]
        found[:, items] = _sampled(
            links[items][:, items], precision[items], component[items], vector[items]
        )
    return Covariance(*found)


def _sampled(
    links: scipy.sparse.csr_array, precision: np.ndarray, component: np.ndarray, vector: np.ndarray
) -> Covariance:
    """A score's variance given the others is exact. That of its mean given the others, usually
    far smaller, is estimated from draws of the posterior, which need only sparse solves."""
    links.sort_indices()
    diagonal = links.sum(axis=1) + precision
    upper = scipy.sparse.triu(links).tocoo()
    root, size = np.sqrt(upper.data), len(diagonal)
    row_sum, product = _solve(links, diagonal, np.stack([np.ones(size), vector], 1), 1e-14).T
    # Each component's level is known exactly, and would be most of the noise.
    level = row_sum / np.bincount(component, row_sum)[component]
    rng, squares = np.random.default_rng(0), np.zeros(size)
    for _ in range(_DRAWS // _DRAWS_AT_ONCE):
        noise = np.empty((size, _DRAWS_AT_ONCE))
        for column in noise.T:
            shock = root * rng.standard_normal(len(root))
            column[:] = np.sqrt(precision) * rng.standard_normal(size)
            column += np.bincount(upper.row, shock, size) - np.bincount(upper.col, shock, size)
            column -= np.bincount(component, level * column)[component]
        squares += np.square(links @ _solve(links, diagonal, noise, 1e-5)).sum(1)
    shared = np.square(links @ level) * np.bincount(component, row_sum)[component]
    return Covariance(1 / diagonal + (squares / _DRAWS + shared) / diagonal**2, row_sum, product)


def _solve(
    links: scipy.sparse.csr_array, diagonal: np.ndarray, targets: np.ndarray, tolerance: float
) -> np.ndarray:
    """Conjugate gradients on `diag(diagonal) - links`, for each column of `targets`."""
    scale = diagonal[:, None]
    solution, residual, direction = np.zeros_like(targets), targets.copy(), targets / scale
    norm = first = np.einsum("ik,ik->k", residual, direction)
    for _ in range(_MAX_PRODUCTS):
        if (norm <= tolerance * first).all():
            break
        product = scale * direction - links @ direction
        length = norm / (np.einsum("ik,ik->k", direction, product) + 1e-300)
        solution += length * direction
        residual -= length * product
        old, norm = norm, np.einsum("ik,ik->k", residual, residual / scale)
        direction = residual / scale + norm / (old + 1e-300) * direction
    return solution
