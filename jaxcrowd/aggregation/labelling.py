"""One pass of `auto`: count each group once, average the models, then add features and gold."""

import dataclasses
import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from jaxcrowd.aggregation import teaching
from jaxcrowd.aggregation.average import AVERAGE, Average, affords_matrices
from jaxcrowd.aggregation.evidence import FeaturePrior, log_softmax
from jaxcrowd.aggregation.feature_check import feature_weight
from jaxcrowd.aggregation.padded_job import PaddedJob
from jaxcrowd.annotations import Annotations
from jaxcrowd.constants import Constants
from jaxcrowd.dependence.groups import Groups
from jaxcrowd.numerics.padding import pad_rows

_FEATURE_ROUNDS, _SETTLED = 8, 0.001  # The probability by which the mean prior may still move.
# Saved beside the average's statistics. `record` has each annotator's right and checked answers.
AXES = {"group": "m", "standing": "m", "classes": "k", "record": "m", **teaching.AXES}


class Labelling(NamedTuple):
    """The outcome of a pass.

    Attributes:
        probabilities: `[I, K]`.
        arrays: The state to save.
        groups: The copiers, those of earlier batches included.
        sizes, gold: `[I]`, the number of answers that count, and the known class or -1.
        sampling: The `Sampling` of this batch's gold, if it has any to learn from.
        taught: Whether gold, of this batch or an earlier one, corrected the average.
        log_prior: `[I, K]` from the features; None if there are none that help.
        held_out_fn: As in `Result`.
        feature_weight: What the features count for on items with several answers.
    """

    probabilities: np.ndarray
    arrays: dict[str, np.ndarray]
    fit: Average
    groups: Groups
    sizes: np.ndarray
    gold: np.ndarray
    sampling: int | None
    taught: bool
    log_prior: np.ndarray | None
    held_out_fn: Callable[[], np.ndarray] | None
    feature_weight: float

    @property
    def inferred(self) -> np.ndarray:
        """The items whose label rests on their answers."""
        return np.flatnonzero((self.gold < 0) & (self.sizes > 0))


def label_items(
    job: PaddedJob,
    features: np.ndarray | None,
    has_features: np.ndarray,
    constants: Constants,
    *,
    groups: Groups,
    earlier: dict[str, np.ndarray],
    learn: bool,
) -> Labelling:
    """`earlier` is the state after the earlier batches, and empty without any."""
    everyone, gold = job.annotations, job.gold
    job, groups = _with_copiers_once(job, groups, earlier)
    a = job.annotations
    matrices = "matrix_counts" in earlier if earlier else affords_matrices(a)
    sample = teaching.examine(job, matrices, constants) if learn else None
    sampling = None if sample is None else int(sample.sampling)
    typical = sampling in teaching.TYPICAL

    counts = {name: earlier[name] for name in earlier if name in AVERAGE.axes} or None
    options: dict[str, Any] = {"learn": learn, "matrices": matrices, "constants": constants}
    options["use_gold"] = sampling in teaching.COUNTED
    if features is not None:  # With zeros, the fits without them need no program of their own.
        options["log_prior"] = np.zeros((a.num_items, a.num_classes), np.float32)
    fit_fn = functools.partial(job.fit, AVERAGE, history=counts, **options)
    fit: Average = fit_fn()
    sizes = np.asarray(fit.sizes[: a.num_items])
    labelled = (sizes > 0) | (gold >= 0)
    classes = earlier.get("classes", 0) + learn * (labelled @ _labels(fit, None, gold))
    log_shares = np.log((classes + 1) / (classes + 1).sum(), dtype=np.float32)
    blind = log_prior = None
    weight = 1.0
    if features is not None:
        shown = np.where(sizes > 0, -1, gold) if typical else gold
        predictor = FeaturePrior(features, has_features, labelled, _labels(fit, None, shown))
        fit, blind = _add_features(fit_fn, fit, predictor, log_shares, shown)
        log_prior = _predict(fit, predictor, blind, log_shares, gold) if typical else blind
    if blind is not None:

        def from_labels(label: np.ndarray) -> np.ndarray:
            rest = PaddedJob(dataclasses.replace(a, label=label), gold)
            return rest.fit(AVERAGE, history=counts, **options).probabilities

        if (weight := feature_weight(a, blind - log_shares, from_labels)) < 1:
            weights = np.where(sizes > 1, weight, 1).astype(np.float32)[:, None]
            blind, log_prior = (
                None if each is None else log_softmax(log_shares + weights * (each - log_shares))
                for each in (blind, log_prior)
            )
            fit = fit_fn(log_prior=blind - log_shares)

    arrays, held_out_fn = job.unpadded(AVERAGE, fit.statistics), None
    if taught := typical or "stack_models" in earlier:
        predictions = np.stack([fit.probabilities, *fit.members])
        tilts = _tilt(fit, blind, log_shares), _tilt(fit, log_prior, log_shares)
        lesson = teaching.teach(job, predictions, tilts, sample, earlier, matrices, constants)
        probabilities, arrays = lesson.probabilities[: a.num_items].copy(), arrays | lesson.arrays
        held_out_fn = lesson.held_out_fn
    else:
        probabilities = _labels(fit, None if log_prior is None else log_prior - log_shares, gold)
    probabilities[sizes == 0] = np.exp(log_shares if log_prior is None else log_prior[sizes == 0])
    _fix(probabilities, gold)

    checked = (sizes > 1) | ((gold >= 0) & typical) | (has_features & (log_prior is not None))
    arrays |= {"group": groups.group + 1, "standing": groups.standing}
    arrays["record"] = earlier.get("record", 0) + _record(everyone, probabilities, checked)
    arrays["classes"] = earlier.get("classes", 0) + labelled @ probabilities
    state = arrays if learn else earlier
    found = sampling, taught, log_prior, held_out_fn, weight
    return Labelling(probabilities, state, fit, groups, sizes, gold, *found)


def _with_copiers_once(
    job: PaddedJob, groups: Groups, earlier: dict[str, np.ndarray]
) -> tuple[PaddedJob, Groups]:
    """The groups include the earlier ones, which are stored counted from 1."""
    if earlier:
        groups = Groups(earlier["group"] - 1, earlier["standing"]).joined(groups)
    if (groups.group < 0).all():
        return job, groups
    a = dataclasses.replace(job.annotations, label=groups.count_once(job.annotations))
    if earlier:
        a = dataclasses.replace(a, annotator=groups.stand_ins(earlier["given"].sum(1))[a.annotator])
    return PaddedJob(a, job.gold), groups


def _add_features(
    fit_fn: Callable[..., Average],
    fit: Average,
    predictor: FeaturePrior,
    log_shares: np.ndarray,
    gold: np.ndarray,
) -> tuple[Average, np.ndarray | None]:
    """Alternates between predicting from the labels and refitting the annotators."""
    log_prior = None
    for _ in range(_FEATURE_ROUNDS):
        better = _predict(fit, predictor, log_prior, log_shares, gold)
        if better is None or (
            log_prior is not None and predictor.moved(log_prior, better) < _SETTLED
        ):
            break
        log_prior, fit = better, fit_fn(log_prior=better - log_shares)
    return fit, log_prior


def _predict(
    fit: Average,
    predictor: FeaturePrior,
    log_prior: np.ndarray | None,
    log_shares: np.ndarray,
    gold: np.ndarray,
) -> np.ndarray | None:
    """The next log prior, from the labels that `log_prior` gives."""
    evidence = np.log(_labels(fit, None, gold) + 1e-30) - log_shares
    targets = _labels(fit, None if log_prior is None else log_prior - log_shares, gold)
    return predictor.log_prior(targets, evidence, log_shares)


def _tilt(fit: Average, log_prior: np.ndarray | None, log_shares: np.ndarray) -> np.ndarray:
    if log_prior is None:
        return np.zeros(fit.probabilities.shape, np.float32)
    return pad_rows((log_prior - log_shares).astype(np.float32), len(fit.probabilities))


def _labels(fit: Average, tilt: np.ndarray | None, gold: np.ndarray) -> np.ndarray:
    """`[I, K]`: the average, with what features add to its log, and with gold fixed."""
    probabilities = np.array(fit.probabilities[: len(gold)])
    if tilt is not None:
        probabilities = np.exp(log_softmax(np.log(probabilities + 1e-30) + tilt))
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
