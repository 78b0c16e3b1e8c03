"""Pairwise preferences: from comparisons to scores, ranks and a model of each annotator."""

from jaxcrowd.pairwise.crowd import CrowdScores, crowd_bradley_terry
from jaxcrowd.pairwise.model import METHODS, PairwiseModel
from jaxcrowd.pairwise.plain import bradley_terry, win_rate
from jaxcrowd.pairwise.result import PairAnnotators, PairwiseResult, elo
from jaxcrowd.pairwise.running import run

__all__ = [
    "METHODS",
    "CrowdScores",
    "PairAnnotators",
    "PairwiseModel",
    "PairwiseResult",
    "bradley_terry",
    "crowd_bradley_terry",
    "elo",
    "run",
    "win_rate",
]
