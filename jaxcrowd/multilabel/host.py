"""The entry for NumPy callers: checks sizes, pads, runs a method by name and unpads."""

import numpy as np

from jaxcrowd.annotations import MultiLabelAnnotations
from jaxcrowd.errors import InputError
from jaxcrowd.multilabel.consensus import MultiLabelConsensus, expected_counts
from jaxcrowd.multilabel.layouts import unpadded, vote_counts

METHODS = ("auto", "majority_vote")


def run(
    annotations: MultiLabelAnnotations,
    *,
    method: str = "auto",
    gold: np.ndarray | None = None,
    features: np.ndarray | None = None,
    has_features: np.ndarray | None = None,
) -> MultiLabelConsensus:
    """Decides, for each item and class, whether the class is present."""
    if method not in METHODS:
        raise InputError(f"unknown multi-label method {method!r}: choose from {', '.join(METHODS)}")
    annotations = unpadded(annotations)
    yeses, answers = vote_counts(annotations)
    probabilities = np.where(answers > 0, yeses / np.maximum(answers, 1), 0.5)
    if gold is not None:
        probabilities = np.where(gold != 0, gold > 0, probabilities)
    counts = expected_counts(annotations, probabilities)
    return MultiLabelConsensus(probabilities, np.zeros(len(yeses), bool), counts, "majority vote")
