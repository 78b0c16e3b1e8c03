"""The time and test accuracy of `fit` on the two real crowds, beside those of an earlier commit.

    python -m benchmarks.fit_speed [--commit 229eb9e] [--repeats 2]

Each side has a process of its own, and each call a seed of its own.
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from jaxcrowd.experiments.datasets import load_dataset

ROOT = Path(__file__).parents[1]
# Python puts the working folder first on its path, so that chooses the package.
FITS = """
import sys, time, numpy as np, jaxcrowd
answers, features, test, truth = np.load(sys.argv[1]).values()
fit = jaxcrowd.fit
for seed in range(int(sys.argv[2])):
    start = time.perf_counter()
    model = fit(answers, features, seed=seed, missing=-1)
    seconds = time.perf_counter() - start
    print(seconds, np.mean(np.array(model.classes)[model.predict_proba(test).argmax(1)] == truth))
"""


def timed(folder: Path | str, arrays: Path, repeats: int) -> tuple[float, float, float]:
    """The seconds of the first call and of later ones, and the mean accuracy in percent."""
    words = [sys.executable, "-W", "ignore", "-c", FITS, str(arrays), str(1 + repeats)]
    seconds, accuracy = np.loadtxt(subprocess.check_output(words, cwd=folder).splitlines()).T
    return seconds[0], np.median(seconds[1:]), 100 * accuracy.mean()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--commit", default="229eb9e")
    parser.add_argument("--repeats", type=int, default=2)
    args = parser.parse_args()
    print("| Data | Code | First call, s | Later, s | Accuracy, % | Speed-up, first | Later |")
    print("| --- " * 7 + "|")
    with tempfile.TemporaryDirectory() as earlier:
        code = subprocess.check_output(["git", "archive", args.commit, "jaxcrowd"], cwd=ROOT)
        subprocess.run(["tar", "-x"], input=code, cwd=earlier, check=True)
        for name in ("mgc", "labelme"):
            data, arrays = load_dataset(name), Path(earlier, "arrays.npz")
            assert data.answers is not None
            np.savez(
                arrays, data.answers, data.train.features, data.test.features, data.test.labels
            )
            theirs, ours = (timed(folder, arrays, args.repeats) for folder in (earlier, ROOT))
            for title, own in ((args.commit, theirs), ("this", ours)):
                cells = [f"{x:.1f}" for x in own] + [f"{theirs[n] / own[n]:.1f}x" for n in (0, 1)]
                print(f"| {name} | {title} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
