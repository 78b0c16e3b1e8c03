"""Posteriors of the items in which no answer is weighed by its agreement with itself."""

import numpy as np
import scipy.special

from jaxcrowd.dependence.groups import Groups
from jaxcrowd.quality.annotator_model import AnnotatorModel, Confusion
from jaxcrowd.quality.subtasks import Subtask

_MAX_PASSES = 10
# Passes stop when they have cost this many answers x classes: large jobs gain little from them.
_WORK = 10_000_000


def leave_one_out_beliefs(subtask: Subtask, groups: Groups) -> tuple[np.ndarray, Confusion]:
    """`[I, K]` beliefs, and the annotator model counted against them.

    With two or three answers an item, a consensus overrates whoever formed it, and would keep
    sending work their way. So each answer is weighed by its annotator's counts on the other
    items alone (collapsed variational Bayes). The result is averaged with the consensus, which
    may know of features.
    """
    if subtask.num_classes == 1:  # The next answer may name a class that nobody has used yet.
        subtask = subtask._replace(probabilities=np.pad(subtask.probabilities, [(0, 0), (0, 1)]))
    current = subtask.independent(groups)
    cost = max(len(current.item), 1) * subtask.num_classes
    for _ in range(np.clip(_WORK // cost, 1, _MAX_PASSES)):
        confusion = AnnotatorModel.of(current).confusion()
        posterior = _collapsed_posterior(current, confusion)
        current = current._replace(probabilities=(current.probabilities + posterior) / 2)
    if (groups.group >= 0).any():  # A copier's counts include the answers that repeat another's.
        everyone = subtask._replace(probabilities=current.probabilities)
        confusion = AnnotatorModel.of(everyone).confusion()
    return (subtask.probabilities + posterior) / 2, confusion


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
