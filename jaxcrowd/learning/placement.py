"""Where runs and data go: the device mesh, and what fits in a device's memory."""

import math
import os
from typing import Any

import jax
import numpy as np
from jax.sharding import AxisType, Mesh, NamedSharding, PartitionSpec

from jaxcrowd.learning.steps import Plan

RUNS, BATCH = "runs", "batch"


def make_mesh(num_runs: int, batch_size: int) -> Mesh:
    """Runs spread over the devices; where there are devices to spare, each run splits its batch."""
    devices = np.array(jax.devices())
    for_batch = math.gcd(max(len(devices) // num_runs, 1), batch_size)
    if jax.process_count() > 1:
        # Every process must hold a part of every array.
        for_batch = math.gcd(for_batch, len(devices))
        for_runs = len(devices) // for_batch
    else:
        # No more devices than lower the busiest one's share of the runs.
        for_runs = math.ceil(num_runs / math.ceil(num_runs / (len(devices) // for_batch)))
    grid = devices[: for_runs * for_batch].reshape(for_runs, for_batch)
    return Mesh(grid, (RUNS, BATCH), axis_types=(AxisType.Auto,) * 2)


def place(tree: Any, mesh: Mesh, *axes: str) -> Any:
    """Puts host arrays, the same in every process, on the mesh, split along `axes`."""
    sharding = NamedSharding(mesh, PartitionSpec(*axes))

    def put(leaf: Any) -> jax.Array:
        array = np.asarray(leaf)
        return jax.make_array_from_callback(array.shape, sharding, lambda index: array[index])

    return jax.tree.map(put, tree)


def place_runs(tree: Any, mesh: Mesh) -> Any:
    """Splits the leading axis over the devices, repeating the last run to make it even."""

    def pad(leaf: Any) -> np.ndarray:
        array = np.asarray(leaf)
        return np.concatenate([array] + [array[-1:]] * (-len(array) % mesh.shape[RUNS]))

    return place(jax.tree.map(pad, tree), mesh, RUNS)


def fetch_runs(tree: Any, num_runs: int) -> Any:
    """The inverse of `place_runs`, in every process."""
    if jax.process_count() > 1:
        from jax.experimental import multihost_utils

        tree = multihost_utils.process_allgather(tree, tiled=True)
    # A copy, as the device's buffer may be donated to the next step.
    return jax.tree.map(lambda leaf: np.array(leaf)[:num_runs], tree)


def device_memory() -> int:
    """Bytes that one device may use. CPU devices share the machine's memory."""
    statistics = jax.local_devices()[0].memory_stats()
    if statistics and "bytes_limit" in statistics:
        return int(statistics["bytes_limit"])
    has_size = hasattr(os, "sysconf")
    total = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") if has_size else 8 << 30
    return total // (2 * jax.local_device_count())


def convolves_on_cpu(plan: Plan) -> bool:
    return jax.default_backend() == "cpu" and getattr(plan.network, "convolutional", False)


def runs_that_fit(plan: Plan, item_shape: tuple[int, ...]) -> int:
    """How many runs to train at once, from the size of a run's weights and activations."""
    if convolves_on_cpu(plan):
        # One such run already keeps a core busy, and grouped convolutions are slow on a CPU.
        return jax.device_count()

    def variables(batch: jax.Array) -> Any:
        options: Any = {"train": False, "capture_intermediates": True, "mutable": True}
        return plan.network.init(jax.random.key(0), batch, **options)

    batch = jax.ShapeDtypeStruct((plan.batch_size, *item_shape), np.float32)
    floats = sum(leaf.size for leaf in jax.tree.leaves(jax.eval_shape(variables, batch)))
    # Weights have a gradient and two moments, activations a cotangent and temporaries.
    return jax.device_count() * max(1, device_memory() // 2 // (5 * 4 * floats))
