"""`--precision`: which labels can be taken as they are, and if none, what it would take."""

import math
from typing import NamedTuple

import jax
import numpy as np

from jaxcrowd.inference import acceptance
from jaxcrowd.inference.acceptance import NUM_CUTS, RISK
from jaxcrowd.io.notices import Caution, count
from jaxcrowd.numerics.padding import bucket

# In a forecast, the model's own confidence counts for this many checked items.
_MODEL_WORTH = 20
# A first sample should have room for about this many mistakes.
_USUAL_MISTAKES = 10
_passing_cuts = jax.jit(acceptance.passing_cuts, static_argnames="size")
_checks_needed = jax.jit(acceptance.checks_needed)


class Ranking(NamedTuple):
    """Each item's `confidence`, whether it is `wrong` if `tested`, and whether it is `unchecked`.

    `tested` lists items; the others are `[I]`. If `is_thinned`, it has one of each set of gold.
    """

    confidence: np.ndarray
    wrong: np.ndarray
    tested: np.ndarray
    unchecked: np.ndarray
    is_thinned: bool = False

    def above(
        self, items: np.ndarray, cuts: np.ndarray, of: np.ndarray | None = None
    ) -> np.ndarray:
        """For each cut, the number of `items` at least that sure, or their sum `of` something."""
        sure = self.confidence[items]
        order = np.argsort(-sure)
        number = np.searchsorted(-sure[order], -cuts, side="right")
        return number if of is None else np.append(0, of[items][order].cumsum())[number]


class Acceptance(NamedTuple):
    """`accepted [I]` bool, and what to tell the user."""

    accepted: np.ndarray
    notice: str


def accept(ranking: Ranking, is_known: np.ndarray, precision: float) -> Acceptance:
    """Items with gold are accepted, but do not count towards the promise."""
    error, total = 1 - precision, int(ranking.unchecked.sum())
    if not total:
        return Acceptance(is_known, "accepted every answered item, as all have gold")
    cut = _lowest_passing_cut(ranking, error) if len(ranking.tested) else None
    if cut is None:
        beyond = " beyond the gold items" * bool(is_known.any())
        notice = f"accepted nothing{beyond} at a precision of {100 * precision:g}%: "
        return Acceptance(is_known, Caution(notice + _remedy(ranking, error)))
    taken = ranking.unchecked & (ranking.confidence >= cut)
    notice = (
        f"accepted the {taken.sum():,} surest of {count(total, 'unchecked item')} "
        f"({taken.sum() / total:.0%}), and those with gold. With {1 - RISK:.0%} confidence at "
        f"least {100 * precision:g}% of them are right; {total - taken.sum():,} are left to review"
    )
    return Acceptance(is_known | taken, notice)


def _cuts(confidence: np.ndarray) -> np.ndarray:
    """Falling thresholds that split these items evenly. The last takes every item."""
    ranks = np.ceil(np.arange(1, NUM_CUTS) * len(confidence) / NUM_CUTS).astype(int) - 1
    return np.append(-np.sort(-confidence)[ranks], -np.inf)


def _lowest_passing_cut(ranking: Ranking, error: float) -> float | None:
    tested = ranking.tested
    cuts = _cuts(ranking.confidence[tested])
    checked, wrong = ranking.above(tested, cuts), ranking.above(tested, cuts, ranking.wrong)
    unchecked = ranking.above(ranking.unchecked, cuts)
    allowed = np.floor(error * unchecked + 1e-9)
    counts = (each.astype(np.int32) for each in (checked, wrong, allowed, unchecked))
    size = bucket(max(len(tested) + 1, 256))
    passes = np.asarray(_passing_cuts(*counts, error, size=size))
    return float(cuts[passes].min()) if passes.any() else None


def _remedy(ranking: Ranking, error: float) -> str:
    tested, unchecked = ranking.tested, ranking.unchecked
    least, total = math.ceil(math.log(RISK) / math.log1p(-error)), unchecked.sum() + len(tested)
    if len(tested) < least:
        needed = _USUAL_MISTAKES / error
        why = (
            f"that takes at least {least:,} gold items drawn one by one at random, even if all "
            f"prove right, and there are {len(tested):,}"
        )
        gain = "would be a good start"
    else:
        cuts = _cuts(ranking.confidence[unchecked])[NUM_CUTS // 4 - 1 :]
        size = ranking.above(unchecked, cuts)
        expected = ranking.above(unchecked, cuts, 1 - ranking.confidence) / size
        checked, wrong = ranking.above(tested, cuts), ranking.above(tested, cuts, ranking.wrong)
        rate = (wrong + _MODEL_WORTH * expected) / (checked + _MODEL_WORTH)
        amounts = np.asarray(_checks_needed(rate, size / size[-1], error))
        needed, why = (
            max(amounts.min(), 1.25 * len(tested)),
            f"{len(tested):,} gold items{', at most one of each set,' * ranking.is_thinned} do not "
            "show it",
        )
        gain = f"would probably accept the surest {size[amounts.argmin()] / size[-1]:.0%}"
        if needed >= total and rate.min() > error / 2:
            fault = "close" if rate.min() < error else "low"
            return (
                f"{why}. Even the surest {size[rate.argmin()] / size[-1]:.0%} of the labels seem "
                f"about {1 - rate.min():.0%} right, which is too {fault} "
                "for more gold to help: lower --precision, or get better answers"
            )
    if needed >= total:
        return f"{why}. With so few items, it is as quick to check them all"
    amount = 10 * math.ceil(round(needed) / 10)
    top_up = " --top-up SHEET" * (len(tested) > 0 and not ranking.is_thinned)
    return (
        f"{why}. About {amount:,} checks in all {gain}: `jaxcrowd sample --size {amount}{top_up}`"
    )
