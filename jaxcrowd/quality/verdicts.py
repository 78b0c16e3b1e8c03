"""The verdict on each annotator's record. docs/annotators.md states the same rules in words."""

import enum
from typing import NamedTuple

import numpy as np

from jaxcrowd.quality.records import LEVEL, Records, Scored
from jaxcrowd.quality.spam import spam

__all__ = ["LEVEL", "MIN_ANSWERS", "Ground", "Rulings", "Verdict", "judge"]

MIN_ANSWERS = 10
# A score this far under the typical annotator's is very low.
_FAR = 0.25
# However hard the task, a score under this is not ok.
_HALF = 0.5
# From this share of guesses on, a record is little better than chance.
_HIGH_SPAM = 0.7
_SPAM_PROBABILITY = 0.6
# Nobody is accused on fewer mistakes than this.
_MIN_MISTAKES = 5
_SURE_Z = 4.0


class Verdict(enum.IntEnum):
    """In the order in which they deserve attention. Those before `WEAK` are flagged."""

    SPAMMER = 0
    CONTRARY = 1
    SWAPPER = 2
    COPIER = 3
    VERY_WEAK = 4
    WEAK = 5
    NEAR_CHANCE = 6
    UNSURE = 7
    ONE_SIDED = 8
    OK = 9
    TOO_FEW = 10


class Ground(enum.IntEnum):
    """Why a verdict is given. The first that applies decides."""

    BELOW_CHANCE = 0
    SWAPS = enum.auto()
    IGNORES_ITEMS = enum.auto()
    COPIES = enum.auto()
    FEW_ANSWERS = enum.auto()
    NO_SCORE = enum.auto()
    GOLD_DISAGREES = enum.auto()
    FAR_BELOW = enum.auto()
    FAR_BELOW_ON_GOLD = enum.auto()
    BELOW = enum.auto()
    BELOW_ON_GOLD = enum.auto()
    LEANS_TO_ONE_CLASS = enum.auto()
    SCORE_DISAGREES = enum.auto()
    MEETS_ONE_CLASS = enum.auto()
    MOSTLY_GUESSES = enum.auto()
    UNDER_HALF = enum.auto()
    MAY_GUESS = enum.auto()
    MAY_BE_UNDER_HALF = enum.auto()
    MAY_BE_FAR_BELOW = enum.auto()
    GOLD_DOUBTS = enum.auto()
    NONE = enum.auto()


_VERDICT_ON = {
    Ground.BELOW_CHANCE: Verdict.CONTRARY,
    Ground.SWAPS: Verdict.SWAPPER,
    Ground.IGNORES_ITEMS: Verdict.SPAMMER,
    Ground.COPIES: Verdict.COPIER,
    Ground.FEW_ANSWERS: Verdict.TOO_FEW,
    Ground.FAR_BELOW: Verdict.VERY_WEAK,
    Ground.FAR_BELOW_ON_GOLD: Verdict.VERY_WEAK,
    Ground.BELOW: Verdict.WEAK,
    Ground.UNDER_HALF: Verdict.WEAK,
    Ground.BELOW_ON_GOLD: Verdict.WEAK,
    Ground.LEANS_TO_ONE_CLASS: Verdict.ONE_SIDED,
    Ground.MOSTLY_GUESSES: Verdict.NEAR_CHANCE,
    Ground.NONE: Verdict.OK,
}


class Rulings(NamedTuple):
    """What `judge` finds.

    Attributes:
        ground, spam_score: `[M]`.
        typical, typical_on_gold: The median annotator's score.
        good_line: A score from here up looks good.
    """

    ground: np.ndarray
    spam_score: np.ndarray
    typical: float
    typical_on_gold: float
    good_line: float

    @property
    def verdict(self) -> np.ndarray:
        return np.array([_VERDICT_ON.get(ground, Verdict.UNSURE) for ground in Ground])[self.ground]


def judge(record: Records, group: np.ndarray) -> Rulings:
    """`group [M]` is each annotator's copying group, or -1. A comparison with NaN is false."""
    score, gold = record.score, record.gold_score
    judged = record.checked >= MIN_ANSWERS
    spam_score, spam_probability, one_sided = _spam(record, judged)
    guesses = spam_score >= _HIGH_SPAM
    may_guess = guesses | (score.value <= score.chance)
    accusable = judged & (score.mistakes >= _MIN_MISTAKES)
    contrary = accusable & (record.consensus_z < -_SURE_Z)
    spammer = accusable & guesses & (spam_probability > _SPAM_PROBABILITY)

    # Suspects are left out, or a crowd of spammers would set the standard.
    typical = _median(score.value, judged & ~contrary & ~spammer, judged)
    on_gold = _median(gold.value, judged & (record.gold_answers >= MIN_ANSWERS), judged)
    # Twice the typical error rate, within a gap of 5 to 20 points.
    low_line = typical - np.clip(1 - typical, 0.05, 0.2)
    far_line = typical - _FAR
    good_line, ok_line = np.fmax([low_line, far_line], _HALF).tolist()
    # Gold items may be harder than the rest, for everybody.
    far_gold_line = np.minimum(typical, on_gold) - _FAR

    good = (score.value >= good_line) & _beats_chance(score)
    good_on_gold = (gold.value >= good_line) & (gold.low > gold.chance)
    untested = (score.value >= good_line) & (record.minority < _MIN_MISTAKES)
    cleared = good | good_on_gold | untested
    far_below = accusable & (score.high < far_line)
    gold_accuses = gold.mistakes >= _MIN_MISTAKES
    cases = {
        Ground.BELOW_CHANCE: contrary & ~cleared,
        Ground.SWAPS: (record.swapped > 0) & ~cleared,
        Ground.IGNORES_ITEMS: spammer & ~cleared,
        Ground.COPIES: group >= 0,
        Ground.FEW_ANSWERS: ~judged,
        Ground.NO_SCORE: np.isnan(score.value),
        Ground.GOLD_DISAGREES: good_on_gold & (contrary | spammer | far_below),
        Ground.FAR_BELOW: far_below,
        Ground.FAR_BELOW_ON_GOLD: gold_accuses & (gold.high < far_gold_line),
        Ground.BELOW: score.high < low_line,
        Ground.BELOW_ON_GOLD: gold_accuses & (gold.high < ok_line),
        Ground.LEANS_TO_ONE_CLASS: one_sided,
        Ground.SCORE_DISAGREES: _beats_chance(score) & (contrary | guesses),
        Ground.MEETS_ONE_CLASS: untested & (contrary | may_guess),
        Ground.MOSTLY_GUESSES: guesses & (score.low > score.chance),
        Ground.UNDER_HALF: score.high < _HALF,
        Ground.MAY_GUESS: may_guess,
        Ground.MAY_BE_UNDER_HALF: score.value < _HALF,
        Ground.MAY_BE_FAR_BELOW: np.fmax(score.low, gold.low) < far_line,
        # One slip on gold says little.
        Ground.GOLD_DOUBTS: (gold.mistakes > 1) & (gold.value < ok_line),
    }
    ground = np.select(list(cases.values()), list(cases), Ground.NONE)
    return Rulings(ground, spam_score, typical, on_gold, good_line)


def _spam(record: Records, judged: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The spam score and probability, and the one-sided annotators, to whom they do not apply.

    The spam model asks whether answers vary with the item. They do not for a rule that gives one
    class or abstains, nor for a screener who meets one class, though both are informative.
    """
    score, probability = spam(record.evidence)
    one_sided = judged & (score >= _HIGH_SPAM)
    one_sided &= _beats_chance(record.score) & (record.lean_z > _SURE_Z)
    if one_sided.any():  # They would make spam look common in this crowd.
        score, probability = spam(np.where(one_sided[:, None], 0, record.evidence))
    applies = judged & ~one_sided & record.evidence.any(axis=1)
    return np.where(applies, score, np.nan), probability, one_sided


def _beats_chance(score: Scored) -> np.ndarray:
    """Surely above chance, and by more than a high spam score allows."""
    return (score.low > score.chance) & (1 - score.value < _HIGH_SPAM * (1 - score.chance))


def _median(values: np.ndarray, *choices: np.ndarray) -> float:
    """Over the first of the masks `choices` that marks any value."""
    for chosen in choices:
        if len(known := values[chosen & ~np.isnan(values)]):
            return float(np.median(known))
    return np.nan
