"""Beliefs about items and annotators that are cautious enough to spend a budget on."""

import numpy as np
import scipy.special

from jaxcrowd.quality.habits import Habits, chunks, fit_habits
from jaxcrowd.quality.questions import Subtask, independent

_MAX_PASSES = 10
# Passes stop when they have cost this many answers x classes: large jobs gain little from them.
_WORK = 10_000_000


def cautious_beliefs(question: Subtask, groups: np.ndarray) -> tuple[np.ndarray, Habits]:
    """`[I, K]` beliefs, and the annotators' habits.

    With two or three answers an item, a consensus flatters whoever formed it, and would keep
    sending work their way. So each answer is weighed by its annotator's record on the other
    items alone (collapsed variational Bayes). The result is averaged with the consensus, which
    may know of features.
    """
    if question.num_classes == 1:  # The next answer may name a class that nobody has used yet.
        question = question._replace(probabilities=np.pad(question.probabilities, [(0, 0), (0, 1)]))
    current = independent(question, groups)
    cost = max(len(current.item), 1) * question.num_classes
    for _ in range(np.clip(_WORK // cost, 1, _MAX_PASSES)):
        habits = fit_habits(current)
        posterior = _posterior_by_other_items(current, habits)
        current = current._replace(probabilities=(current.probabilities + posterior) / 2)
    if (groups >= 0).any():  # A copier's record includes the answers that repeat another's.
        habits = fit_habits(question._replace(probabilities=current.probabilities))
    return (question.probabilities + posterior) / 2, habits


def _posterior_by_other_items(question: Subtask, habits: Habits) -> np.ndarray:
    scores = np.tile(np.log(habits.prior), (question.num_items, 1))
    hits, misses = habits.recall * habits.weight, (1 - habits.recall) * habits.weight
    for chunk in chunks(question):
        item, who, label = question.item[chunk], question.annotator[chunk], question.label[chunk]
        own, rows = question.probabilities[item], np.arange(len(item))
        counts = (misses[who] - own) * habits.usage[who, label][:, None] / (1 - habits.usage[who])
        counts[rows, label] = hits[who, label] - own[rows, label]
        np.add.at(scores, item, np.log(np.maximum(counts, 1e-9) / (habits.weight[who] - own)))
    known = np.flatnonzero(question.gold >= 0)
    scores[known] = -np.inf
    scores[known, question.gold[known]] = 0
    return scipy.special.softmax(scores, axis=1)
