"""Groups of annotators who copy one another, and the figures that show it."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from jaxcrowd.aggregation.copiers import find_copiers
from jaxcrowd.annotations import Annotations, MultiLabelAnnotations
from jaxcrowd.quality.questions import Subtask, voices

_COMMON_SETS = 16


def copying_groups(
    annotations: Annotations | MultiLabelAnnotations,
    *,
    gold: np.ndarray | None = None,
    consensus: object = None,
) -> np.ndarray:
    """`[M]`: each annotator's group, numbered from 0, or -1.

    `consensus` is a label model's result, which may have found the groups already.
    """
    if (found := getattr(consensus, "copiers", None)) is not None:
        return found.group
    if isinstance(annotations, MultiLabelAnnotations):
        annotations, gold = _as_whole_answers(annotations), None
    return find_copiers(annotations, gold=gold).group


def _as_whole_answers(annotations: MultiLabelAnnotations) -> Annotations:
    """Each answer's set of ticks as one label.

    Class by class, one shared misreading of an item would count as several coincidences. The
    commonest sets get a code each, and the rest are dealt among as many codes again.
    """
    ticked = np.asarray(annotations.value) > 0
    stamps = np.random.default_rng(0).integers(2**63, size=annotations.num_classes, dtype=np.uint64)
    digest = np.zeros(len(annotations.item), np.uint64)
    np.bitwise_xor.at(digest, annotations.pair[ticked], stamps[annotations.label[ticked]])
    _, which, counts = np.unique(digest, return_inverse=True, return_counts=True)
    rank = np.argsort(np.argsort(-counts, kind="stable"))[which]
    label = np.where(rank < _COMMON_SETS, rank, _COMMON_SETS + rank % _COMMON_SETS)
    sizes = annotations.num_items, annotations.num_annotators, int(label.max()) + 1
    return Annotations(annotations.item, annotations.annotator, label.astype(np.int32), *sizes)


class Echoes(NamedTuple):
    """`[M]` counts of answers.

    Attributes:
        shared: To a question that another member of the group answered too.
        identical: Shared, and given by another member too.
        mistakes: Shared, and not the consensus.
        identical_mistakes: Both.
    """

    shared: np.ndarray
    identical: np.ndarray
    mistakes: np.ndarray
    identical_mistakes: np.ndarray


def echoes(asked: Iterable[Subtask], groups: np.ndarray) -> Echoes:
    total = np.zeros((4, len(groups)), np.int64)
    for whole in asked:
        question = whole.where(groups[whole.annotator] >= 0)
        voice = voices(question, groups)
        shared = _repeated(voice)
        identical = _repeated(voice * question.num_classes + question.label)
        wrong = question.label != question.consensus()[question.item]
        for row, counted in enumerate((shared, identical, shared & wrong, identical & wrong)):
            total[row] += question.where(counted).by_annotator()
    return Echoes(*total)


def _repeated(values: np.ndarray) -> np.ndarray:
    _, inverse, counts = np.unique(values, return_inverse=True, return_counts=True)
    return counts[inverse] > 1
