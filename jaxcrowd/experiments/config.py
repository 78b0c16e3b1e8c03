"""Loading a config by path or name, and overriding its keys. Imports no JAX."""

import ast
import difflib
import runpy
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from ml_collections import ConfigDict

import jaxcrowd.configs
from jaxcrowd.errors import InputError

_BOOLEANS = {"true": True, "1": True, "false": False, "0": False}


def packaged_configs() -> dict[str, Path]:
    folder = Path(jaxcrowd.configs.__file__).parent
    paths = sorted(folder.glob("*.py"))
    return {path.stem: path for path in paths if not path.stem.endswith(("base", "__"))}


def load_config(name: str, overrides: Mapping[str, Any] | None = None) -> ConfigDict:
    """Runs `get_config()` of a file, or of a packaged config given by its bare name."""
    packaged, path = packaged_configs(), Path(name)
    if not path.is_file():
        if path.parent not in (Path(), Path("configs")) or path.stem not in packaged:
            raise InputError(f"no config {name}{_nearest(path.stem, list(packaged))}")
        path = packaged[path.stem]
    try:
        config = runpy.run_path(str(path))["get_config"]()
        config.lock()
    except Exception as error:  # The file is the user's code.
        raise InputError(
            f"{name} must define a get_config() that returns a ConfigDict: "
            f"{type(error).__name__}: {error}"
        ) from error
    for key, value in (overrides or {}).items():
        _override(config, key, value)
    return config


def flatten(values: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """`(dotted key, value)` for every leaf of nested mappings."""
    for key, value in values.items():
        if isinstance(value, Mapping):
            yield from flatten(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value


def _override(config: ConfigDict, key: str, value: Any) -> None:
    known = dict(flatten(config.to_dict()))
    if key not in known:
        raise InputError(f"unknown config key {key!r}{_nearest(key, list(known))}")
    *parents, leaf = key.split(".")
    for parent in parents:
        config = config[parent]
    kind = config.get_type(leaf)
    try:
        config[leaf] = _parse(value, kind) if isinstance(value, str) else value
    except (ValueError, TypeError, KeyError, SyntaxError) as error:
        raise InputError(f"config key {key!r} takes {kind.__name__}, not {value!r}") from error


def _parse(text: str, kind: type) -> Any:
    if kind is bool:
        return _BOOLEANS[text.lower()]
    if kind in (tuple, list):
        parsed = ast.literal_eval(text or "()")
        return kind(parsed if isinstance(parsed, tuple | list) else [parsed])
    return kind(text)


def _nearest(word: str, known: list[str]) -> str:
    close = difflib.get_close_matches(word, known, n=3)
    if close:
        return f"; did you mean {' or '.join(close)}?"
    return f"; choose from {', '.join(name for name in known if '.' not in name)}"
