"""Classifiers and scorers trained on a crowd's answers: networks, methods and one trainer."""

from jaxcrowd.learning import networks
from jaxcrowd.learning.crowd import Crowd
from jaxcrowd.learning.method import Batch, Method, NetworkFn, Output
from jaxcrowd.learning.methods import METHODS, SCORE_METHODS
from jaxcrowd.learning.steps import Features, Plan, Rates
from jaxcrowd.learning.trainer import Trained, train

__all__ = [
    "METHODS",
    "SCORE_METHODS",
    "Batch",
    "Crowd",
    "Features",
    "Method",
    "NetworkFn",
    "Output",
    "Plan",
    "Rates",
    "Trained",
    "networks",
    "train",
]
