"""Time and memory of `report` and `suggest` on a large simulated job, aggregation included.

python -m benchmarks.report_speed [--items 20000] [--annotators 5000] [--classes 100]
"""

import argparse
import warnings

import numpy as np
import polars as pl

import jaxcrowd
from benchmarks.timing import Timing, isolated, measure


def simulate(num_items: int, num_annotators: int, num_classes: int) -> pl.DataFrame:
    """Five answers an item."""
    rng = np.random.default_rng(0)
    item = np.repeat(np.arange(num_items), 5)
    annotator = rng.integers(num_annotators, size=len(item))
    knows = rng.random(len(item)) < rng.uniform(0.6, 0.95, num_annotators)[annotator]
    label = np.where(knows, item % num_classes, rng.integers(num_classes, size=len(item)))
    return pl.DataFrame({"item": item, "annotator": annotator, "label": label})


def time_verb(verb: str, args: argparse.Namespace) -> Timing:
    warnings.simplefilter("ignore")
    table = simulate(args.items, args.annotators, args.classes)
    cases = {
        "aggregate": lambda: jaxcrowd.aggregate(table),
        "report": lambda: jaxcrowd.report(table).html,
        "suggest": lambda: jaxcrowd.suggest(table, budget=args.budget),
    }
    return measure(cases[verb], repeats=args.repeats)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    defaults = {"items": 20_000, "annotators": 5_000, "classes": 100, "budget": 1_000, "repeats": 1}
    for name, default in defaults.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    args = parser.parse_args()
    for verb in ("aggregate", "report", "suggest"):
        print(f"{verb}: {isolated(time_verb, verb, args)}")


if __name__ == "__main__":
    main()
