"""The host-side entry: NumPy in, NumPy out, with padding, compilation and sharding inside."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple, Self

import jax
import numpy as np
from numpy.typing import ArrayLike

from jaxcrowd.aggregation import limits
from jaxcrowd.aggregation.auto import auto
from jaxcrowd.aggregation.bwa import bwa
from jaxcrowd.aggregation.consensus import Consensus
from jaxcrowd.aggregation.copiers import Copiers
from jaxcrowd.aggregation.dawid_skene import dawid_skene
from jaxcrowd.aggregation.ebcc import ebcc
from jaxcrowd.aggregation.glad import glad
from jaxcrowd.aggregation.mace import mace
from jaxcrowd.aggregation.minimax import minimax_entropy
from jaxcrowd.aggregation.padded_job import AXES, PaddedJob
from jaxcrowd.aggregation.vote import majority_vote
from jaxcrowd.annotations import Annotations
from jaxcrowd.errors import InputError


def _seeded_ebcc(annotations: Annotations, **options: Any) -> Consensus:
    return ebcc(jax.random.key(0), annotations, **options)


_MODELS: dict[str, tuple[Callable[..., Consensus], str]] = {
    "majority_vote": (majority_vote, "Majority vote"),
    "dawid_skene": (dawid_skene, "Dawid-Skene"),
    "one_coin": (functools.partial(dawid_skene, one_coin=True), "One-coin Dawid-Skene"),
    "glad": (glad, "GLAD"),
    "mace": (mace, "MACE"),
    "minimax_entropy": (minimax_entropy, "Minimax entropy"),
    "bwa": (bwa, "BWA"),
    "ebcc": (_seeded_ebcc, "EBCC"),
}
METHODS = ("auto", *_MODELS)


class Model(NamedTuple):
    """A fitted state: sums over the answers seen so far, by annotator and class."""

    method: str
    arrays: dict[str, np.ndarray]

    def reindex(self, annotators: ArrayLike, classes: ArrayLike) -> Self:
        """For a job whose annotator j is this model's `annotators[j]`, or -1 if new; likewise
        classes. Nothing is known of a new annotator, who therefore gets the pooled prior."""
        codes = {"m": np.asarray(annotators, np.intp), "k": np.asarray(classes, np.intp)}
        arrays = {}
        for name, array in self.arrays.items():
            if name not in AXES:
                raise InputError(f"the saved model is damaged: it has an unknown array {name!r}")
            for axis, kind in enumerate(AXES[name]):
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
    """

    probabilities: np.ndarray
    accuracy: np.ndarray
    description: str
    model: Model
    copiers: Copiers | None = None


def run(
    annotations: Annotations,
    *,
    method: str = "auto",
    gold: np.ndarray | None = None,
    features: np.ndarray | None = None,
    has_features: np.ndarray | None = None,
    model: Model | None = None,
    update: bool = True,
    **options: Any,
) -> Result:
    """Aggregates a job, on all local devices.

    Args:
        annotations: The answers, in any order.
        method: One of `METHODS`. With a `model`, its method is used.
        gold: `[I]`, the known class or -1.
        features: `[I, D]`, finite. Out-of-fold predictions from them count as evidence.
        has_features: `[I]` booleans, if only some rows of `features` are real.
        model: The state after earlier batches, in this job's codes (see `Model.reindex`).
        update: Whether this batch teaches `model`, or `model` is only applied to it.
        **options: For a named method's function, such as `max_iterations`.

    >>> run(Annotations.from_matrix([[0, 0, 1], [1, 1, 1]])).probabilities.argmax(1).tolist()
    [0, 1]
    """
    method = method if model is None else model.method
    _check(annotations, method, gold, model, options)
    notes = []
    if method == "dawid_skene" and model is None and not limits.matrices_fit(annotations):
        method, notes = "one_coin", ["Confusion matrices would not fit in memory."]
    job = PaddedJob(annotations, gold)
    earlier, learn = (None, True) if model is None else (model.arrays, update)
    present = np.ones(annotations.num_items, bool) if has_features is None else has_features
    inputs: dict[str, Any] = {"features": features, "has_features": np.asarray(present, bool)}

    if method == "auto":
        choice = auto(job, earlier=earlier, learn=learn, **inputs)
        probabilities, accuracy, arrays, notes, copiers, log_prior = choice
    else:
        log_prior, copiers = None if features is None else auto(job, **inputs).log_prior, None
        if method == "ebcc":
            options = {"num_restarts": limits.ebcc_restarts(annotations)} | options
        model_fn, title = _MODELS[method]
        fit = job.fit(model_fn, log_prior=log_prior, history=earlier, learn=learn, **options)
        probabilities = np.asarray(fit.probabilities)[: annotations.num_items]
        accuracy = np.asarray(fit.accuracy)[: annotations.num_annotators]
        arrays = job.unpadded(fit.statistics)
        notes.append(_method_note(title, fit))
    if features is not None:
        notes.append(_USELESS if log_prior is None else _USEFUL)
    if method != "majority_vote":
        notes.append(_vote_note(annotations, probabilities))
    return Result(probabilities, accuracy, " ".join(notes), Model(method, arrays), copiers)


_USEFUL = "Out-of-fold predictions from the features count as evidence."
_USELESS = "The features did not predict the answers, and were left out."


def _check(
    annotations: Annotations,
    method: str,
    gold: np.ndarray | None,
    model: Model | None,
    options: dict[str, Any],
) -> None:
    if method not in METHODS:
        raise InputError(f"unknown method {method!r}: choose from {', '.join(METHODS)}")
    if method == "auto" and options:
        raise TypeError(f"auto takes no options, got {', '.join(options)}")
    if annotations.num_classes < 1:
        raise InputError("there are no answers to aggregate")
    if gold is not None and (
        np.shape(gold) != (annotations.num_items,)
        or np.max(gold, initial=-1) >= annotations.num_classes
    ):
        raise ValueError("gold must hold one class code, or -1, for each item")
    limits.check(annotations, method)
    sizes = {"m": annotations.num_annotators, "k": annotations.num_classes}
    for name, array in model.arrays.items() if model else ():
        if array.shape[: len(AXES[name])] != tuple(sizes[kind] for kind in AXES[name]):
            raise ValueError("the model has other annotators or classes: use Model.reindex")


def _method_note(title: str, fit: Consensus) -> str:
    if fit.num_iterations == 0:
        return f"{title}."
    state = "converged" if fit.converged else "stopped"
    return (
        f"{title} {state} after {fit.num_iterations} iteration{'s' * int(fit.num_iterations > 1)}."
    )


def _vote_note(annotations: Annotations, probabilities: np.ndarray) -> str:
    """Counts the labels that are not among the vote's winners."""
    label = np.asarray(annotations.label)
    votes = np.zeros(probabilities.shape, np.float32)
    cells = np.asarray(annotations.item).astype(np.int32) * annotations.num_classes + label
    np.add.at(votes.reshape(-1), cells[label >= 0], np.float32(1))
    most, chosen = votes.max(1), probabilities.argmax(1)
    differ = np.count_nonzero(votes[np.arange(len(votes)), chosen] < most)
    verb = "differs" if differ == 1 else "differ"
    return f"{differ:,} of {np.count_nonzero(most):,} labels {verb} from the majority vote."
