"""What a classifier is fitted to. A subclass holds all that depends on the kind of answer."""

import abc
import dataclasses
from collections.abc import Callable
from typing import Any, ClassVar, Self

import jax
import numpy as np
import scipy.special

from jaxcrowd import aggregation, multilabel
from jaxcrowd.annotations import Annotations
from jaxcrowd.autofit.held_out import HeldOut
from jaxcrowd.errors import InputError
from jaxcrowd.learning import METHODS, Method
from jaxcrowd.learning.methods.aggregate_mixup import MultiLabelMixup
from jaxcrowd.multilabel.layouts import to_rows, unpadded

_MAX_HELD_OUT_CELLS = 1 << 21


@dataclasses.dataclass(frozen=True)
class Task(abc.ABC):
    """Answers and features of the same items, as NumPy arrays.

    Attributes:
        values: `[items, ...]` with no gaps; any numbers where `has_features` is false.
        gold: As `aggregate_fn` takes it, with `no_gold` where it is unknown.
        auto_methods: The methods that `auto` trains; small or slow jobs get only the first.
        link_fn: From `[items, K]` probabilities to logits; `inverse_link_fn` goes back.
    """

    annotations: Any
    values: np.ndarray
    has_features: np.ndarray
    gold: np.ndarray | None = None

    kind: ClassVar[str]
    accuracy_name: ClassVar[str]
    auto_methods: ClassVar[tuple[str, ...]]
    min_classes: ClassVar[int] = 0
    no_gold: ClassVar[int]
    aggregate_fn: ClassVar[Callable[..., Any]]
    link_fn: ClassVar[Callable[..., np.ndarray]]
    inverse_link_fn: ClassVar[Callable[..., np.ndarray]]

    @property
    def has_gold(self) -> np.ndarray:
        if self.gold is None:
            return np.zeros_like(self.has_features)
        return (self.gold != self.no_gold).any(tuple(range(1, self.gold.ndim)))

    @property
    def examples(self) -> np.ndarray:
        """The items to learn from: those with features, and with an answer or a gold label."""
        answered = np.bincount(self.annotations.item, minlength=len(self.values)) > 0
        return np.flatnonzero(self.has_features & (answered | self.has_gold))

    def without(self, items: np.ndarray) -> Self:
        """The task with the answers, features and gold of `items` hidden."""
        hidden = np.isin(np.arange(len(self.values)), items)
        gold = None if self.gold is None else self.gold.copy()
        if gold is not None:
            gold[hidden] = self.no_gold
        annotations = self._select(self.annotations, ~hidden[self.annotations.item])
        return type(self)(annotations, self.values, self.has_features & ~hidden, gold)

    def consensus(self, table: np.ndarray | None = None, *, method: str = "auto") -> np.ndarray:
        """`[items, K]` probabilities; the features in `table [items, D]` count as evidence."""
        evidence = {} if table is None else {"features": table, "has_features": self.has_features}
        result = self.aggregate_fn(self.annotations, method=method, gold=self.gold, **evidence)
        return np.asarray(result.probabilities, np.float32)

    def answers(self) -> Any:
        """The answers that crowd methods learn from, and that candidates are validated on."""
        return self.annotations

    @staticmethod
    def check_method(method: str | Method) -> None:
        """Refuses a method that cannot learn from this kind of answer."""
        if not isinstance(method, Method) and method not in ("auto", *METHODS):
            raise InputError(f"unknown method {method!r}; choose among auto, {', '.join(METHODS)}")

    def adapted(self, method: Method) -> Method:
        """The form of an accepted method that trains on this kind of answer."""
        return method

    def hard_targets(self, shares: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """The majority vote as 0s and 1s, from `[items, K]` shares of the votes."""
        return self.decisions(shares).astype(np.float32)

    @staticmethod
    @abc.abstractmethod
    def decisions(probabilities: np.ndarray) -> np.ndarray:
        """`[items, K]` booleans: the predicted classes."""

    @classmethod
    def labels(cls, probabilities: np.ndarray, classes: np.ndarray) -> np.ndarray:
        """The predictions in scikit-learn's form."""
        return cls.decisions(probabilities).astype(int)

    @abc.abstractmethod
    def held_out(self, items: np.ndarray, consensus: np.ndarray) -> HeldOut:
        """The answers about `items`, whose consensus is `[len(items), K]`, to validate on."""

    @abc.abstractmethod
    def _select(self, a: Any, kept: np.ndarray) -> Any:
        """The annotations `a` of the (item, annotator) pairs that `kept` marks."""

    def _sample(self, items: np.ndarray, max_cells: float) -> Any:
        """The answers about `items`, numbered by position; a random sample if there are many."""
        answers = self.answers()
        position = np.full(answers.num_items, -1)
        position[items] = np.arange(len(items))
        kept = position[answers.item] >= 0
        share = max_cells / max(kept.sum() * answers.num_classes, 1)
        answers = self._select(answers, kept & (np.random.default_rng(0).random(len(kept)) < share))
        return dataclasses.replace(answers, item=position[answers.item], num_items=len(items))


class ChoiceTask(Task):
    """One class an item: a softmax over the classes."""

    kind, accuracy_name = "choice", "accuracy"
    auto_methods = ("aggregate_mixup", "geo_mixup")
    min_classes, no_gold = 2, -1
    aggregate_fn = staticmethod(aggregation.run)
    link_fn = staticmethod(np.log)
    inverse_link_fn = staticmethod(lambda logits: scipy.special.softmax(logits, axis=-1))

    def answers(self) -> Annotations:
        """The gold labels count as the answers of one more annotator."""
        a = self.annotations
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

    def hard_targets(self, shares: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Ties are broken at random."""
        return super().hard_targets(shares + rng.uniform(0, 1e-6, shares.shape), rng)

    @staticmethod
    def decisions(probabilities: np.ndarray) -> np.ndarray:
        return probabilities.argmax(1)[:, None] == np.arange(probabilities.shape[1])

    @classmethod
    def labels(cls, probabilities: np.ndarray, classes: np.ndarray) -> np.ndarray:
        return classes[probabilities.argmax(1)]

    def held_out(self, items: np.ndarray, consensus: np.ndarray) -> HeldOut:
        return HeldOut(self._sample(items, _MAX_HELD_OUT_CELLS), consensus, np.asarray)

    def _select(self, a: Any, kept: np.ndarray) -> Any:
        return jax.tree.map(lambda column: column[kept], a)


class TagTask(Task):
    """Any number of classes an item: a sigmoid for each class."""

    kind, accuracy_name = "tags", "accuracy of each yes or no"
    auto_methods = ("aggregate_mixup",)
    no_gold = 0
    aggregate_fn = staticmethod(multilabel.run)
    link_fn = staticmethod(scipy.special.logit)
    inverse_link_fn = staticmethod(scipy.special.expit)

    @staticmethod
    def check_method(method: str | Method) -> None:
        if method not in (names := ("auto", "aggregate_mixup", "majority_vote")):
            raise InputError(
                f"{method!r} is not a method for multi-label answers; choose among "
                f"{', '.join(names)}"
            )

    def adapted(self, method: Method) -> Method:
        return MultiLabelMixup()

    @staticmethod
    def decisions(probabilities: np.ndarray) -> np.ndarray:
        return probabilities > 0.5

    def held_out(self, items: np.ndarray, consensus: np.ndarray) -> HeldOut:
        """Each (item, class) is a binary question of its own."""
        a = self._sample(items, _MAX_HELD_OUT_CELLS / 8)
        values = to_rows(a)
        pair, label = np.nonzero(values)
        case, yes = a.item[pair] * a.num_classes + label, (values[pair, label] > 0).astype(int)
        answers = Annotations(case, a.annotator[pair], yes, consensus.size, a.num_annotators, 2)
        return HeldOut(answers, consensus, lambda p: np.stack([1 - p.ravel(), p.ravel()], axis=1))

    def _select(self, a: Any, kept: np.ndarray) -> Any:
        return unpadded(dataclasses.replace(a, annotator=np.where(kept, a.annotator, -1)))
