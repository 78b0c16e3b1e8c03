"""Single- and multi-label jobs in one form, so that each statistic is written once."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import scipy.sparse

from jaxcrowd.aggregation.consensus import TIE
from jaxcrowd.annotations import Annotations, MultiLabelAnnotations


class Subtask(NamedTuple):
    """One single-choice question about every item, its answers, and what is believed of it.

    A single-label job asks one. A multi-label job asks one a class, with 0 for no and 1 for yes.

    Attributes:
        item, annotator, label: `[N]`, the answers.
        pair: `[N]`, which of the job's (item, annotator) pairs gave each answer.
        probabilities: `[I, K]`, the consensus.
        gold: `[I]`, the known class or -1.
    """

    item: np.ndarray
    annotator: np.ndarray
    label: np.ndarray
    pair: np.ndarray
    probabilities: np.ndarray
    gold: np.ndarray
    num_annotators: int

    @property
    def num_items(self) -> int:
        return self.probabilities.shape[0]

    @property
    def num_classes(self) -> int:
        return self.probabilities.shape[1]

    def consensus(self) -> np.ndarray:
        """`[I]`: each item's label. Ties go to the first class, as they do in `aggregate`."""
        top = self.probabilities.max(axis=1, keepdims=True)
        return (self.probabilities >= top - TIE).argmax(axis=1)

    def where(self, keep: np.ndarray) -> "Subtask":
        """The same question with only some of its answers."""
        return self._replace(
            item=self.item[keep],
            annotator=self.annotator[keep],
            label=self.label[keep],
            pair=self.pair[keep],
        )

    def by_annotator(self, values: np.ndarray | None = None) -> np.ndarray:
        """`[M]`: each annotator's sum of `values`, or number of answers."""
        return np.bincount(self.annotator, values, self.num_annotators)

    def by_annotator_and_label(self, values: np.ndarray | None = None) -> np.ndarray:
        """`[M, K]`: the same, for each label given."""
        cell = self.annotator.astype(np.int64) * self.num_classes + self.label
        sums = np.bincount(cell, values, self.num_annotators * self.num_classes)
        return sums.reshape(self.num_annotators, self.num_classes)

    def incidence(self) -> scipy.sparse.coo_array:
        """Sparse `[I, M]`, 1 where the annotator answered the item."""
        ones = np.ones(len(self.item), np.float32)
        shape = (self.num_items, self.num_annotators)
        return scipy.sparse.coo_array((ones, (self.item, self.annotator)), shape=shape)


def questions(
    annotations: Annotations | MultiLabelAnnotations,
    probabilities: np.ndarray,
    gold: np.ndarray | None = None,
) -> Iterator[Subtask]:
    """The job's questions, made one at a time.

    Args:
        annotations: Unpadded answers.
        probabilities: `[I, K]`.
        gold: `[I]` of a class or -1; for a multi-label job `[I, K]` of 1, -1 or 0 for unknown.
    """
    item, annotator = np.asarray(annotations.item), np.asarray(annotations.annotator)
    unknown = np.full(annotations.num_items, -1)
    if isinstance(annotations, Annotations):
        label, pair = np.asarray(annotations.label), np.arange(len(item))
        known = unknown if gold is None else gold
        question = Subtask(
            item, annotator, label, pair, probabilities, known, annotations.num_annotators
        )
        yield question.where(label >= 0)
        return
    for k, (pair, label) in enumerate(_answers_by_class(annotations)):
        beliefs = np.stack([1 - probabilities[:, k], probabilities[:, k]], axis=1)
        known = unknown if gold is None else np.where(gold[:, k] == 0, -1, gold[:, k] > 0)
        yield Subtask(
            item[pair], annotator[pair], label, pair, beliefs, known, annotations.num_annotators
        )


def _answers_by_class(
    annotations: MultiLabelAnnotations,
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """For each class, the pairs that answered and their 0 or 1."""
    pair, value = np.asarray(annotations.pair), np.asarray(annotations.value)
    order = np.argsort(annotations.label, kind="stable")
    ends = np.cumsum(np.bincount(annotations.label, minlength=annotations.num_classes))
    for entries in np.split(order, ends[:-1]):
        answer = np.full(len(annotations.item), 0 if annotations.untagged_is_no else -1, np.int32)
        answer[pair[entries]] = value[entries] > 0
        asked = np.flatnonzero(answer >= 0)
        yield asked, answer[asked]


def voices(question: Subtask, groups: np.ndarray) -> np.ndarray:
    """`[N]`: the answer that speaks for each answer.

    Annotators who copy one another (`groups`, `[M]`, -1 for none) have one voice on an item: the
    first of them. Any other answer speaks for itself.
    """
    voice = np.arange(len(question.item))
    copied = np.flatnonzero(groups[question.annotator] >= 0)
    key = question.item[copied].astype(np.int64) * (groups.max(initial=0) + 1)
    key += groups[question.annotator[copied]]
    _, first, inverse = np.unique(key, return_index=True, return_inverse=True)
    voice[copied] = copied[first][inverse]
    return voice


def independent(question: Subtask, groups: np.ndarray) -> Subtask:
    """The question without the answers that repeat another's voice."""
    return question.where(voices(question, groups) == np.arange(len(question.item)))


def checkable(question: Subtask, groups: np.ndarray) -> Subtask:
    """The answers that gold, or somebody outside the annotator's group, can bear out."""
    num_voices = np.bincount(independent(question, groups).item, minlength=question.num_items)
    return question.where(((num_voices > 1) | (question.gold >= 0))[question.item])
