"""Turns leave-one-out predictions from the features into a prior for each item."""

import numpy as np

from jaxcrowd.numerics.kernel_ridge import LAPLACIAN, Smoother

_SCALES = np.geomspace(0.5, 40, 24)
_MAX_VALUES = 500_000
# The gain in log-likelihood that the features need; noise reaches it about once in 1,000 jobs.
_MIN_GAIN = 5.0


class FeaturePrior:
    """Predicts each item's class from its features and the other items' labels."""

    def __init__(
        self, features: np.ndarray, present: np.ndarray, labelled: np.ndarray, targets: np.ndarray
    ) -> None:
        self._present, self._labelled = present, labelled[present]
        self._smoother = Smoother(LAPLACIAN, features[present], targets[present], self._labelled)

    def log_prior(
        self, targets: np.ndarray, evidence: np.ndarray, log_shares: np.ndarray
    ) -> np.ndarray | None:
        """`[I, K]`, at the temperature of maximum likelihood; None if no better than the shares.

        `evidence [I, K]` is the log-likelihood of each item's own answers, which its prediction
        has not seen.
        """
        if not self._labelled.any():
            return None
        known = targets[self._present][self._labelled]
        scores = self._smoother.predict(targets[self._present]) - known.mean(0)
        rows = np.flatnonzero(self._labelled)
        # The job is in canonical order, so the sample does not depend on names.
        rows = np.random.default_rng(0).permutation(rows)[: _MAX_VALUES // targets.shape[1]]
        likelihood = np.exp(log_softmax(evidence[self._present][rows]))

        def trial(scale: float) -> tuple[float, float, np.ndarray]:
            offset = _offset(scale * scores[rows], log_shares)
            marginal = (np.exp(log_softmax(scale * scores[rows] + offset)) * likelihood).sum(1)
            return float(np.log(marginal + 1e-3 / len(offset)).sum()), scale, offset

        best, scale, offset = max(map(trial, _SCALES), key=lambda found: found[0])
        if best - trial(0.0)[0] < _MIN_GAIN:
            return None
        log_prior = np.tile(log_shares, (len(targets), 1))
        log_prior[self._present] = log_softmax(scale * scores + offset)
        return log_prior


def log_softmax(scores: np.ndarray) -> np.ndarray:
    """Normalises each row. Importing SciPy's would add 0.1 s to every `aggregate`."""
    scores = scores - scores.max(-1, keepdims=True)
    scores -= np.log(np.exp(scores).sum(-1, keepdims=True))
    return scores


def _offset(scores: np.ndarray, log_shares: np.ndarray) -> np.ndarray:
    """The intercepts with which the priors average to the class shares."""
    offset = log_shares
    for _ in range(8):
        offset = offset + log_shares - np.log(np.exp(log_softmax(scores + offset)).mean(0) + 1e-12)
    return offset
