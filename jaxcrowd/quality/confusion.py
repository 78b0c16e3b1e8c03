"""Which classes get taken for which, counted against the consensus labels."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import scipy.sparse

from jaxcrowd.quality.questions import Subtask


class ConfusionCells(NamedTuple):
    """The cells of the `[annotator, given, true]` counts that are not zero."""

    annotator: np.ndarray
    given: np.ndarray
    true: np.ndarray
    answers: np.ndarray


def confusion_cells(question: Subtask) -> ConfusionCells:
    """Sorted by annotator, then true class, then given label."""
    true = question.consensus()[question.item]
    shape = (question.num_annotators, question.num_classes, question.num_classes)
    cell = np.ravel_multi_index((question.annotator, true, question.label), shape)
    cell, answers = np.unique(cell, return_counts=True)
    annotator, true, given = np.unravel_index(cell, shape)
    return ConfusionCells(annotator, given, true, answers)


def swapped_tags(questions: Iterable[Subtask], num_pairs: int) -> scipy.sparse.coo_array:
    """Sparse `[given, true]`: answers that tick `given` wrongly and also miss `true`."""
    wrongly_ticked, missed = [], []
    for question in questions:
        true = question.consensus()[question.item]
        wrongly_ticked.append(question.pair[question.label > true])
        missed.append(question.pair[question.label < true])

    def by_class(pairs: list[np.ndarray]) -> scipy.sparse.csr_array:
        ends = np.cumsum([0, *map(len, pairs)])
        rows = (np.ones(ends[-1], np.int64), np.concatenate(pairs), ends)
        return scipy.sparse.csr_array(rows, shape=(len(pairs), num_pairs))

    return (by_class(wrongly_ticked) @ by_class(missed).T).tocoo()
