"""Each annotator's record: the figures that a verdict rests on."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from jaxcrowd.dependence.groups import Groups
from jaxcrowd.quality.agreement import share
from jaxcrowd.quality.annotator_model import AnnotatorModel
from jaxcrowd.quality.confusion import swapped_answers
from jaxcrowd.quality.scores import ACCURACY, Measure
from jaxcrowd.quality.spam import skill_evidence
from jaxcrowd.quality.subtasks import DistanceFn, Subtask

LEVEL = 0.9
# A few gold answers can overrule many others, so they are held to a stricter level.
_GOLD_TAIL = 0.01
# How far the consensus's errors may move a score, as a share of them; set on real crowds.
_SHARED_ERROR = 0.75


class Scored(NamedTuple):
    """`[M]` each; NaN where there is nothing to go on.

    Attributes:
        low, high: The interval of `value`.
        chance: The score of the same answers, had they been dealt to items at random.
        mistakes: How many decisions differ from the consensus, or from the gold.
    """

    value: np.ndarray
    low: np.ndarray
    high: np.ndarray
    chance: np.ndarray
    mistakes: np.ndarray


class Records(NamedTuple):
    """`[M]` each. docs/annotators.md defines those that users see.

    Attributes:
        score, gold_score: The kind's main figure, against the consensus and against gold.
        consensus_z: Standard errors by which agreement with the consensus exceeds chance on the
            annotator's own items.
        lean_z: Standard errors by which the annotator's items, as the others see them, lean more
            than the whole job to the classes that the annotator gives.
        minority, minority_missed: How many of the annotator's items are outside their commonest
            class, and on how many of those the answer is not the consensus.
        swapped: The answers in a plain swap of two classes; 0 if there is none.
        evidence: `[M, len(SKILLS)]`, for `spam`.
    """

    answers: np.ndarray
    checked: np.ndarray
    gold_answers: np.ndarray
    accuracy: Scored
    gold_accuracy: np.ndarray
    score: Scored
    gold_score: Scored
    consensus_z: np.ndarray
    lean_z: np.ndarray
    minority: np.ndarray
    minority_missed: np.ndarray
    swapped: np.ndarray
    evidence: np.ndarray


class _Tally(NamedTuple):
    """Sums over an annotator's checkable answers that add up over subtasks.

    `[M]` each, or `[2, M]`: hits and trials, or an excess over chance and its variance.
    """

    mistakes: np.ndarray
    minority: np.ndarray
    minority_missed: np.ndarray
    swapped: np.ndarray
    doubt: np.ndarray
    with_consensus: np.ndarray
    lean: np.ndarray
    chance_accuracy: np.ndarray
    chance_score: np.ndarray
    gold_accuracy: np.ndarray
    gold_score: np.ndarray
    gold_chance_score: np.ndarray
    evidence: np.ndarray


def records(
    subtasks: Iterable[Subtask],
    annotator: np.ndarray,
    model: AnnotatorModel,
    groups: Groups,
    distance_fn: DistanceFn,
    measure: Measure = ACCURACY,
) -> Records:
    """Scores every annotator. `annotator [P]` is that of each (item, annotator) pair."""
    checked_pair, gold_pair = np.zeros((2, len(annotator)), bool)
    total = None
    for subtask in subtasks:
        checked = subtask.checkable(groups)
        checked_pair[checked.pair] = True
        gold_pair[checked.pair[checked.gold[checked.item] >= 0]] = True
        tally = _tally(checked, groups, distance_fn, measure)
        total = tally if total is None else _Tally(*map(np.add, total, tally))
    assert total is not None
    answers, num_checked, num_gold = (
        np.bincount(annotator[rows], minlength=len(groups.group))
        for rows in (slice(None), checked_pair, gold_pair)
    )
    gold_hits, gold_trials = total.gold_score
    return Records(
        answers=answers,
        checked=num_checked,
        gold_answers=num_gold,
        accuracy=_scored(ACCURACY, model, total.chance_accuracy, total),
        gold_accuracy=ACCURACY.exact(total.gold_accuracy),
        score=_scored(measure, model, total.chance_score, total),
        gold_score=Scored(
            measure.exact(total.gold_score),
            *measure.interval(total.gold_score, _GOLD_TAIL),
            measure.exact(total.gold_chance_score),
            gold_trials - gold_hits,
        ),
        consensus_z=_z(*total.with_consensus),
        lean_z=_z(*total.lean),
        minority=total.minority,
        minority_missed=total.minority_missed,
        swapped=total.swapped,
        evidence=total.evidence,
    )


def _scored(measure: Measure, model: AnnotatorModel, chance: np.ndarray, total: _Tally) -> Scored:
    """The interval is widened for errors that the crowd shares, and to hold the estimate.

    The consensus is itself wrong on a share of the annotator's items. More answers do not mend
    that, so it adds a margin of its own. The model's own credible interval would miss the best
    and the worst annotators too often.
    """
    counts = measure.counts_fn(model)
    value = np.where(counts[1] > 0, measure.estimate_fn(model), np.nan)
    margin = _SHARED_ERROR * share(total.doubt, counts[1])
    low, high = measure.interval(counts, (1 - LEVEL) / 2, margin)
    low, high = np.minimum(low, value), np.maximum(high, value)
    return Scored(value, low, high, measure.exact(chance), total.mistakes)


def _tally(checked: Subtask, groups: Groups, distance_fn: DistanceFn, measure: Measure) -> _Tally:
    consensus = checked.consensus()[checked.item]
    wrong = distance_fn(checked.label, consensus) > 0
    count = checked.by_annotator()
    given = checked.by_annotator_and_label()
    met = checked._replace(label=consensus).by_annotator_and_label()
    minority = consensus != met.argmax(axis=1)[checked.annotator]
    usage = given / np.maximum(count, 1)[:, None]
    expected = (usage * met).sum(axis=1)
    # The whole job's mix of classes: to answer only the items of one class is informative too.
    weight = np.bincount(checked.item, minlength=checked.num_items) / max(len(checked.item), 1)
    guessed = _guessed(usage, np.outer(count, weight @ checked.probabilities))
    gold = _against_gold(checked)
    return _Tally(
        mistakes=checked.by_annotator(wrong),
        minority=checked.by_annotator(minority),
        minority_missed=checked.by_annotator(minority & wrong),
        swapped=swapped_answers(checked),
        doubt=checked.by_annotator(1 - checked.probabilities.max(axis=1)[checked.item]),
        with_consensus=_excess(checked.by_annotator(~wrong), expected, count),
        lean=_lean(checked, groups, usage),
        chance_accuracy=ACCURACY.counts_fn(guessed),
        chance_score=measure.counts_fn(guessed),
        gold_accuracy=ACCURACY.counts_fn(gold),
        gold_score=measure.counts_fn(gold),
        gold_chance_score=measure.counts_fn(_guessed(usage, gold.met)),
        evidence=skill_evidence(checked, groups),
    )


def _guessed(usage: np.ndarray, met: np.ndarray) -> AnnotatorModel:
    """The expected counts if classes are given in the shares `usage`, whatever the item."""
    return AnnotatorModel(usage * met.sum(axis=1, keepdims=True), met, usage * met)


def _against_gold(checked: Subtask) -> AnnotatorModel:
    known = checked.where(checked.gold[checked.item] >= 0)
    truth = known.gold[known.item]
    return AnnotatorModel(
        known.by_annotator_and_label(),
        known._replace(label=truth).by_annotator_and_label(),
        known.by_annotator_and_label(known.label == truth),
    )


def _lean(checked: Subtask, groups: Groups, usage: np.ndarray) -> np.ndarray:
    """Chance agreement with the others' votes on the annotator's items, over that on all items.

    Plain votes are used, as an annotator's habit sways the consensus on their own items.
    """
    others = checked.independent(groups)
    cell = others.item.astype(np.int64) * checked.num_classes + others.label
    votes = np.bincount(cell, minlength=checked.probabilities.size).reshape(-1, checked.num_classes)
    num_peers = votes.sum(axis=1) - 1
    weight = (num_peers > 0) / np.maximum(num_peers, 1)
    own = checked._replace(label=checked.label[groups.representatives(*checked[:3])])
    here = checked.incidence().T @ (votes * weight[:, None])
    here -= own.by_annotator_and_label(weight[checked.item])
    count = here.sum(axis=1)
    overall = votes.sum(axis=0) - others.by_annotator_and_label()
    expected = count * (usage * overall).sum(axis=1) / np.maximum(overall.sum(axis=1), 1)
    return _excess((usage * here).sum(axis=1), expected, count)


def _excess(agreed: np.ndarray, expected: np.ndarray, count: np.ndarray) -> np.ndarray:
    return np.stack([agreed - expected, expected * (1 - expected / np.maximum(count, 1))])


def _z(excess: np.ndarray, variance: np.ndarray) -> np.ndarray:
    return np.nan_to_num(share(excess, np.sqrt(np.maximum(variance, 0))))
