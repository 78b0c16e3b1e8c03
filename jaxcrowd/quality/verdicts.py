"""Each annotator's record, and the verdict on it."""

import enum
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import scipy.special

from jaxcrowd.dependence.groups import Groups
from jaxcrowd.quality.agreement import share
from jaxcrowd.quality.annotator_model import AnnotatorModel
from jaxcrowd.quality.spam import skill_evidence, spam
from jaxcrowd.quality.subtasks import DistanceFn, Subtask

MIN_ANSWERS = 10
LEVEL = 0.9
_SPAM_PROBABILITY = 0.6
# Nobody is accused on fewer disagreements with the consensus than this.
_MIN_DISAGREEMENTS = 5
_CONTRARY_Z = 4.0
# How far the consensus's errors may move an accuracy, as a share of them; set on real crowds.
_SHARED_ERROR = 0.75


class Verdict(enum.IntEnum):
    """In the order in which they deserve attention. Those before `WEAK` are flagged."""

    SPAMMER = 0
    CONTRARY = 1
    COPIER = 2
    WEAK = 3
    OK = 4
    TOO_FEW = 5


class Records(NamedTuple):
    """`[M]` each; NaN where there is nothing to go on. See docs/report.md for the definitions."""

    answers: np.ndarray
    checked: np.ndarray
    accuracy: np.ndarray
    accuracy_low: np.ndarray
    accuracy_high: np.ndarray
    spam_score: np.ndarray
    gold_answers: np.ndarray
    gold_accuracy: np.ndarray
    verdict: np.ndarray


class _Tally(NamedTuple):
    """Sums over an annotator's checkable answers that add up over subtasks, `[M]` each."""

    count: np.ndarray  # type: ignore[assignment]
    agreed: np.ndarray
    chance: np.ndarray
    chance_variance: np.ndarray
    doubt: np.ndarray
    gold: np.ndarray
    gold_right: np.ndarray
    evidence: np.ndarray


def records(
    subtasks: Iterable[Subtask],
    annotator: np.ndarray,
    model: AnnotatorModel,
    groups: Groups,
    distance_fn: DistanceFn,
) -> Records:
    """Judges every annotator. `annotator [P]` is that of each (item, annotator) pair."""
    checked_pair, gold_pair = np.zeros((2, len(annotator)), bool)
    total = None
    for subtask in subtasks:
        checked = subtask.checkable(groups)
        checked_pair[checked.pair] = True
        gold_pair[checked.pair[checked.gold[checked.item] >= 0]] = True
        tally = _tally(checked, groups, distance_fn)
        total = tally if total is None else _Tally(*map(np.add, total, tally))
    assert total is not None
    answers, num_checked, num_gold = (
        np.bincount(annotator[rows], minlength=len(groups.group))
        for rows in (slice(None), checked_pair, gold_pair)
    )
    score, probability = spam(total.evidence)
    judged = num_checked >= MIN_ANSWERS
    accuracy = np.where(num_checked > 0, model.accuracy, np.nan)
    low, high = _interval(model, share(total.doubt, total.count))
    return Records(
        answers,
        num_checked,
        accuracy,
        low,
        high,
        np.where(judged & total.evidence.any(axis=1), score, np.nan),
        num_gold,
        share(total.gold_right, total.gold),
        _verdicts(total, probability, judged, _weak(accuracy, high, judged), groups.group),
    )


def _tally(checked: Subtask, groups: Groups, distance_fn: DistanceFn) -> _Tally:
    consensus = checked.consensus()[checked.item]
    gold = checked.gold[checked.item]
    agreed = distance_fn(checked.label, consensus) == 0
    count = checked.by_annotator()
    given = checked.by_annotator_and_label()
    met = checked._replace(label=consensus).by_annotator_and_label()
    chance = (given * met).sum(axis=1) / np.maximum(count, 1)
    return _Tally(
        count=count,
        agreed=checked.by_annotator(agreed),
        chance=chance,
        chance_variance=chance * (1 - chance / np.maximum(count, 1)),
        doubt=checked.by_annotator(1 - checked.probabilities.max(axis=1)[checked.item]),
        gold=checked.by_annotator(gold >= 0),
        gold_right=checked.by_annotator(gold == checked.label),
        evidence=skill_evidence(checked, groups),
    )


def _interval(model: AnnotatorModel, consensus_error: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Jeffreys' interval, widened for errors that the crowd shares, and to hold the estimate.

    The consensus is itself wrong on a share of the annotator's items. More answers do not mend
    that, so it adds a margin of its own, in quadrature. The model's own credible interval would
    miss the best and the worst annotators too often.
    """
    right, count = model.right.sum(axis=1), model.given.sum(axis=1)
    rate, shared = share(right, count), _SHARED_ERROR * consensus_error
    low, high = (
        scipy.special.betaincinv(right + 0.5, np.maximum(count - right, 0) + 0.5, tail)
        for tail in ((1 - LEVEL) / 2, (1 + LEVEL) / 2)
    )
    low = rate - np.hypot(np.maximum(rate - low, 0), shared)
    high = rate + np.hypot(np.maximum(high - rate, 0), shared)
    return np.clip(low, 0, model.accuracy), np.clip(high, model.accuracy, 1)


def _weak(accuracy: np.ndarray, high: np.ndarray, judged: np.ndarray) -> np.ndarray:
    """Surely wrong twice as often as the median annotator, within a gap of 5 to 20 points."""
    if not judged.any():
        return judged
    typical = np.median(accuracy[judged])
    return high < typical - np.clip(1 - typical, 0.05, 0.2)


def _verdicts(
    total: _Tally,
    spam_probability: np.ndarray,
    judged: np.ndarray,
    weak: np.ndarray,
    groups: np.ndarray,
) -> np.ndarray:
    accusable = judged & (total.count - total.agreed >= _MIN_DISAGREEMENTS)
    contrary = total.chance - total.agreed > _CONTRARY_Z * np.sqrt(total.chance_variance)
    cases = {
        Verdict.CONTRARY: accusable & contrary,
        Verdict.SPAMMER: accusable & (spam_probability > _SPAM_PROBABILITY),
        Verdict.COPIER: groups >= 0,
        Verdict.TOO_FEW: ~judged,
        Verdict.WEAK: weak,
    }
    return np.select(list(cases.values()), list(cases), Verdict.OK)
