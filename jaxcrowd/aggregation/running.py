"""The host-side entry: NumPy in, NumPy out, with padding, compilation and sharding inside."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from jaxcrowd.aggregation.aggregator import aggregator_named
from jaxcrowd.aggregation.auto import auto
from jaxcrowd.aggregation.canonical import canonical, inverse
from jaxcrowd.aggregation.padded_job import PaddedJob
from jaxcrowd.aggregation.result import Model, Result
from jaxcrowd.annotations import Annotations
from jaxcrowd.errors import InputError
from jaxcrowd.numerics.codes import unused
from jaxcrowd.numerics.precision import full_precision
from jaxcrowd.numerics.shapes import check_shape
from jaxcrowd.registry import CHOICE_METHODS

METHODS = tuple(CHOICE_METHODS)
_MAX_PROBABILITIES = 400_000_000  # In float32. A model holds a handful of arrays of this size.
_USEFUL = "Out-of-fold predictions from the features count as evidence."
_USELESS = "The features did not predict the answers, and were left out."


@full_precision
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
    """Aggregates a job. `auto` and Dawid-Skene spread a large one over all local devices.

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
    aggregator, notes = aggregator_named(method), []
    if aggregator.fallback and model is None and not aggregator.fits_fn(annotations):
        method, notes = aggregator.fallback, ["Confusion matrices would not fit in memory."]
    present = np.ones(annotations.num_items, bool)
    if features is not None:
        present = present if has_features is None else np.asarray(has_features, bool)
        check_shape("features", features, (annotations.num_items, None), "[I, D]", error=IndexError)
        check_shape("has_features", present, (annotations.num_items,), "[I]", error=IndexError)
    answers, ranks = annotations, None
    if aggregator.seeded or features is not None:
        answers, gold, ranks = canonical(annotations, gold, features)
        classes, annotators, items = map(inverse, ranks)
        features, present = None if features is None else features[items], present[items]
        model = model and model.reindex(annotators, classes)

    job = PaddedJob(answers, gold, tiled=aggregator.tiled or features is not None)
    history, learn = (None, True) if model is None else (model.arrays, update)
    if method == "auto":
        result, log_prior = auto(job, features, present, history=history, learn=learn, **options)
    else:
        log_prior = None if features is None else auto(job, features, present)[1]
        result = _fit(job, method, log_prior=log_prior, history=history, learn=learn, **options)
    if ranks is not None:
        result = _reindexed(result, *ranks)
    notes.append(result.description)
    if features is not None:
        notes.append(_useless_note(answers, present) if log_prior is None else _USEFUL)
    if method != "majority_vote":
        notes.append(_vote_note(annotations, result.probabilities))
    return result._replace(description=" ".join(notes))


def _useless_note(a: Annotations, has_features: np.ndarray) -> str:
    unanswered = unused(np.asarray(a.item)[np.asarray(a.label) >= 0], a.num_items)
    guessed = " The label of an item without answers is therefore a guess."
    return _USELESS + guessed * bool(has_features[unanswered].any())


def _check(
    a: Annotations, method: str, gold: np.ndarray | None, model: Model | None, options: dict
) -> None:
    """Refuses bad arguments, and a job that is too large, before anything is allocated."""
    aggregator = aggregator_named(method)
    if method == "auto" and (unknown := sorted(set(options) - {"constants"})):
        raise TypeError(f"auto takes no options but constants, got {', '.join(unknown)}")
    if a.num_classes < 1:
        raise InputError("there are no answers to aggregate")
    if gold is not None:
        check_shape("gold", gold, (a.num_items,), "[I]")
        if np.max(gold, initial=-1) >= a.num_classes:
            raise ValueError("gold must hold one class code, or -1, for each item")
    sizes = f"{a.num_items:,} items, {a.num_annotators:,} annotators and {a.num_classes:,} classes"
    if max(a.num_items, a.num_annotators) * a.num_classes > _MAX_PROBABILITIES:
        raise InputError(
            f"{sizes} need more than {_MAX_PROBABILITIES:,} probabilities, which is the limit: "
            "check that the label column holds classes, or split the job into batches"
        )
    if not aggregator.fallback and not aggregator.fits_fn(a):
        raise InputError(
            f"{sizes} are too many for {method}, which keeps confusion matrices for every "
            "annotator: use auto, one_coin, mace, glad or bwa"
        )
    for name, array in model.arrays.items() if model else ():
        shape = [{"m": a.num_annotators, "k": a.num_classes}[x] for x in aggregator.axes[name]]
        check_shape("the model", array, (*shape, ...), "in this job's codes: use Model.reindex")


def _fit(job: PaddedJob, method: str, **options: Any) -> Result:
    aggregator, a = aggregator_named(method), job.annotations
    fit = job.fit(aggregator, **aggregator.defaults_fn(a) | options)
    note = aggregator.title
    if count := int(fit.num_iterations):
        state = "converged" if fit.converged else "stopped"
        note += f" {state} after {count} iteration{'s' * (count > 1)}"
    probabilities, accuracy = fit.probabilities[: a.num_items], fit.accuracy[: a.num_annotators]
    model = Model(method, job.unpadded(aggregator, fit.statistics))
    return Result(probabilities, accuracy, f"{note}.", model)


def _reindexed(r: Result, classes: np.ndarray, annotators: np.ndarray, items: np.ndarray) -> Result:
    probabilities, accuracy = (
        r.probabilities.take(items, 0).take(classes, 1),
        r.accuracy[annotators],
    )
    model, found = r.model.reindex(annotators, classes), r.copiers and r.copiers.reindex(annotators)
    held_out_fn = r.held_out_fn and functools.partial(_taken, r.held_out_fn, items, classes)
    return Result(probabilities, accuracy, r.description, model, found, r.warnings, held_out_fn)


def _taken(array_fn: Callable[[], np.ndarray], rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    return array_fn().take(rows, 0).take(columns, 1)


def _vote_note(annotations: Annotations, probabilities: np.ndarray) -> str:
    """Counts the labels that are not among the vote's winners."""
    label = np.asarray(annotations.label)
    votes = np.zeros(probabilities.shape, np.float32)
    cells = np.asarray(annotations.item).astype(np.int32) * annotations.num_classes + label
    np.add.at(votes.reshape(-1), cells[label >= 0], np.float32(1))
    most, chosen = votes.max(1), probabilities.argmax(1)
    differ = np.count_nonzero(votes[np.arange(len(votes)), chosen] < most)
    verb = "differs" if differ == 1 else "differ"
    total = np.count_nonzero(most)
    return f"{differ:,} of {total:,} labels {verb} from the majority vote, ties aside."
