"""CRIA on a user's job: from entries to a padded tensor, and back to a vote for every item."""

import warnings
from collections.abc import Callable
from functools import partial

import jax
import numpy as np

from jaxcrowd.errors import CrowdWarning
from jaxcrowd.multilabel.completion import cria, predict_answers, signed_vote, valued_vote
from jaxcrowd.multilabel.features import FeatureSpace, feature_space
from jaxcrowd.multilabel.problem import Problem, TagAggregator
from jaxcrowd.numerics.padding import bucket

_RIDGE = 1.0  # For standardised features, whose rows have about unit length.


def _vote(vote_fn: Callable[[np.ndarray], jax.Array], problem: Problem) -> np.ndarray:
    """The vote of the annotators who answered, moved from -1..1 to 0..1."""
    a = problem.annotations
    answered = np.bincount(a.annotator, minlength=a.num_annotators) > 0
    return (np.asarray(vote_fn(completed_tensor(problem)[:, :, answered])) + 1) / 2


def completed_tensor(problem: Problem) -> np.ndarray:
    """`[items, classes, annotators]` at the paper's settings. Gold stands for everybody's answer;
    an item without answers is predicted from its features, or else is zero."""
    given = problem.tensor()
    gold = problem.gold[:, :, None] * given.any(axis=(0, 1))
    given = np.where(gold != 0, gold, given)
    known = given.any(axis=(1, 2))
    space = None if problem.features is None else feature_space(problem.features[known])
    solution = cria(_padded(given[known]), space and _padded_space(space))
    if not solution.converged:
        message = f"CRIA stopped after {int(solution.num_iterations)} sweeps without converging"
        warnings.warn(message, CrowdWarning, stacklevel=2)
    tensor = np.zeros(given.shape, np.float32)
    tensor[known] = np.asarray(solution.value.tensor)[: known.sum(), :, : given.shape[2]]
    new = ~known & problem.has_features
    if space is not None and new.any():
        features = problem.require_features()[new]
        tensor[new] = predict_answers(tensor[known], space, features, ridge=_RIDGE)
    # A class or annotator without answers stays zero: the sign of rounding noise is no vote.
    return tensor * np.outer(given.any(axis=(0, 2)), given.any(axis=(0, 1)))


def _padded(array: np.ndarray) -> np.ndarray:
    """Zeros after the first and last axes, which change no singular value."""
    fine, widths = 1 << 15, [(0, 0)] * array.ndim  # The smallest steps, as a sweep's cost is cubic.
    for axis in 0, -1:
        if size := array.shape[axis]:
            widths[axis] = 0, -(-bucket(size * fine) // fine) - size
    return np.pad(array, widths)


def _padded_space(space: FeatureSpace) -> FeatureSpace:
    """Only what the sweeps read."""
    complement = None if space.complement is None else _padded(np.asarray(space.complement))
    return FeatureSpace(_padded(np.asarray(space.basis)), complement, *[np.zeros(0)] * 4)


CRIA_S, CRIA_V = (
    TagAggregator(f"CRIA's {name} vote, which is not calibrated", partial(_vote, vote_fn), True)
    for name, vote_fn in (("signed", signed_vote), ("valued", valued_vote))
)
