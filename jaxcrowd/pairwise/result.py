"""What `run` returns."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from jaxcrowd.dependence.groups import Groups
from jaxcrowd.inference.design import normal_quantile
from jaxcrowd.pairwise.model import PairwiseModel


class PairAnnotators(NamedTuple):
    """`[M]` each.

    Attributes:
        skill: 1 for the average answer's annotator, 0 for a guesser, negative for one who reverses.
        side_bias: Log-odds added for the left; NaN for one with no answers that have sides.
        tie_rate: The share of their answers that are ties; NaN for one with no answers.
        checked: Their answers on two items that gold or independent annotators also place.
    """

    skill: np.ndarray
    skill_sd: np.ndarray
    side_bias: np.ndarray
    side_bias_sd: np.ndarray
    tie_rate: np.ndarray
    checked: np.ndarray


class PairwiseResult(NamedTuple):
    """What `run` returns.

    Attributes:
        score: `[I]`, log-odds for the average annotator, centred in each component; or the share
            won, unless `is_log_odds`. NaN for an item with nothing to go on.
        sd: `[I]`, the standard error of `score`.
        component: `[I]`, the groups within which scores can be compared: 0 is the largest, and -1
            an item with nothing to go on.
        side_bias: The average answer's log-odds for the left, and their sd; NaN without sides,
            or if the sides follow from the items. Each annotator's is then relative to it.
        trust: `[N]`, what each answer counted for, from 0 to 1.
        groups: The near-copies that counted once.
        description: What was done, in a sentence.
        warnings: Reasons to distrust the result, each with what would settle it.
        model: This batch and the earlier ones, to rank with a later one.
        correlation: How alike two answers on one matchup err, from 0 to 1.
        taste: The same for two answers of one annotator on one item.
    """

    score: np.ndarray
    sd: np.ndarray
    component: np.ndarray
    is_log_odds: bool
    annotators: PairAnnotators
    side_bias: tuple[float, float]
    trust: np.ndarray
    groups: Groups
    description: str
    warnings: tuple[str, ...]
    model: PairwiseModel
    correlation: float = 0.0
    taste: float = 0.0

    def interval(self, level: float = 0.95) -> tuple[np.ndarray, np.ndarray]:
        """`[I]` each: the low and the high end of each score."""
        reach = _quantile(level) * self.sd
        low, high = self.score - reach, self.score + reach
        return (low, high) if self.is_log_odds else (low.clip(0, 1), high.clip(0, 1))

    @property
    def rank(self) -> np.ndarray:
        """`[I]`, from 1 within the component; equal scores share one. 0 without a score."""
        return self._ranks(self.score, self.score)

    def rank_interval(self, level: float = 0.95) -> tuple[np.ndarray, np.ndarray]:
        """`[I]` each: the best and the worst rank, past the items that are clearly ahead or behind.

        Two items clearly differ if neither's interval holds the other's score, and intervals
        narrowed to test their difference do not overlap.
        """
        size = np.bincount(self.component + 1)[self.component + 1]
        reach = _quantile(level) * self.sd
        narrow = reach * np.sqrt(size / np.maximum(size - 1, 1) / 2)
        best, from_last = (
            np.minimum(self._ranks(s - narrow, s + narrow), self._ranks(s, s + reach))
            for s in (self.score, -self.score)
        )
        return best, np.where(best > 0, size + 1 - from_last, 0)

    def _ranks(self, others: np.ndarray, own: np.ndarray) -> np.ndarray:
        """One more than the number of `others` in each item's component that exceed its `own`."""
        scored = self.component >= 0
        place = np.unique(-np.append(others[scored], own[scored]), return_inverse=True)[1]
        base = self.component[scored].astype(np.int64) * len(place)
        theirs, mine = base + place.reshape(2, -1)
        theirs.sort()
        ranks = np.zeros(len(own), int)
        ranks[scored] = 1 + np.searchsorted(theirs, mine) - np.searchsorted(theirs, base)
        return ranks


def elo(scores: ArrayLike) -> np.ndarray:
    """Log-odds on the Elo scale, where 400 points are odds of ten to one.

    >>> elo([0, np.log(10)]).round().tolist()
    [1000.0, 1400.0]
    """
    return 1000 + 400 / np.log(10) * np.asarray(scores, float)


def _quantile(level: float) -> float:
    if not 0 < level < 1:
        raise ValueError(f"level must lie between 0 and 1, got {level}")
    return normal_quantile(level)
