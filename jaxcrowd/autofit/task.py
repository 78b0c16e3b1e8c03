"""What a classifier is fitted to, and the consensus that a part of it gives."""

import dataclasses
from typing import Any, Self

import numpy as np

from jaxcrowd.annotations import Annotations, MultiLabelAnnotations


@dataclasses.dataclass(frozen=True)
class Task:
    """Answers and features of the same items, as NumPy arrays.

    Attributes:
        values: `[items, ...]` with no gaps; any numbers where `has_features` is false.
        gold: As for `aggregation.run` or `multilabel.run`.
    """

    annotations: Annotations | MultiLabelAnnotations
    values: np.ndarray
    has_features: np.ndarray
    gold: np.ndarray | None = None

    @property
    def multilabel(self) -> bool:
        return isinstance(self.annotations, MultiLabelAnnotations)

    @property
    def has_gold(self) -> np.ndarray:
        if self.gold is None:
            return np.zeros_like(self.has_features)
        return np.asarray(self.gold.any(1) if self.multilabel else self.gold >= 0)

    @property
    def examples(self) -> np.ndarray:
        """The items to learn from: those with features, and with an answer or a gold label."""
        answered = np.bincount(self.annotations.item, minlength=len(self.values)) > 0
        return np.flatnonzero(self.has_features & (answered | self.has_gold))

    def without(self, items: np.ndarray) -> Self:
        """The task with nothing known about `items`."""
        hidden = np.zeros_like(self.has_features)
        hidden[items] = True
        gold = None if self.gold is None else self.gold.copy()
        if gold is not None:
            gold[hidden] = 0 if self.multilabel else -1
        return dataclasses.replace(
            self,
            annotations=keep_answers(self.annotations, ~hidden[self.annotations.item]),
            has_features=self.has_features & ~hidden,
            gold=gold,
        )

    def consensus(self, table: np.ndarray | None = None, *, method: str = "auto") -> np.ndarray:
        """`[items, K]` probabilities; the features in `table [items, D]` count as evidence."""
        from jaxcrowd import aggregation, multilabel

        run_fn: Any = multilabel.run if self.multilabel else aggregation.run
        evidence = {} if table is None else {"features": table, "has_features": self.has_features}
        result = run_fn(self.annotations, method=method, gold=self.gold, **evidence)
        return np.asarray(result.probabilities, np.float32)

    def answers(self) -> Annotations:
        """The single-label answers, with the gold labels as those of one more annotator."""
        a = self.annotations
        assert isinstance(a, Annotations)
        if self.gold is None:
            return a
        known = np.flatnonzero(self.has_gold)
        return dataclasses.replace(
            a,
            item=np.append(a.item, known),
            annotator=np.append(a.annotator, np.full(len(known), a.num_annotators)),
            label=np.append(a.label, self.gold[known]),
            num_annotators=a.num_annotators + 1,
        )


def keep_answers(annotations: Any, kept: np.ndarray) -> Any:
    """Either kind of annotations with only the (item, annotator) pairs that `kept` marks."""
    a = annotations
    pairs = {"item": a.item[kept], "annotator": a.annotator[kept]}
    if isinstance(a, Annotations):
        return dataclasses.replace(a, label=a.label[kept], **pairs)
    entries = kept[a.pair]
    pair = (np.cumsum(kept, dtype=np.int32) - 1)[a.pair[entries]]
    return dataclasses.replace(
        a, pair=pair, label=a.label[entries], value=a.value[entries], **pairs
    )
