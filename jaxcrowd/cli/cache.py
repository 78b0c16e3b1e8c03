"""JAX's persistent compilation cache, which commands turn on and the library leaves alone."""

import os
import warnings
from pathlib import Path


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
