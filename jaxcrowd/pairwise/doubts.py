"""Reasons to distrust a ranking, each with what would settle it."""

from collections.abc import Iterator

import numpy as np

from jaxcrowd.pairwise.counts import EXPERT, centred
from jaxcrowd.pairwise.fitting import CrowdFit
from jaxcrowd.pairwise.result import PairwiseResult

_RIVAL_CAMP = 0.35  # The share of all skill that those who reverse may have without a warning.


def doubts(result: PairwiseResult, fit: CrowdFit, *, has_gold: bool) -> Iterator[str]:
    c = fit.counts
    if (c.outcome == 0.5).all():
        yield "every comparison is a tie, so nothing orders the items; ask for a winner"
    elif _is_noise(result):
        yield (
            "the scores differ little more than their errors, so much of the order is chance; "
            "more comparisons, or better annotators, would settle it"
        )
    if fit.is_reversed:
        done = "was turned round" if result.model.method == "auto" else "is probably upside down"
        yield (
            f"the crowd mostly prefers what the gold puts lower, so its ranking {done}; check "
            "that both answer the same question, and that a higher gold score means a winner"
        )
    crowd = c.take(c.annotator != EXPERT)
    skill, sd = result.annotators[:2]
    say = np.bincount(crowd.annotator, crowd.counted, len(skill)) * np.abs(skill)
    if not has_gold and say @ (skill < -2 * sd) > _RIVAL_CAMP * say.sum():
        yield (
            "the annotators form two camps with opposite preferences, and the ranking follows the "
            "stronger; a few gold comparisons would show which is right"
        )


def _is_noise(result: PairwiseResult) -> bool:
    """Whether a chi-squared test would let all the items of each component be equal."""
    scored = result.component >= 0
    group = result.component[scored]
    freedom = len(group) - len(np.unique(group))
    squares = np.square(centred(result.score[scored], group) / (result.sd[scored] + 1e-12))
    return bool(squares.mean() * freedom < freedom + 2.5 * np.sqrt(2 * freedom))
