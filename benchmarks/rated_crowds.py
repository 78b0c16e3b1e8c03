"""Simulated crowds of raters, whose true scores are known."""

from typing import NamedTuple

import numpy as np

from jaxcrowd.annotations import Ratings
from jaxcrowd.rating import RatingResult

LEVELS = (1.0, 2.0, 3.0, 4.0, 5.0)


class RatedCrowd(NamedTuple):
    """`answers [I, M]` is what everybody would say, and `asked [I, M]` marks those who did."""

    answers: np.ndarray
    asked: np.ndarray
    truth: np.ndarray
    offset: np.ndarray
    slope: np.ndarray
    noise: np.ndarray
    levels: tuple[float, ...]

    @property
    def ratings(self) -> Ratings:
        return Ratings.from_matrix(np.where(self.asked, self.answers, np.nan), levels=self.levels)

    def rmse(self, result: RatingResult) -> float:
        return float(np.sqrt(np.mean((result.held_out - self.truth) ** 2)))

    def coverage(self, result: RatingResult) -> float:
        """Of the 95% intervals, on the items without gold."""
        low, high = result.interval(0.95)
        return float(np.mean(((low <= self.truth) & (self.truth <= high))[result.sd > 0]))


def simulate(
    seed: int, items: int, annotators: int, each: int, *, rounded: bool = False, noise: float = 0.6
) -> RatedCrowd:
    """True scores of 3 ± 1; offsets of 0 ± 0.4, slopes of 1 ± 0.2, and log-normal noise.

    If `rounded`, answers are whole numbers from 1 to 5, and true scores are held to that range.
    """
    rng = np.random.default_rng(seed)
    truth = rng.normal(3, 1, items)
    offset, slope = rng.normal(0, 0.4, annotators), rng.normal(1, 0.2, annotators)
    sd = noise * np.exp(rng.normal(0, 0.4, annotators))
    answers = 3 + offset + slope * (truth[:, None] - 3) + sd * rng.normal(size=(items, annotators))
    if rounded:
        answers, truth = answers.round().clip(1, 5), truth.clip(1, 5)
    asked = rng.random(answers.shape).argsort(axis=1) < each
    return RatedCrowd(answers, asked, truth, offset, slope, sd, LEVELS if rounded else ())
