"""The report on ratings."""

from collections.abc import Iterable

import numpy as np
import polars as pl

from jaxcrowd.aggregation.weighing import NEAR_CHANCE
from jaxcrowd.annotations import Ratings
from jaxcrowd.io import names
from jaxcrowd.kinds.checking import check
from jaxcrowd.kinds.estimate import Estimate
from jaxcrowd.kinds.score_sections import AnswerList, ScoreSections, WrongShare, unknown_share
from jaxcrowd.quality.agreement_interval import Coefficient
from jaxcrowd.quality.score_agreement import interval_alpha, ordinal_alpha
from jaxcrowd.quality.score_verdicts import Judged, judge_raters


class RatingSections(ScoreSections):
    noun, compared_noun = "rating", "item"

    def wrong_share(self, estimate: Estimate, compared: Estimate, level: float) -> WrongShare:
        found, held_out = check(estimate), estimate.result.held_out
        items, notices = np.flatnonzero(found.sampled), tuple(found.notices)
        if found.drawing and (wrong := self.against_gold(estimate, held_out, items, level)):
            job = estimate.job
            assert job.gold is not None
            means = np.bincount(job.annotations.item, job.annotations.value, len(job.items))
            ours, plain = (
                np.sqrt(np.mean((each[items] - job.gold[items]) ** 2))
                for each in (held_out, means / job.num_answers.clip(1))
            )
            error = (
                f"Their scores miss the gold by {ours:.3g} (root mean square), and the plain mean "
                f"of their ratings by {plain:.3g}."
            )
            doubt = "the gold may be no random sample" * bool(found.drawing.flaw)
            return wrong._replace(details=(*wrong.details, error), notices=notices, doubt=doubt)
        if not estimate.result.annotators.checked.any():
            why = (
                "No rating has an independent one beside it, so nobody can tell how good they are."
            )
            return unknown_share(why)._replace(notices=notices)
        alone = np.mean(estimate.job.num_answers[found.answered] < 2)
        doubt = "most items have no second rating to confirm their score" * bool(alone > 0.5)
        return self.expected_wrong(estimate)._replace(notices=notices, doubt=doubt)

    def alphas(self, estimate: Estimate, answers: Ratings, level: float) -> dict[str, Coefficient]:
        item, value = np.asarray(answers.item), np.asarray(answers.value)
        levelled = value - estimate.result.annotators.offset[answers.annotator]
        return {
            "Krippendorff's alpha, interval": interval_alpha(item, value, level=level),
            "Krippendorff's alpha, ordinal": ordinal_alpha(item, value, level=level),
            "Interval alpha, less each annotator's offset": interval_alpha(
                item, levelled if np.ptp(value) else value, level=level
            ),
        }

    def may_be_chance(self, estimate: Estimate, alphas: Iterable[Coefficient]) -> bool:
        return all(each.value < NEAR_CHANCE and each.low <= 0 for each in alphas)

    def judged(self, estimate: Estimate, *, withhold: bool) -> Judged:
        a, raters = estimate.job.annotations, estimate.result.annotators
        # Gold may have moved the scores to another scale, so their spread comes from the answers.
        levelled = a.value - raters.offset[a.annotator]
        signal = np.var(levelled) - np.mean(raters.noise[a.annotator] ** 2)
        spread = np.sqrt(
            max(signal, 0.01 * np.var(levelled)) / np.mean(raters.slope[a.annotator] ** 2)
        )
        spreads = {"spread": float(spread), "answer_spread": float(np.std(a.value))}
        return judge_raters(raters, estimate.groups.group, **spreads, withhold=withhold)

    def axis(self, estimate: Estimate) -> str:
        job = estimate.job
        if job.classes.dtype != pl.String or not len(job.classes):
            return "Score"
        levels = job.annotations.levels
        ends = (f"{levels[n]:g} for “{job.classes[n]}”" for n in (0, -1))
        return f"Score, from {' to '.join(ends)}"

    def answers(self, estimate: Estimate) -> AnswerList:
        job, a = estimate.job, estimate.job.annotations
        text = (
            job.classes.gather(np.searchsorted(a.levels, a.value))
            if a.levels
            else pl.Series(a.value)
        )
        return AnswerList(a.item, None, a.annotator, names.as_text(text))
