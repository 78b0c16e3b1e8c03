"""What held-out answers say of the candidates, whatever the kind of answer."""

from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np


class Trial(NamedTuple):
    """How a candidate did on the held-out items, and its weight in the ensemble."""

    candidate: str
    weight: float
    answer_loss: float
    estimate: float


class ScoreScale(NamedTuple):
    """From a mixture's centred scores to those reported, with the sd of their error.

    Attributes:
        is_measured: Whether the answers could show `sd`; otherwise it is a cautious guess.
        bounds: The ends of a short scale, which no score passes.
    """

    centre: float
    gain: float
    sd: float
    is_measured: bool
    bounds: tuple[float, float] | None = None

    def outputs(self, mixed: np.ndarray) -> np.ndarray:
        """`[items, 2]`, from `[items, 1]`."""
        scores = np.clip(self.centre + self.gain * mixed, *(self.bounds or (-np.inf, np.inf)))
        return np.hstack([scores, np.full_like(scores, self.sd)])


class Validation(NamedTuple):
    """The ensemble's figures on held-out items. Only gold is ever taken for the truth.

    Attributes:
        estimate: For classes, the chance under the consensus of answers and features that a
            prediction (or a yes or no) is right. For ratings, the correlation with the consensus.
            For pairs, the share of comparisons, ties apart, whose winner has the higher score.
        agreement: For classes, the share of answers that equal the prediction. For ratings, the
            RMSE against the consensus. For pairs, `estimate` again.
        baseline: The estimate for a model that ignores the features.
        vanished: The classes that the consensus has and the ensemble hardly predicts.
        margin: For scores, how far above `baseline` luck alone may put the estimate.
        scale: For scores, how the mixture becomes what is reported.
    """

    estimate: float
    agreement: float
    baseline: float
    num_held_out: int
    vanished: list[int]
    trials: list[Trial]
    margin: float = 0.0
    scale: ScoreScale | None = None


class Validator(Protocol):
    """Scores `[items, K]` predictions for the held-out items."""

    def loss(self, predictions: np.ndarray, /) -> float:
        """The mean loss of a held-out answer."""

    def estimate(self, predictions: np.ndarray, /) -> float:
        """As `Validation.estimate`."""

    def calibrate(self, logits: np.ndarray, inverse_link_fn: Callable) -> float:
        """The best factor on `logits`."""

    def weigh(self, candidates: list[np.ndarray]) -> np.ndarray:
        """Stacking: the weights, which sum to one, of the best mixture of the predictions."""

    def validation(self, mixed: np.ndarray, trials: list[Trial]) -> Validation:
        """The figures of the chosen mixture."""
