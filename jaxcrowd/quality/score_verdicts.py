"""The verdict on each rater, and on each judge of pairs. docs/report-scores.md has the rules."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import scipy.special

from jaxcrowd.quality.verdicts import MIN_ANSWERS

REVERSED, SPAMMER, COPIER = FLAGGED = ("reversed", "spammer", "copying group")
NOISY, WEAK, SIDED, HARSH, LENIENT = WORRIES = (
    "noisy",
    "low skill",
    "side-biased",
    "harsh",
    "lenient",
)
UNSURE, OK, TOO_FEW = "cannot tell", "ok", "too few answers to judge"
# In the order in which they deserve attention.
SCORE_VERDICTS = (*FLAGGED, *WORRIES, UNSURE, OK, TOO_FEW)

# Standard errors: for a figure that is past a wide margin, and for one that is only not zero.
_CLEAR, _SURE = 2.0, 3.0
# Against the typical annotator: the share of signal that is next to none, and that is low.
_NEXT_TO_NONE, _LOW = 0.45, 0.7
_NOISY = 1.5
# An offset matters from this share of the answers' spread, and a side bias from these log-odds.
_OFFSET, _SIDE_BIAS = 0.25, 0.25
_COPIES = "Gives nearly the same answers as others in the group, which counts once."


class Judged(NamedTuple):
    """`[M]` each. An annotator's `traits` are all the verdicts that hold, the gravest first."""

    traits: list[list[str]]
    reason: list[str]


Rule = tuple[str, np.ndarray, Callable[[int], str]]


def _apply(rules: list[Rule], checked: np.ndarray, *, withhold: bool) -> Judged:
    """The first rule that holds gives the verdict, and each that holds gives a reason."""
    if withhold:
        rules = [rule for rule in rules if rule[0] in (COPIER, SIDED, HARSH, LENIENT)]
    traits, reasons = [], []
    for m, number in enumerate(checked):
        found = [rule for rule in rules if rule[1][m]]
        if number < MIN_ANSWERS:
            found = [rule for rule in found if rule[0] in (COPIER, SIDED)]
        if found and found[0][0] in FLAGGED:
            found = [rule for rule in found if rule[0] in (*FLAGGED, SIDED)]
        elif len(found) > 1:
            found = [rule for rule in found if rule[0] != UNSURE]
        otherwise = TOO_FEW if number < MIN_ANSWERS else UNSURE if withhold else OK
        traits.append([rule[0] for rule in found] or [otherwise])
        reasons.append(" ".join(reason_fn(m) for *_, reason_fn in found))
    return Judged(traits, reasons)


def _typical(values: np.ndarray, chosen: np.ndarray) -> float:
    return float(np.median(values[chosen] if chosen.any() else values))


def judge_raters(
    raters: Any, group: np.ndarray, *, spread: float, answer_spread: float, withhold: bool = False
) -> Judged:
    """From `rating`'s figures, and the standard deviations of the true scores and of the answers.

    A small slope is no fault in a rater whose noise is small too, so the rules go by both.
    """

    def correlation(slope: np.ndarray) -> np.ndarray:
        return slope * spread / np.maximum(np.hypot(slope * spread, raters.noise), 1e-300)

    slope = raters.slope
    value, low, high = (correlation(slope + n * raters.slope_sd) for n in (0, -_CLEAR, _CLEAR))
    # Those who may be guessing are left out, or a crowd of spammers would set the standard.
    sound = (raters.checked >= MIN_ANSWERS) & (low > 0)
    typical, usual_noise = (
        _typical(value, sound),
        _typical(raters.noise / np.abs(slope).clip(0.1), sound),
    )
    is_reversed = (slope + _SURE * raters.slope_sd < 0) & (value < -_NEXT_TO_NONE * typical)
    is_constant = np.abs(slope) + _CLEAR * raters.slope_sd < 0.1
    least_noise = (raters.noise - _CLEAR * raters.noise_sd) / (slope + raters.slope_sd).clip(0.1)
    # Against the median, or one very lenient rater would make all the others harsh.
    offset = raters.offset - _typical(raters.offset, sound)
    is_off = np.abs(offset) > np.maximum(_SURE * raters.offset_sd, _OFFSET * answer_spread)

    def follows(m: int) -> str:
        return f"a correlation of {value[m]:z.2f} with the scores, where {typical:.2f} is typical"

    def shifted(m: int) -> str:
        side = "above" if offset[m] > 0 else "below"
        return f"Rates {float(f'{abs(offset[m]):.2g}'):g} {side} the typical annotator."

    rules: list[Rule] = [
        (REVERSED, is_reversed, lambda m: f"Seems to read the scale upside down: {follows(m)}."),
        (
            SPAMMER,
            ~is_reversed & (is_constant | (high < _NEXT_TO_NONE * typical)),
            lambda m: "Their ratings hardly depend on the item.",
        ),
        (COPIER, group >= 0, lambda m: _COPIES),
        (NOISY, least_noise > _NOISY * usual_noise, lambda m: f"Erratic: {follows(m)}."),
        (HARSH, is_off & (offset < 0), shifted),
        (LENIENT, is_off & (offset > 0), shifted),
        (UNSURE, low < _NEXT_TO_NONE * typical, lambda m: "The answers so far may be guesses."),
    ]
    return _apply(rules, raters.checked, withhold=withhold)


def judge_comparers(judges: Any, group: np.ndarray, *, withhold: bool = False) -> Judged:
    """From `pairwise`'s figures."""
    skill, bias = judges.skill, judges.side_bias
    low, high = (skill + n * judges.skill_sd for n in (-_CLEAR, _CLEAR))
    typical = _typical(skill, (judges.checked >= MIN_ANSWERS) & (low > 0))
    is_reversed = (skill + _SURE * judges.skill_sd < 0) & (skill < -_NEXT_TO_NONE * typical)
    is_sided = np.abs(bias) > np.maximum(_SURE * judges.side_bias_sd, _SIDE_BIAS)

    def sided(m: int) -> str:
        side, share = "left" if bias[m] > 0 else "right", scipy.special.expit(abs(bias[m]))
        return f"Of two equal items, prefers the {side} one {min(share, 0.99):.0%} of the time."

    rules: list[Rule] = [
        (REVERSED, is_reversed, lambda m: "Mostly picks the item that others think the worse."),
        (
            SPAMMER,
            ~is_reversed & (high < _NEXT_TO_NONE * typical),
            lambda m: "Their choices hardly depend on the items.",
        ),
        (COPIER, group >= 0, lambda m: _COPIES),
        (SIDED, is_sided, sided),
        (
            WEAK,
            high < _LOW * typical,
            lambda m: f"A skill of {skill[m]:z.2f}, where {typical:.2f} is typical.",
        ),
        (UNSURE, low < _NEXT_TO_NONE * typical / 2, lambda m: "The answers so far may be guesses."),
    ]
    return _apply(rules, judges.checked, withhold=withhold)
