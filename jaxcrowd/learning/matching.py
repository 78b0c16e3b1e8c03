"""Label switching: a crowd loss identifies the latent classes only up to a permutation."""

import numpy as np
from scipy.optimize import linear_sum_assignment


def match_classes(probabilities: np.ndarray, votes: np.ndarray) -> np.ndarray:
    """`order [K]` such that `probabilities[:, order]` agrees best with the annotators' labels.

    A linear assignment on the confusion matrix of all annotators together, from the training
    items' `probabilities` and `votes`, both `[items, K]`.

    >>> match_classes(np.array([[0.1, 0.9], [0.8, 0.2]]), np.array([[2, 0], [1, 3]])).tolist()
    [1, 0]
    """
    counts = votes.T.astype(float) @ np.nan_to_num(probabilities)
    # One pseudo-count keeps a nearly empty class from being matched to a label.
    confusion = counts / (counts.sum(0) + 1)
    keep_ties = 1e-6 * np.eye(len(confusion))
    return linear_sum_assignment(confusion + keep_ties, maximize=True)[1]


def vanished_classes(probabilities: np.ndarray, votes: np.ndarray) -> np.ndarray:
    """`[K]`, true for a class predicted for under 5% of the items that its votes would suggest."""
    answered = votes.any(-1)
    predicted = np.bincount(probabilities[answered].argmax(-1), minlength=votes.shape[1])
    expected = (votes[answered] / votes[answered].sum(-1, keepdims=True)).sum(0)
    return (predicted < 0.05 * expected) & (expected >= 3)
