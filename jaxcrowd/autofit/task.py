"""The tasks whose model is a classifier: of one class an item, or of any number."""

import abc
import dataclasses
from collections.abc import Callable
from typing import Any, ClassVar, Self

import jax
import numpy as np
import scipy.special

from jaxcrowd import aggregation, multilabel
from jaxcrowd.annotations import Annotations
from jaxcrowd.autofit.base import Task, row_width
from jaxcrowd.autofit.held_out import HeldOut
from jaxcrowd.autofit.validation import Validation
from jaxcrowd.errors import InputError
from jaxcrowd.learning import METHODS, SCORE_METHODS, Crowd, Method, Rates
from jaxcrowd.learning.methods.aggregate_mixup import AggregateMixup, MultiLabelMixup
from jaxcrowd.learning.methods.annot_mix import AnnotMix
from jaxcrowd.learning.methods.geo_crowd_net import GeoMixup
from jaxcrowd.learning.methods.scores import ScoreMethod
from jaxcrowd.learning.methods.supervised import MajorityVote, Supervised
from jaxcrowd.multilabel.layouts import to_rows, unpadded
from jaxcrowd.numerics.kernel_ridge import GAUSSIAN, KernelRidge, KernelSetting, fit_kernel, tune
from jaxcrowd.numerics.padding import bucket

_MAX_HELD_OUT_CELLS = 1 << 21
_KERNEL_GAIN, _WEIGHT_DECAY = 8.0, 0.01
# Learning rate, crowd learning rate and mixup strength.
_SETTINGS, _SLOW_NETWORK_SETTINGS = [(5e-3, 1e-2, 1.0), (2e-3, 3e-2, 0.3)], [(2e-3, 1e-2, 0.3)]


class ClassTask(Task):
    """Consensus and predictions are `[items, K]` probabilities, which `link_fn` makes logits."""

    noun, methods = "classifier", METHODS
    accuracy_name: ClassVar[str]
    min_classes: ClassVar[int] = 0
    aggregate_fn: ClassVar[Callable[..., Any]]
    link_fn: ClassVar[Callable[..., np.ndarray]]

    @property
    def num_outputs(self) -> int:
        return self.annotations.num_classes

    def check(self) -> None:
        super().check()
        if self.num_outputs < self.min_classes:
            raise InputError("all answers name the same class, so there is nothing to learn")

    def _without(self, a: Any, hidden: np.ndarray) -> Any:
        return self._select(a, ~hidden[a.item])

    def consensus(self, table: np.ndarray | None = None, *, method: str = "auto") -> np.ndarray:
        """`[items, K]` probabilities; the features in `table [items, D]` count as evidence."""
        evidence = {} if table is None else {"features": table, "has_features": self.has_features}
        result = self.aggregate_fn(self.annotations, method=method, gold=self.gold, **evidence)
        return np.asarray(result.probabilities, np.float32)

    def answers(self) -> Any:
        """The answers that crowd methods learn from, and that candidates are validated on."""
        return self.annotations

    def tune_kernel(self, points: np.ndarray, consensus: np.ndarray) -> KernelSetting:
        return tune(GAUSSIAN, points, consensus)

    def fit_kernel(
        self, points: np.ndarray, consensus: np.ndarray, setting: KernelSetting
    ) -> KernelRidge:
        return fit_kernel(GAUSSIAN, points, consensus, setting)

    @staticmethod
    def regression_logits(predicted: np.ndarray) -> np.ndarray:
        return _KERNEL_GAIN * (predicted - 0.5)

    @classmethod
    def network_logits(cls, predicted: np.ndarray) -> np.ndarray:
        return cls.link_fn(np.clip(predicted, 1e-7, 1 - 1e-7))

    @classmethod
    def check_method(cls, method: str | Method) -> None:
        if isinstance(method, ScoreMethod) or method in list(SCORE_METHODS):
            shown = method if isinstance(method, str) else type(method).__name__
            raise InputError(
                f"{shown!r} learns a score, but the answers are read as classes; pass --kind "
                "rating or --kind pairs, or choose another method"
            )
        if not isinstance(method, Method) and method not in ("auto", *METHODS):
            raise InputError(f"unknown method {method!r}; choose among auto, {', '.join(METHODS)}")

    def crowd(
        self, method: Method, part: Self, consensus_fn: Callable[[], Any], rng: np.random.Generator
    ) -> Crowd:
        num_items, k = bucket(len(self.values)), self.num_outputs
        if not isinstance(method, Supervised):
            a = part.answers()
            label = np.where(part.has_features[a.item], a.label, -1)
            padded = Annotations(a.item, a.annotator, label, num_items, bucket(a.num_annotators), k)
            return Crowd.from_annotations(padded, width=row_width(self.annotations.item))
        items = part.examples
        if method.needs_truth:
            items = items[part.has_gold[items]]
        if method.needs_truth or isinstance(method, MajorityVote):
            targets = part.hard_targets(part.consensus(method="majority_vote")[items], rng)
        else:
            targets = consensus_fn()[items]
        labels = targets.argmax(1).astype(np.int32)[:, None]
        return Crowd(items.astype(np.int32), labels, None, targets, num_items, 1, k)

    def training(self, method: Method, *, slow: bool) -> tuple[Method, dict[str, Rates]]:
        settings = _SLOW_NETWORK_SETTINGS if slow else _SETTINGS
        if isinstance(method, MajorityVote) or method.needs_truth:
            # Their targets are ready, and mixup of strength zero is plain cross-entropy.
            method, settings = AggregateMixup(), [(*s[:2], 0.0) for s in settings]
        mixes, named = isinstance(method, AggregateMixup | AnnotMix | GeoMixup), {}
        for own, crowd, mixup in settings:
            name = f"learning rate {own:g}" + (f", mixup {mixup:g}" if mixes and mixup else "")
            named[name] = Rates(own, crowd, _WEIGHT_DECAY, {"mixup": mixup})
        return self.adapted(method), named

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

    @classmethod
    def headline(cls, validation: Validation) -> str:
        return f"estimated accuracy {validation.estimate:.1%}"

    @classmethod
    def summary(cls, validation: Validation, items: str) -> str:
        return (
            f"estimated {cls.accuracy_name}: {validation.estimate:.1%}. This estimate rests on the "
            f"consensus on {items}, not on the truth; the classifier agrees with "
            f"{validation.agreement:.1%} of their answers"
        )

    @classmethod
    def doubts(cls, validation: Validation, vanished: str) -> list[str]:
        if (validation.estimate - validation.baseline) / max(1 - validation.baseline, 1e-9) < 0.05:
            return [
                "the classifier does little or no better than one that ignores the features "
                f"(an estimated {validation.baseline:.1%}); check that they belong to these items"
            ]
        if validation.vanished:
            return [f"classes that the classifier hardly ever predicts: {vanished}"]
        return []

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


class ChoiceTask(ClassTask):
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
        answers = self._sample(items, _MAX_HELD_OUT_CELLS)
        return HeldOut(answers, consensus, np.asarray, self.decisions)

    def _select(self, a: Any, kept: np.ndarray) -> Any:
        return jax.tree.map(lambda column: column[kept], a)


class TagTask(ClassTask):
    """Any number of classes an item: a sigmoid for each class."""

    kind, accuracy_name = "tags", "accuracy of each yes or no"
    auto_methods = ("aggregate_mixup",)
    no_gold = 0
    aggregate_fn = staticmethod(multilabel.run)
    link_fn = staticmethod(scipy.special.logit)
    inverse_link_fn = staticmethod(scipy.special.expit)

    @classmethod
    def check_method(cls, method: str | Method) -> None:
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
        return HeldOut(answers, consensus, _no_and_yes, self.decisions)

    def _select(self, a: Any, kept: np.ndarray) -> Any:
        return unpadded(dataclasses.replace(a, annotator=np.where(kept, a.annotator, -1)))


def _no_and_yes(probabilities: np.ndarray) -> np.ndarray:
    return np.stack([1 - probabilities.ravel(), probabilities.ravel()], axis=1)
