"""The caches of traced and compiled programs, which commands turn on and the library leaves."""

import contextlib
import hashlib
import os
import warnings
from pathlib import Path

from jaxcrowd.errors import InputError
from jaxcrowd.io.atomic import atomic_path


def enable_compilation_cache() -> None:
    """Keeps compiled programs between runs, if there is somewhere to keep them.

    `JAX_COMPILATION_CACHE_DIR` chooses the folder; `JAX_ENABLE_COMPILATION_CACHE=0` opts out.
    """
    import jax

    if not jax.config.values["jax_enable_compilation_cache"]:
        return
    # A cache that is full, read-only or damaged costs time, but is no fault of the run.
    warnings.filterwarnings("ignore", "Error (reading|writing) persistent compilation cache")
    if not jax.config.values["jax_compilation_cache_dir"]:
        try:
            home = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
            folder = Path(home, "jaxcrowd", "compiled")
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        except (OSError, RuntimeError):
            return
        jax.config.update("jax_compilation_cache_dir", str(folder))
    if "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS" not in os.environ:
        jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)


def enable_trace_cache() -> None:
    """Keeps traced programs beside the compiled ones, if those are in a local folder."""
    import jax

    from jaxcrowd.numerics import exporting

    folder = jax.config.values["jax_compilation_cache_dir"]
    if jax.config.values["jax_enable_compilation_cache"] and folder and "://" not in folder:
        with contextlib.suppress(OSError):
            exporting.keep_in(TraceFolder(Path(folder, "traced"), Path(__file__).parents[1]))


class TraceFolder:
    """A file for each key and state of the code in `package`, which starts with its checksum."""

    def __init__(self, folder: Path, package: Path) -> None:
        # Naming one file raises where there are no sources, whose checksum would never change.
        sources = [package / "__init__.py", *sorted(package.rglob("*.py"))]
        self._folder, self._code = folder, _digest(b"".join(map(Path.read_bytes, sources)))

    def get(self, key: str) -> bytes | None:
        try:
            checksum, _, content = self._path(key).read_bytes().partition(b"\n")
        except OSError:
            return None
        return content if checksum == _digest(content) else None

    def put(self, key: str, content: bytes) -> None:
        with contextlib.suppress(OSError, InputError):
            self._folder.mkdir(parents=True, exist_ok=True)
            with atomic_path(self._path(key)) as scratch:
                scratch.write_bytes(_digest(content) + b"\n" + content)

    def _path(self, key: str) -> Path:
        return self._folder / _digest(self._code + key.encode()).decode()


def _digest(content: bytes) -> bytes:
    return hashlib.sha256(content).hexdigest().encode()
