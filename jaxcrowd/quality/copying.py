"""Groups of annotators who copy one another, and the figures that show it."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from jaxcrowd.aggregation.copiers import find_copiers
from jaxcrowd.annotations import Annotations, MultiLabelAnnotations
from jaxcrowd.quality.questions import Question, questions, voices

# A multi-label job is searched on its most ticked classes, up to this many yes-or-no answers.
_MAX_ANSWERS = 2_000_000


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
        annotations, gold = _as_yes_or_no(annotations), None
    return find_copiers(annotations, gold=gold).group


def _as_yes_or_no(annotations: MultiLabelAnnotations) -> Annotations:
    """One binary item for each item and class."""
    num_items, num_classes = annotations.num_items, annotations.num_classes
    ticks = np.bincount(annotations.label, np.asarray(annotations.value) > 0, num_classes)
    room = max(_MAX_ANSWERS // max(len(annotations.item), 1), 1)
    wanted = set(np.argsort(-ticks, kind="stable")[:room].tolist())
    unused = np.broadcast_to(0.5, (num_items, num_classes))
    kept = [q for k, q in enumerate(questions(annotations, unused)) if k in wanted]
    return Annotations(
        np.concatenate([q.item + n * num_items for n, q in enumerate(kept)]),
        np.concatenate([q.annotator for q in kept]),
        np.concatenate([q.label for q in kept]),
        num_items * len(kept),
        annotations.num_annotators,
        2,
    )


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


def echoes(asked: Iterable[Question], groups: np.ndarray) -> Echoes:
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
