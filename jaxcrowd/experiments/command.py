"""What `jaxcrowd.main` and the sweeps share: `--config.KEY=VALUE` flags and device set-up."""

import argparse
import os
import sys
from collections.abc import Callable, Sequence

from jaxcrowd.errors import InputError

_PREFIX = "--config."


def parse_flags(
    parser: argparse.ArgumentParser, argv: Sequence[str] | None
) -> tuple[argparse.Namespace, dict[str, str]]:
    """The parser's own flags, and the config overrides."""
    parser.allow_abbrev = False
    parser.epilog = "Any config key can be overridden: --config.KEY=VALUE."
    parser.add_argument(
        "--distributed",
        nargs="?",
        const="auto",
        metavar="HOST:PORT,COUNT,INDEX",
        help="join other hosts; with no value, as Slurm or the TPU VM describes them",
    )
    words, own, overrides = list(sys.argv[1:] if argv is None else argv), [], {}
    while words:
        word = words.pop(0)
        if not word.startswith(_PREFIX):
            own.append(word)
            continue
        key, has_value, value = word.removeprefix(_PREFIX).partition("=")
        if not has_value:
            value = words.pop(0) if words and not words[0].startswith("--") else "true"
        overrides[key] = value
    return parser.parse_args(own), overrides


def start_devices(distributed: str | None, *, num_seeds: int) -> None:
    """Joins other hosts, or splits the CPU into devices for the seeds. Call before using JAX."""
    import jax

    if distributed:
        # Only the first host writes the cache, and its stored programs can hang against the
        # others' newly compiled ones (seen with jax 0.12 on CPUs).
        jax.config.update("jax_enable_compilation_cache", False)
    if distributed == "auto":
        try:
            jax.distributed.initialize()
        except ValueError as error:
            raise InputError(
                "no cluster found; pass --distributed=HOST:PORT,COUNT,INDEX"
            ) from error
    elif distributed:
        address, *numbers = distributed.split(",")
        if len(numbers) != 2 or not all(map(str.isdigit, numbers)):
            raise InputError(f"--distributed takes HOST:PORT,COUNT,INDEX, not {distributed!r}")
        count, index = map(int, numbers)
        jax.distributed.initialize(address, count, index, cluster_detection_method="deactivate")
    else:
        split_cpu(num_seeds)


def split_cpu(num_seeds: int) -> None:
    """One CPU device a seed, unless the user chose: whole runs parallelise better than steps."""
    import jax

    chosen = "JAX_NUM_CPU_DEVICES" in os.environ or "device_count" in os.environ.get(
        "XLA_FLAGS", ""
    )
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    if not chosen:
        try:
            jax.config.update("jax_num_cpu_devices", max(1, min(num_seeds, cores or 1)))
        except RuntimeError:
            return  # JAX is running already, as when called from a notebook.


def exit_status(command_fn: Callable[[], object]) -> int:
    """Runs a command; bad input becomes one line and status 2."""
    try:
        command_fn()
    except InputError as error:
        print(f"error: {' '.join(str(error).split())}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
    return 0
