"""What the tasks share whose model gives each item one score."""

import abc
import dataclasses
import functools
from collections.abc import Callable, Mapping
from typing import Any, ClassVar

import numpy as np

from jaxcrowd.autofit import ridge
from jaxcrowd.autofit.base import Task
from jaxcrowd.autofit.ridge import NoisyScores
from jaxcrowd.autofit.validation import Validation
from jaxcrowd.errors import InputError
from jaxcrowd.learning import SCORE_METHODS, Crowd, Method, Rates
from jaxcrowd.learning.methods.scores import ScoreMethod
from jaxcrowd.numerics.padding import bucket

_CENTRING_ITEMS = 1024
# The slower rate stops short of learning the noise of a small job.
_LEARNING_RATES, _SLOW_NETWORK_RATES = (1e-2, 5e-4), (1e-3,)


class ScoreTask(Task):
    """The features are no evidence for the consensus, which the models are validated against.

    Attributes:
        title: What messages call the answers.
        remedy: What would let the scores' error be measured.
    """

    title: ClassVar[str]
    remedy: ClassVar[str]
    methods = SCORE_METHODS
    min_items, no_gold, num_outputs = 8, np.nan, 1
    inverse_link_fn = staticmethod(np.asarray)
    tune_kernel = staticmethod(ridge.tune)
    fit_kernel = staticmethod(ridge.fit_kernel)

    @abc.abstractmethod
    def answers(self) -> Any:
        """The answers about items with features; gold counts as one more annotator's."""

    def consensus(self, table: np.ndarray | None = None) -> NoisyScores:
        return self._consensus

    @functools.cached_property
    @abc.abstractmethod
    def _consensus(self) -> NoisyScores:
        """From the kind's label model."""

    def regressions(self) -> Mapping[str, Callable[[np.ndarray, Any], Any]]:
        return {"linear ridge": ridge.fit_linear}

    @classmethod
    def check_method(cls, method: str | Method) -> None:
        (name,) = cls.auto_methods
        usual: Any = cls.methods[name]
        is_own = isinstance(method, ScoreMethod) and method.item_shape == usual.item_shape
        if not is_own and method not in ("auto", name):
            shown = type(method).__name__ if isinstance(method, Method) else method
            raise InputError(f"{shown!r} is not a method for {cls.title}; choose auto or {name}")

    def training(self, method: Method, *, slow: bool) -> tuple[Method, dict[str, Rates]]:
        rates = _SLOW_NETWORK_RATES if slow else _LEARNING_RATES
        return method, {f"learning rate {rate:g}": Rates(rate, 1e-2, 0.01) for rate in rates}

    def _padded(self, crowd: Crowd) -> Crowd:
        sizes = bucket(len(self.values)), bucket(self.annotations.num_annotators + 1)
        return dataclasses.replace(crowd, num_items=sizes[0], num_annotators=sizes[1])

    def centre(self, logits_fn: Callable[[np.ndarray], np.ndarray]) -> float:
        """The mean over the same examples, so that the scores of different folds are comparable."""
        sample = np.random.default_rng(0).permutation(self.examples)[:_CENTRING_ITEMS]
        return float(logits_fn(self.values[sample]).mean())

    @classmethod
    def doubts(cls, validation: Validation, vanished: str) -> list[str]:
        if validation.estimate < validation.baseline + validation.margin:
            return [
                f"on held-out items the {cls.noun} is not clearly better than one that ignores the "
                "features; check that they belong to these items, or collect answers on more items"
            ]
        return []

    @classmethod
    def _error(cls, validation: Validation) -> str:
        assert validation.scale is not None
        if validation.scale.is_measured:
            return f"Against the true score its error has an sd of about {validation.scale.sd:.3g}"
        return (
            "Its error against the true score cannot be measured, as few of those items have "
            f"several answers, so the intervals assume an sd of {validation.scale.sd:.3g}; "
            f"{cls.remedy}"
        )
