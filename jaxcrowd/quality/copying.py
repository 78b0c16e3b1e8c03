"""The figures that show how closely the members of a copying group follow one another."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from jaxcrowd.dependence.groups import Groups
from jaxcrowd.quality.subtasks import DistanceFn, Subtask


class SharedAnswers(NamedTuple):
    """`[M]` counts of answers.

    Attributes:
        shared: Where another member of the group answered too.
        identical: Shared, and given by another member too.
        mistakes: Shared, and not the consensus.
        identical_mistakes: Both.
    """

    shared: np.ndarray
    identical: np.ndarray
    mistakes: np.ndarray
    identical_mistakes: np.ndarray


def shared_answers(
    subtasks: Iterable[Subtask], groups: Groups, distance_fn: DistanceFn
) -> SharedAnswers:
    total = np.zeros((4, len(groups.group)), np.int64)
    for whole in subtasks:
        subtask = whole.where(groups.group[whole.annotator] >= 0)
        counted = groups.representatives(subtask.item, subtask.annotator, subtask.label)
        shared = _repeated(counted)
        identical = _repeated(counted * subtask.num_classes + subtask.label)
        wrong = distance_fn(subtask.label, subtask.consensus()[subtask.item]) > 0
        for row, marked in enumerate((shared, identical, shared & wrong, identical & wrong)):
            total[row] += subtask.where(marked).by_annotator()
    return SharedAnswers(*total)


def _repeated(values: np.ndarray) -> np.ndarray:
    _, inverse, counts = np.unique(values, return_inverse=True, return_counts=True)
    return counts[inverse] > 1
