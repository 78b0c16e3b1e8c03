"""Turns leave-one-out predictions from the features into a prior for each item."""

import jax
import jax.numpy as jnp
import numpy as np

from jaxcrowd.numerics.kernel_ridge import LAPLACIAN
from jaxcrowd.numerics.padding import bucket, pad_rows
from jaxcrowd.numerics.smoother import Smoother

_SCALES = np.geomspace(0.5, 40, 24, dtype=np.float32)
_MAX_VALUES, _LEAST_ROWS = 500_000, 256
_LEAST_LOG_ODDS = -60.0  # What float32 can still divide by.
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
        sample = scores[rows], evidence[self._present][rows], np.ones(len(rows))
        size = bucket(max(len(rows), _LEAST_ROWS))
        padded = (pad_rows(each.astype(np.float32), size) for each in sample)
        fits, offsets = jax.device_get(_trials(*padded, log_shares.astype(np.float32)))
        best = fits.argmax()
        if fits[best] < _MIN_GAIN:
            return None
        log_prior = np.tile(log_shares, (len(targets), 1))
        log_prior[self._present] = log_softmax(_SCALES[best] * scores + offsets[best])
        return log_prior

    def moved(self, old: np.ndarray, new: np.ndarray) -> float:
        """The mean total variation between two log priors, over the items that it learns from."""
        rows = np.flatnonzero(self._present)[self._labelled]
        return float(np.abs(np.exp(new[rows]) - np.exp(old[rows])).sum() / (2 * len(rows)))


def log_softmax(scores: np.ndarray) -> np.ndarray:
    """Normalises each row. Importing SciPy's would add 0.1 s to every `aggregate`."""
    scores = scores - scores.max(-1, keepdims=True)
    scores -= np.log(np.exp(scores).sum(-1, keepdims=True))
    return scores


@jax.jit
def _trials(
    scores: jax.Array, evidence: jax.Array, counted: jax.Array, log_shares: jax.Array
) -> tuple[jax.Array, jax.Array]:
    """For each of the scales, the gain in log-likelihood over the shares, and the intercepts with
    which the priors average to the shares."""
    scores, likelihood = (scores - scores.max(1, keepdims=True)).T, jax.nn.softmax(evidence).T
    target, floor = jnp.exp(log_shares), 1e-3 / len(log_shares)
    plain = target @ likelihood + floor

    def trial(scale: jax.Array) -> tuple[jax.Array, jax.Array]:
        odds = jnp.exp(jnp.maximum(scale * scores, _LEAST_LOG_ODDS))

        def balanced(_: jax.Array, factor: jax.Array) -> jax.Array:  # A step of Sinkhorn's.
            mean = factor * (odds @ (counted / (factor @ odds))) / counted.sum()
            factor *= target / (mean + 1e-12)
            return factor / factor.max()

        factor = jax.lax.fori_loop(0, 8, balanced, target)
        marginal = factor @ (odds * likelihood) / (factor @ odds)
        return counted @ jnp.log((marginal + floor) / plain), jnp.log(factor)

    return jax.lax.map(trial, _SCALES)
