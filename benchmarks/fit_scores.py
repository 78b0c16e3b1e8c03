"""`fit` on ratings and pairs, against ridge and logistic regression, with its intervals' coverage.

Every crowd is simulated. The features and true scores are real for diabetes (the progression) and
digits (the digit's value), which scikit-learn ships; for "linear" they are simulated too. A third
of the items is kept for the test.

python -m benchmarks.fit_scores [--seeds 2] [--data diabetes] [--designs "3 ratings an item"]
"""

import argparse
import functools
import warnings
from collections.abc import Callable

import numpy as np
import polars as pl
from scipy.special import expit
from sklearn import datasets
from sklearn.linear_model import LogisticRegressionCV, RidgeCV
from sklearn.preprocessing import scale

import jaxcrowd

NUM_ANNOTATORS, NUM_ITEMS = 20, 900


def items(name: str, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Standardised features and true scores, shuffled."""
    if name == "linear":
        features = rng.normal(size=(NUM_ITEMS, 32))
        truth = scale(features @ rng.normal(size=32)) + 0.5 * rng.normal(size=NUM_ITEMS)
    else:
        features, truth = getattr(datasets, f"load_{name}")(return_X_y=True)
    order = rng.permutation(len(truth))[:NUM_ITEMS]
    return scale(features[order]), scale(truth[order].astype(float))


def ratings(
    features: np.ndarray, truth: np.ndarray, rng: np.random.Generator, *, each: int
) -> pl.DataFrame:
    """Annotators differ in offset, slope and noise. Three guess, and the noise has heavy tails."""
    offset, slope = 0.5 * rng.normal(size=NUM_ANNOTATORS), rng.uniform(0.6, 1.4, NUM_ANNOTATORS)
    noise = rng.uniform(0.3, 1, NUM_ANNOTATORS)
    slope[:3], noise[:3] = 0, 1.2
    offset, slope = offset - offset.mean(), slope / slope.mean()
    item = np.repeat(np.arange(len(truth)), each)
    who = rng.random((len(truth), NUM_ANNOTATORS)).argsort(1)[:, :each].ravel()
    value = offset[who] + slope[who] * truth[item] + noise[who] * rng.standard_t(4, len(item))
    return pl.DataFrame({"item": item, "annotator": who, "label": value})


def pairs(
    features: np.ndarray, truth: np.ndarray, rng: np.random.Generator, *, each: int, size: int
) -> pl.DataFrame:
    """Each item meets `each` others in its group of `size`. Groups differ in features and scores.

    Annotators differ in skill and side bias, and three guess.
    """
    skill, side_bias = rng.uniform(0.5, 1.5, NUM_ANNOTATORS), rng.normal(0.2, 0.4, NUM_ANNOTATORS)
    skill[:3] = 0
    order = np.argsort(features @ np.linalg.lstsq(features, truth)[0] + rng.normal(size=len(truth)))
    groups = np.array_split(order, max(1, len(truth) // size))
    rounds = [rng.permutation(g)[: len(g) // 2 * 2] for g in groups for _ in range(each)]
    left, right = np.concatenate(rounds).reshape(-1, 2).T
    who = rng.integers(NUM_ANNOTATORS, size=len(left))
    odds = skill[who] / skill.mean() * (truth[left] - truth[right]) + side_bias[who]
    label = np.where(rng.random(len(left)) < expit(odds), left, right)
    return pl.DataFrame({"left": left, "right": right, "annotator": who, "label": label})


def ridge(answers: pl.DataFrame, features: np.ndarray) -> Callable:
    means = answers.group_by("item").agg(pl.col("label").mean())
    return RidgeCV(np.geomspace(0.01, 1e4, 25)).fit(features[means["item"]], means["label"]).predict


def logistic(answers: pl.DataFrame, features: np.ndarray) -> Callable:
    model = LogisticRegressionCV(Cs=np.geomspace(1e-4, 100, 13), scoring="neg_log_loss")
    differences = features[answers["left"]] - features[answers["right"]]
    model.fit(differences, answers["label"] == answers["left"])
    return lambda rows: rows @ model.coef_[0]


DESIGNS: dict[str, tuple[str, Callable, Callable]] = {
    "3 ratings an item": ("rating", functools.partial(ratings, each=3), ridge),
    "1 rating an item": ("rating", functools.partial(ratings, each=1), ridge),
    "10 comparisons an item": ("pairs", functools.partial(pairs, each=10, size=10**6), logistic),
    "10, in separate groups of 20": ("pairs", functools.partial(pairs, each=10, size=20), logistic),
    "1 comparison an item": ("pairs", functools.partial(pairs, each=1, size=10**6), logistic),
}


def measure(name: str, design: str, seed: int) -> list[float]:
    """Correlation and RMSE of `fit` and its peer, and the coverage of the 95% intervals."""
    rng, (kind, crowd_fn, peer_fn) = np.random.default_rng(seed), DESIGNS[design]
    features, truth = items(name, rng)
    known = 2 * len(truth) // 3
    truth -= truth[:known].mean()  # Comparisons do not show the origin.
    answers = crowd_fn(features[:known], truth[:known], rng)
    model = jaxcrowd.fit(answers, features[:known], kind=kind, seed=seed)
    table, truth = model.predict(features[known:]).sort("item"), truth[known:]
    both = table["score"].to_numpy(), peer_fn(answers, features)(features[known:])
    covered = (table["low"].to_numpy() <= truth) & (truth <= table["high"].to_numpy())
    correlations = [np.corrcoef(each, truth)[0, 1] for each in both]
    errors = [np.sqrt(np.mean(np.square(each - truth))) for each in both]
    return [*correlations, *errors, covered.mean()]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=2)
    parser.add_argument("--data", nargs="+", default=["diabetes", "digits", "linear"])
    parser.add_argument("--designs", nargs="+", choices=DESIGNS, default=list(DESIGNS))
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    print("| Answers | Data | Correlation | Peer's | RMSE | Peer's | Coverage, % |")
    print("| --- | --- | --- | --- | --- | --- | --- |")
    for design in args.designs:
        for name in args.data:
            *figures, covered = np.mean([measure(name, design, s) for s in range(args.seeds)], 0)
            cells = " | ".join(f"{figure:.3f}" for figure in figures)
            print(f"| {design} | {name} | {cells} | {100 * covered:.1f} |", flush=True)


if __name__ == "__main__":
    main()
