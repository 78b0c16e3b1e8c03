"""A large job cut into tiles of consecutive items, which the devices share out.

A model is written for one tile, which is an ordinary `Annotations`; a job that is not cut is its
own single tile. A pass then keeps its `[I, K]` arrays in a CPU's cache, and devices exchange only
sums by annotator.
"""

import dataclasses
from collections.abc import Callable
from typing import Any, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jax.sharding import Mesh, PartitionSpec

from jaxcrowd.annotations import Annotations
from jaxcrowd.numerics.placement import make_mesh, place, split_cpu

Totals = TypeVar("Totals")

_TILE_ANSWERS = 250_000
_MAX_TILES, _MAX_PADDING = 4096, 1.5
_MATRIX_ENTRIES = 20_000_000  # Each device holds several copies of the annotators' tables.


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class Tiled(Annotations):
    """The `t`th of `num_tiles` equal parts of the rows is about the `t`th part of the items."""

    num_tiles: int = dataclasses.field(metadata={"static": True})
    mesh: Mesh = dataclasses.field(metadata={"static": True})


def count_tiles(annotations: Annotations) -> int:
    return getattr(annotations, "num_tiles", 1)


def cut(a: Annotations) -> Tiled | None:
    """Padded, and on the devices. None if the job is small, or its tiles would be too uneven.

    If JAX has not run yet, a CPU is split into devices for the tiles.
    """
    most_tiles, most_devices = _limits(a)
    if most_tiles < 2:
        return None
    if most_devices > 1:
        split_cpu()
    if not jax.sharding.get_abstract_mesh().empty:  # `shard_map` takes no other than the caller's.
        return None
    devices = jax.local_devices()[:most_devices]
    per_device = most_tiles // len(devices) if jax.default_backend() == "cpu" else 1
    if (wanted := per_device * len(devices)) < 2:
        return None
    num_items = _rounded(-(-a.num_items // wanted))
    num_tiles = len(devices) * -(-a.num_items // (num_items * len(devices)))
    item, annotator, label = (np.asarray(c, np.int32) for c in (a.item, a.annotator, a.label))
    # Sixteen-bit keys get NumPy's radix sort. Padding may have any codes.
    keys = (item // num_items).clip(0, num_tiles - 1).astype(np.uint16)
    sizes = np.bincount(keys, minlength=num_tiles)
    num_rows = _rounded(int(sizes.max()))
    if num_tiles * num_rows > _MAX_PADDING * len(label):
        return None
    # Within a tile, answers in order of annotator go through those tables from end to end.
    ranges = (1 << 16) // num_tiles
    keys *= ranges
    keys += (annotator // -(-a.num_annotators // ranges)).clip(0, ranges - 1).astype(np.uint16)
    parts = np.split(np.argsort(keys, kind="stable"), np.cumsum(sizes)[:-1])

    def arranged(column: np.ndarray, fill: int) -> np.ndarray:
        rows = np.full((num_tiles, num_rows), fill, np.int32)
        for row, part in zip(rows, parts, strict=True):
            row[: len(part)] = column[part]
        return rows.ravel()

    mesh = make_mesh(devices, {"tiles": len(devices)})
    filled = (item, 0), (annotator, 0), (label, -1)
    item, annotator, label = (place(arranged(*each), mesh, "tiles") for each in filled)
    axes = num_tiles * num_items, a.num_annotators, a.num_classes
    return Tiled(item, annotator, label, *axes, num_tiles, mesh)


def _limits(a: Annotations) -> tuple[int, int]:
    """The most tiles and devices. A tile also passes over a row for each annotator and class."""
    rows = max(a.num_annotators * a.num_classes, 1)
    num_tiles = min(len(a.label) // max(_TILE_ANSWERS, rows), a.num_items, _MAX_TILES)
    return num_tiles, min(num_tiles, max(_MATRIX_ENTRIES // (rows * a.num_classes), 1))


def _rounded(size: int) -> int:
    """Up by at most a sixteenth, so that jobs of nearly one size share a program."""
    step = max(1 << size.bit_length() >> 5, 1)
    return -(-size // step) * step


def sweep(
    tile_fn: Callable[[Totals, Annotations, Any], tuple[Totals, Any]],
    totals: Totals,
    annotations: Annotations,
    rows: Any = None,
) -> tuple[Totals, Any]:
    """One pass: `totals, found = tile_fn(totals, tile, its part of rows)`, and `found` joined.

    `totals` start at zero, as each device keeps its own. `rows` and `found` are pytrees whose
    arrays are split evenly among the tiles, as `[I, ...]` is.
    """
    if not isinstance(a := annotations, Tiled):
        return tile_fn(totals, a, rows)
    size, mesh = a.num_items // a.num_tiles, a.mesh

    def step(totals: Totals, parts: Any) -> tuple[Totals, Any]:
        first, (item, annotator, label), own = parts
        local = jnp.maximum(item - first, 0)
        tile = Annotations(local, annotator, label, size, a.num_annotators, a.num_classes)
        return tile_fn(totals, tile, own)

    def on_device(first: jax.Array, *whole: Any) -> tuple[Totals, Any]:
        parts = jax.tree.map(lambda x: x.reshape(len(first), -1, *x.shape[1:]), whole)
        own, found = jax.lax.scan(step, totals, (first, *parts))
        found = jax.tree.map(lambda x: x.reshape(-1, *x.shape[2:]), found)
        return jax.lax.psum(own, mesh.axis_names), found

    split = PartitionSpec(*mesh.axis_names)
    specs: dict[str, Any] = {"in_specs": split, "out_specs": (PartitionSpec(), split)}
    over_devices = jax.shard_map(on_device, mesh=mesh, check_vma=False, **specs)
    return over_devices(jnp.arange(a.num_tiles) * size, (a.item, a.annotator, a.label), rows)


def summed(
    tile_fn: Callable[[Annotations, Any], tuple[Totals, Any]], annotations: Annotations, rows: Any
) -> tuple[Totals, Any]:
    """A `sweep` in which each tile gives its own totals, which are added up."""
    if count_tiles(annotations) == 1:
        return tile_fn(annotations, rows)

    def stacked(tile: Annotations, own: Any) -> Any:
        totals, found = tile_fn(tile, own)
        return jax.tree.map(lambda array: array[None], totals), found

    totals, found = mapped(stacked, annotations, rows)
    return jax.tree.map(lambda array: array.sum(0), totals), found


def mapped(tile_fn: Callable[[Annotations, Any], Any], annotations: Annotations, rows: Any) -> Any:
    """A `sweep` without totals."""
    return sweep(lambda _, tile, own: (None, tile_fn(tile, own)), None, annotations, rows)[1]
