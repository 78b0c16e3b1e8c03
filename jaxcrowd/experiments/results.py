"""The JSON files of a workdir, and tables of mean and spread."""

import importlib.metadata
import json
import math
import platform
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from jaxcrowd.errors import InputError
from jaxcrowd.experiments.config import flatten
from jaxcrowd.io.atomic import atomic_path

FORMAT_VERSION = 1


def write_json(path: Path, content: Mapping[str, Any]) -> None:
    """Writes atomically, with the format version; a number that is not finite becomes null."""
    with atomic_path(path) as scratch:
        scratch.parent.mkdir(parents=True, exist_ok=True)
        text = json.dumps(plain({"format_version": FORMAT_VERSION, **content}), indent=1)
        scratch.write_text(text + "\n", encoding="utf-8")


def read_json(path: Path) -> dict[str, Any] | None:
    """What `write_json` wrote, or None if there is no such file."""
    if not path.is_file():
        return None
    try:
        content = json.loads(path.read_text(encoding="utf-8"))
        version = int(content.pop("format_version"))
    except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
        raise InputError(f"{path} is damaged or not jaxcrowd's; use another workdir") from error
    if version > FORMAT_VERSION:
        raise InputError(f"{path} has the newer format version {version}: upgrade jaxcrowd")
    return content


def plain(value: Any) -> Any:
    """As JSON would give it back."""
    if isinstance(value, np.ndarray | np.generic) or hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): plain(entry) for key, entry in value.items()}
    if isinstance(value, list | tuple):
        return [plain(entry) for entry in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def claim_workdir(workdir: Path, config: Mapping[str, Any]) -> None:
    """Records the config, or refuses one that differs from that of the run already there."""
    stored = read_json(workdir / "config.json")
    if stored is None:
        write_json(workdir / "config.json", {"config": config})
        return
    old, new = dict(flatten(stored.get("config", {}))), dict(flatten(plain(config)))
    # A key that a later release has added does not make an old workdir another experiment.
    changes = [
        f"{key} was {old[key]!r}, now {new.get(key)!r}"
        for key in old
        if old[key] != new.get(key) and key != "checkpoint_seconds"
    ]
    if changes:
        more = f" and {len(changes) - 5} more" if len(changes) > 5 else ""
        raise InputError(
            f"{workdir} holds a run with another config ({'; '.join(changes[:5])}{more}); "
            "use another workdir"
        )


def versions() -> dict[str, str]:
    packages = ("jaxcrowd", "jax", "jaxlib", "flax", "optax", "numpy")
    found = {name: importlib.metadata.version(name) for name in packages}
    return {"python": platform.python_version(), **found}


def mean_and_spread(values: Sequence[float], *, scale: float = 100, digits: int = 2) -> str:
    """The mean and the sample standard deviation; by default, shares as percentages.

    >>> mean_and_spread([0.5, 0.7]), mean_and_spread([0.5])
    ('60.00 ± 14.14', '50.00')
    """
    scaled = scale * np.array(values, float)
    spread = f" ± {scaled.std(ddof=1):.{digits}f}" if len(scaled) > 1 else ""
    return f"{scaled.mean():.{digits}f}{spread}"


def markdown_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """A table with aligned columns, so that it also reads well in a terminal."""
    lines = [list(header), *map(list, rows)]
    widths = [max(3, *map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    return "\n".join("| " + " | ".join(map(str.ljust, line, widths)) + " |" for line in lines)
