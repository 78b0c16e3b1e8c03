"""A small model of each annotator, and what the rest of the crowd says of each answer."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from jaxcrowd.quality.questions import Subtask, voices

# Strengths of the priors, in answers: the crowd's skill for an annotator, the annotator's skill
# for each class, and a modest skill for the crowd itself, which rules until answers overlap.
_ANNOTATOR_PRIOR = 10.0
_CLASS_PRIOR = 3.0
_CROWD_PRIOR = 20.0
_MODEST_SKILL = 0.5
_CHUNK = 1 << 22


class Habits(NamedTuple):
    """Confusion matrices in `[M, K]` memory; exact for two classes, and for any spammer.

    An annotator names the true class t with probability `recall[t]`, and otherwise picks among
    the other classes in proportion to `usage`.

    Attributes:
        recall, usage: `[M, K]`.
        exposure: `[M, K]`, the shares of the true classes among the annotator's items.
        weight: `[M, K]`, how many answers each recall rests on, its prior's included.
        prior: `[K]`, the shares of the true classes.
    """

    recall: np.ndarray
    usage: np.ndarray
    exposure: np.ndarray
    weight: np.ndarray
    prior: np.ndarray

    @property
    def slip(self) -> np.ndarray:
        """`[M, K]`: P(given g | true t) is `usage[g] * slip[t]` wherever g is not t."""
        return (1 - self.recall) / (1 - self.usage)


def fit_habits(question: Subtask) -> Habits:
    """Soft counts of the answers against the consensus, for two classes or more."""
    num_classes = question.num_classes
    given = question.by_annotator_and_label()
    met = question.incidence().T @ question.probabilities
    right = question.by_annotator_and_label(question.probabilities[question.item, question.label])
    count = given.sum(axis=1, keepdims=True)

    def smoothed(counts: np.ndarray) -> np.ndarray:
        pooled = (counts.sum(axis=0) + 1) / (counts.sum() + num_classes)
        return (counts + num_classes * pooled) / (count + num_classes)

    usage, exposure = smoothed(given), smoothed(met)
    # Skill is Cohen's kappa: the share of what chance gets wrong that the annotator gets right.
    chance = count * (usage * exposure).sum(axis=1, keepdims=True)
    gained, possible = right.sum(axis=1, keepdims=True) - chance, count - chance
    crowd = (gained.sum() + _CROWD_PRIOR * _MODEST_SKILL) / (possible.sum() + _CROWD_PRIOR)
    skill = np.clip((gained + _ANNOTATOR_PRIOR * crowd) / (possible + _ANNOTATOR_PRIOR), 0, 1)
    prior = (given.sum(axis=0) + _CROWD_PRIOR) / (given.sum() + _CROWD_PRIOR * num_classes)
    weight = met + _CLASS_PRIOR
    recall = (right + _CLASS_PRIOR * (skill + (1 - skill) * prior)) / weight
    return Habits(np.minimum(recall, 1 - 1e-6), usage, exposure, weight, prior)


def chunks(question: Subtask) -> Iterator[slice]:
    """Runs of answers short enough to hold a row of K numbers for each."""
    step = max(_CHUNK // question.num_classes, 1)
    return (slice(start, start + step) for start in range(0, len(question.item), step))


def _log_posterior(question: Subtask, habits: Habits) -> np.ndarray:
    """`[I, K]`, up to a constant an item, taking the answers as independent."""
    scores = question.incidence() @ np.log(habits.slip) + np.log(habits.prior)
    np.add.at(scores, (question.item, question.label), _log_bonus(question, habits))
    return scores


def peer_support(question: Subtask, habits: Habits, groups: np.ndarray) -> np.ndarray:
    """`[N]`: the probability that an answer is right, going by everybody else.

    The annotator's own answer is left out, and so are those of the annotator's copying group.
    """
    voice = voices(question, groups)
    scores = _log_posterior(question.where(voice == np.arange(len(voice))), habits)
    log_slip, bonus = np.log(habits.slip), _log_bonus(question, habits)
    support = np.empty(len(voice))
    for chunk in chunks(question):
        own = voice[chunk]
        rows = np.arange(len(own))
        rest = scores[question.item[own]] - log_slip[question.annotator[own]]
        rest[rows, question.label[own]] -= bonus[own]
        rest = np.exp(rest - rest.max(axis=1, keepdims=True))
        support[chunk] = rest[rows, question.label[chunk]] / rest.sum(axis=1)
    gold = question.gold[question.item]
    return np.where(gold >= 0, gold == question.label, support)


def _log_bonus(question: Subtask, habits: Habits) -> np.ndarray:
    """`[N]`: how much likelier each answer is under its own class than `usage * slip` says."""
    bonus = np.log(habits.recall / (habits.usage * habits.slip))
    return bonus[question.annotator, question.label]
