"""The whole process of `jaxcrowd aggregate` on a small table, beside a crowd-kit script.

python -m benchmarks.startup [--repeats 5] [--table FILE]
"""

import argparse
import functools
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.timing import measure
from jaxcrowd.io.download import data_root

PEER = """
import sys
import pandas as pd
from crowdkit.aggregation import DawidSkene
model = DawidSkene()
labels = model.fit_predict(pd.read_csv(sys.argv[1]))
pd.DataFrame({"label": labels, "confidence": model.probas_.max(axis=1)}).to_csv(sys.argv[2])
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--table", default=str(data_root() / "tables/dog/annotations.csv"))
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        # The first call finds no compiled program, and Python keeps bytecode as it does for users.
        unset = ("JAX_", "PYTHONDONTWRITEBYTECODE")
        env = {name: value for name, value in os.environ.items() if not name.startswith(unset)}
        env["XDG_CACHE_HOME"] = scratch
        out = str(Path(scratch, "labels.csv"))
        ours = ["-m", "jaxcrowd", "aggregate", args.table, "--out", out]
        cases = {
            "crowd-kit, Dawid-Skene": ["-c", PEER, args.table, out],
            "jaxcrowd aggregate": ours,
            "jaxcrowd aggregate --method dawid_skene": [*ours, "--method", "dawid_skene"],
        }
        run = functools.partial(subprocess.run, env=env, check=True, capture_output=True)
        timings = {
            name: measure(functools.partial(run, [sys.executable, *words]), repeats=args.repeats)
            for name, words in cases.items()
        }
    peer = next(iter(timings.values()))
    print("| Process | First call | Later calls (median) | Speed-up |\n| --- | --- | --- | --- |")
    for name, timing in timings.items():
        ratio = peer.median / timing.median
        print(f"| {name} | {timing.first:.2f} s | {timing.median:.2f} s | {ratio:.2f}x |")


if __name__ == "__main__":
    main()
