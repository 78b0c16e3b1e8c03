"""Scores from numeric ratings: pure functions on `Ratings`, and `run`, their host wrapper."""

from jaxcrowd.rating.linear import linear_raters
from jaxcrowd.rating.result import RaterFigures, RatingModel, RatingResult
from jaxcrowd.rating.running import METHODS, run
from jaxcrowd.rating.scores import Scores, level_probabilities
from jaxcrowd.rating.summaries import mean, median

__all__ = [
    "METHODS",
    "RaterFigures",
    "RatingModel",
    "RatingResult",
    "Scores",
    "level_probabilities",
    "linear_raters",
    "mean",
    "median",
    "run",
]
