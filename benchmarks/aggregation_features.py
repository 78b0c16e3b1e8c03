"""Label accuracy with features on MGC and LabelMe, beside cleanlab's CROWDLAB.

    python -m benchmarks.aggregation_features [--no-peers]

CROWDLAB gets five-fold predictions of a logistic regression, trained on the vote and then once
more on its own labels; its best score over four penalties and both rounds is shown, chosen with
the gold labels. `auto` has its defaults.
"""

import argparse
import warnings

import numpy as np
import polars as pl

from benchmarks.aggregation_accuracy import as_frame, load, scores
from jaxcrowd import aggregation
from jaxcrowd.annotations import Annotations
from jaxcrowd.experiments.results import markdown_table
from jaxcrowd.io.download import data_root
from jaxcrowd.io.formats.frames import to_pandas


def features_of(name: str, items: pl.Series) -> np.ndarray:
    if name == "labelme":
        return np.load(data_root() / "LabelMe" / "features_train.npy")[items.to_numpy()]
    table = pl.read_csv(data_root() / "tables" / name / "features.csv")
    rows = items.to_frame("task").join(table, on="task", how="left", maintain_order="left")
    return rows.drop("task").to_numpy()


def crowdlab(annotations: Annotations, features: np.ndarray, truth: np.ndarray) -> float:
    from cleanlab.multiannotator import get_label_quality_multiannotator, get_majority_vote_label
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import cross_val_predict
    from sklearn.preprocessing import scale

    wide = to_pandas(as_frame(annotations)).pivot(index="task", columns="worker", values="label")
    best = 0.0
    for strength in (0.001, 0.01, 0.1, 1.0):
        labels = get_majority_vote_label(wide)
        for _ in range(2):
            model = LogisticRegression(C=strength, max_iter=300)
            beliefs = cross_val_predict(model, scale(features), labels, method="predict_proba")
            found = get_label_quality_multiannotator(
                wide,
                beliefs,
                verbose=False,
                return_detailed_quality=False,
                return_annotator_stats=False,
            )
            labels = found["label_quality"]["consensus_label"].to_numpy().astype(int)
            best = max(best, 100 * float(np.mean(labels == truth)))
    return best


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--no-peers", action="store_true")
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    rows = []
    for name in ("mgc", "labelme"):
        annotations, truth, items = load(name)
        features = features_of(name, items)
        noise = np.random.default_rng(0).normal(size=features.shape)
        figures = [
            scores(aggregation.run(annotations, features=each).probabilities, truth)[0]
            for each in (None, noise, features)
        ]
        if not args.no_peers:
            figures.append(crowdlab(annotations, features, truth))
        rows.append([name, *(f"{figure:.1f}" for figure in figures)])
    header = ["Accuracy, %", "No features", "Random features", "Features"]
    print(markdown_table(header + ["CROWDLAB"] * (not args.no_peers), rows))


if __name__ == "__main__":
    main()
