"""Saved models: one safetensors file whose header holds versioned JSON. Never pickle."""

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import safetensors
import safetensors.numpy

from jaxcrowd.errors import InputError
from jaxcrowd.io.atomic import atomic_path

_HEADER_KEY = "jaxcrowd"


class Stored(NamedTuple):
    version: int
    arrays: dict[str, np.ndarray]
    info: dict[str, Any]


def save(
    path: str | os.PathLike[str],
    *,
    content: str,
    version: int,
    arrays: Mapping[str, Any],
    info: Mapping[str, Any],
) -> None:
    """Writes `arrays` and the JSON-able `info` atomically."""
    header = json.dumps({"kind": content, "format_version": version, "info": info})
    # safetensors scrambles arrays that are not contiguous.
    tensors = {name: np.asarray(array, order="C") for name, array in arrays.items()}
    with atomic_path(path) as scratch:
        scratch.write_bytes(safetensors.numpy.save(tensors, {_HEADER_KEY: header}))


def load(path: str | os.PathLike[str], *, content: str, version: int) -> Stored:
    """Reads a file of this `content`, of any format version up to `version`."""
    if not Path(path).is_file():
        raise InputError(f"{path}: no such file; expected a saved {content}")
    try:
        with safetensors.safe_open(os.fspath(path), framework="np") as file:
            header = json.loads((file.metadata() or {})[_HEADER_KEY])
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        found_content, found_version = header["kind"], int(header["format_version"])
        info = header["info"]
    except (safetensors.SafetensorError, KeyError, TypeError, ValueError, OSError) as error:
        raise InputError(
            f"{path} is not a saved jaxcrowd {content}, or is truncated or damaged ({error})"
        ) from error
    if found_content != content:
        raise InputError(f"{path} holds a {found_content}, but a {content} is needed here")
    if found_version > version:
        raise InputError(
            f"{path} has format version {found_version}, newer than the {version} that this "
            "release reads: upgrade jaxcrowd"
        )
    return Stored(found_version, arrays, info)
