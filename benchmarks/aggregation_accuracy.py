"""Accuracy and calibration of the single-label methods on 27 real crowds, beside crowd-kit.

    python -m benchmarks.aggregation_accuracy [--methods auto,ebcc] [--no-peers]

Gold labels only score the results. A tie counts as a fair draw among the tied classes.
"""

import argparse
import warnings

import jax
import numpy as np
import polars as pl

from jaxcrowd import aggregation
from jaxcrowd.annotations import Annotations
from jaxcrowd.experiments.results import markdown_table
from jaxcrowd.io.download import data_root
from jaxcrowd.io.formats.frames import to_pandas
from jaxcrowd.kinds import read_job
from jaxcrowd.metrics import calibration_error

# Related sets form a family, which cross-validation leaves out as a whole.
FAMILIES = {
    **{name: [f"tables/{name}"] for name in ("mgc", "sp", "product", "face", "bird", "dog", "web")},
    "weather": ["tables/cf", "more_tables/cf_amt"],
    "zencrowd": ["tables/zencrowd_all", "tables/zencrowd_in", "more_tables/zencrowd_us"],
    "labelme": ["tables/labelme"],
    **{name: [f"more_tables/{name}"] for name in ("adult_content", "aircrowd6", "leaves", "trec")},
    "quizzes": [f"more_tables/quiz_{name}" for name in ("english", "pokemon", "science")],
    **{name: [f"texts/{name}"] for name in ("rte", "chemical_disease")},
    "judges": [
        f"judges/{name}"
        for name in ("framing", "llmbar", "llmjudge_relevance", "triviaqa", "mtbench")
    ],
}
FOLDERS = {folder.split("/")[1]: folder for folders in FAMILIES.values() for folder in folders}
FIRST_TEN = [name for name in FOLDERS if FOLDERS[name].startswith("tables/") and name != "labelme"]
LARGE = 300  # Items.
SUMMARY = ["Accuracy, %", "Calibration error", "Worst large set, against the vote", "First ten"]


def load(name: str) -> tuple[Annotations, np.ndarray, pl.Series]:
    """The answers, each item's true class or -1, and the items' names."""
    folder = data_root() / FOLDERS[name]
    job = read_job(folder / "annotations.csv", gold=folder / "gold.csv")
    assert isinstance(job.annotations, Annotations) and job.gold is not None
    return job.annotations, job.gold, job.items


def scores(probabilities: np.ndarray, truth: np.ndarray) -> tuple[float, float]:
    """Accuracy and calibration error, in points."""
    probabilities, truth = probabilities[truth >= 0], truth[truth >= 0]
    top = probabilities >= probabilities.max(1, keepdims=True) - 1e-6
    accuracy = np.mean(top[np.arange(len(truth)), truth] / top.sum(1))
    return 100 * float(accuracy), 100 * float(jax.jit(calibration_error)(probabilities, truth))


def as_frame(annotations: Annotations) -> pl.DataFrame:
    columns = annotations.item, annotations.annotator, annotations.label
    return pl.DataFrame(dict(zip(("task", "worker", "label"), columns, strict=True)))


def crowd_kit(annotations: Annotations, gold: np.ndarray | None = None) -> np.ndarray:
    """`[I, K]` from crowd-kit's Dawid-Skene at its defaults."""
    import pandas as pd
    from crowdkit.aggregation import DawidSkene

    known = None if gold is None or gold.max() < 0 else pd.Series(gold)[gold >= 0]
    beliefs = DawidSkene().fit_predict_proba(to_pandas(as_frame(annotations)), known)
    items, classes = range(annotations.num_items), range(annotations.num_classes)
    return beliefs.reindex(index=items, columns=classes, fill_value=0.0).to_numpy()


def summary(figures: dict[str, tuple[float, float]], behind: dict[str, float]) -> list[str]:
    """A row under `SUMMARY`. `behind` has the vote's accuracy on each large set."""
    first_ten = np.mean([figures[name][0] for name in FIRST_TEN])
    worst = min(figures[name][0] - vote for name, vote in behind.items())
    return [f"{x:.1f}" for x in (*np.mean(list(figures.values()), axis=0), worst, first_ten)]


def votes_on_large_sets(crowds: dict[str, tuple[Annotations, np.ndarray]]) -> dict[str, float]:
    return {
        name: scores(aggregation.run(answers, method="majority_vote").probabilities, truth)[0]
        for name, (answers, truth) in crowds.items()
        if answers.num_items >= LARGE
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--methods", default=",".join(aggregation.METHODS))
    parser.add_argument("--no-peers", action="store_true")
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    crowds = {name: load(name)[:2] for name in FOLDERS}
    figures = {
        method: {
            name: scores(aggregation.run(answers, method=method).probabilities, truth)
            for name, (answers, truth) in crowds.items()
        }
        for method in args.methods.split(",")
    }
    if not args.no_peers:
        peer = {
            name: scores(crowd_kit(answers), truth) for name, (answers, truth) in crowds.items()
        }
        figures["crowd-kit DS"] = peer
    votes = votes_on_large_sets(crowds)
    rows = [[method, *summary(each, votes)] for method, each in figures.items()]
    print(markdown_table(["Method", *SUMMARY], rows), end="\n\n")
    rows = [
        [
            name,
            f"{answers.num_items:,}",
            *("{:.1f} ({:.1f})".format(*f[name]) for f in figures.values()),
        ]
        for name, (answers, _) in crowds.items()
    ]
    print(markdown_table(["Accuracy (calibration error)", "Items", *figures], rows))


if __name__ == "__main__":
    main()
