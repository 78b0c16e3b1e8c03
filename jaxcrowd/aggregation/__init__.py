"""Single-label models: from answers to class probabilities and a model of each annotator."""

from jaxcrowd.aggregation.bwa import bwa
from jaxcrowd.aggregation.consensus import Consensus
from jaxcrowd.aggregation.dawid_skene import dawid_skene
from jaxcrowd.aggregation.ebcc import ebcc
from jaxcrowd.aggregation.glad import glad
from jaxcrowd.aggregation.mace import mace
from jaxcrowd.aggregation.minimax import minimax_entropy
from jaxcrowd.aggregation.result import Model, Result
from jaxcrowd.aggregation.running import METHODS, run
from jaxcrowd.aggregation.vote import majority_vote

__all__ = [
    "METHODS",
    "Consensus",
    "Model",
    "Result",
    "bwa",
    "dawid_skene",
    "ebcc",
    "glad",
    "mace",
    "majority_vote",
    "minimax_entropy",
    "run",
]
