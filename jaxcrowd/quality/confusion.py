"""Which classes get taken for which, counted against the consensus labels."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from jaxcrowd.quality.subtasks import Subtask


def confusion_cells(subtask: Subtask) -> dict[str, np.ndarray]:
    """The counts of `answers` that are not zero, sorted by `annotator`, `consensus` and `given`."""
    shape = (subtask.num_annotators, subtask.num_classes, subtask.num_classes)
    axes = subtask.annotator, subtask.consensus()[subtask.item], subtask.label
    cell, answers = np.unique(np.ravel_multi_index(axes, shape), return_counts=True)
    annotator, consensus, given = np.unravel_index(cell, shape)
    return {"annotator": annotator, "consensus": consensus, "given": given, "answers": answers}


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
