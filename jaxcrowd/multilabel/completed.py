"""CRIA on a user's job: from entries to a padded tensor, and back to a vote for every item."""

import warnings
from collections.abc import Callable

import jax
import numpy as np

from jaxcrowd.errors import CrowdWarning
from jaxcrowd.multilabel.completion import cria, predict_answers
from jaxcrowd.multilabel.features import FeatureSpace, feature_space
from jaxcrowd.multilabel.layouts import to_tensor
from jaxcrowd.multilabel.problem import Problem
from jaxcrowd.numerics.padding import bucket

_RIDGE = 1.0  # For standardised features, whose rows have about unit length.


def cria_vote(vote_fn: Callable[[np.ndarray], jax.Array], problem: Problem) -> np.ndarray:
    """The vote of the annotators who answered, moved from -1..1 to 0..1."""
    a = problem.annotations
    tensor = completed_tensor(problem)[
        :, :, np.bincount(a.annotator, minlength=a.num_annotators) > 0
    ]
    return np.clip((np.asarray(vote_fn(tensor)) + 1) / 2, 0, 1)


def completed_tensor(problem: Problem) -> np.ndarray:
    """`[items, classes, annotators]` at the paper's settings. Gold stands for everybody's answer;
    an item without answers is predicted from its features, or else is zero."""
    a = problem.annotations
    problem.require_room(items=a.num_items, classes=a.num_classes, annotators=a.num_annotators)
    given = to_tensor(a)
    if problem.gold is not None:
        gold = problem.gold[:, :, None] * given.any(axis=(0, 1))
        given = np.where(gold != 0, gold, given)
    known = given.any(axis=(1, 2))
    space = None if problem.features is None else feature_space(problem.features[known])
    solution = cria(_padded(given[known], axes=(0, 2)), space and _padded_space(space))
    if not solution.converged:
        message = f"CRIA stopped after {int(solution.num_iterations)} sweeps without converging"
        warnings.warn(message, CrowdWarning, stacklevel=2)
    tensor = np.zeros(given.shape, np.float32)
    tensor[known] = np.asarray(solution.value.tensor)[: known.sum(), :, : a.num_annotators]
    new = ~known & problem.has_features
    if space is not None and new.any():
        tensor[new] = predict_answers(
            tensor[known], space, problem.require_features()[new], ridge=_RIDGE
        )
    # What nobody answered stays zero, rather than the rounding whose sign would be a vote.
    return tensor * np.outer(given.any(axis=(0, 2)), given.any(axis=(0, 1)))


def _padded(array: np.ndarray, *, axes: tuple[int, ...]) -> np.ndarray:
    """Zeros change no singular value. The buckets are the finest, as a sweep's cost is cubic."""
    fine = 1 << 15
    extra = [
        -(-bucket(n * fine) // fine) - n if n and k in axes else 0
        for k, n in enumerate(array.shape)
    ]
    return np.pad(array, [(0, n) for n in extra])


def _padded_space(space: FeatureSpace) -> FeatureSpace:
    """Only what the sweeps read."""
    basis, complement = (
        b if b is None else _padded(np.asarray(b), axes=(0, 1))
        for b in (space.basis, space.complement)
    )
    assert basis is not None
    return FeatureSpace(basis, complement, *[np.zeros(0)] * 4)
