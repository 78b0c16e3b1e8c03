"""Each kind's items as rows of numbers: what `estimate` averages, and what gold checks."""

import abc

import numpy as np

from jaxcrowd.kinds.estimate import Estimate
from jaxcrowd.quality.subtasks import top_classes


class Outcome(abc.ABC):
    """An item has V values, and its label is S decisions. The defaults suit shares of classes.

    Attributes:
        scale: The least and the greatest value.
        adds_up: Whether an item's values add up to 1.
    """

    scale = (0.0, 1.0)
    adds_up = False

    def predicted(self, estimate: Estimate) -> np.ndarray:
        """`[I, V]`: the expected values."""
        return estimate.result.probabilities

    def cross_fitted(self, estimate: Estimate) -> np.ndarray | None:
        """`[I, V]` with the gold items' held-out rows, if the label model has them at hand."""
        return None

    def expected_error(self, predicted: np.ndarray) -> np.ndarray:
        """`[I, V]`: how far the model expects each value to be from the truth."""
        return 2 * predicted * (1 - predicted)

    @abc.abstractmethod
    def known(self, gold: np.ndarray, num_values: int) -> tuple[np.ndarray, np.ndarray]:
        """The true values `[I, V]`, and `[I]` bool: the items of which gold gives all."""

    @abc.abstractmethod
    def confidence(self, predicted: np.ndarray) -> np.ndarray:
        """`[I, S]`: the chance that each decision is right."""

    @abc.abstractmethod
    def mistakes(self, predicted: np.ndarray, known: np.ndarray) -> np.ndarray:
        """`[I, S]` bool."""


class ClassShares(Outcome):
    adds_up = True

    def cross_fitted(self, estimate: Estimate) -> np.ndarray | None:
        held_out_fn = estimate.result.held_out_fn
        return held_out_fn() if held_out_fn else None

    def known(self, gold: np.ndarray, num_values: int) -> tuple[np.ndarray, np.ndarray]:
        return gold[:, None] == np.arange(num_values), gold >= 0

    def confidence(self, predicted: np.ndarray) -> np.ndarray:
        return predicted.max(axis=1, keepdims=True)

    def mistakes(self, predicted: np.ndarray, known: np.ndarray) -> np.ndarray:
        return ~np.take_along_axis(known, top_classes(predicted).argmax(axis=1)[:, None], 1)


class TagShares(Outcome):
    def known(self, gold: np.ndarray, num_values: int) -> tuple[np.ndarray, np.ndarray]:
        return gold > 0, np.count_nonzero(gold, axis=1) == num_values

    def confidence(self, predicted: np.ndarray) -> np.ndarray:
        return np.maximum(predicted, 1 - predicted)

    def mistakes(self, predicted: np.ndarray, known: np.ndarray) -> np.ndarray:
        return (predicted > 0.5) != known
