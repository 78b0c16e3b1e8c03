"""What random gold labels teach `auto`, on the real crowds with enough of them, beside crowd-kit.

    python -m benchmarks.aggregation_gold [--draws 3] [--no-peers]

In a draw, each amount of gold includes the smaller ones, and all are scored on the items that the
largest leaves. So a row compares the same items throughout.
"""

import argparse
import warnings
from collections.abc import Callable, Sequence

import numpy as np

from benchmarks.aggregation_accuracy import FOLDERS, crowd_kit, load, scores
from jaxcrowd import aggregation
from jaxcrowd.annotations import Annotations
from jaxcrowd.experiments.results import markdown_table

AMOUNTS = (0, 20, 50, 100, 300)
PANELS = ("framing", "llmbar", "llmjudge_relevance", "triviaqa")
LEFT = 200  # A set takes part if this many of its known items are left to score.


def split(truth: np.ndarray, draw: int, amount: int) -> tuple[np.ndarray, np.ndarray]:
    """`[I]` each: the classes that are given as gold, and the others; -1 elsewhere."""
    chosen = np.random.default_rng(draw).permutation(np.flatnonzero(truth >= 0))[:amount]
    given = np.isin(np.arange(len(truth)), chosen)
    return np.where(given, truth, -1), np.where(given, -1, truth)


def has_enough(truth: np.ndarray, amount: int) -> bool:
    return bool(np.count_nonzero(truth >= 0) >= amount + LEFT)


def curves(
    method_fn: Callable[..., np.ndarray], answers: Annotations, truth: np.ndarray, draws: int
) -> dict[int, np.ndarray]:
    """For the largest amounts 100 and 300, `[amounts, 2]`: accuracy and calibration error."""
    found: dict[int, list] = {most: [] for most in AMOUNTS[-2:] if has_enough(truth, most)}
    for draw in range(draws):
        amounts = [amount for amount in AMOUNTS if amount <= max(found)]
        results = {amount: method_fn(answers, split(truth, draw, amount)[0]) for amount in amounts}
        for most, rows in found.items():
            rest = split(truth, draw, most)[1]
            rows.append([scores(results[amount], rest) for amount in amounts if amount <= most])
    return {most: np.mean(rows, axis=0) for most, rows in found.items()}


def _row(title: str, each: Sequence[np.ndarray]) -> list[str]:
    cells = ["{:.1f} ({:.1f})".format(*pair) for pair in np.mean(each, axis=0)]
    return [title.format(len(each)), *cells, *[""] * (len(AMOUNTS) - len(cells))]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--draws", type=int, default=3)
    parser.add_argument("--no-peers", action="store_true")
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    crowds = {name: load(name)[:2] for name in FOLDERS}
    crowds = {name: crowd for name, crowd in crowds.items() if has_enough(crowd[1], 100)}
    methods: dict[str, Callable[..., np.ndarray]] = {
        "auto": lambda answers, gold: aggregation.run(answers, gold=gold).probabilities
    }
    if not args.no_peers:
        methods["crowd-kit DS"] = crowd_kit
    rows = []
    for method, method_fn in methods.items():
        found = {name: curves(method_fn, *crowd, args.draws) for name, crowd in crowds.items()}
        for most in AMOUNTS[-2:]:
            rows.append(_row(method + ", {} sets", [c[most] for c in found.values() if most in c]))
        rows.append(_row(method + ", {} panels of judges", [found[name][100] for name in PANELS]))
    print(markdown_table(["Accuracy (calibration error)", *map(str, AMOUNTS)], rows))


if __name__ == "__main__":
    main()
