"""`fit` on 100 classes with one to three answers an item, against training on the vote.

Features and crowd are simulated: Gaussian clusters, and annotators of 30 to 90% accuracy, half of
whose errors go to a class's neighbour.

python -m benchmarks.fit_many_classes [--items 3000] [--annotators 20] [--seeds 1]
"""

import argparse
import time
import warnings

import numpy as np
import polars as pl

import jaxcrowd
from benchmarks.timing import peak_memory

NUM_TEST, NUM_COLUMNS = 5000, 64


def simulate(
    seed: int, num_items: int, num_annotators: int, num_classes: int
) -> tuple[pl.DataFrame, np.ndarray, np.ndarray]:
    """The answers on the first `num_items`, and everyone's features and true classes."""
    rng = np.random.default_rng(seed)
    truth = rng.integers(num_classes, size=num_items + NUM_TEST)
    centres = 0.6 * rng.normal(size=(num_classes, NUM_COLUMNS))
    features = centres[truth] + rng.normal(size=(len(truth), NUM_COLUMNS))
    item = np.repeat(np.arange(num_items), rng.integers(1, 4, num_items))
    turn = np.arange(len(item)) - np.searchsorted(item, item)
    first, stride = rng.integers(num_annotators, size=num_items), rng.integers(1, 6, num_items)
    annotator = (first[item] + turn * stride[item]) % num_annotators
    right = rng.random(len(item)) < rng.uniform(0.3, 0.9, num_annotators)[annotator]
    error = np.where(rng.random(len(item)) < 0.5, 1, rng.integers(1, num_classes, len(item)))
    label = (truth[item] + error * ~right) % num_classes
    return pl.DataFrame({"item": item, "annotator": annotator, "label": label}), features, truth


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--items", type=int, default=3000)
    parser.add_argument("--annotators", type=int, default=20)
    parser.add_argument("--classes", type=int, default=100)
    parser.add_argument("--methods", nargs="+", default=["majority_vote", "union_b", "auto"])
    parser.add_argument("--seeds", type=int, default=1)
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    print("| Seed | Method | Test accuracy, % | Own estimate | Seconds | Peak GB so far |")
    print("| --- | --- | --- | --- | --- | --- |")
    for seed in range(args.seeds):
        answers, features, truth = simulate(seed, args.items, args.annotators, args.classes)
        for method in args.methods:
            start = time.perf_counter()
            model = jaxcrowd.fit(answers, features[: args.items], method=method, seed=seed)
            seconds = time.perf_counter() - start
            predicted = model.predict(features[args.items :])["label"].to_numpy()
            accuracy, estimate = np.mean(predicted == truth[args.items :]), model.estimated_accuracy
            cells = f"{100 * accuracy:.1f} | {100 * estimate:.1f} | {seconds:.0f}"
            print(f"| {seed} | {method} | {cells} | {peak_memory():.1f} |", flush=True)


if __name__ == "__main__":
    main()
