"""Whether each annotator who is not human can replace those who are."""

import difflib
import itertools
import numbers
from collections.abc import Iterator
from typing import NamedTuple

import jax
import numpy as np
import polars as pl

from jaxcrowd.aggregation.weighing import NEAR_CHANCE
from jaxcrowd.annotations import Array
from jaxcrowd.errors import InputError
from jaxcrowd.inference.alt_test import (
    MIN_ITEMS,
    AltTest,
    Outcomes,
    alt_test,
    count_outcomes,
    margins,
    same_item,
)
from jaxcrowd.io import names as naming
from jaxcrowd.io.jobs import Job
from jaxcrowd.io.notices import Caution, count, listing, quoted
from jaxcrowd.io.rosters import roster
from jaxcrowd.kinds.estimate import Estimate
from jaxcrowd.numerics.padding import bucket
from jaxcrowd.quality.agreement import Distances
from jaxcrowd.quality.agreement_interval import Coefficient
from jaxcrowd.quality.coefficients import coefficients
from jaxcrowd.quality.subtasks import Subtask

CAN_REPLACE, NOT_SHOWN, CANNOT_TELL = "can replace them", "not shown", "cannot tell"
# Above this p-value the opposite is shown: the human's lead is over epsilon.
_RULED_OUT = 0.95
# A judge should answer this share of the humans' items, and give a label that was due this often.
_MOST, _MISSED = 0.9, 10
# Comparisons of a judge's answer with a human's that are held in memory at once.
_BLOCK = 2_000_000


class Judges(NamedTuple):
    """A row for each annotator who is not human, the best first, and what limits the verdicts."""

    table: pl.DataFrame
    notices: list[str]


def named_humans(job: Job, names: object) -> np.ndarray:
    """`[M]` bool, from a list of names or text with commas."""
    remedy = "give those in the file {} with commas between them"
    wanted = roster(job.annotators, names, flag="--humans", if_file=remedy)
    codes = naming.lookup(job.annotators, wanted)
    if (codes < 0).any():
        known = {name.casefold(): name for name in naming.as_text(job.annotators)}
        unknown = naming.as_text(wanted).filter(codes < 0)[0]
        close = [known[name] for name in difflib.get_close_matches(unknown.casefold(), known)]
        hint = f"did you mean {' or '.join(map(quoted, close))}?"
        raise InputError(
            f"--humans names {quoted(unknown)}, who is not among the annotators; "
            + (hint if close else f"they are {listing(job.annotators)}")
        )
    humans = np.bincount(codes, minlength=len(job.annotators)) > 0
    _check_humans(humans)
    return humans


def _check_humans(humans: np.ndarray) -> None:
    if humans.sum() < 2:
        raise InputError(
            "--humans needs at least two annotators, and better three: each is left out in turn, "
            "and compared with the rest"
        )
    if humans.all():
        raise InputError("--humans names every annotator; leave out the judges to be tested")


def check_epsilon(epsilon: object) -> None:
    if not isinstance(epsilon, numbers.Real) or not 0 <= float(epsilon) <= 0.5:
        raise InputError(
            f"--epsilon is a number from 0 to 0.5, not {epsilon!r}; the usual ones are 0.1 for "
            "crowd workers, 0.15 for trained annotators and 0.2 for experts"
        )


def judge_table(
    estimate: Estimate, humans: np.ndarray, *, epsilon: float = 0.1, poor: np.ndarray | None = None
) -> Judges:
    """The alternative annotator test of everybody but the `humans`, `[M]` bool.

    `epsilon` is the lead, as a share of items, that a human may have over a judge that passes.
    `poor [M]` marks those who are flagged for their answers: beating them shows nothing.
    """
    check_epsilon(epsilon)
    _check_humans(humans)
    judges = estimate.job.annotators.filter(~humans)
    outcomes, constant, num_items = _compare(estimate, humans)
    test = _tested(outcomes, epsilon)
    num_compared = np.count_nonzero(test.compared, axis=1)
    enough = num_compared >= 2
    notices = _about_overlap(estimate.job, humans, np.asarray(test.compared))

    alpha = coefficients(_of_humans(estimate, humans), estimate.kind.distance).alpha
    at_chance = bool(alpha.value < NEAR_CHANCE or alpha.low <= 0)
    decided = enough & (not at_chance)
    if at_chance and enough.any():
        notices.append(_about_chance(alpha))

    too_easy = decided & test.passed & _tested(constant, epsilon).passed
    if too_easy.any():
        cleared = too_easy & _passes_stricter(outcomes, constant, epsilon)
        decided &= cleared | ~too_easy
        notices += _about_constant(judges.filter(cleared), judges.filter(too_easy & ~cleared))

    if (copied := decided & test.passed & _copies_a_human(estimate, humans)).any():
        decided &= ~copied
        notices.append(_about_copying(judges.filter(copied)))

    if poor is not None and poor.any():
        sound = Outcomes(*(each * ~poor[humans] for each in outcomes))
        if (
            hollow := decided & test.passed & (poor[~humans] | ~_tested(sound, epsilon).passed)
        ).any():
            decided &= ~hollow
            notices.append(_about_poor(judges.filter(hollow)))
    notices += _about_gaps(estimate, humans, decided & test.passed)

    not_ruled_out = 2 * np.sum(test.p_values < _RULED_OUT, axis=1) >= num_compared
    if (near := decided & ~test.passed & not_ruled_out).any():
        notices.append(
            f"for {listing(judges.filter(near))} a pass is neither shown nor ruled out; more items "
            "answered by the humans would settle it"
        )

    verdict = np.where(decided, np.where(test.passed, CAN_REPLACE, NOT_SHOWN), CANNOT_TELL)
    columns = {
        "annotator": judges,
        "verdict": verdict,
        "can_replace": pl.Series(test.passed).scatter(np.flatnonzero(~decided), None),
        "winning_rate": _rates(test.winning_rate, enough),
        "advantage_probability": _rates(test.advantage_probability, enough),
        "humans_compared": num_compared,
        "items": num_items,
    }
    order = pl.col("verdict") == CAN_REPLACE, "advantage_probability", "items"
    table = pl.DataFrame(columns).sort(order, descending=True, nulls_last=True, maintain_order=True)
    return Judges(table, notices)


def _rates(values: Array, known: np.ndarray) -> pl.Series:
    return pl.Series(np.where(known, np.asarray(values, float).round(6), np.nan)).fill_nan(None)


_test_each = jax.jit(jax.vmap(alt_test))


def _tested(outcomes: Outcomes, epsilon: float | np.ndarray) -> AltTest:
    """The test of each judge, in NumPy arrays. Padding lets jobs share one compiled program."""
    shape = outcomes.wins.shape
    widths = [(0, bucket(size) - size) for size in shape]
    padded = Outcomes(*(np.pad(each, widths).astype(np.float32) for each in outcomes))
    epsilons = np.pad(np.full(shape[0], epsilon, np.float32), widths[0])
    found = map(np.asarray, _test_each(padded, epsilons))
    return AltTest(*(each[tuple(map(slice, shape[: each.ndim]))] for each in found))


def _passes_stricter(outcomes: Outcomes, constant: Outcomes, epsilon: float) -> np.ndarray:
    """`[J]`: whether the judge passes, and a constant answer fails, at a smaller epsilon.

    That is half of the humans' lead over the constant answer: the judge must be nearer to them.
    """
    baseline = _tested(constant, epsilon)
    lead = np.nansum(baseline.lead, axis=1) / np.maximum(baseline.compared.sum(axis=1), 1)
    stricter = np.clip(lead / 2, 0, epsilon)
    return np.asarray(_tested(outcomes, stricter).passed & ~_tested(constant, stricter).passed)


def _copies_a_human(estimate: Estimate, humans: np.ndarray) -> np.ndarray:
    """`[J]`: whether the judge is in one copying group with a human."""
    group = estimate.groups.group
    return np.isin(group[~humans], group[humans & (group >= 0)])


def _of_humans(estimate: Estimate, humans: np.ndarray) -> Iterator[Subtask]:
    return (subtask.where(humans[subtask.annotator]) for subtask in estimate.subtasks())


def _compare(estimate: Estimate, humans: np.ndarray) -> tuple[Outcomes, Outcomes, np.ndarray]:
    """`[J, H]` outcomes of the judges, and of a constant answer in their place; `[J]` items."""
    answers, distance_fn = estimate.job.annotations, estimate.kind.distance
    item, annotator = np.asarray(answers.item), np.asarray(answers.annotator)
    shape = int(np.sum(~humans)), int(np.sum(humans))
    code = np.where(humans, np.cumsum(humans), np.cumsum(~humans))[annotator] - 1
    constants = [
        Distances.of(distance_fn, each.num_classes)
        .to_all(np.bincount(each.label, minlength=each.num_classes))
        .argmin()
        for each in _of_humans(estimate, humans)
    ]
    counts, num_items = np.zeros((2, 3, *shape), np.int32), np.zeros(shape[0], int)
    for rows in _blocks(item, humans[annotator]):
        theirs, own = rows[humans[annotator[rows]]], rows[~humans[annotator[rows]]]
        human_item, judge_item = item[theirs] - item[rows[0]], item[own] - item[rows[0]]
        rival, left_out = meetings = same_item(judge_item, human_item)
        # An item has one score, over all of its subtasks.
        totals, compared = np.zeros((2, len(rival))), np.zeros(len(rival), bool)
        for subtask, constant in zip(estimate.subtasks(), constants, strict=True):
            label = np.full(len(item), -1, np.int32)
            label[subtask.pair] = subtask.label
            by_humans = human_item, label[theirs]
            for side, given in enumerate([label[own], np.where(label[own] < 0, -1, constant)]):
                margin = margins(by_humans, (judge_item, given), meetings, distance_fn)
                known = ~np.isnan(margin)
                totals[side] += np.where(known, margin, 0)
                compared |= known
        who = code[own][rival[compared]], code[theirs][left_out[compared]]
        counts += [count_outcomes(total[compared], *who, shape) for total in totals]
        used = np.bincount(rival[compared], minlength=len(own)) > 0
        num_items += np.bincount(code[own[used]], minlength=shape[0])
    return Outcomes(*counts[0]), Outcomes(*counts[1]), num_items


def _blocks(item: np.ndarray, is_human: np.ndarray) -> Iterator[np.ndarray]:
    """The rows of the items that a judge and two humans answered, a run of items at a time."""
    num_humans, num_judges = np.bincount(item, is_human), np.bincount(item, ~is_human)
    work = np.where(num_humans > 1, num_humans * num_judges, 0)
    rows = np.flatnonzero(work[item])
    block = (np.cumsum(work) // _BLOCK)[item[rows]]
    starts = np.flatnonzero(np.diff(block, prepend=-1, append=np.inf))
    return (rows[start:stop] for start, stop in itertools.pairwise(starts))


def _about_overlap(job: Job, humans: np.ndarray, compared: np.ndarray) -> list[str]:
    notices: list[str] = []
    judges, people = job.annotators.filter(~humans), job.annotators.filter(humans)
    number = compared.sum(axis=1)
    if (number < 2).any():
        notices.append(
            Caution(
                f"cannot tell whether {listing(judges.filter(number < 2))} can replace the humans: "
                f"too few items are shared. At least {MIN_ITEMS} items, and better 100, that the "
                "judge and the same three humans all answer would settle it"
            )
        )
    if (number == 2).any():
        notices.append(
            Caution(
                f"only two humans are compared with {listing(judges.filter(number == 2))}, so "
                "matching the weaker of them is enough to pass; a third would make the test firmer"
            )
        )
    if (skipped := ~compared[number >= 2].all(axis=0)).any():
        notices.append(
            f"{count(skipped.sum(), 'human')} ({listing(people.filter(skipped), limit=3)}) had "
            f"under {MIN_ITEMS} items in common with a judge and another human, and served only "
            "as a reference for that judge"
        )
    return notices


def _about_chance(alpha: Coefficient) -> Caution:
    return Caution(
        f"the humans agree little more than by chance, if at all (alpha {alpha.value:.2f}, "
        f"{alpha.low:.2f} to {alpha.high:.2f}), so guessing could match them and no judge gets a "
        "verdict; clearer instructions, or more items if that range is wide, would settle it"
    )


def _about_copying(judges: pl.Series) -> Caution:
    return Caution(
        f"a human shares answers and mistakes with {listing(judges)}, as when a model's answers "
        "are shown as suggestions, so the pass shows nothing; answers given without seeing them "
        "would settle it"
    )


def _about_poor(judges: pl.Series) -> Caution:
    return Caution(
        f"the pass of {listing(judges)} shows nothing, as the judge is flagged, or the humans whom "
        "it beats are; three humans who are not flagged would settle it"
    )


def _about_gaps(estimate: Estimate, humans: np.ndarray, passed: np.ndarray) -> list[str]:
    """What the judges that `passed [J]` never did, so that the test says nothing about it."""
    job, notices = estimate.job, list[str]()
    item, annotator = np.asarray(job.annotations.item), np.asarray(job.annotations.annotator)
    by_humans = np.bincount(item, humans[annotator], len(job.items)) > 1
    share = np.bincount(annotator, by_humans[item], len(humans)) / max(by_humans.sum(), 1)
    never = np.zeros(len(humans), bool)
    for subtask in estimate.subtasks():
        given = np.zeros((len(humans), subtask.num_classes))
        np.add.at(given, (subtask.annotator, subtask.label), 1)
        usual = given[humans].sum(0) / max(given[humans].sum(), 1)
        never |= ((given == 0) & (given.sum(1, keepdims=True) * usual >= _MISSED)).any(1)
    judges = job.annotators.filter(~humans)
    if (part := passed & (share[~humans] < _MOST)).any():
        notices.append(
            Caution(
                f"{listing(judges.filter(part))} answered at most {share[~humans][part].max():.0%} "
                "of the humans' items; if the others were the hard ones, the pass is too hopeful"
            )
        )
    if (blind := passed & never[~humans]).any():
        notices.append(
            Caution(
                f"{listing(judges.filter(blind))} passed, but never gave a label that the humans "
                "often give, so keep humans for that class"
            )
        )
    return notices


def _about_constant(cleared: pl.Series, doubted: pl.Series) -> list[str]:
    start = "giving every item the humans' commonest answer would pass the test too"
    notices: list[str] = []
    if len(doubted):
        notices.append(
            Caution(
                f"{start}, so the pass of {listing(doubted)} shows nothing; more items of the "
                "rarer classes, or humans who agree more on them, would settle it"
            )
        )
    if len(cleared):
        notices.append(
            f"{start}, but {listing(cleared)} also passed at a smaller epsilon, where that fails"
        )
    return notices
