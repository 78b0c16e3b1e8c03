"""The report on comparisons."""

import dataclasses
from collections.abc import Iterable

import numpy as np
import polars as pl
import scipy.special

from jaxcrowd.annotations import Ratings
from jaxcrowd.inference.ordering import binomial_interval
from jaxcrowd.io.notices import Caution, count
from jaxcrowd.kinds.checking import MIN_GOLD, check
from jaxcrowd.kinds.estimate import Estimate
from jaxcrowd.kinds.matchups import matchup_estimate
from jaxcrowd.kinds.score_sections import AnswerList, ScoreSections, WrongShare
from jaxcrowd.quality.agreement_interval import Coefficient
from jaxcrowd.quality.score_agreement import coin_p_value, interval_alpha
from jaxcrowd.quality.score_verdicts import Judged, judge_comparers

_CHOICES = pl.Series(["right", "tie", "left"])
_SIGNIFICANCE = 0.02


class PairSections(ScoreSections):
    noun, compared_noun, centre = "comparison", "matchup", 0.5

    def compared(self, estimate: Estimate) -> Estimate:
        return matchup_estimate(estimate)

    def groups(self, estimate: Estimate) -> np.ndarray:
        return estimate.result.component

    def errors(self, estimate: Estimate) -> np.ndarray:
        """Scores are centred, so one's error is partly the others' too."""
        component = estimate.result.component + 1
        size = np.bincount(component)[component].clip(2)
        return estimate.result.sd * np.sqrt(size / (size - 1))

    def wrong_share(self, estimate: Estimate, compared: Estimate, level: float) -> WrongShare:
        """An expert's winners test the crowd's on single matchups; known scores test the order."""
        job, found = estimate.job, check(compared)
        notices = tuple(found.notices)
        decided = found.sampled & (found.known[:, 0] != 0.5)
        if found.drawing and (size := int(decided.sum())):
            wrong = found.mistakes[decided, 0] + (found.predicted[decided, 0] == 0.5) / 2
            worth = len(np.unique(found.units[decided]))
            detail = (
                f"That is on the {count(size, 'matchup')} where the expert named a winner; a tie "
                "of the crowd's counts as half wrong. Over many matchups, a ranking can be right "
                "all the same: the verb “estimate” gives win rates that the gold has corrected."
            )
            share = binomial_interval(wrong.mean(), worth, level)
            doubt = "the gold may be no random sample" * bool(found.drawing.flaw)
            what = "matchups have the wrong winner"
            return WrongShare(share, what, found.num_gold, (detail,), notices, doubt)
        if job.gold is not None:
            items = np.flatnonzero(~np.isnan(job.gold) & (job.num_answers > 0))
            if len(items) >= min(MIN_GOLD, int(np.count_nonzero(job.num_answers))):
                blind = job.kind.estimate(
                    job.with_question(known=None), estimate.method, estimate.evidence
                )
                blind = dataclasses.replace(estimate, result=blind.result)
                if checked := self.against_gold(blind, blind.result.score, items, level):
                    return checked._replace(notices=notices)
            few = f"the known scores of {count(len(items), 'item')} are too few to check the order"
            notices += (Caution(few),)
        return self.expected_wrong(estimate)._replace(notices=notices)

    def alphas(self, estimate: Estimate, answers: Ratings, level: float) -> dict[str, Coefficient]:
        item, value = np.asarray(answers.item), np.asarray(answers.value)
        found = interval_alpha(item, value, centre=self.centre, level=level)
        return {"Krippendorff's alpha, with a tie halfway between the sides": found}

    def may_be_chance(self, estimate: Estimate, alphas: Iterable[Coefficient]) -> bool:
        """Equal items can have clear winners prompt by prompt, so agreement counts too."""
        a = estimate.job.annotations
        p_value = coin_p_value(a.left, a.right, a.weight * (a.outcome - 0.5))
        return p_value > _SIGNIFICANCE and not any(each.low > 0 for each in alphas)

    def judged(self, estimate: Estimate, *, withhold: bool) -> Judged:
        return judge_comparers(estimate.result.annotators, estimate.groups.group, withhold=withhold)

    def axis(self, estimate: Estimate) -> str:
        if estimate.result.is_log_odds:
            return "Score: a lead of 1 wins about 73% of the comparisons that are no tie"
        return "Share of comparisons won"

    def answers(self, estimate: Estimate) -> AnswerList:
        a = estimate.job.annotations
        return AnswerList(
            a.left, a.right, a.annotator, _CHOICES.gather((2 * a.outcome).astype(int))
        )

    def about_crowd(self, estimate: Estimate) -> list[str]:
        if not estimate.job.annotations.has_sides.any():
            return ["The answers do not say which item was shown first, so no side bias can show."]
        bias, error = estimate.result.side_bias
        if not abs(bias) > max(2 * error, 0.25):
            return []
        side, share = "left" if bias > 0 else "right", scipy.special.expit(abs(bias))
        return [
            f"On average they prefer the {side} one of two equal items {share:.0%} of the time. "
            "Show each pair in both orders."
        ]
