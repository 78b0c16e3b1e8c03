"""Reasons to distrust a ranking, each with what would settle it."""

from collections.abc import Iterator

import numpy as np

from jaxcrowd.pairwise.counts import EXPERT, centred
from jaxcrowd.pairwise.fitting import CrowdFit
from jaxcrowd.pairwise.result import PairwiseResult

FEW = 10  # Fewer comparisons may keep to one side, or look like another batch, by chance.
_RIVAL_CAMP = 0.35  # The share of all skill that those who reverse may have without a warning.
SELDOM_COMPARED = (
    "most items were compared only once or twice, which settles little and can hardly measure how "
    "reliable the answers are; a second annotator on some of the same pairs would measure it"
)


def doubts(result: PairwiseResult, fit: CrowdFit, *, has_gold: bool) -> Iterator[str]:
    c = fit.counts
    compared = c.by_item(c.weight, len(result.score)) > 0
    if (c.outcome == 0.5).all():
        yield "every comparison is a tie, so nothing orders the items; ask for a winner"
    elif c.weight.sum() >= FEW and fit.design.is_measured[compared].mean() < 0.5:
        yield SELDOM_COMPARED
    elif _is_noise(result, compared):
        yield (
            "the scores differ little more than their errors, so much of the order is chance; "
            "more comparisons, or better annotators, would settle it"
        )
    if fit.design.is_confounded and c.weight @ c.has_sides >= FEW:
        left = np.average(c.outcome, weights=c.weight * c.has_sides)
        yield (
            f"the left side won {left:.0%}, and as hardly any pair was shown in both orders, a "
            "bias for a side that the annotators share would be inside the scores; showing some "
            "pairs both ways round would settle it"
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


def _is_noise(result: PairwiseResult, scored: np.ndarray) -> bool:
    """Whether a chi-squared test would let all the items of each component be equal."""
    group = result.component[scored]
    freedom = len(group) - len(np.unique(group))
    squares = np.square(centred(result.score[scored], group) / (result.sd[scored] + 1e-12))
    reach = 2.0 if freedom == 1 else 2.5  # Two items differ just if their 95% intervals say so.
    return bool(squares.mean() * freedom < freedom + reach * np.sqrt(2 * freedom))
