"""Classifiers trained on a crowd's answers: networks, crowd methods and their one trainer."""

from jaxcrowd.learning import networks
from jaxcrowd.learning.crowd import Crowd
from jaxcrowd.learning.method import Batch, Method, NetworkFn, Output
from jaxcrowd.learning.methods import METHODS
from jaxcrowd.learning.steps import Features, Plan, Rates
from jaxcrowd.learning.trainer import Trained, train

__all__ = [
    "METHODS",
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
