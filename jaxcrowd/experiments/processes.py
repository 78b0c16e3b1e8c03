"""With several hosts, the first process alone touches the workdir and tells the others."""

import json
from collections.abc import Callable
from typing import Any, TypeVar

import jax
import numpy as np

from jaxcrowd.errors import InputError

T = TypeVar("T")


def is_first() -> bool:
    return jax.process_index() == 0


def share(tree: T) -> T:
    """The first process's arrays, in every process; all must pass the same shapes."""
    if jax.process_count() == 1:
        return tree
    from jax.experimental import multihost_utils

    return multihost_utils.broadcast_one_to_all(tree)


def on_first(fn: Callable[[], Any]) -> Any:
    """Calls `fn` in the first process. All get its JSON-able result, or its `InputError`."""
    if jax.process_count() == 1:
        return fn()
    try:
        outcome = {"value": fn() if is_first() else None}
    except InputError as error:
        outcome = {"error": str(error)}
    text = np.frombuffer(json.dumps(outcome).encode(), np.uint8)
    text = share(np.resize(text, int(share(np.int32(len(text))))))
    outcome = json.loads(text.astype(np.uint8).tobytes())
    if "error" in outcome:
        raise InputError(outcome["error"])
    return outcome["value"]
