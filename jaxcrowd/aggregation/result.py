"""What `run` returns."""

from collections.abc import Callable
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from jaxcrowd.aggregation.aggregator import aggregator_named
from jaxcrowd.aggregation.copiers import Copiers
from jaxcrowd.errors import InputError


class Model(NamedTuple):
    """A fitted state: sums over the answers seen so far, by annotator and class."""

    method: str
    arrays: dict[str, np.ndarray]

    def reindex(self, annotators: ArrayLike, classes: ArrayLike) -> Self:
        """For a job whose annotator j is this model's `annotators[j]`, or -1 if new; likewise
        classes. Nothing is known of a new annotator, who therefore gets the pooled prior."""
        codes = {"m": np.asarray(annotators, np.intp), "k": np.asarray(classes, np.intp)}
        axes, arrays = aggregator_named(self.method).axes, {}
        for name, array in self.arrays.items():
            if name not in axes:
                raise InputError(f"the saved model is damaged: it has an unknown array {name!r}")
            for axis, kind in enumerate(axes[name]):
                # Code -1 takes the zeros appended here.
                widths = [(0, int(each == axis)) for each in range(array.ndim)]
                array = np.pad(array, widths).take(codes[kind], axis)
            arrays[name] = array
        return self._replace(arrays=arrays)


class Result(NamedTuple):
    """What `run` returns.

    Attributes:
        probabilities: `[I, K]`. An item without answers gets its features' prediction, or the
            class prior.
        accuracy: `[M]`, each annotator's estimated share of right answers.
        description: What was done, in sentences.
        model: The state to apply to, or update with, a later batch.
        copiers: What `auto` found in this batch; None from other methods.
        warnings: Reasons to distrust the result, each with what would settle it.
        held_out_fn: Where random gold taught `auto`: gives `[I, K]`, in which each answered gold
            item has its cross-fitted probabilities, and every other item zeros.
    """

    probabilities: np.ndarray
    accuracy: np.ndarray
    description: str
    model: Model
    copiers: Copiers | None = None
    warnings: tuple[str, ...] = ()
    held_out_fn: Callable[[], np.ndarray] | None = None
