"""Crowds that say yes, no or nothing about each class of an item."""

from jaxcrowd.multilabel.consensus import MultiLabelConsensus
from jaxcrowd.multilabel.host import METHODS, run
from jaxcrowd.multilabel.layouts import from_tensor, to_tensor

__all__ = ["METHODS", "MultiLabelConsensus", "from_tensor", "run", "to_tensor"]
