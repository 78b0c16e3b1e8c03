"""Tables 1 and 2 of the CRIA paper: every method at every share of observed entries."""

import sys
from collections.abc import Mapping, Sequence
from typing import Any

import jax
import numpy as np
from ml_collections import ConfigDict
from scipy import stats

from jaxcrowd import metrics, multilabel
from jaxcrowd.annotations import Array
from jaxcrowd.errors import InputError
from jaxcrowd.experiments.cria_data import TagDataset, repetitions
from jaxcrowd.experiments.results import markdown_table, mean_and_spread
from jaxcrowd.multilabel.features import FeatureSpace
from jaxcrowd.multilabel.host import FEATURE_METHODS

TITLES = {
    "label_set_ds": "D-DS",
    "pair_ds": "P-DS",
    "tree_ds": "ND-DS",
    "naive_bayes": "MLNB",
    "majority_vote": "MV",
    "dawid_skene": "DS",
    "minimax_entropy": "MaxEn",
    "raykar": "Yutc",
    "linear_ensemble": "LinEn",
    "cria_s": "CRIA_S",
    "cria_v": "CRIA_V",
}
_CRIA = ("cria_s", "cria_v", "cria_v_ridge")
Scores = dict[str, np.ndarray]


def solver_options(config: ConfigDict) -> dict[str, Any]:
    """The config's keyword arguments for `multilabel.cria`."""
    return {
        key: config.cria[key] for key in ("alpha", "beta", "tolerance", "max_iterations", "solver")
    }


def space_of(config: ConfigDict, features: np.ndarray | None) -> FeatureSpace | None:
    if features is None:
        return None
    return multilabel.feature_space(features, intercept=config.cria.intercept)


def compare(
    config: ConfigDict, crowd: TagDataset, names: Sequence[str]
) -> dict[str, dict[str, Any]]:
    """For each method, its scores at the first share, and those at each under `by_observed`."""
    train, test = np.ones(len(crowd.truth), bool), crowd.scored
    if config.setting == "inductive":
        # One split serves all repetitions, as the paper's zero spreads at 100% imply.
        test = np.random.default_rng(config.seed).permutation(test)
        test = test[: max(round(config.test_share * len(test)), 1)]
        train[test] = False
        if not train.any():
            raise InputError("the test split leaves no item to learn from: lower test_share")
    space = space_of(config, None if crowd.features is None else crowd.features[train])
    found: dict[str, dict[str, Scores]] = {name: {} for name in names}
    for share in config.observed:
        print(f"{share:.0%} of the entries", file=sys.stderr)
        answers = repetitions(config, crowd.answers, share) * train[:, None, None]
        votes = (
            _cria_votes(config, answers[:, train], space, crowd, test)
            if set(names) & set(_CRIA)
            else {}
        )
        for name in names:
            values = votes[name] if name in _CRIA else _baseline(name, answers, crowd)[:, test]
            scores = jax.device_get(score(values, crowd.truth[test]))
            rules = ["macro_f1_true_k"] + ["macro_f1_threshold"] * (name not in _CRIA)
            scores["macro_f1"] = max((scores[rule] for rule in rules), key=np.mean)
            found[name][f"{share:g}"] = scores
    return {
        name: {**next(iter(each.values())), "by_observed": each} for name, each in found.items()
    }


@jax.jit
def score(values: Array, truth: Array) -> Scores:
    """Every metric for `[seeds, items, classes]` values that are positive for "present"."""

    def one_seed(values: Array) -> dict[str, Any]:
        scores = {
            fn.__name__: fn(values, truth)
            for fn in (metrics.average_precision, metrics.ranking_loss)
        }
        for rule, present in (
            ("true_k", metrics.top_true_k(values, truth)),
            ("threshold", values > 0),
        ):
            for fn in (metrics.macro_f1, metrics.micro_f1, metrics.hamming_loss):
                scores[f"{fn.__name__}_{rule}"] = fn(present, truth)
        return scores

    return jax.vmap(one_seed)(values)


def table(methods: Mapping[str, Mapping[str, Any]], metric: str) -> str:
    """Among the paper's methods, the best of a column is bold, and its ties have a dot."""
    shares = list(next(iter(methods.values()))["by_observed"])
    rows = {name: [TITLES.get(name, name)] for name in methods}
    for share in shares:
        column = {name: np.array(m["by_observed"][share][metric]) for name, m in methods.items()}
        best = max((n for n in column if n in TITLES), key=lambda n: column[n].mean(), default=None)
        for name, values in column.items():
            cell = mean_and_spread(list(values), scale=1, digits=3).replace("0.", ".")
            if name == best:
                cell = f"**{cell}**"
            elif best and name in TITLES and ties(values, column[best]):
                cell += " •"
            rows[name].append(cell)
    return markdown_table(["Observed", *(f"{float(s):.0%}" for s in shares)], rows.values())


def ties(values: np.ndarray, best: np.ndarray) -> bool:
    """Whether a one-sided paired t-test at 95% fails to put `values` below `best`."""
    gaps = best - values
    if np.ptp(gaps) < 1e-7:
        return bool(gaps.mean() < 1e-7)
    return bool(stats.ttest_1samp(gaps, 0, alternative="greater").pvalue >= 0.05)


def _baseline(name: str, answers: np.ndarray, crowd: TagDataset) -> np.ndarray:
    features = crowd.features if name in FEATURE_METHODS else None
    values: list[np.ndarray] = []
    for tensor in answers:
        if values and np.array_equal(tensor, answers[0]):
            values.append(values[0])  # With every entry kept, the repetitions are one.
            continue
        result = multilabel.run(multilabel.from_tensor(tensor), method=name, features=features)
        values.append(result.probabilities.astype(float) - 0.5)
    return np.stack(values)


def _cria_votes(
    config: ConfigDict,
    answers: np.ndarray,
    space: FeatureSpace | None,
    crowd: TagDataset,
    test: np.ndarray,
) -> dict[str, Any]:
    options = solver_options(config)
    completion = jax.vmap(lambda tensor: multilabel.cria(tensor, space, **options).value)(answers)
    if config.setting == "inductive":
        assert space is not None and crowd.features is not None
        new = crowd.features[test]

        def predict(tensors: jax.Array, ridge: float) -> jax.Array:
            return jax.vmap(lambda t: multilabel.predict_answers(t, space, new, ridge=ridge))(
                tensors
            )

        tensor, refitted = (
            predict(completion.item_fit, 0),
            predict(completion.tensor, config.cria.ridge),
        )
    else:
        tensor = refitted = completion.tensor[:, test]
    votes = (
        multilabel.signed_vote(tensor),
        multilabel.valued_vote(tensor),
        multilabel.valued_vote(refitted),
    )
    return dict(zip(_CRIA, votes, strict=True))
