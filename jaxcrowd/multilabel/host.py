"""The entry for NumPy callers: checks the input, runs a method by name and describes it."""

from collections.abc import Callable
from functools import partial

import numpy as np

from jaxcrowd.aggregation import dawid_skene, minimax_entropy
from jaxcrowd.annotations import MultiLabelAnnotations
from jaxcrowd.errors import InputError
from jaxcrowd.multilabel.auto import auto, feature_hint
from jaxcrowd.multilabel.completed import cria_vote
from jaxcrowd.multilabel.completion import signed_vote, valued_vote
from jaxcrowd.multilabel.consensus import MultiLabelConsensus, expected_counts
from jaxcrowd.multilabel.dependence import naive_bayes, tree_ds
from jaxcrowd.multilabel.label_groups import label_set_ds, pair_ds
from jaxcrowd.multilabel.layouts import vote_counts
from jaxcrowd.multilabel.linear import linear_ensemble, raykar
from jaxcrowd.multilabel.per_label import each_class, vote_shares
from jaxcrowd.multilabel.problem import Problem, pose

# Each returns probabilities [items, classes], perhaps with more rows of padding.
_NAMED: dict[str, tuple[Callable[[Problem], np.ndarray], str]] = {
    "majority_vote": (vote_shares, "The vote on each label"),
    "dawid_skene": (partial(each_class, dawid_skene), "Dawid-Skene on each label"),
    "minimax_entropy": (partial(each_class, minimax_entropy), "Minimax entropy on each label"),
    "raykar": (raykar, "Two coins and a logistic regression for each label"),
    "linear_ensemble": (linear_ensemble, "A linear classifier for each annotator and label"),
    "label_set_ds": (label_set_ds, "Dawid-Skene on label sets, a label left out being a no"),
    "pair_ds": (pair_ds, "Dawid-Skene on pairs of labels, a label left out being a no"),
    "tree_ds": (tree_ds, "Dawid-Skene on a tree of labels, a label left out being a no"),
    "naive_bayes": (naive_bayes, "Naive Bayes over the labels, a label left out being a no"),
    "cria_s": (partial(cria_vote, signed_vote), "CRIA's signed vote, which is not calibrated"),
    "cria_v": (partial(cria_vote, valued_vote), "CRIA's valued vote, which is not calibrated"),
}
METHODS = ("auto", *_NAMED)
FEATURE_METHODS = ("auto", "raykar", "linear_ensemble", "cria_s", "cria_v")


def run(
    annotations: MultiLabelAnnotations,
    *,
    method: str = "auto",
    gold: np.ndarray | None = None,
    features: np.ndarray | None = None,
    has_features: np.ndarray | None = None,
) -> MultiLabelConsensus:
    """Decides, for each item and class, whether the class is present.

    Args:
        annotations: The answers. An item or an annotator may have none.
        method: One of `METHODS`.
        gold: `[items, classes]`: 1 present, -1 absent, 0 unknown. Known labels are fixed.
        features: `[items, features]`. A method without a use of its own for them labels from them
            only what nobody answered.
        has_features: `[items]`, which rows of `features` are real; by default all.

    Raises:
        InputError: If the answers say nothing of absence, or are too many for a dense method.

    >>> from jaxcrowd.multilabel import from_tensor
    >>> answers = from_tensor([[[1, 1, -1], [-1, 0, -1]]])
    >>> run(answers, method="majority_vote").present.tolist()
    [[True, False]]
    """
    if method not in METHODS:
        raise InputError(f"unknown multi-label method {method!r}: choose from {', '.join(METHODS)}")
    problem = pose(method, annotations, gold, features, has_features)
    if method == "auto":
        probabilities, description = auto(problem)
    else:
        method_fn, description = _NAMED[method]
        probabilities = np.clip(method_fn(problem)[: annotations.num_items], 0, 1)
        if problem.features is not None and method not in FEATURE_METHODS:
            probabilities = _fill_from_features(problem, probabilities)
            description += "; the features label only what nobody answered"
        description += "."
    if problem.gold is not None:
        np.copyto(probabilities, problem.gold > 0, where=problem.gold != 0)
    return MultiLabelConsensus(
        probabilities,
        predicted=~problem.answered & problem.has_features,
        counts=expected_counts(problem.annotations, probabilities),
        description=description + _against_vote(problem, probabilities),
    )


def _fill_from_features(problem: Problem, probabilities: np.ndarray) -> np.ndarray:
    asked = vote_counts(problem.annotations)[1] > 0
    mean = (probabilities * asked).sum(axis=0) / np.maximum(asked.sum(axis=0), 1)
    hint = feature_hint(problem, np.where(asked, probabilities, mean), problem.answered)
    filled = np.where(
        asked | ~problem.has_features[:, None], probabilities, np.clip(mean + hint, 0, 1)
    )
    return filled.astype(np.float32)


def _against_vote(problem: Problem, probabilities: np.ndarray) -> str:
    if problem.method == "majority_vote":
        return ""
    yeses, answers = vote_counts(problem.annotations)
    differs = ((probabilities > 0.5) != (yeses > answers / 2)) & (yeses != answers / 2)
    return (
        f" Decisions that differ from the vote: {np.count_nonzero(differs):,} of {differs.size:,}."
    )
