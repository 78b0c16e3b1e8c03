"""The one verdict on a job's labels, and the reasons for it."""

from typing import NamedTuple

import numpy as np
import polars as pl

from jaxcrowd.io.notices import Caution, count
from jaxcrowd.kinds.checking import MIN_GOLD, Check
from jaxcrowd.kinds.estimate import PREDICTED, Estimate
from jaxcrowd.reporting.agreement_tables import AgreementTables
from jaxcrowd.reporting.wording import as_sentence, exact_percent, percent, percent_range

USABLE, AFTER_REVIEW, NOT_USABLE = "usable", "usable after review", "not usable"
# An alpha under the first is agreement at chance, once its interval also stays under the second.
CHANCE, _NOT_RULED_OUT = 0.1, 0.4
# A pair that agrees this well is not guessing; one that is all but identical may be copying.
_STRONG_KAPPA, _STRONG_Z, _IDENTICAL = 0.5, 5, 0.98
# With this share of the items wrong, a review is as much work as labelling them again.
_RELABEL = 0.4
# Where fewer items than this depart from the commonest label, being mostly right is easy.
_LOPSIDED = 0.25


class Goal(NamedTuple):
    """What the reader needs: the share of right labels, the intervals' level, a judge's leeway."""

    precision: float
    level: float
    epsilon: float


class WrongCount(NamedTuple):
    estimate: float
    low: float
    high: float


class Ruling(NamedTuple):
    """Whether the labels can be used.

    Attributes:
        checked: Whether a random sample of gold stands behind the verdict.
        withheld: Whether agreement is at chance, so that no estimate or accusation is given.
        wrong_labels, wrong_items: Counts; None if they are withheld or nothing can be checked.
    """

    verdict: str
    checked: bool
    reasons: list[str]
    withheld: bool = False
    wrong_labels: WrongCount | None = None
    wrong_items: WrongCount | None = None

    @property
    def basis(self) -> str:
        return "checked by gold" if self.checked else "not checked by gold"


def near_chance(agreement: AgreementTables) -> bool:
    return agreement.alpha is not None and agreement.alpha < CHANCE


def at_chance(agreement: AgreementTables) -> bool:
    """Whether there are also enough answers to be sure of it."""
    high = agreement.alpha_high
    return near_chance(agreement) and high is not None and high < _NOT_RULED_OUT


def rule(estimate: Estimate, check: Check, agreement: AgreementTables, goal: Goal) -> Ruling:
    """Goes by the items with any wrong label, which absent tags cannot flatter."""
    wrong_labels, wrong_items = (
        WrongCount(*map(float, wrong_fn(goal.level)))
        for wrong_fn in (check.wrong_labels, check.wrong_items)
    )
    best, low, high = (each / max(check.num_items, 1) for each in wrong_items)
    rare = _share_uncommon(estimate, check.answered)
    # The commonest label, given to every item, would be wrong for about `rare` of them.
    informative = high <= rare / 2
    cleared = informative if check.verified else _some_agree(estimate, agreement)
    if at_chance(agreement) and not cleared:
        return Ruling(NOT_USABLE, check.verified, _why_chance(check), withheld=True)
    if not check.verified and not estimate.annotators.met.any():
        reason = (
            "Nobody can tell yet how good these labels are: no answer can be compared with gold, "
            "or with that of an independent annotator."
        )
        return Ruling(AFTER_REVIEW, False, [reason, _basis(check)])

    allowed = 1 - goal.precision + 1e-9
    what = "labels are wrong" if check.num_labels == check.num_items else "items have a wrong label"
    found = f"{'An estimated' if check.verified else 'Perhaps'} {percent_range(low, high)}"
    found += f" of the {what}"
    limit = f"your limit of {exact_percent(1 - goal.precision)}"
    doubt = _unsure(estimate, check, agreement, allowed)
    # Without gold the best estimate can be far too high, so only the range's low end condemns.
    if (best if check.verified else low) >= _RELABEL and low > allowed:
        verdict = NOT_USABLE
        reason = f"{found}: so many that a review would amount to labelling them again."
    elif low > allowed:
        verdict, reason = AFTER_REVIEW, f"{found}, which is over {limit}."
    elif high > allowed:
        verdict, reason = AFTER_REVIEW, f"{found}, which may be over {limit}."
    elif doubt:
        verdict, reason = AFTER_REVIEW, f"{found}, which is within {limit}. But {doubt}."
    elif rare < _LOPSIDED and not informative:
        verdict = AFTER_REVIEW
        reason = (
            f"{found}, which is within {limit}. But {percent(1 - rare)} of the items have the very "
            "same label, so that is easy to reach, and the rare cases may be mostly wrong."
        )
    else:
        verdict, reason = USABLE, f"{found}, which is within {limit}."
    reasons = [reason, _basis(check)]
    if at_chance(agreement) and not check.verified:
        reasons.append(
            "Most annotators agree little more than by guessing, so the labels rest on the few who "
            "do agree. They may be skilled, or copy one another; gold would settle it."
        )
    if predicted := np.count_nonzero(estimate.sources == PREDICTED):
        reasons.append(f"It does not cover the {count(predicted, 'item')} with features alone.")
    return Ruling(verdict, check.verified, reasons, False, wrong_labels, wrong_items)


def model_warnings(estimate: Estimate) -> list[str]:
    beyond_reading = estimate.notices[len(estimate.job.notices) :]
    return [notice for notice in beyond_reading if isinstance(notice, Caution)]


def gold_record(check: Check) -> str:
    """How the gold's labels fared when it was held out; empty if it was too little to try."""
    if not check.verified and check.num_gold < MIN_GOLD:
        return ""
    size = check.num_gold * check.num_labels // check.num_items
    return f"the crowd got {check.gold_wrong:,} of {count(size, 'checked label')} wrong"


def _some_agree(estimate: Estimate, agreement: AgreementTables) -> bool:
    """Whether a low alpha hides a few skilled annotators among many who guess."""
    if agreement.alpha_low is None or agreement.alpha_low <= 0:
        return False
    copiers = estimate.job.annotators.filter(estimate.groups.group >= 0).implode()
    kappa = pl.col("cohen_kappa")
    strong = agreement.pairs.filter(
        kappa >= _STRONG_KAPPA,
        # Between guessers, kappa has a standard error of at most 1 / sqrt(items).
        kappa * pl.col("shared_items").sqrt() >= _STRONG_Z,
        kappa < _IDENTICAL,
        ~(pl.col("annotator").is_in(copiers) & pl.col("other").is_in(copiers)),
    )
    return not strong.is_empty()


def _share_uncommon(estimate: Estimate, answered: np.ndarray) -> float:
    """The share of the answered items that, in some subtask, lack its commonest label."""
    uncommon = np.zeros(np.count_nonzero(answered), bool)
    for subtask in estimate.subtasks():
        labels = subtask.consensus()[answered]
        uncommon |= labels != np.bincount(labels, minlength=1).argmax()
    return float(uncommon.sum() / max(len(uncommon), 1))


def _unsure(estimate: Estimate, check: Check, agreement: AgreementTables, allowed: float) -> str:
    """What, if anything, speaks against a good figure."""
    if check.drawing is not None:
        return "the gold may be no random sample" * bool(check.drawing.flaw)
    if check.gold_wrong > allowed * check.num_gold:
        return gold_record(check)
    answered = estimate.job.num_answers[check.answered]
    if (alone := float(np.mean(answered < 2))) > allowed:
        return f"{percent(alone)} of the items have no second answer to confirm their label"
    if agreement.alpha_low is None or agreement.alpha_low < CHANCE:
        return "the answers do not show clear agreement beyond chance"
    return "the label model gives a warning" if model_warnings(estimate) else ""


def _why_chance(check: Check) -> list[str]:
    reasons = [
        "The annotators agree little more than they would by guessing, if at all. Their answers "
        "cannot show which labels are right or who is at fault, so this report withholds its "
        "estimates and flags nobody."
    ]
    if check.verified:
        reasons.append(
            "The gold does not show that the labels are clearly better than one label for every "
            "item would be."
        )
    return reasons


def _basis(check: Check) -> str:
    if check.verified and check.is_known[check.answered].all():
        return f"Every answered item takes its label from gold. By itself, {gold_record(check)}."
    if check.verified:
        gold = count(check.num_gold, "gold item")
        return f"This rests on {gold}, and holds if they were picked at random."
    if check.why_not:
        return as_sentence(check.why_not)
    return "No gold has checked this, and a mistake that most annotators share would not show."
