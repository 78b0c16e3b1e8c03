"""Every timing in docs/results/performance.md, in turn. Run it on an idle machine.

python -m benchmarks.speed [--only startup,cria]
"""

import argparse
import os
import platform
import subprocess
import sys
from importlib.metadata import version

BENCHMARKS = {
    "training": "training_speed",
    "fit": "fit_speed",
    "aggregation": "aggregation_speed",
    "peers": "peer_speed",
    "growth": "growth",
    "startup": "startup",
    "cria": "cria_speed",
    "report": "report_speed",
}
DEVICES = "import jax; print('JAX runs on', *(d.device_kind for d in jax.devices()))"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default=",".join(BENCHMARKS), help="default: %(default)s")
    names = parser.parse_args().only.split(",")
    if unknown := [name for name in names if name not in BENCHMARKS]:
        parser.error(f"unknown benchmark {unknown[0]!r}")
    versions = ", ".join(f"{name} {version(name)}" for name in ("jax", "torch", "crowd-kit"))
    print(f"{os.cpu_count()} {platform.machine()} cores; {versions}", flush=True)
    # This process imports no JAX, so that it never holds an accelerator that a case needs.
    subprocess.run([sys.executable, "-c", DEVICES], check=True)
    failed = False
    for name in names:
        print(f"\n## {name}\n", flush=True)
        failed |= bool(subprocess.call([sys.executable, "-m", f"benchmarks.{BENCHMARKS[name]}"]))
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
