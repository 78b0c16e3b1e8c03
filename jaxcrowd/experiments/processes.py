"""Devices and hosts. The first process alone touches the workdir, and broadcasts to the others."""

import contextlib
import json
import os
import re
from collections.abc import Callable
from typing import Any

import jax
import numpy as np
from jax.experimental.multihost_utils import broadcast_one_to_all

from jaxcrowd.errors import InputError

_CLUSTER = "HOST:PORT,COUNT,INDEX"


def start_devices(distributed: str | None, *, num_seeds: int) -> None:
    """Joins other hosts, or splits the CPU into devices for the seeds. Call before using JAX."""
    if not distributed:
        return split_cpu(num_seeds)
    # Only the first host writes the cache, and its stored programs can hang against the
    # others' newly compiled ones (seen with jax 0.12 on CPUs).
    jax.config.update("jax_enable_compilation_cache", False)
    if distributed == "auto":
        try:
            jax.distributed.initialize()
        except ValueError as error:
            raise InputError(f"no cluster found; pass --distributed={_CLUSTER}") from error
    elif found := re.fullmatch(r"([^,]*),(\d+),(\d+)", distributed):
        address, count, index = found[1], int(found[2]), int(found[3])
        jax.distributed.initialize(address, count, index, cluster_detection_method="deactivate")
    else:
        raise InputError(f"--distributed takes {_CLUSTER}, not {distributed!r}")


def split_cpu(num_seeds: int) -> None:
    """One CPU device a seed, unless the user chose: whole runs parallelise better than steps."""
    if "JAX_NUM_CPU_DEVICES" in os.environ or "device_count" in os.environ.get("XLA_FLAGS", ""):
        return
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    with contextlib.suppress(RuntimeError):  # JAX is running already, as in a notebook.
        jax.config.update("jax_num_cpu_devices", max(1, min(num_seeds, cores or 1)))


def is_first() -> bool:
    return jax.process_index() == 0


def on_first(fn: Callable[..., Any], *args: Any) -> Any:
    """Calls `fn(*args)` in the first process. All get its JSON-able result, or its `InputError`."""
    if jax.process_count() == 1:
        return fn(*args)
    try:
        outcome = {"value": fn(*args) if is_first() else None}
    except InputError as error:
        outcome = {"error": str(error)}
    text = np.frombuffer(json.dumps(outcome).encode(), np.uint8)
    text = broadcast_one_to_all(np.resize(text, int(broadcast_one_to_all(np.int32(len(text))))))
    outcome = json.loads(text.astype(np.uint8).tobytes())
    if "error" in outcome:
        raise InputError(outcome["error"])
    return outcome["value"]
