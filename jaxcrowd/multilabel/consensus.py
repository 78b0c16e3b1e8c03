"""What a multi-label method returns to its caller."""

import dataclasses

import numpy as np

from jaxcrowd.annotations import MultiLabelAnnotations
from jaxcrowd.dependence.groups import Groups
from jaxcrowd.multilabel.state import TagModel


@dataclasses.dataclass(frozen=True)
class MultiLabelConsensus:
    """Labels and a verdict on annotators, as NumPy arrays.

    Attributes:
        probabilities: `[items, classes]`, that the class is present. Only those of `auto` are
            meant to be calibrated; CRIA's are its vote, moved from -1..1 to 0..1.
        predicted: `[items]`, whether the item has no answers and is labelled from its features.
        counts: `[annotator, given, true]`, the expected numbers of answers under
            `probabilities`; index 0 is no or absent, and 1 is yes or present. With a saved
            model, they are those of all the batches that it learned from.
        description: What was fitted, in words.
        model: The state to apply to, or update with, a later batch; None if the method has none.
        groups: The copiers whom `auto` counted once; None from other methods.
        warnings: Reasons to doubt the result, as sentences without the full stop.
    """

    probabilities: np.ndarray
    predicted: np.ndarray
    counts: np.ndarray
    description: str
    model: TagModel | None = None
    groups: Groups | None = None
    warnings: tuple[str, ...] = ()

    @property
    def present(self) -> np.ndarray:
        """`[items, classes]`, the decisions; a tie is absent."""
        return self.probabilities > 0.5

    @property
    def sensitivity(self) -> np.ndarray:
        """`[annotators]`, the share of present labels that got a yes."""
        return self._share_right(1)

    @property
    def specificity(self) -> np.ndarray:
        """`[annotators]`, the share of absent labels that got a no."""
        return self._share_right(0)

    def _share_right(self, truth: int) -> np.ndarray:
        # One pooled answer gives a value to an annotator who never met the case.
        right, total = self.counts[:, truth, truth], self.counts[:, :, truth].sum(axis=1)
        return (right + (right.sum() + 0.5) / (total.sum() + 1)) / (total + 1)


def expected_counts(annotations: MultiLabelAnnotations, probabilities: np.ndarray) -> np.ndarray:
    """`[annotator, given, true]` from unpadded answers, without spelling out the implied noes."""
    a = annotations
    slot = 2 * a.annotator[a.pair] + (a.value > 0)
    chance = probabilities[a.item[a.pair], a.label]
    size = 2 * a.num_annotators
    answers = np.bincount(slot, minlength=size).reshape(-1, 2).astype(float)
    present = np.bincount(slot, chance, minlength=size).reshape(-1, 2).astype(float)
    if a.untagged_is_no:
        expected = probabilities.sum(axis=1, dtype=float)[a.item]
        sheets = np.bincount(a.annotator, minlength=a.num_annotators)
        answers[:, 0] = sheets * a.num_classes - answers[:, 1]
        present[:, 0] = np.bincount(a.annotator, expected, a.num_annotators) - present[:, 1]
    return np.maximum(np.stack([answers - present, present], axis=-1), 0)
