"""Whose answers do not depend on the item.

An annotator of skill s names the true class with probability s, and otherwise answers from a
habit of their own: evenly, always the same, or anything between. A spammer has skill 0.
"""

from typing import NamedTuple

import numpy as np
import scipy.special

from jaxcrowd.dependence.groups import Groups
from jaxcrowd.quality.annotator_model import AnnotatorModel, Confusion
from jaxcrowd.quality.subtasks import Subtask

SKILLS = np.array([0, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.98])
_SPAMMER_SHARE = 0.1
# Pseudo-counts, in annotators, of the starting distribution of skills.
_PRIOR_ANNOTATORS = 5.0


class Spam(NamedTuple):
    """`[M]` each.

    Attributes:
        score: The share of the annotator's answers that are no better than guesses.
        probability: That all of them are.
    """

    score: np.ndarray
    probability: np.ndarray


def skill_evidence(checked: Subtask, groups: Groups) -> np.ndarray:
    """`[M, len(SKILLS)]`, the log-likelihood of each skill; it adds up over subtasks."""
    evidence = np.zeros((checked.num_annotators, len(SKILLS)))
    if checked.num_classes < 2:
        return evidence
    confusion = AnnotatorModel.of(checked).confusion()
    support = peer_support(checked, confusion, groups)
    cell = checked.annotator.astype(np.int64) * checked.num_classes + checked.label
    for column, skill in enumerate(SKILLS):
        # The guesses must make up the part of the annotator's usage that skill does not explain.
        guess = np.maximum(
            confusion.usage - skill * confusion.exposure, 0.1 * (1 - skill) * confusion.usage
        )
        guess *= (1 - skill) / guess.sum(axis=1, keepdims=True)
        evidence[:, column] = checked.by_annotator(np.log(skill * support + guess.take(cell)))
    return evidence


def peer_support(subtask: Subtask, confusion: Confusion, groups: Groups) -> np.ndarray:
    """`[N]`: the posterior probability that an answer is right, given everybody else's.

    The annotator's own answer is left out, and so are those of the annotator's copying group.
    """
    log_slip = np.log(confusion.slip)
    # How much likelier each answer is under its own class than `usage * slip` says.
    bonus = np.log(confusion.recall / (confusion.usage * confusion.slip))
    others = subtask.independent(groups)
    scores = others.incidence() @ log_slip + np.log(confusion.prior)
    np.add.at(scores, (others.item, others.label), bonus[others.annotator, others.label])
    counted = groups.representatives(subtask.item, subtask.annotator, subtask.label)
    support = np.empty(len(counted))
    for chunk in subtask.chunks():
        item, annotator, label = (column[counted[chunk]] for column in subtask[:3])
        rows, rest = np.arange(len(item)), scores[item] - log_slip[annotator]
        rest[rows, label] -= bonus[annotator, label]
        support[chunk] = scipy.special.softmax(rest, axis=1)[rows, subtask.label[chunk]]
    gold = subtask.gold[subtask.item]
    return np.where(gold >= 0, gold == subtask.label, support)


def spam(evidence: np.ndarray) -> Spam:
    """Weighs each annotator's evidence against the spread of skills in this crowd.

    That spread is fitted too (empirical Bayes): a weak record is more suspect among experts than
    on a task that everybody finds hard.
    """
    # At the start, higher skills are the likelier ones among those who try.
    trying = np.gradient(SKILLS[1:]) * SKILLS[1:] ** 2
    start = np.concatenate([[_SPAMMER_SHARE], (1 - _SPAMMER_SHARE) * trying / trying.sum()])
    likelihood = scipy.special.softmax(evidence, axis=1)
    weights = start
    for _ in range(50):
        posterior = likelihood * weights
        posterior /= posterior.sum(axis=1, keepdims=True)
        # Leave-one-out, or a lucky spammer would raise the prior of their own record.
        weights = np.maximum(posterior.sum(axis=0) - posterior, 0) + _PRIOR_ANNOTATORS * start
    return Spam(1 - posterior @ SKILLS, posterior[:, 0])
