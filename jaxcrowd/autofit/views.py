"""Ways to scale features. Which suits the data is not known beforehand, so each is tried."""

from typing import NamedTuple

import numpy as np

from jaxcrowd.learning.steps import Features

TABLE_VIEWS = ("standardised", "whitened", "rooted")
_SAMPLE, _CHUNK = 2048, 4096
_MAX_WIDTH, _MAX_COMPONENTS = 1024, 512
_THUMBNAIL = 16
_LIMIT = 20.0


class View(NamedTuple):
    """A fitted scaling.

    Attributes:
        scaling: `standardised` scales each column. `whitened` adds an arcsinh and partial PCA
            whitening, for columns in unlike units. `rooted` takes signed square roots, keeps the
            columns' relative scales and normalises each row, for embeddings and counts.
            `channels` scales the last axis and keeps the shape, for any network.
        projection: `[columns, components]`, for whitening and for very wide features.
    """

    scaling: str
    shift: np.ndarray
    scale: np.ndarray
    projection: np.ndarray | None = None

    def table(self, values: np.ndarray) -> np.ndarray:
        """`[items, width]` float32."""
        starts = range(0, len(values), _CHUNK)
        return np.concatenate([self._rows(values[first : first + _CHUNK]) for first in starts])

    def for_network(self, values: np.ndarray) -> Features:
        """What the trainer takes. Zero columns let tables of about one width share a program."""
        if self.scaling == "channels":
            return Features(values, self.shift, self.scale)
        table = self.table(values)
        return Features(np.pad(table, [(0, 0), (0, -table.shape[1] % 64)]))

    def _rows(self, values: np.ndarray) -> np.ndarray:
        rows = np.clip((_columns(self.scaling, values) - self.shift) / self.scale, -_LIMIT, _LIMIT)
        if self.scaling == "whitened":
            rows = np.arcsinh(rows)
        if self.projection is not None:
            rows = rows @ self.projection
        if self.scaling == "rooted":
            rows /= np.sqrt(np.square(rows).mean(1, keepdims=True)) + 1e-6
        return rows.astype(np.float32, copy=False)


def is_images(shape: tuple[int, ...]) -> bool:
    """Whether items of this shape are images, `[height, width, channels]`."""
    return len(shape) == 3 and min(shape[:2]) >= _THUMBNAIL and shape[2] <= 4


def fit_view(scaling: str, values: np.ndarray) -> View:
    """Fits the scaling to `values [items, ...]`.

    >>> values = np.array([[1.0, 5.0], [3.0, 5.0]])
    >>> fit_view("standardised", values).table(values).tolist()
    [[-1.0, 0.0], [1.0, 0.0]]
    """
    sample = values[np.random.default_rng(0).permutation(len(values))[:_SAMPLE]]
    shift, variance = _moments(scaling, sample if is_images(values.shape[1:]) else values)
    varies = variance > 0
    if scaling == "rooted":
        variance = np.full_like(variance, variance.mean())
    # A column that never varied is ignored, whatever it holds later.
    scale = np.where(varies, np.sqrt(variance), np.inf)
    view = View(scaling, shift.astype(np.float32), scale.astype(np.float32))
    if scaling == "channels" or (scaling != "whitened" and len(shift) <= _MAX_WIDTH):
        return view
    rows = view.table(sample)
    variances, axes = _principal_axes(rows)
    if scaling == "whitened":
        axes = axes * (variances + 0.1 * variances.mean() + 1e-12) ** -0.25
    spread = np.sqrt(np.square(rows @ axes).mean()) + 1e-12
    return view._replace(projection=(axes / spread).astype(np.float32))


def _columns(scaling: str, values: np.ndarray) -> np.ndarray:
    if scaling == "channels":
        # The last axis of `[items, height, width]` is spatial, not a channel.
        return values.reshape(-1, 1 if values.ndim == 3 else values.shape[-1])
    if is_images(values.shape[1:]):
        values = _thumbnails(values)
    columns = np.asarray(values, np.float32).reshape(len(values), -1)
    return np.sign(columns) * np.sqrt(np.abs(columns)) if scaling == "rooted" else columns


def _moments(scaling: str, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each column's mean and variance, in float64 but a chunk at a time."""
    origin = _columns(scaling, values[:1])[0].astype(float)
    count, total, squares = 0, np.zeros_like(origin), np.zeros_like(origin)
    size = max(1, (1 << 22) // values[0].size)
    for first in range(0, len(values), size):
        columns = _columns(scaling, values[first : first + size]) - origin
        count, total = count + len(columns), total + columns.sum(0)
        squares += np.square(columns).sum(0)
    return origin + total / count, np.maximum(squares / count - (total / count) ** 2, 0)


def _thumbnails(images: np.ndarray) -> np.ndarray:
    for axis in (1, 2):
        edges = np.arange(_THUMBNAIL + 1) * images.shape[axis] // _THUMBNAIL
        sums = np.add.reduceat(images, edges[:-1], axis=axis, dtype=np.float32)
        images = sums / np.diff(edges).astype(np.float32).reshape(-1, *[1] * (3 - axis))
    return images


def _principal_axes(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The largest variances and their `[columns, components]` axes, via the smaller Gram matrix."""
    wide = rows.shape[1] > len(rows)
    squares, axes = np.linalg.eigh(rows @ rows.T if wide else rows.T @ rows)
    squares, axes = np.maximum(squares[-_MAX_COMPONENTS:], 0), axes[:, -_MAX_COMPONENTS:]
    if wide:
        axes = rows.T @ axes / np.sqrt(squares + 1e-4 * squares[-1] + 1e-12)
    return squares / len(rows), axes
