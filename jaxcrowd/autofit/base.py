"""What a model is fitted to. A subclass holds all that depends on the kind of answer."""

import abc
import dataclasses
import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar, Self

import numpy as np

from jaxcrowd.autofit.validation import Validation, Validator
from jaxcrowd.errors import InputError
from jaxcrowd.learning import Crowd, Method, Rates
from jaxcrowd.numerics.kernel_ridge import KernelSetting

_NUM_FOLDS, _MAX_HELD_OUT = 4, 8192
_MAX_WIDTH = 16


@dataclasses.dataclass(frozen=True)
class Task(abc.ABC):
    """Answers and features of the same items, as NumPy arrays.

    A model gives `[items, K]` logits, and `inverse_link_fn` turns them into the predictions that
    are mixed: probabilities, or scores. A consensus is anything that item numbers can index.

    Attributes:
        values: `[items, ...]` with no gaps; any numbers where `has_features` is false.
        gold: As the kind's label models take it, with `no_gold` where it is unknown.
        expert: Gold that is about several items at once, for a kind that has such.
        methods: Those that the kind takes by name.
        auto_methods: The methods that `auto` trains; small or slow jobs get only the first.
        noun: What messages call the fitted model.
    """

    annotations: Any
    values: np.ndarray
    has_features: np.ndarray
    gold: np.ndarray | None = None
    expert: Any = None

    kind: ClassVar[str]
    noun: ClassVar[str]
    methods: ClassVar[Mapping[str, Method]]
    auto_methods: ClassVar[tuple[str, ...]]
    min_items: ClassVar[int] = 4
    no_gold: ClassVar[float]
    inverse_link_fn: ClassVar[Callable[..., np.ndarray]]

    # The items, and how they are held out.

    @property
    def has_gold(self) -> np.ndarray:
        if self.gold is None:
            return np.zeros_like(self.has_features)
        known = (self.gold != self.no_gold) & ~np.isnan(self.gold)
        return known.any(tuple(range(1, self.gold.ndim)))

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
        annotations, expert = (
            None if a is None else self._without(a, hidden) for a in (self.annotations, self.expert)
        )
        return type(self)(annotations, self.values, self.has_features & ~hidden, gold, expert)

    @abc.abstractmethod
    def _without(self, a: Any, hidden: np.ndarray) -> Any:
        """The annotations `a`, less those about an item that `hidden [items]` marks."""

    def split(
        self, rng: np.random.Generator, *, thorough: bool
    ) -> tuple[np.ndarray, list[np.ndarray]]:
        """The examples in a random order, and the folds: four of them all, or one of a sixth."""
        order = rng.permutation(self.examples)
        return order, np.split(order, fold_ends(len(order), thorough=thorough))[:-1]

    def settled(self) -> tuple[Self, list[str]]:
        """The task with its answers the way round that gold shows, and warnings about them."""
        return self, []

    def check(self) -> None:
        """Refuses answers from which nothing can be learned."""
        if len(self.examples) < self.min_items:
            raise InputError(
                f"a {self.noun} needs at least {self.min_items} items with both features and "
                f"answers, and there are {len(self.examples)}"
            )

    # Regression on the consensus.

    @abc.abstractmethod
    def consensus(self, table: np.ndarray | None = None) -> Any:
        """What the answers say of each item; the features in `table [items, D]` may count too."""

    @abc.abstractmethod
    def tune_kernel(self, points: np.ndarray, consensus: Any, /) -> KernelSetting:
        """The setting with which a kernel on `points` best predicts their `consensus`."""

    @abc.abstractmethod
    def fit_kernel(self, points: np.ndarray, consensus: Any, setting: KernelSetting, /) -> Any:
        """A `KernelRidge`."""

    def regressions(self) -> Mapping[str, Callable[[np.ndarray, Any], Any]]:
        """More candidates by name: each fits the points and the consensus of all examples."""
        return {}

    @staticmethod
    def regression_logits(predicted: np.ndarray) -> np.ndarray:
        return predicted

    # Networks.

    @property
    @abc.abstractmethod
    def num_outputs(self) -> int:
        """`K`."""

    @classmethod
    @abc.abstractmethod
    def check_method(cls, method: str | Method) -> None:
        """Refuses a method that cannot learn from this kind of answer."""

    @abc.abstractmethod
    def crowd(
        self,
        method: Method,
        part: Self,
        consensus_fn: Callable[[], Any],
        rng: np.random.Generator,
    ) -> Crowd:
        """The rows from which `method` learns a `part` of this task, whose consensus is at hand."""

    @abc.abstractmethod
    def training(self, method: Method, *, slow: bool) -> tuple[Method, dict[str, Rates]]:
        """The form in which an accepted method is trained, and its settings by name."""

    @staticmethod
    def network_logits(predicted: np.ndarray) -> np.ndarray:
        return predicted

    # Validation.

    def centre(self, logits_fn: Callable[[np.ndarray], np.ndarray]) -> float:
        """What to take from a model's logits, which `logits_fn` gives for any features."""
        return 0.0

    def validated(self, folds: Sequence[np.ndarray]) -> np.ndarray:
        """The items whose predictions are validated: those of the folds, and then any others."""
        return np.concatenate(folds)

    @abc.abstractmethod
    def held_out(self, items: np.ndarray, consensus: Any) -> Validator:
        """The answers about `items`, whose `consensus` this is, to validate on."""

    @classmethod
    @abc.abstractmethod
    def headline(cls, validation: Validation) -> str:
        """The estimate, in a few words."""

    @classmethod
    @abc.abstractmethod
    def summary(cls, validation: Validation, items: str) -> str:
        """How good the model is, in a sentence or two. `items` counts those held out."""

    @classmethod
    @abc.abstractmethod
    def doubts(cls, validation: Validation, vanished: str) -> list[str]:
        """Warnings about the model. `vanished` names the classes that it hardly predicts."""


def fold_ends(size: int, *, thorough: bool) -> np.ndarray:
    """Where each fold ends among `size` shuffled items.

    >>> fold_ends(10, thorough=True).tolist(), fold_ends(10, thorough=False).tolist()
    ([3, 6, 8, 10], [2])
    """
    if thorough:
        return np.cumsum([len(fold) for fold in np.array_split(np.arange(size), _NUM_FOLDS)])
    return np.array([min(-(-size // 6), _MAX_HELD_OUT)])


def row_width(keys: np.ndarray, least: int = 4) -> int:
    """A power of two near the mean number of answers that share one of `keys`."""
    mean = max(len(keys), 1) / max(len(np.unique(keys)), 1)
    return min(_MAX_WIDTH, max(least, 1 << math.ceil(math.log2(mean))))
