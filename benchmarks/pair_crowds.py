"""Simulated crowds that compare pairs, for the benchmarks and the tests."""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from jaxcrowd.annotations import Comparisons


class PairCrowd(NamedTuple):
    """True `score [I]`; each annotator's `skill [M]` and `bias [M]`; and the odds of a `tie`."""

    score: np.ndarray
    skill: np.ndarray
    bias: np.ndarray
    tie: float = 0.0

    def answer(
        self,
        rng: np.random.Generator,
        left: np.ndarray,
        right: np.ndarray,
        who: np.ndarray,
        noise: np.ndarray | None = None,
    ) -> np.ndarray:
        """`[N]` outcomes. A standard normal `noise [N]` decides each; a high one favours left."""
        z = self.skill[who] * (self.score[left] - self.score[right]) + self.bias[who]
        loses, wins = np.exp(-z / 2), np.exp(z / 2)
        noise = rng.standard_normal(len(z)) if noise is None else noise
        draw = ndtr(noise) * (loses + self.tie + wins)
        return 0.5 * (draw > loses) + 0.5 * (draw > loses + self.tie)

    def compare(
        self,
        rng: np.random.Generator,
        matchups: int,
        *,
        panel: int = 1,
        shared: float = 0.0,
        taste: float = 0.0,
    ) -> Comparisons:
        """Random matchups, each put to a `panel`. A part of the noise is `shared` in a matchup,
        and a part is the annotator's lasting `taste` for the two items."""
        size, annotators = len(self.score), len(self.skill)
        first = rng.integers(size, size=matchups)
        second = (first + rng.integers(1, size, size=matchups)) % size
        matchup = np.repeat(np.arange(matchups), panel)
        who = rng.integers(annotators, size=matchups)[matchup] + np.arange(len(matchup)) % panel
        who %= annotators
        kept = rng.random(len(who)) < 0.5
        left, right = np.where(
            kept, [first[matchup], second[matchup]], [second[matchup], first[matchup]]
        )
        common = rng.standard_normal(matchups)[matchup] * np.where(kept, 1, -1)
        own = rng.standard_normal(len(who))
        noise = np.sqrt(shared) * common + np.sqrt(1 - shared - taste) * own
        if taste:
            liking = rng.standard_normal((annotators, size))
            noise += np.sqrt(taste / 2) * (liking[who, left] - liking[who, right])
        outcome = self.answer(rng, left, right, who, noise)
        return Comparisons.from_outcomes(
            left, right, outcome, annotator=who, matchup=matchup, num_items=size
        )


def crowd(
    rng: np.random.Generator,
    items: int,
    annotators: int,
    *,
    spread: float = 1.0,
    skills: float = 0.0,
    biases: float = 0.0,
    side: float = 0.0,
    tie: float = 0.0,
) -> PairCrowd:
    """Normal scores, skills and biases, with these sds and means of exactly 0, 1 and `side`."""
    score, skill, bias = (
        sd * (draws - draws.mean())
        for sd, size in ((spread, items), (skills, annotators), (biases, annotators))
        for draws in [rng.standard_normal(size)]
    )
    return PairCrowd(score, 1 + skill, side + bias, tie)
