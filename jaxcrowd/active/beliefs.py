"""Posteriors of the items in which no answer is weighed by its agreement with itself."""

import numpy as np
import scipy.special

from jaxcrowd.dependence.groups import Groups
from jaxcrowd.quality.annotator_model import AnnotatorModel, Confusion
from jaxcrowd.quality.subtasks import Subtask

_MAX_PASSES = 10
# Passes stop when they have cost this many answers x classes: large jobs gain little from them.
_WORK = 10_000_000


def leave_one_out_beliefs(subtask: Subtask, groups: Groups) -> np.ndarray:
    """`[I, K]`: the mean of the consensus, which may know of features, and a collapsed posterior.

    With two or three answers an item, a consensus overrates whoever formed it. So each answer is
    weighed by its annotator's counts on the other items alone (collapsed variational Bayes).
    """
    current = subtask.independent(groups)
    cost = max(len(current.item), 1) * subtask.num_classes
    for _ in range(np.clip(_WORK // cost, 1, _MAX_PASSES)):
        posterior = _collapsed_posterior(current, AnnotatorModel.of(current).confusion())
        current = current._replace(probabilities=(current.probabilities + posterior) / 2)
    return (subtask.probabilities + posterior) / 2


def _collapsed_posterior(subtask: Subtask, confusion: Confusion) -> np.ndarray:
    scores = np.tile(np.log(confusion.prior), (subtask.num_items, 1))
    hits, misses = confusion.recall * confusion.weight, (1 - confusion.recall) * confusion.weight
    for chunk in subtask.chunks():
        item, who, label = subtask.item[chunk], subtask.annotator[chunk], subtask.label[chunk]
        own, rows = subtask.probabilities[item], np.arange(len(item))
        counts = (
            (misses[who] - own) * confusion.usage[who, label][:, None] / (1 - confusion.usage[who])
        )
        counts[rows, label] = hits[who, label] - own[rows, label]
        np.add.at(scores, item, np.log(np.maximum(counts, 1e-9) / (confusion.weight[who] - own)))
    known = np.flatnonzero(subtask.gold >= 0)
    scores[known] = -np.inf
    scores[known, subtask.gold[known]] = 0
    return scipy.special.softmax(scores, axis=1)
