"""Comparisons as a job of their own, whose items are the matchups.

An expert checks matchups, annotators agree or differ on them, and a win rate is their mean.
"""

import dataclasses
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from jaxcrowd.annotations import Comparisons, Ratings
from jaxcrowd.dependence.groups import Groups
from jaxcrowd.errors import InputError
from jaxcrowd.io import names
from jaxcrowd.io.answers.gold import Gold
from jaxcrowd.io.answers.pairs import WINNERS
from jaxcrowd.io.jobs import Job, Question
from jaxcrowd.io.notices import Caution, count, listing
from jaxcrowd.kinds.checking import Check, check
from jaxcrowd.kinds.estimate import Estimate, Evidence
from jaxcrowd.kinds.outcomes import Outcome, WinShare
from jaxcrowd.kinds.scores import ScoreKind, score_columns
from jaxcrowd.kinds.tally import Tally
from jaxcrowd.quality.subtasks import Subtask, rating_subtasks

_SIDES, _LEVELS = ("left", "right"), (0.0, 0.5, 1.0)
# Answers that count for nothing still decide a matchup that has no others.
_LEAST_TRUST = 1e-3


class Pooled(NamedTuple):
    """`score [matchups]`: what the left item won, by the trusted answers. It has seen no gold."""

    score: np.ndarray
    groups: Groups
    description: str = ""

    @property
    def held_out(self) -> np.ndarray:
        return self.score


class Matchups(ScoreKind):
    name, title, flag = "matchups", "pairwise", "--kind pairs"

    @staticmethod
    def run(annotations: Ratings, *, pooled: Pooled, **_: Any) -> Pooled:
        return pooled

    def table(self, estimate: Estimate, **_: Any) -> pl.DataFrame:
        score = estimate.result.score
        return pl.DataFrame(score_columns(estimate.job.items, estimate.sources, *[score] * 3))

    def subtasks(self, estimate: Estimate) -> Iterator[Subtask]:
        job = estimate.job
        return rating_subtasks(job.annotations, estimate.result.score, job.gold)

    def how_to_fill(self, job: Job) -> str:
        return "the winner: left, right or tie"

    def outcome(self, estimate: Estimate, *, shares: bool) -> Outcome:
        job = estimate.job
        # Without prompts, each answer on a pair is a battle of its own.
        has_prompts = any(schema.prompt for schema in job.schemas)
        return WinShare(1.0 if has_prompts else 1 / np.mean(1 / job.num_answers.clip(1)))


def _left_shares(a: Comparisons, left: np.ndarray) -> np.ndarray:
    """`[N]`: each outcome for the item that its matchup has on the `left [matchups]`."""
    return np.where(a.left == left[a.matchup], a.outcome, 1 - np.asarray(a.outcome))


def _matchups(job: Job) -> pl.DataFrame:
    assert job.question.matchups is not None
    return job.question.matchups


def matchup_sides(job: Job) -> list[np.ndarray]:
    """The codes of each matchup's left item, and of its right one."""
    return [names.lookup(job.items, _matchups(job)[side]) for side in _SIDES]


def _one_answer_each(a: Comparisons, left: np.ndarray) -> Ratings:
    """An annotator whose answers on a matchup cancel out, as in its two orders, calls it a tie."""
    key = np.asarray(a.matchup, np.int64) * a.num_annotators + a.annotator
    keys, slot = np.unique(key, return_inverse=True)
    lead = np.bincount(slot, _left_shares(a, left) - 0.5)
    matchup, annotator = (each.astype(np.int32) for each in np.divmod(keys, a.num_annotators))
    return Ratings(
        matchup, annotator, (1 + np.sign(lead)) / 2, len(left), a.num_annotators, _LEVELS
    )


def matchup_job(job: Job) -> Job:
    """Its items' own columns include those of both sides, such as `left_text`."""
    matchups, sides, known = _matchups(job), matchup_sides(job), None
    own = {
        f"{side}_{column.name}": column.gather(code)
        for column in job.item_data
        for side, code in zip(_SIDES, sides, strict=True)
        if f"{side}_{column.name}" not in matchups.columns
    }
    if (expert := job.question.expert) is not None:
        asked = np.asarray(expert.matchup) < len(matchups)
        fields = ("left", "annotator", "outcome", "matchup")
        expert = dataclasses.replace(expert, **{f: getattr(expert, f)[asked] for f in fields})
        verdicts = _one_answer_each(expert, sides[0])
        known = Gold(
            matchups["item"].gather(np.asarray(verdicts.item)), np.asarray(verdicts.value), np.nan
        )
    answers = _one_answer_each(job.annotations, sides[0])
    return dataclasses.replace(
        job,
        items=matchups["item"],
        question=Question(job.question.name, Matchups(), answers, WINNERS, known),
        item_name=None,
        tasks=None,
        item_data=matchups.drop("item").with_columns(**own),
    )


def matchup_estimate(estimate: Estimate) -> Estimate:
    """The crowd's verdict on each matchup, from a fit that has not seen the expert's."""
    job, blind = estimate.job, estimate
    if job.question.expert is not None:
        options = {**estimate.options, "expert": None}
        blind = job.kind.estimate(job, estimate.method, estimate.evidence, **options)
    a, left = job.annotations, matchup_sides(job)[0]
    trust = a.weight * np.maximum(blind.result.trust, _LEAST_TRUST)
    share = _left_shares(a, left)
    if estimate.method == "auto":  # It has learned who answers the wrong way round.
        share = np.where(estimate.result.annotators.skill[a.annotator] < 0, 1 - share, share)
    won = np.bincount(a.matchup, trust * share, len(left))
    pooled = Pooled(won / np.bincount(a.matchup, trust, len(left)), estimate.groups)
    matchups = matchup_job(job)
    return matchups.kind.estimate(matchups, estimate.method, Evidence(), pooled=pooled)


class WinTally(Tally):
    """A matchup has two rows: all the left items come first, and then all the right ones."""

    axis, is_ranked, has_total, rows_an_item = "Win rate, %", True, False, 2

    def __init__(self, job: Job) -> None:
        matchups, item = _matchups(job), np.concatenate(matchup_sides(job))
        shared = matchups.drop("item", *_SIDES, *job.item_data.columns, strict=False)
        own = [job.items.rename("item"), *job.item_data.drop("item", strict=False)]
        rows = pl.DataFrame([*(column.gather(item) for column in own), *pl.concat([shared] * 2)])
        super().__init__(dataclasses.replace(job, item_data=rows))
        self.labels, self._of_items = pl.Series(["win_rate"]), [column.name for column in own]
        self._notices: list[str] = []

    def grouped_by(self, titles: list[str]) -> list[str]:
        """Both sides of a matchup share its prompt, so that alone would give every group a half."""
        return titles if set(titles) & set(self._of_items) else [*titles, "item"]

    def has_exact_groups(self, titles: list[str]) -> bool:
        return "item" in titles

    def check(self, estimate: Estimate, group: np.ndarray | None) -> Check:
        assert group is not None
        found = check(matchup_estimate(estimate))
        between = np.not_equal(*group.reshape(2, -1))
        if not between.any():
            raise InputError(
                "no comparison is between two of the groups, so there are no win rates; name "
                f"another column with --by, among {listing(self.job.item_data.columns)}"
            )
        self._notices = found.notices + self._remarks(estimate.job, int(np.sum(~between)))
        answered, drawing = np.tile(between, 2), found.drawing
        if drawing is not None:
            chance, units = np.tile(drawing.chance, 2), np.tile(drawing.units, 2)
            drawing = drawing._replace(chance=chance, units=units)
        return dataclasses.replace(
            found,
            predicted=np.concatenate([found.predicted, 1 - found.predicted]),
            known=np.concatenate([found.known, 1 - found.known.astype(float)]),
            is_known=np.tile(found.is_known, 2),
            answered=answered,
            sampled=np.tile(found.sampled, 2) & answered,
            drawing=drawing,
            source=np.tile(np.arange(len(between)), 2),
        )

    def notices(self, found: Check) -> list[str]:
        return self._notices

    @staticmethod
    def _remarks(job: Job, num_within: int) -> list[str]:
        notices = [
            "a win rate is the share of its matchups that a group won, with a tie as a half. It "
            "depends on the opponents that it met, for which the scores of `aggregate` allow"
        ]
        if num_within:
            notices.append(f"the figures leave out {count(num_within, 'matchup')} within a group")
        if job.gold is not None:
            notices.append(Caution("known scores cannot check win rates; an expert's winners can"))
        return notices
