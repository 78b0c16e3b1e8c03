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


def assigned(
    seed: int,
    truth: np.ndarray,
    asked: np.ndarray,
    *,
    offset: np.ndarray | float = 0.0,
    noise: float = 0.5,
    rounded: bool = False,
) -> RatedCrowd:
    """Annotators of slope 1 and equal noise, who answer where `asked [I, M]` says."""
    ones = np.ones(asked.shape[1])
    answers = (
        truth[:, None] + offset + np.random.default_rng([seed, 1]).normal(0, noise, asked.shape)
    )
    if rounded:
        answers, truth = answers.round().clip(1, 5), truth.clip(1, 5)
    levels = LEVELS if rounded else ()
    return RatedCrowd(answers, asked, truth, offset * ones, ones, noise * ones, levels)


def teams(
    seed: int,
    shared: int,
    *,
    gap: float = 1.5,
    harshness: float = 0.0,
    spreads: tuple[float, float] = (0.5, 0.5),
    rounded: bool = False,
) -> RatedCrowd:
    """Two teams of three rate 100 items each, and all rate `shared` of those.

    The first team's items are better by `gap`, and the second team is harsher by `harshness`.
    """
    rng, side = np.random.default_rng(seed), np.repeat([0.5, -0.5], 100)
    truth = 3.25 + gap * side + rng.normal(0, np.repeat(spreads, 100))
    team = np.repeat([0.5, -0.5], 3)
    asked = side[:, None] == team
    asked[rng.permutation(200)[:shared]] = True
    return assigned(seed, truth, asked, offset=harshness * team, rounded=rounded)


def chain(seed: int, *, rounded: bool = False) -> RatedCrowd:
    """Ten batches of 20 items that improve; of three annotators, one changes with each batch."""
    rng, batch = np.random.default_rng(seed), np.arange(200) // 20
    asked = np.abs(np.arange(12) - 1 - batch[:, None]) <= 1
    truth = 2 + 2 * batch / 9 + rng.normal(0, 0.5, 200)
    return assigned(seed, truth, asked, offset=rng.normal(0, 0.3, 12), rounded=rounded)


def escalation(seed: int, *, rounded: bool = False) -> RatedCrowd:
    """The worst quarter of 200 items goes to two experts and one of six others; the rest to two."""
    rng = np.random.default_rng(seed)
    truth = np.sort(rng.normal(3.2, 0.9, 200))
    is_hard = np.arange(200)[:, None] < 50
    asked = np.hstack([rng.random((200, 6)).argsort(axis=1) < 2 - is_hard, is_hard, is_hard])
    return assigned(seed, truth, asked, rounded=rounded)


def survey(
    seed: int, items: int, annotators: int, each: int, *, rounded: bool = False
) -> RatedCrowd:
    """A few items from 2 to 4.2, and many annotators who answer `each` of them."""
    rng = np.random.default_rng(seed)
    asked = each > rng.random((annotators, items)).argsort(axis=1).T
    truth, offset = rng.uniform(2, 4.2, items), rng.normal(0, 0.4, annotators)
    return assigned(seed, truth, asked, offset=offset, noise=0.8, rounded=rounded)
