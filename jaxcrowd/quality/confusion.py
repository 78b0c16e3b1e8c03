"""Which classes get taken for which, counted against the consensus labels."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from jaxcrowd.quality.subtasks import Subtask

_SURE_Z = 4.0


def confusion_cells(subtask: Subtask) -> dict[str, np.ndarray]:
    """The counts of `answers` that are not zero, sorted by `annotator`, `consensus` and `given`."""
    shape = (subtask.num_annotators, subtask.num_classes, subtask.num_classes)
    axes = subtask.annotator, subtask.consensus()[subtask.item], subtask.label
    cell, answers = np.unique(np.ravel_multi_index(axes, shape), return_counts=True)
    annotator, consensus, given = np.unravel_index(cell, shape)
    return {"annotator": annotator, "consensus": consensus, "given": given, "answers": answers}


def swapped_answers(subtask: Subtask) -> np.ndarray:
    """`[M]`: the answers in which an annotator plainly gives two classes for each other.

    Each is then given more often than not for the other, beyond chance (chi-squared). With only
    two classes that is the same as being worse than chance.
    """
    if (size := subtask.num_classes) < 3:
        return np.zeros(subtask.num_annotators)
    annotator, true, given, answers = confusion_cells(subtask).values()
    keys = (annotator * size + true) * size + given

    def counts(row: np.ndarray, column: np.ndarray) -> np.ndarray:
        wanted = (annotator * size + row) * size + column
        place = np.searchsorted(keys, wanted).clip(max=len(keys) - 1)
        return np.where(keys[place] == wanted, answers[place], 0.0)

    a, b, c, d = counts(true, true), answers, counts(given, true), counts(given, given)
    margins = np.maximum((a + b) * (c + d) * (a + c) * (b + d), 1)
    z = (b * c - a * d) * np.sqrt((a + b + c + d) / margins)
    is_swap = (b > a) & (c > d) & (z > _SURE_Z)
    return np.bincount(annotator, answers * is_swap, subtask.num_annotators)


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
