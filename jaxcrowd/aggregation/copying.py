"""A likelihood-ratio test of whether one annotator repeats another's answers at some rate.

It weighs each agreement by how unlikely the answer was, given the other answers on the item, so a
shared mistake counts for much and a shared obvious answer for little.
"""

import numpy as np

from jaxcrowd.aggregation import checks
from jaxcrowd.aggregation.hierarchical import HierarchicalFit
from jaxcrowd.dependence.blocs import MIN_COPY_RATE
from jaxcrowd.dependence.overlap import Overlap

_RATES = np.array([0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.995])
# Exact copies are the most common kind, so other rates need this much more evidence.
_RATE_PENALTY = np.array([0, *[1.4] * 8, 0.7, 0])
# Changes to an annotator's log-odds of being right.
_SHIFTS = np.array([-3, -2, -1.4, -0.9, -0.5, -0.2, 0, 0.2, 0.5, 0.9, 1.4, 2, 3, 4])
_MAX_SHARED = 1000


def copies(
    fit: HierarchicalFit, overlap: Overlap, seen: np.ndarray, pair: tuple, threshold: float
) -> bool:
    """Whether the log-likelihood ratio passes `threshold`; `fit` saw the rows marked in `seen`."""
    rows = np.stack(overlap.shared(*pair))
    elsewhere = overlap.num_answers[list(pair)] - rows.shape[1]
    rows = rows[:, :: 1 + rows.shape[1] // _MAX_SHARED]
    label = overlap.label[rows]
    own = np.stack([checks.likelihood(fit, overlap.annotator[r], overlap.label[r]) for r in rows])
    own = own.astype(np.float64) + 1e-30
    others = np.asarray(fit.probabilities)[overlap.item[rows[0]]]
    others = others / np.where(seen[rows, None], own, 1).prod(0)
    others /= others.sum(1, keepdims=True)
    same = label[0] == label[1]
    if _log_ratio(others, own[:, None], same, np.zeros((2, 1))) < threshold:
        return False
    # Two annotators also agree when both are better than the fit says, so let their skills move
    # as far as their other answers allow.
    right = checks.chance_of_right(fit, np.array(pair))
    gain = np.exp(_SHIFTS)[:, None, None]
    is_true = label[:, None, :, None] == np.arange(overlap.num_classes)
    shifted = own[:, None] * np.where(is_true, gain, 1) / (1 + (gain - 1) * right[:, None, None])
    precision = 0.5 + elsewhere * (right * (1 - right)).mean(1) / 2
    return _log_ratio(others, shifted, same, precision[:, None] * _SHIFTS**2 / 2) >= threshold


def _log_ratio(others: np.ndarray, own: np.ndarray, same: np.ndarray, cost: np.ndarray) -> float:
    """The profile log-likelihood ratio of the best copy rate to none; 0 if that rate is low.

    `others [n, K]` is the posterior without the pair, `own [2, S, n, K]` the likelihood of their
    answers at S levels of skill, and `cost [2, S]` the penalty for each level.
    """
    independent = np.einsum("nk,ank,bnk->abn", others, own[0], own[1])
    alone = (others * own).sum(-1)
    rates = _RATES[:, None, None, None]
    either_way = [
        np.log((1 - rates) * independent + rates * same * source).sum(-1)
        for source in (alone[0][:, None], alone[1][None, :])
    ]
    profile = (np.maximum(*either_way) - cost[0][:, None] - cost[1]).max((1, 2))
    if _RATES[profile.argmax()] < MIN_COPY_RATE:
        return 0.0
    return float(np.max(profile - _RATE_PENALTY) - profile[0])
