"""Speed and memory of aggregation on simulated crowds, beside Dawid-Skene in crowd-kit and SciPy.

    python -m benchmarks.aggregation_speed [--sizes 1000000,10000000] [--repeats 3] [--no-peers]

There are 10,000 annotators, 10 classes and five answers an item. Each case has its own process
and starts with nothing compiled. crowd-kit runs once a size, 20 iterations from a DataFrame, which
takes minutes at 10 M answers.
"""

import argparse
import functools
import importlib
import os
import subprocess
import sys
import tempfile
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from benchmarks.large_jobs import choices
from benchmarks.timing import Timing, isolated, measure
from jaxcrowd.experiments.results import markdown_table
from jaxcrowd.io.formats.frames import to_pandas

NUM_ANNOTATORS, NUM_CLASSES, ITERATIONS = 10_000, 10, 20


def simulate(size: int) -> pl.DataFrame:
    return choices(size, NUM_ANNOTATORS, NUM_CLASSES)[0]


def scipy_peer(size: int, repeats: int) -> Timing:
    from benchmarks.scipy_dawid_skene import dawid_skene
    from jaxcrowd.kinds import read_job

    annotations: Any = read_job(simulate(size)).annotations
    return measure(lambda: dawid_skene(annotations, ITERATIONS), repeats=repeats)


def bandwidth() -> float:
    """Bytes a second that all cores read and write, adding one large array to another."""
    pairs = np.ones((os.cpu_count() or 1, 2, 1 << 25), np.float32)
    with ThreadPoolExecutor(len(pairs)) as pool:
        timing = measure(
            lambda: list(pool.map(lambda two: np.add(two[0], two[1], out=two[0]), pairs))
        )
    return 1.5 * pairs.nbytes / timing.median


def least_bytes(size: int) -> int:
    """What Dawid-Skene's two products must move: for each answer an index and a row, twice."""
    return ITERATIONS * size * 2 * 4 * (1 + NUM_CLASSES)


def crowd_kit(size: int) -> Timing:
    from crowdkit.aggregation import DawidSkene

    warnings.simplefilter("ignore")
    frame = to_pandas(simulate(size))
    return measure(lambda: DawidSkene(ITERATIONS, tol=-np.inf).fit_predict(frame), repeats=0)


def equal_iterations(size: int, repeats: int, from_frame: bool) -> Timing:
    from jaxcrowd import aggregation
    from jaxcrowd.annotations import Annotations
    from jaxcrowd.kinds import read_job

    frame = to_pandas(simulate(size))
    read = None if from_frame else read_job(frame)

    def case() -> object:
        annotations = (read or read_job(frame)).annotations
        assert isinstance(annotations, Annotations)
        return aggregation.run(
            annotations,
            method="dawid_skene",
            shrinkage=0.0,
            max_iterations=ITERATIONS,
            tolerance=-1.0,
        )

    return measure(case, repeats=repeats)


def verb(size: int, repeats: int) -> Timing:
    from jaxcrowd import aggregate

    importlib.import_module("jaxcrowd.aggregation")  # Imports are not timed for either side.
    frame = to_pandas(simulate(size))
    return measure(lambda: aggregate(frame, method="dawid_skene").labels, repeats=repeats)


def command(table: Path, method: str, repeats: int) -> Timing:
    """CSV to CSV, the whole process; later calls find the first one's compiled programs."""
    env = os.environ | {"XDG_CACHE_HOME": tempfile.mkdtemp(dir=table.parent)}
    words = ["aggregate", str(table), "--method", method, "--out", str(table.with_stem("labels"))]
    peaks = []

    def case() -> None:
        with subprocess.Popen(
            [sys.executable, "-m", "jaxcrowd", *words], env=env, stderr=subprocess.DEVNULL
        ) as process:
            _, status, usage = os.wait4(process.pid, 0)
        if status:
            raise RuntimeError(f"jaxcrowd {' '.join(words)} failed")
        peaks.append(usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9)

    return measure(case, repeats=repeats)._replace(peak_memory=max(peaks))


def write(size: int, table: Path) -> Timing:
    return measure(lambda: simulate(size).write_csv(table), repeats=0)


def timings(size: int, repeats: int, peers: bool) -> dict[str, Timing]:
    found = {"crowd-kit, DataFrame, 20 iterations": isolated(crowd_kit, size)} if peers else {}
    found["SciPy, arrays, 20 iterations"] = isolated(scipy_peer, size, repeats)
    own = functools.partial(isolated, equal_iterations, size, repeats)
    found["dawid_skene, arrays, 20 iterations"] = own(False)
    found["dawid_skene, DataFrame, 20 iterations"] = own(True)
    found["jaxcrowd.aggregate, dawid_skene, to convergence"] = isolated(verb, size, repeats)
    with tempfile.TemporaryDirectory() as scratch:
        table = Path(scratch, "answers.csv")
        # Written by another process: a child's peak memory starts from its parent's.
        isolated(write, size, table)
        for method in ("dawid_skene", "auto"):
            found[f"CSV to CSV, {method}"] = command(table, method, repeats)
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", default="1000000,10000000", help="numbers of answers")
    parser.add_argument("--repeats", type=int, default=3, help="calls after the first")
    parser.add_argument("--no-peers", action="store_true")
    args = parser.parse_args()
    for name in [name for name in os.environ if "COMPILATION_CACHE" in name]:
        del os.environ[name]
    header = ["First call, s", "Later (median), s", "Compilation, s", "s per M", "Peak, GB"]
    for size in map(int, args.sizes.split(",")):
        found = timings(size, args.repeats, not args.no_peers)
        peer = next(iter(found.values()))
        rows = []
        for name, t in found.items():
            figures = t.first, t.median, t.compilation, t.median / size * 1e6, t.peak_memory
            ratios = [f"{peer.first / t.first:.1f}x", f"{peer.first / t.median:.1f}x"]
            rows.append([name, *(f"{x:.2f}" for x in figures), *ratios * (not args.no_peers)])
        speed_ups = ["Speed-up, first", "Speed-up, later"] * (not args.no_peers)
        print(markdown_table([f"{size:,} answers", *header, *speed_ups], rows))
        rate = isolated(bandwidth)
        scipy, ours = (
            found[f"{name}, arrays, 20 iterations"].median for name in ("SciPy", "dawid_skene")
        )
        own, theirs = (least_bytes(size) / seconds / rate for seconds in (ours, scipy))
        print(f"\n{scipy / ours:.1f}x the speed of SciPy", end="; ")
        print(f"{own:.0%} of {rate / 1e9:.0f} GB/s, against its {theirs:.0%}\n", flush=True)


if __name__ == "__main__":
    main()
