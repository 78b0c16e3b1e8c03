"""Accuracy and calibration of the single-label methods on ten real crowds, beside crowd-kit.

    python -m benchmarks.aggregation_accuracy [--methods auto,ebcc] [--no-peers]

Gold labels only score the results. A tie counts as a fair draw among the tied classes.
"""

import argparse
import warnings

import numpy as np
import polars as pl

from jaxcrowd import aggregation
from jaxcrowd.annotations import Annotations
from jaxcrowd.experiments.results import markdown_table
from jaxcrowd.io.download import data_root
from jaxcrowd.io.formats.frames import to_pandas
from jaxcrowd.kinds import read_job
from jaxcrowd.metrics import calibration_error

SETS = ("mgc", "cf", "sp", "zencrowd_all", "zencrowd_in", "product", "face", "bird", "dog", "web")


def load(name: str) -> tuple[Annotations, np.ndarray, pl.Series]:
    """The answers, each item's true class or -1, and the items' names."""
    folder = data_root() / "tables" / name
    job = read_job(folder / "annotations.csv", gold=folder / "gold.csv")
    assert isinstance(job.annotations, Annotations) and job.gold is not None
    return job.annotations, job.gold, job.items


def scores(probabilities: np.ndarray, truth: np.ndarray) -> tuple[float, float]:
    """Accuracy and calibration error, in points."""
    probabilities, truth = probabilities[truth >= 0], truth[truth >= 0]
    top = probabilities >= probabilities.max(1, keepdims=True) - 1e-6
    accuracy = np.mean(top[np.arange(len(truth)), truth] / top.sum(1))
    return 100 * float(accuracy), 100 * float(calibration_error(probabilities, truth))


def as_frame(annotations: Annotations) -> pl.DataFrame:
    columns = annotations.item, annotations.annotator, annotations.label
    return pl.DataFrame(dict(zip(("task", "worker", "label"), columns, strict=True)))


def crowd_kit(annotations: Annotations) -> np.ndarray:
    """`[I, K]` from crowd-kit's Dawid-Skene at its defaults."""
    from crowdkit.aggregation import DawidSkene

    beliefs = DawidSkene().fit_predict_proba(to_pandas(as_frame(annotations)))
    items, classes = range(annotations.num_items), range(annotations.num_classes)
    return beliefs.reindex(index=items, columns=classes, fill_value=0.0).to_numpy()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--methods", default=",".join(aggregation.METHODS))
    parser.add_argument("--no-peers", action="store_true")
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    crowds = [load(name)[:2] for name in SETS]
    figures = {
        method: [
            scores(aggregation.run(answers, method=method).probabilities, truth)
            for answers, truth in crowds
        ]
        for method in args.methods.split(",")
    }
    if not args.no_peers:
        figures["crowd-kit DS"] = [scores(crowd_kit(answers), truth) for answers, truth in crowds]
    for column, title in enumerate(("Accuracy, %", "Calibration error")):
        values = {name: np.array(pairs)[:, column] for name, pairs in figures.items()}
        rows = [[name, *(f"{x:.1f}" for x in (*row, row.mean()))] for name, row in values.items()]
        print(markdown_table([title, *SETS, "Mean"], rows), end="\n\n")


if __name__ == "__main__":
    main()
