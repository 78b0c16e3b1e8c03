"""The default: count copiers once, average simple models, then add features and gold."""

import dataclasses
import functools
from collections.abc import Callable

import numpy as np

from jaxcrowd.aggregation import explanation, teaching
from jaxcrowd.aggregation.average import AVERAGE, Average, affords_matrices
from jaxcrowd.aggregation.evidence import FeaturePrior, log_softmax
from jaxcrowd.aggregation.members import shrunk_accuracy
from jaxcrowd.aggregation.padded_job import PaddedJob
from jaxcrowd.aggregation.result import Model, Result
from jaxcrowd.annotations import Annotations
from jaxcrowd.constants import CONSTANTS, Constants
from jaxcrowd.dependence.copiers import Copiers, search
from jaxcrowd.dependence.groups import Groups, link, numbered
from jaxcrowd.numerics.padding import pad_rows

_FEATURE_ROUNDS = 8
# Saved beside the average's statistics. `record` has each annotator's right and checked answers.
_AXES = {"group": "m", "standing": "m", "classes": "k", "record": "m", **teaching.AXES}
AUTO = dataclasses.replace(AVERAGE, axes=AVERAGE.axes | _AXES, seeded=True)


def auto(
    job: PaddedJob,
    features: np.ndarray | None,
    has_features: np.ndarray,
    *,
    history: dict[str, np.ndarray] | None = None,
    learn: bool = True,
    constants: Constants = CONSTANTS,
) -> tuple[Result, np.ndarray | None]:
    """The result, and the log prior from the features; that is None if they do not help."""
    earlier, everyone, gold = history or {}, job.annotations, job.gold
    found = search(everyone) if learn else None
    groups = _groups(found, history)
    if (groups.group >= 0).any():
        job = PaddedJob(dataclasses.replace(everyone, label=groups.count_once(everyone)), gold)
    a = job.annotations
    sizes = np.bincount(np.asarray(a.item)[np.asarray(a.label) >= 0], minlength=a.num_items)

    sample = teaching.examine(job, constants) if learn else None
    sampling = None if sample is None else int(sample.sampling)
    matrices = "matrix_counts" in earlier if history else affords_matrices(a)
    fit_fn = functools.partial(
        job.fit,
        AVERAGE,
        history=history and {name: history[name] for name in history if name in AVERAGE.axes},
        learn=learn,
        matrices=matrices,
        typical_gold=sampling in teaching.TYPICAL,
        constants=constants,
    )
    fit: Average = fit_fn()
    labelled = (sizes > 0) | (gold >= 0)
    classes = earlier.get("classes", 0) + learn * (labelled @ _labels(fit, None, gold))
    log_shares = np.log((classes + 1) / (classes + 1).sum()).astype(np.float32)
    log_prior = None
    if features is not None:
        predictor = FeaturePrior(features, has_features, labelled, _labels(fit, None, gold))
        fit, log_prior = _add_features(fit_fn, fit, predictor, log_shares, sizes, gold)
    tilt = None if log_prior is None else log_prior - log_shares

    probabilities, arrays = _tilted(fit, tilt), job.unpadded(AVERAGE, fit.statistics)
    sample = sample if sampling in teaching.TYPICAL else None
    if sample is not None or "stack_models" in earlier:
        predictions = np.concatenate([probabilities[None], fit.members])
        probabilities, learned = teaching.teach(
            job, predictions, sample, earlier, matrices, constants
        )
        arrays |= learned
    probabilities = np.array(probabilities[: a.num_items])
    probabilities[sizes == 0] = np.exp(log_shares if log_prior is None else log_prior[sizes == 0])
    _fix(probabilities, gold)

    checked = (sizes > 1) | (gold >= 0) | (has_features & (log_prior is not None))
    record = earlier.get("record", 0) + learn * _record(everyone, probabilities, checked)
    accuracy = np.asarray(shrunk_accuracy(record[:, 0], record[:, 1], a.num_classes, constants))
    arrays |= {"group": groups.group + 1, "standing": groups.standing, "record": record}
    arrays["classes"] = earlier.get("classes", 0) + learn * (labelled @ probabilities)
    taught = "stack_models" in arrays
    facts = explanation.Facts(
        fit, probabilities, groups.group, sizes, gold, sampling, taught, tilt is not None
    )
    description, warnings = explanation.description(facts), explanation.warnings(facts, constants)
    model = Model("auto", arrays)
    return Result(probabilities, accuracy, description, model, found, warnings), log_prior


def _groups(found: Copiers | None, history: dict[str, np.ndarray] | None) -> Groups:
    """The groups of this batch joined with the earlier ones, which are stored counted from 1."""
    sources = [] if found is None else [(found.group, found.standing)]
    if history is not None:
        sources.append((history["group"] - 1, history["standing"]))
    leader = np.arange(len(sources[0][0]))
    standing = np.zeros(len(leader), np.float32)
    for group, own_standing in sources:
        members = np.flatnonzero(group >= 0)
        _, first, slot = np.unique(group[members], return_index=True, return_inverse=True)
        leader = link(leader, members, members[first][slot])
        standing[members] = own_standing[members]
    return Groups(numbered(leader), standing)


def _add_features(
    fit_fn: Callable[..., Average],
    fit: Average,
    predictor: FeaturePrior,
    log_shares: np.ndarray,
    sizes: np.ndarray,
    gold: np.ndarray,
) -> tuple[Average, np.ndarray | None]:
    """Alternates between predicting from the labels and refitting the annotators."""
    log_prior = tilt = None
    for _ in range(_FEATURE_ROUNDS):
        evidence = np.log(_labels(fit, None, gold) + 1e-30) - log_shares
        better = predictor.log_prior(_labels(fit, tilt, gold), evidence, log_shares)
        if better is None:
            break
        log_prior, tilt = better, better - log_shares
        fit = fit_fn(log_prior=tilt)
    return fit, log_prior


def _tilted(fit: Average, tilt: np.ndarray | None) -> np.ndarray:
    """The average, still padded, with what the features add."""
    if tilt is None:
        return np.asarray(fit.probabilities)
    scores = np.log(fit.probabilities + 1e-30) + pad_rows(tilt, len(fit.probabilities))
    return np.exp(log_softmax(scores))


def _labels(fit: Average, tilt: np.ndarray | None, gold: np.ndarray) -> np.ndarray:
    probabilities = np.array(_tilted(fit, tilt)[: len(gold)])
    _fix(probabilities, gold)
    return probabilities


def _fix(probabilities: np.ndarray, gold: np.ndarray) -> None:
    known = np.flatnonzero(gold >= 0)
    probabilities[known] = 0
    probabilities[known, gold[known]] = 1


def _record(a: Annotations, probabilities: np.ndarray, checked: np.ndarray) -> np.ndarray:
    """`[M, 2]`: how many of each annotator's checked answers are expected to be right, of all."""
    item, label = np.asarray(a.item), np.asarray(a.label)
    counted = checked[item] & (label >= 0)
    columns = probabilities[item, label] * counted, counted
    totals = [np.bincount(a.annotator, column, a.num_annotators) for column in columns]
    return np.stack(totals, axis=1).astype(np.float32)
