"""Crowds that say yes, no or nothing about each class of an item."""

from jaxcrowd.multilabel.completion import (
    Completion,
    cria,
    predict_answers,
    signed_vote,
    valued_vote,
)
from jaxcrowd.multilabel.consensus import MultiLabelConsensus
from jaxcrowd.multilabel.features import feature_space
from jaxcrowd.multilabel.host import METHODS, run
from jaxcrowd.multilabel.layouts import from_tensor, to_tensor
from jaxcrowd.multilabel.state import TagModel

__all__ = [
    "METHODS",
    "Completion",
    "MultiLabelConsensus",
    "TagModel",
    "cria",
    "feature_space",
    "from_tensor",
    "predict_answers",
    "run",
    "signed_vote",
    "to_tensor",
    "valued_vote",
]
