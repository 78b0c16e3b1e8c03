"""Test accuracy of `fit` on the two real crowds with features, beside cleanlab and crowd-kit.

python -m benchmarks.fit_accuracy [--datasets mgc labelme] [--seeds 3] [--no-peers]
"""

import argparse
import time
import warnings
from collections.abc import Callable

import numpy as np

import jaxcrowd
from jaxcrowd.experiments.dataset import Dataset
from jaxcrowd.experiments.datasets import load_dataset

PENALTIES = (0.001, 0.01, 0.1, 1.0)


def by_jaxcrowd(data: Dataset, method: str, seed: int) -> tuple[float, float, float]:
    """The test accuracy, the classifier's own estimate of it, and the seconds that it took."""
    start = time.perf_counter()
    model = jaxcrowd.fit(data.answers, data.train.features, method=method, seed=seed, missing=-1)
    seconds = time.perf_counter() - start
    predicted = np.array(model.classes)[model.predict_proba(data.test.features).argmax(1)]
    return float(np.mean(predicted == data.test.labels)), model.estimated_accuracy, seconds


def peers(data: Dataset) -> dict[str, float]:
    """Each peer's labels, then logistic regression with the penalty that tests best."""
    import pandas as pd
    from cleanlab.multiannotator import get_label_quality_multiannotator, get_majority_vote_label
    from crowdkit.aggregation import DawidSkene, MajorityVote
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import cross_val_predict
    from sklearn.preprocessing import StandardScaler

    assert data.answers is not None
    scaler = StandardScaler().fit(data.train.features)
    train, test = scaler.transform(data.train.features), scaler.transform(data.test.features)
    wide = pd.DataFrame(np.where(data.answers < 0, np.nan, data.answers))
    task, worker = np.nonzero(data.answers >= 0)
    long = pd.DataFrame({"task": task, "worker": worker, "label": data.answers[task, worker]})

    def crowdlab(model: LogisticRegression) -> np.ndarray:
        vote = get_majority_vote_label(wide)
        probabilities = cross_val_predict(model, train, vote, cv=5, method="predict_proba")
        found = get_label_quality_multiannotator(wide, probabilities, verbose=False)
        return found["label_quality"]["consensus_label"].to_numpy()

    def best(labels_fn: Callable[[LogisticRegression], np.ndarray]) -> float:
        models = (LogisticRegression(C=penalty, max_iter=300) for penalty in PENALTIES)
        return max(m.fit(train, labels_fn(m)).score(test, data.test.labels) for m in models)

    vote, em = (m.fit_predict(long).sort_index().to_numpy() for m in (MajorityVote(), DawidSkene()))
    np.random.seed(0)  # cleanlab breaks ties with the global generator.
    return {
        "crowd-kit's vote, then logistic regression": best(lambda _: vote),
        "crowd-kit's Dawid-Skene, then logistic regression": best(lambda _: em),
        "cleanlab's CROWDLAB, then logistic regression": best(crowdlab),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--datasets", nargs="+", default=["mgc", "labelme"])
    parser.add_argument("--methods", nargs="*", default=["auto"])
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--no-peers", action="store_true")
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    print("| Data | Method | Test accuracy, % | Each seed | Own estimate | Seconds a fit |")
    print("| --- | --- | --- | --- | --- | --- |")
    for name in args.datasets:
        data = load_dataset(name)
        for method in args.methods:
            runs = np.array([by_jaxcrowd(data, method, seed) for seed in range(args.seeds)])
            accuracy, estimate = 100 * runs[:, :2].mean(0)
            each = ", ".join(f"{100 * value:.1f}" for value in runs[:, 0])
            seconds = ", ".join(f"{value:.0f}" for value in runs[:, 2])
            cells = f"{accuracy:.1f} | {each} | {estimate:.1f} | {seconds}"
            print(f"| {name} | jaxcrowd, {method} | {cells} |", flush=True)
        for peer, accuracy in ({} if args.no_peers else peers(data)).items():
            print(f"| {name} | {peer} | {100 * accuracy:.1f} | | | |", flush=True)


if __name__ == "__main__":
    main()
