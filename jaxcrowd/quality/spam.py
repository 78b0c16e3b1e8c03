"""Whose answers do not depend on the item.

An annotator of skill s names the true class with probability s, and otherwise answers from a
habit of their own: evenly, always the same, or anything between. A spammer has skill 0.
"""

from typing import NamedTuple

import numpy as np
import scipy.special

from jaxcrowd.quality.habits import fit_habits, peer_support
from jaxcrowd.quality.questions import Subtask

SKILLS = np.array([0, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.98])
_SPAMMER_SHARE = 0.1
# How many annotators' worth of belief the starting distribution of skills has.
_PRIOR_ANNOTATORS = 5.0


class Spam(NamedTuple):
    """`[M]` each.

    Attributes:
        score: The share of the annotator's answers that are no better than guesses.
        probability: That all of them are.
    """

    score: np.ndarray
    probability: np.ndarray


def skill_evidence(checked: Subtask, groups: np.ndarray) -> np.ndarray:
    """`[M, len(SKILLS)]`, the log-likelihood of each skill; it adds up over questions."""
    evidence = np.zeros((checked.num_annotators, len(SKILLS)))
    if checked.num_classes < 2:
        return evidence
    habits = fit_habits(checked)
    support = peer_support(checked, habits, groups)
    cell = checked.annotator.astype(np.int64) * checked.num_classes + checked.label
    for column, skill in enumerate(SKILLS):
        # The guesses must make up the part of the annotator's usage that skill does not explain.
        guess = np.maximum(habits.usage - skill * habits.exposure, 0.1 * (1 - skill) * habits.usage)
        guess *= (1 - skill) / guess.sum(axis=1, keepdims=True)
        evidence[:, column] = checked.by_annotator(np.log(skill * support + guess.take(cell)))
    return evidence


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
        # Everybody else's skills: a lucky spammer must not vouch for their own kind of record.
        weights = np.maximum(posterior.sum(axis=0) - posterior, 0) + _PRIOR_ANNOTATORS * start
    return Spam(1 - posterior @ SKILLS, posterior[:, 0])
