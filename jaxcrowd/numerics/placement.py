"""Moving arrays between the host and a mesh of devices, and the memory of a device."""

import contextlib
import functools
import math
import os
import threading
from collections.abc import Callable, Sequence
from typing import Any

import jax
import numpy as np
from jax.sharding import AxisType, Mesh, NamedSharding, PartitionSpec

_MAX_CPU_DEVICES = 8  # Each repeats the work that is not split, on its own copy of the arrays.
_ALL_DEVICES = threading.RLock()
_is_own_split = False


def split_cpu(num_parts: int = _MAX_CPU_DEVICES) -> None:
    """One CPU device for each part of the work, up to the cores, unless the user chose.

    Whole parts parallelise better than single operations, and a scatter not at all.
    """
    global _is_own_split
    if jax.config.values["jax_num_cpu_devices"] > 0 or "device_count" in os.getenv("XLA_FLAGS", ""):
        return
    with contextlib.suppress(RuntimeError):  # JAX is running already, as in a notebook.
        jax.config.update("jax_num_cpu_devices", max(1, min(num_parts, _count_cores())))
        _is_own_split = True


def _count_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def jit_on(mesh: Mesh | None, fn: Callable[..., Any], **options: Any) -> Any:
    """`jax.jit`, remembered. With a CPU device on every core, no operation is split further."""
    is_full = mesh is not None and len(mesh.local_devices) >= _count_cores() > 1
    return _jit(fn, is_full and jax.default_backend() == "cpu", **options)


@functools.cache
def _jit(fn: Callable[..., Any], is_full: bool, **options: Any) -> Any:
    whole = {"xla_disable_hlo_passes": "cpu-parallel-task-assigner"}
    return jax.jit(fn, compiler_options=whole if is_full else None, **options)


def exclusive(mesh: Mesh | None) -> contextlib.AbstractContextManager[Any]:
    """Programs of two threads can each hold a device that the other is waiting for."""
    return _ALL_DEVICES if mesh is not None and mesh.size > 1 else contextlib.nullcontext()


def is_own_split() -> bool:
    """Whether the devices are those of `split_cpu`, and not of the user's choice."""
    return _is_own_split and jax.default_backend() == "cpu"


def make_mesh(devices: Sequence[Any], sizes: dict[str, int]) -> Mesh:
    """A mesh of the first `devices`, with an axis for each name in `sizes`."""
    shape = tuple(sizes.values())
    grid = np.array(devices[: math.prod(shape)]).reshape(shape)
    return Mesh(grid, tuple(sizes), axis_types=(AxisType.Auto,) * len(shape))


def place(tree: Any, mesh: Mesh, *axes: str) -> Any:
    """Puts host arrays, the same in every process, on the mesh, sharded along `axes`."""
    sharding = NamedSharding(mesh, PartitionSpec(*axes))

    def put(leaf: Any) -> jax.Array:
        array = np.asarray(leaf)
        return jax.make_array_from_callback(array.shape, sharding, lambda index: array[index])

    return jax.tree.map(put, tree)


def fetch(tree: Any) -> Any:
    """The inverse of `place`, for a mesh over all processes: whole NumPy arrays in each."""
    if jax.process_count() > 1:
        from jax.experimental import multihost_utils

        tree = multihost_utils.process_allgather(tree, tiled=True)
    # A copy, as the device's buffer may be donated to the next step.
    return jax.tree.map(np.array, tree)


def device_memory() -> int:
    """Bytes that one device may use. CPU devices share the machine's memory."""
    statistics = jax.local_devices()[0].memory_stats()
    if statistics and "bytes_limit" in statistics:
        return int(statistics["bytes_limit"])
    has_size = hasattr(os, "sysconf")
    total = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") if has_size else 8 << 30
    return total // (2 * jax.local_device_count())
