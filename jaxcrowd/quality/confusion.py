"""Which classes get taken for which, counted against the consensus labels."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from jaxcrowd.quality.subtasks import Subtask


class ConfusionCells(NamedTuple):
    """The cells of the `[annotator, given, true]` counts that are not zero."""

    annotator: np.ndarray
    given: np.ndarray
    true: np.ndarray
    answers: np.ndarray


def confusion_cells(subtask: Subtask) -> ConfusionCells:
    """Sorted by annotator, then true class, then given label."""
    true = subtask.consensus()[subtask.item]
    shape = (subtask.num_annotators, subtask.num_classes, subtask.num_classes)
    cell = np.ravel_multi_index((subtask.annotator, true, subtask.label), shape)
    cell, answers = np.unique(cell, return_counts=True)
    annotator, true, given = np.unravel_index(cell, shape)
    return ConfusionCells(annotator, given, true, answers)


def swapped_tags(subtasks: Iterable[Subtask], num_pairs: int) -> Any:
    """Sparse `[given, true]`: answers that tick `given` wrongly and also miss `true`."""
    import scipy.sparse  # Here, as `aggregate` starts sooner without SciPy.

    wrongly_ticked, missed = [], []
    for subtask in subtasks:
        true = subtask.consensus()[subtask.item]
        wrongly_ticked.append(subtask.pair[subtask.label > true])
        missed.append(subtask.pair[subtask.label < true])

    def by_class(pairs: list[np.ndarray]) -> scipy.sparse.csr_array:
        ends = np.cumsum([0, *map(len, pairs)])
        rows = (np.ones(ends[-1], np.int64), np.concatenate(pairs), ends)
        return scipy.sparse.csr_array(rows, shape=(len(pairs), num_pairs))

    return (by_class(wrongly_ticked) @ by_class(missed).T).tocoo()
