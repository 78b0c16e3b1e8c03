"""A training state on disk, through Orbax, which commits each save by an atomic rename."""

import logging
import shutil
from pathlib import Path
from typing import Any, TypeVar

import jax
import numpy as np

from jaxcrowd.errors import InputError

FORMAT_VERSION = 1
T = TypeVar("T")


def latest_step(folder: Path) -> int | None:
    """The last complete save; an interrupted one has a suffix after its number."""
    return max((int(path.name) for path in folder.glob("*") if path.name.isdigit()), default=None)


def save(folder: Path, step: int, tree: Any) -> None:
    """Saves a pytree of host arrays, then deletes every other save."""
    item = {"format_version": np.array(FORMAT_VERSION), "arrays": _named_leaves(tree)}
    try:
        _checkpointer().save(folder.resolve() / str(step), item, force=True)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot write a checkpoint in {folder}: {error}") from error
    for path in folder.iterdir():
        if path.name != str(step):
            shutil.rmtree(path, ignore_errors=True)


def restore(folder: Path, step: int, like: T) -> T:
    """The saved arrays, in the structure of `like`."""
    path = folder.resolve() / str(step)
    try:
        item = _checkpointer().restore(path)
        if int(item["format_version"]) > FORMAT_VERSION:
            raise ValueError("its format is newer than this release: upgrade jaxcrowd")
        leaves = [np.asarray(item["arrays"][name]) for name in _named_leaves(like)]
    except Exception as error:  # Orbax and TensorStore raise plain Exceptions.
        raise InputError(
            f"cannot read the checkpoint {path} ({error}); delete it to start this run again"
        ) from error
    return jax.tree.unflatten(jax.tree.structure(like), leaves)


def _named_leaves(tree: Any) -> dict[str, np.ndarray]:
    return {
        jax.tree_util.keystr(path, simple=True, separator="-"): np.asarray(leaf)
        for path, leaf in jax.tree.leaves_with_path(tree)
    }


def _checkpointer() -> Any:
    import orbax.checkpoint as ocp

    logging.getLogger("absl").setLevel(logging.ERROR)
    # Only this process takes part, so it must not wait for the others.
    me = jax.process_index()
    alone = ocp.options.MultiprocessingOptions(primary_host=me, active_processes={me})
    handler = ocp.PyTreeCheckpointHandler(multiprocessing_options=alone, use_ocdbt=False)
    return ocp.Checkpointer(handler, multiprocessing_options=alone)
