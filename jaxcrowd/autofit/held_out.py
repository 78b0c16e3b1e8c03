"""Validation without gold: the likelihood of held-out answers under a classifier's predictions."""

from collections.abc import Callable

import numpy as np
import scipy.optimize

from jaxcrowd.annotations import Annotations
from jaxcrowd.autofit.validation import Trial, Validation

MAX_ANSWERS_AN_ITEM = 8
# Dirichlet pseudo-counts: of the pooled confusion matrix, and of each candidate in the mixture.
_CONFUSION_PSEUDO_COUNTS, _MIXTURE_PSEUDO_COUNTS = 5.0, 2.0
MIN_WEIGHT = 0.04


class HeldOut:
    """Scores `[items, K]` predictions for the held-out items.

    Args:
        answers: Single-label answers; their `item` is a row of what `distributions_fn` returns.
        consensus: `[items, K]`, from which the annotators' confusion matrices are estimated.
        distributions_fn: From predictions to a categorical distribution for each thing asked.
        decisions_fn: From predictions to `[items, K]` booleans, the predicted classes.
    """

    def __init__(
        self,
        answers: Annotations,
        consensus: np.ndarray,
        distributions_fn: Callable,
        decisions_fn: Callable,
    ) -> None:
        self._by_class, self._decisions_fn = consensus, decisions_fn
        self._row, self._label = np.asarray(answers.item), np.asarray(answers.label)
        self._distributions_fn, self._consensus = distributions_fn, distributions_fn(consensus)
        self._confusion = _leave_one_out_confusion(answers, self._consensus[self._row])
        # Control items that everybody answered must not dominate the loss.
        self._weight = np.minimum(1, MAX_ANSWERS_AN_ITEM / np.bincount(self._row)[self._row])

    def likelihoods(self, probabilities: np.ndarray) -> np.ndarray:
        """`[answers]`: the probability of each answer, with the true class marginalised out."""
        predicted = self._distributions_fn(probabilities)[self._row]
        return np.einsum("nk,nk->n", predicted, self._confusion) + 1e-12

    def loss(self, probabilities: np.ndarray) -> float:
        """The mean negative log-likelihood of an answer."""
        return -float(np.average(np.log(self.likelihoods(probabilities)), weights=self._weight))

    def agreement(self, probabilities: np.ndarray) -> float:
        """The share of answers that are the predicted class."""
        predicted = self._distributions_fn(probabilities).argmax(1)
        return float(np.average(predicted[self._row] == self._label, weights=self._weight))

    def estimate(self, probabilities: np.ndarray) -> float:
        """The mean probability that the consensus gives to the predicted class."""
        predicted = self._distributions_fn(probabilities).argmax(1)
        return float(self._consensus[np.arange(len(predicted)), predicted].mean())

    def calibrate(self, logits: np.ndarray, inverse_link_fn: Callable) -> float:
        """Temperature scaling: the best factor on `logits`, under a log-normal prior around 1."""

        def loss_fn(log_factor: float) -> float:
            scaled = inverse_link_fn(np.exp(log_factor) * logits)
            return self.loss(scaled) + log_factor**2 / self._weight.sum()

        found = scipy.optimize.minimize_scalar(loss_fn, bounds=(-3, 3), options={"xatol": 0.02})
        return float(np.exp(found.x))

    def weigh(self, candidates: list[np.ndarray]) -> np.ndarray:
        """Stacking: the MAP weights, by EM, of a mixture of the candidates' probabilities.

        The Dirichlet prior spreads weight over equally good candidates. Tiny weights become zero.
        """
        likelihoods = np.stack([self.likelihoods(each) for each in candidates])
        weights = np.full(len(candidates), 1 / len(candidates))
        for _ in range(300):
            counts = weights * (likelihoods @ (self._weight / (weights @ likelihoods)))
            weights = (counts + _MIXTURE_PSEUDO_COUNTS) / (counts + _MIXTURE_PSEUDO_COUNTS).sum()
        weights[weights < MIN_WEIGHT] = 0
        return weights / weights.sum()

    def validation(self, mixed: np.ndarray, trials: list[Trial]) -> Validation:
        consensus = self._by_class
        predicted, expected = self._decisions_fn(mixed).sum(0), consensus.sum(0)
        return Validation(
            estimate=self.estimate(mixed),
            agreement=self.agreement(mixed),
            baseline=self.estimate(np.broadcast_to(consensus.mean(0), consensus.shape)),
            num_held_out=len(consensus),
            vanished=np.flatnonzero((predicted < 0.05 * expected) & (expected >= 5)).tolist(),
            trials=trials,
        )


def _leave_one_out_confusion(answers: Annotations, truth: np.ndarray) -> np.ndarray:
    """`[N, K]`: each answer's row of its annotator's confusion matrix, from the other answers.

    `truth [N, K]` is the consensus on each answer's item. Only rows that occur are formed.
    """

    def among_others(key: np.ndarray) -> np.ndarray:
        group = np.unique(key, return_inverse=True)[1]
        totals = np.zeros((group.max(initial=0) + 1, truth.shape[1]))
        np.add.at(totals, group, truth.astype(float))
        return np.maximum(totals[group] - truth, 0)

    num_classes = answers.num_classes
    annotator, label = np.asarray(answers.annotator, np.int64), np.asarray(answers.label)
    pseudo_counts = (label[:, None] == np.arange(num_classes)) + 1 / num_classes
    pooled = (among_others(label) + pseudo_counts) / (among_others(np.zeros_like(annotator)) + 2)
    counts = among_others(annotator * num_classes + label) + _CONFUSION_PSEUDO_COUNTS * pooled
    return counts / (among_others(annotator) + _CONFUSION_PSEUDO_COUNTS)
