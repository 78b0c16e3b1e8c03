"""Timing a case fairly: compilation apart, the median of repeats, and peak memory."""

import multiprocessing
import resource
import statistics
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from typing import NamedTuple, TypeVar

T = TypeVar("T")


class Timing(NamedTuple):
    """Seconds for the first call and the median of the later ones; the process's peak in GB."""

    first: float
    median: float
    peak_memory: float

    @property
    def compilation(self) -> float:
        return max(self.first - self.median, 0.0)

    def __str__(self) -> str:
        return (
            f"{self.median:.3g} s (first call +{self.compilation:.2g} s, "
            f"peak {self.peak_memory:.2f} GB)"
        )


def peak_memory() -> float:
    """The most memory that this process has held, in GB; so give each case its own process."""
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e9


def measure(case_fn: Callable[[], object], *, repeats: int = 3) -> Timing:
    """Calls `case_fn`, which must wait for its result, `1 + repeats` times."""
    seconds = []
    for _ in range(1 + repeats):
        start = time.perf_counter()
        case_fn()
        seconds.append(time.perf_counter() - start)
    return Timing(seconds[0], statistics.median(seconds[1:] or seconds), peak_memory())


def isolated(case_fn: Callable[..., T], *args: object) -> T:
    """Runs a module-level `case_fn` in a new process, so its peak memory is its own."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(case_fn, *args).result()
