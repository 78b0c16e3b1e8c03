"""The entry for NumPy callers: checks the input, runs a method by name and describes it."""

import pkgutil

import numpy as np

from jaxcrowd.annotations import MultiLabelAnnotations
from jaxcrowd.errors import InputError
from jaxcrowd.multilabel.auto import feature_prediction
from jaxcrowd.multilabel.consensus import MultiLabelConsensus, expected_counts
from jaxcrowd.multilabel.layouts import vote_counts
from jaxcrowd.multilabel.problem import Problem, pose
from jaxcrowd.registry import TAG_METHODS

_AGGREGATORS = {name: pkgutil.resolve_name(path) for name, path in TAG_METHODS.items()}
METHODS = tuple(_AGGREGATORS)
FEATURE_METHODS = tuple(name for name in METHODS if _AGGREGATORS[name].uses_features)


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
    probabilities, description = _AGGREGATORS[method].fit(problem)
    if problem.features is not None and method not in FEATURE_METHODS:
        probabilities = _fill_from_features(problem, probabilities)
        description += "; the features label only what nobody answered"
    np.copyto(probabilities, problem.gold > 0, where=problem.gold != 0)
    return MultiLabelConsensus(
        probabilities,
        predicted=~problem.answered & problem.has_features,
        counts=expected_counts(problem.annotations, probabilities),
        description=f"{description}.{_against_vote(problem, probabilities)}",
    )


def _fill_from_features(problem: Problem, probabilities: np.ndarray) -> np.ndarray:
    asked = vote_counts(problem.annotations)[1] > 0
    mean = (probabilities * asked).sum(axis=0) / np.maximum(asked.sum(axis=0), 1)
    shift = feature_prediction(problem, np.where(asked, probabilities, mean), problem.answered)
    kept = asked | ~problem.has_features[:, None]
    return np.where(kept, probabilities, np.clip(mean + shift, 0, 1)).astype(np.float32)


def _against_vote(problem: Problem, probabilities: np.ndarray) -> str:
    if problem.method == "majority_vote":
        return ""
    yeses, answers = vote_counts(problem.annotations)
    differs = ((probabilities > 0.5) != (yeses > answers / 2)) & (yeses != answers / 2)
    return f" Decisions that differ from the vote: {differs.sum():,} of {differs.size:,}."
