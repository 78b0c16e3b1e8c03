"""Fitting a model to a crowd: which candidates are tried, and which of them are kept."""

import dataclasses
import itertools
from collections.abc import Callable
from typing import Any

import flax.linen as nn
import numpy as np

from jaxcrowd.autofit import views
from jaxcrowd.autofit.base import Task
from jaxcrowd.autofit.ensemble import Ensemble
from jaxcrowd.autofit.networks import own_network, table_network
from jaxcrowd.autofit.search import Candidate, Search
from jaxcrowd.autofit.validation import Trial, Validation, Validator
from jaxcrowd.errors import InputError
from jaxcrowd.learning.method import Method
from jaxcrowd.learning.networks import CNN, MLP

_MIN_GOLD = 20
_MAX_THOROUGH_ITEMS = 4096
# On fewer items a second compiled program would cost more time than the rest of the fit.
_MAX_ITEMS_FOR_ONE_METHOD = 128
_LATENT_SHARE, _CLEARLY_WORSE = 0.75, 1.01
_SEPARATED = 0.6  # The share of errors that the features must remove.


def fit_ensemble(
    task: Task,
    *,
    method: str | Method,
    network: nn.Module | None,
    num_epochs: int | None,
    seed: int,
    progress_fn: Callable[[str], None],
) -> tuple[Ensemble, Validation]:
    """Fits candidates, and keeps the mixture of them that best predicts held-out answers."""
    chosen = _network(task, network)
    slow = getattr(chosen, "convolutional", False)
    methods = _methods(task, method, slow)
    _check_task(task, methods)
    thorough = len(task.examples) <= _MAX_THOROUGH_ITEMS and not slow
    search = Search(task, thorough=thorough, seed=seed)

    progress_fn("scaling the features and aggregating the answers")
    view = search.views[0][1] if isinstance(chosen, MLP) else search.channels()
    with_kernels = method == "auto" and network is None
    found = [*search.kernels(), *search.regressions()] if with_kernels else []
    for name, each in methods.items():
        progress_fn(f"training {name}")
        found += search.networks(name, each, chosen, view, num_epochs)
    if with_kernels and (teachers := [candidate for candidate in found if candidate.latent]):
        found.append(search.distilled_kernel(teachers))
    if not found:
        raise InputError("training diverged with every setting; try another method or network")
    return _combine(task, found, search.held_out, search.consensus[search.held_out])


def _network(task: Task, own: nn.Module | None) -> nn.Module:
    shape, num_classes = task.values.shape[1:], task.num_outputs
    if own is not None:
        return own_network(own, shape, num_classes)
    return CNN(num_classes) if views.is_images(shape) else table_network(num_classes)


def _methods(task: Task, method: str | Method, slow: bool) -> dict[str, Method]:
    if isinstance(method, Method):
        return {type(method).__name__: method}
    if method != "auto":
        return {method: task.methods[method]}
    alone = slow or len(task.examples) <= _MAX_ITEMS_FOR_ONE_METHOD
    return {name: task.methods[name] for name in task.auto_methods[: 1 if alone else None]}


def _check_task(task: Task, methods: dict[str, Method]) -> None:
    task.check()
    for name, method in methods.items():
        if method.needs_truth and task.has_gold[task.examples].sum() < _MIN_GOLD:
            raise InputError(
                f"the method {name} learns from gold labels alone; give at least {_MIN_GOLD} "
                "with --gold, or choose another method"
            )


def _combine(
    task: Task, found: list[Candidate], items: np.ndarray, consensus: Any
) -> tuple[Ensemble, Validation]:
    held_out = task.held_out(items, consensus)
    inverse_fn = task.inverse_link_fn
    sharpness = [held_out.calibrate(each.logits, inverse_fn) for each in found]
    predictions = [inverse_fn(s * each.logits) for s, each in zip(sharpness, found, strict=True)]
    weights = _weigh(predictions, np.array([each.latent for each in found]), held_out)
    members, trials = [], []
    for n in np.argsort(-weights, kind="stable"):
        member, weight, p = found[n].members[-1], float(weights[n]), predictions[n]
        trials.append(Trial(member.name, weight, held_out.loss(p), held_out.estimate(p)))
        if weight:
            members.append(dataclasses.replace(member, weight=weight, sharpness=sharpness[n]))
    validation = held_out.validation(np.tensordot(weights, predictions, 1), trials)
    return Ensemble(tuple(members), type(task), validation.scale), validation


def _among(predictions: list[np.ndarray], chosen: np.ndarray, held_out: Validator) -> np.ndarray:
    weights = np.zeros(len(predictions))
    weights[chosen] = held_out.weigh(list(itertools.compress(predictions, chosen)))
    return weights


def _weigh(predictions: list[np.ndarray], latent: np.ndarray, held_out: Validator) -> np.ndarray:
    """Stacking weights, with a floor for the latent candidates unless that is clearly worse.

    Held-out answers reward repeating the whole crowd's errors, which only those can correct.
    """
    weights = held_out.weigh(predictions)
    if not latent.any() or latent.all():
        return weights
    if predictions[0].shape[1] == 2:
        # With two classes a crowd model can only move the threshold. Unless the features nearly
        # separate them, nothing identifies it, and the regulariser favours even shares.
        plain = held_out.validation(np.tensordot(weights, predictions, 1), [])
        if plain.estimate - plain.baseline < _SEPARATED * (1 - plain.baseline):
            return _among(predictions, ~latent, held_out)
    if (share := weights[latent].sum()) >= _LATENT_SHARE:
        return weights
    step = (_LATENT_SHARE - share) / (1 - share)
    raised = (1 - step) * weights + step * _among(predictions, latent, held_out)
    before, after = (held_out.loss(np.tensordot(w, predictions, 1)) for w in (weights, raised))
    return raised if after < _CLEARLY_WORSE * before else weights
