"""The report on comparisons."""

from collections.abc import Iterable

import numpy as np
import scipy.special

from jaxcrowd.annotations import Ratings
from jaxcrowd.inference.design import limit_among
from jaxcrowd.inference.ordering import binomial_interval
from jaxcrowd.io.answers.pairs import WINNERS
from jaxcrowd.io.jobs import Job
from jaxcrowd.io.notices import Caution, count, listing
from jaxcrowd.kinds.checking import MIN_GOLD, Check, check
from jaxcrowd.kinds.estimate import Estimate
from jaxcrowd.kinds.matchups import matchup_estimate, matchup_sides
from jaxcrowd.kinds.score_sections import AnswerList, ScoreSections, WrongShare, unknown_share
from jaxcrowd.quality.agreement_interval import Coefficient
from jaxcrowd.quality.score_agreement import coin_p_value, interval_alpha
from jaxcrowd.quality.score_verdicts import Judged, judge_comparers

_SIGNIFICANCE, _MANY_MATCHUPS = 0.02, 10
_BIASED = 2.5  # Standard errors, before allowing for the number of items.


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
        job, found = estimate.job, check(compared)
        wrong, notices = self._against_scores(estimate, level), tuple(found.notices)
        if wrong is None and job.gold is not None:
            notices += (Caution("the known scores are too few to check the order"),)
        wrong = wrong or self._as_expected(estimate, compared)
        if winners := _against_winners(found, level):
            sides = np.concatenate(matchup_sides(job))
            # A ranking outvotes wrong winners. Where items meet few others, those are the result.
            is_ranking = np.median(np.bincount(sides)[sides]) >= _MANY_MATCHUPS
            wrong = _beside(wrong, winners, found, job) if is_ranking else winners
        return wrong._replace(notices=notices)

    def _as_expected(self, estimate: Estimate, compared: Estimate) -> WrongShare:
        if np.isnan(_coin_p_value(estimate)) and compared.job.num_answers.max() < 2:
            return unknown_share(
                "No comparison can be checked against another, as the items do not recur. A second "
                "annotator on some of the pairs would show how good they are."
            )
        return self.expected_wrong(estimate)

    def _against_scores(self, estimate: Estimate, level: float) -> WrongShare | None:
        job, answered = estimate.job, estimate.job.num_answers > 0
        if job.gold is None:
            return None
        items = np.flatnonzero(~np.isnan(job.gold) & answered)
        if len(items) < min(MIN_GOLD, answered.sum()):
            return None
        blind = estimate.without_gold_of(np.flatnonzero(~np.isnan(job.gold)))
        return self.against_gold(blind, blind.result.score, items, level)

    def alphas(self, estimate: Estimate, answers: Ratings, level: float) -> dict[str, Coefficient]:
        item, value = np.asarray(answers.item), np.asarray(answers.value)
        found = interval_alpha(item, value, centre=self.centre, level=level)
        return {"Krippendorff's alpha, with a tie halfway between the sides": found}

    def may_be_chance(self, estimate: Estimate, alphas: Iterable[Coefficient]) -> bool:
        """Equal items can have clear winners prompt by prompt, so agreement counts too."""
        return _coin_p_value(estimate) > _SIGNIFICANCE and not any(each.low > 0 for each in alphas)

    def judged(self, estimate: Estimate, *, withhold: bool) -> Judged:
        return judge_comparers(estimate.result.annotators, estimate.groups.group, withhold=withhold)

    def axis(self, estimate: Estimate) -> str:
        if estimate.result.is_log_odds:
            return "Score: a lead of 1 wins about 73% of the comparisons that are no tie"
        return "Share of comparisons won"

    def answers(self, estimate: Estimate) -> AnswerList:
        a = estimate.job.annotations
        return AnswerList(a.left, a.right, a.annotator, WINNERS.gather((2 * a.outcome).astype(int)))

    def about_crowd(self, estimate: Estimate) -> list[str]:
        if not estimate.job.annotations.has_sides.any():
            return ["The answers do not say which item was shown first, so no side bias can show."]
        bias, error = estimate.result.side_bias
        if not abs(bias) > max(2 * error, 0.25):
            return []
        side, share = "left" if bias > 0 else "right", scipy.special.expit(abs(bias))
        return [
            f"The crowd as a whole prefers the {side} one of two equal items {share:.0%} of the "
            "time. Show each pair in both orders."
        ]


def _coin_p_value(estimate: Estimate) -> float:
    a = estimate.job.annotations
    return coin_p_value(a.left, a.right, a.weight * (a.outcome - 0.5))


def _against_winners(found: Check, level: float) -> WrongShare | None:
    """The crowd's winners of single matchups, against an expert's."""
    decided = found.sampled & (found.known[:, 0] != 0.5)
    if found.drawing is None or not decided.any():
        return None
    wrong = found.mistakes[decided, 0] + (found.predicted[decided, 0] == 0.5) / 2
    share = binomial_interval(wrong.mean(), len(np.unique(found.units[decided])), level)
    detail = (
        f"The crowd has another winner on {share.estimate:.0%} of the "
        f"{count(decided.sum(), 'matchup')} that the expert decided, with its ties as a half."
    )
    doubt = "the gold may be no random sample" * bool(found.drawing.flaw)
    return WrongShare(share, "matchups have the wrong winner", found.num_gold, (detail,), (), doubt)


def _beside(order: WrongShare, winners: WrongShare, found: Check, job: Job) -> WrongShare:
    """What the expert's winners say of the order: whether the crowd favours some items."""
    crowd, expert = (each[found.sampled, 0] - 0.5 for each in (found.predicted, found.known))
    residual = expert - crowd * np.clip(crowd @ expert / max(crowd @ crowd, 1e-9), 0, None)
    item = np.concatenate([side[found.sampled] for side in matchup_sides(job)])
    total, squares = (
        np.bincount(item, each, len(job.items))
        for each in (np.append(residual, -residual), np.tile(residual**2, 2))
    )
    is_biased = np.abs(total) > limit_among(len(total), _BIASED) * np.sqrt(squares + 0.25)
    doubt, checks = order.doubt, count(found.num_gold, "check")
    basis = f"{checks} by an expert show no bias for or against any item"
    if winners.share.high >= 0.5:
        doubt = "the crowd's winners may match the expert's no better than a coin's"
        basis = f"{checks} by an expert do not confirm the crowd"
    if is_biased.any():
        biased = listing(job.items.filter(is_biased), limit=3)
        doubt = f"the expert judges {biased} otherwise than the crowd does"
        basis = f"{checks} by an expert show a bias of the crowd"
    basis += ". The range is still the model's own." if not order.num_gold else "."
    return order._replace(details=(*order.details, *winners.details), doubt=doubt, basis=basis)
