"""The default: count copiers once, choose a model by held-out answers, and calibrate it."""

import dataclasses
import functools
from collections.abc import Callable

import numpy as np

from jaxcrowd.aggregation import checks
from jaxcrowd.aggregation.evidence import FeaturePrior, log_softmax
from jaxcrowd.aggregation.hierarchical import HIERARCHICAL, HierarchicalFit, affords_matrices
from jaxcrowd.aggregation.padded_job import PaddedJob
from jaxcrowd.aggregation.result import Model, Result
from jaxcrowd.annotations import Annotations
from jaxcrowd.dependence import copiers
from jaxcrowd.dependence.groups import Groups, link, numbered

_FOLDS = 5
_ENOUGH_HELD_OUT = 1500
# From this residual correlation on, the class prior comes from the vote alone.
_MAX_CORRELATION = 0.02
_FEATURE_ROUNDS = 8
_UNCHECKED = 0.75  # The confidence in an answer that nothing checks.
# Saved beside the model's statistics.
_SETTINGS = {"group": "m", "standing": "m", "detailed": "", "dependence": ""}
AUTO = dataclasses.replace(HIERARCHICAL, axes=HIERARCHICAL.axes | _SETTINGS, seeded=True)


def auto(
    job: PaddedJob,
    features: np.ndarray | None,
    has_features: np.ndarray,
    *,
    history: dict[str, np.ndarray] | None = None,
    learn: bool = True,
) -> tuple[Result, np.ndarray | None]:
    """The result, and the log prior from the features; that is None if they do not help."""
    found = copiers.search(job.annotations) if learn else None
    group, standing = _groups(found, history)
    label = Groups(group, standing).count_once(job.annotations)
    counted = dataclasses.replace(job.annotations, label=label)
    sizes = np.bincount(np.asarray(counted.item)[label >= 0], minlength=counted.num_items)
    fit_fn, fit, detailed, dependence = _choose(job, counted, sizes, history, learn)

    correlation = checks.correlation(dependence)
    num_others = np.maximum(sizes - 1, 0, dtype=np.float32)
    temperature = 1 + checks.CORRELATION_BIAS * correlation * num_others
    log_prior = None
    if features is not None:
        labelled = (sizes > 0) | (job.gold >= 0)
        targets = _calibrated(fit, temperature, None, job.gold)
        predictor = FeaturePrior(features, has_features, labelled, targets)
        fit, log_prior = _add_features(fit_fn, fit, predictor, temperature, job.gold)
    probabilities = _calibrated(fit, temperature, log_prior, job.gold)
    accuracy = _accuracy(job.annotations, fit, probabilities, group)
    note = _model_note(fit.confusion is not None, detailed)
    checked = sizes.max(initial=0) > 1 or (job.gold[sizes > 0] >= 0).any()
    if not checked and log_prior is None and history is None and counted.num_classes > 1:
        _keep_answers(probabilities, counted)
        accuracy = np.full_like(accuracy, _UNCHECKED)
        note = f"auto kept every answer: nothing checks them, so each is given {_UNCHECKED:.0%}."

    settings = group + 1, standing, np.array(detailed), dependence
    arrays = job.unpadded(AUTO, fit.statistics) | dict(zip(_SETTINGS, settings, strict=True))
    description = " ".join([note, *_dependence_notes(group, correlation)])
    return Result(probabilities, accuracy, description, Model("auto", arrays), found), log_prior


def _choose(
    job: PaddedJob,
    counted: Annotations,
    sizes: np.ndarray,
    history: dict[str, np.ndarray] | None,
    learn: bool,
) -> tuple[Callable[..., HierarchicalFit], HierarchicalFit, bool, np.ndarray]:
    """The function that fits the chosen model, its fit, `detailed`, and the residual sums."""
    earlier = history and {name: history[name] for name in history if name not in _SETTINGS}
    matrices = "counts" in earlier if earlier else affords_matrices(counted)
    fit_fn = functools.partial(
        job.fit, HIERARCHICAL, label=counted.label, history=earlier, learn=learn, matrices=matrices
    )
    detailed = bool(history and history["detailed"])
    if learn and matrices and not detailed:
        detailed = _matrices_predict_better(fit_fn, counted, (sizes > 1) | (job.gold >= 0))
    fit = fit_fn(detailed=detailed, vote_weight=1.0)
    dependence = history["dependence"] if history else np.zeros(3)
    if learn:
        dependence = dependence + checks.residual_sums(fit, counted, job.gold)
    # Fewer than three answers an item cannot tell the class shares from the annotators' errors.
    totals = fit.statistics["counts" if matrices else "answers"], fit.statistics["classes"]
    identified = totals[0].sum() > 2.5 * totals[1].sum()
    vote_weight = min(checks.correlation(dependence) / _MAX_CORRELATION, 1.0) if identified else 1.0
    fit_fn = functools.partial(fit_fn, detailed=detailed, vote_weight=vote_weight)
    return fit_fn, fit_fn() if vote_weight < 1 else fit, detailed, dependence


def _keep_answers(probabilities: np.ndarray, annotations: Annotations) -> None:
    rows = np.asarray(annotations.label) >= 0
    item, label = np.asarray(annotations.item)[rows], np.asarray(annotations.label)[rows]
    probabilities[item] = (1 - _UNCHECKED) / (annotations.num_classes - 1)
    probabilities[item, label] = _UNCHECKED


def _groups(
    found: copiers.Copiers | None, history: dict[str, np.ndarray] | None
) -> tuple[np.ndarray, np.ndarray]:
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
    return numbered(leader), standing


def _matrices_predict_better(
    fit_fn: Callable[..., HierarchicalFit], annotations: Annotations, checked: np.ndarray
) -> bool:
    """Whether confusion matrices predict held-out answers clearly better than one accuracy each."""
    item, label = np.asarray(annotations.item), np.asarray(annotations.label)
    pair = checks.scramble(item) ^ np.asarray(annotations.annotator).astype(np.uint32)
    fold = checks.scramble(pair) % _FOLDS
    scored = (label >= 0) & checked[item]
    if np.count_nonzero(scored) < 50:
        return False
    gains = np.zeros(0)
    for held in range(_FOLDS):
        rows = checks.sample(annotations, scored & (fold == held))
        training = np.where(fold == held, -1, label)
        fits = (fit_fn(label=training, detailed=each, vote_weight=1.0) for each in (False, True))
        one_coin, detailed = (checks.held_out_scores(fit, annotations, rows) for fit in fits)
        gains = np.concatenate([gains, detailed - one_coin])
        if len(gains) >= _ENOUGH_HELD_OUT:
            break
    return bool(gains.mean() > gains.std() / np.sqrt(len(gains)))


def _add_features(
    fit_fn: Callable[..., HierarchicalFit],
    fit: HierarchicalFit,
    predictor: FeaturePrior,
    temperature: np.ndarray,
    gold: np.ndarray,
) -> tuple[HierarchicalFit, np.ndarray | None]:
    """Alternates between predicting from the labels and refitting the annotators."""
    log_prior = None
    for _ in range(_FEATURE_ROUNDS):
        targets = _calibrated(fit, temperature, log_prior, gold)
        evidence = _with_gold(np.asarray(fit.evidence)[: len(gold)] / temperature[:, None], gold)
        better = predictor.log_prior(targets, evidence, np.asarray(fit.log_shares))
        if better is None:
            break
        log_prior, fit = better, fit_fn(log_prior=better)
    return fit, log_prior


def _calibrated(
    fit: HierarchicalFit, temperature: np.ndarray, log_prior: np.ndarray | None, gold: np.ndarray
) -> np.ndarray:
    """The posterior with a tempered likelihood. Tempering alone never changes a label."""
    scores = np.asarray(fit.evidence)[: len(gold)] + np.asarray(fit.log_shares)
    scores /= temperature[:, None]
    if log_prior is not None:
        scores += log_prior - np.asarray(fit.log_shares)
    return np.exp(log_softmax(_with_gold(scores, gold)))


def _with_gold(scores: np.ndarray, gold: np.ndarray) -> np.ndarray:
    known = np.flatnonzero(gold >= 0)
    scores[known] = -np.inf
    scores[known, gold[known]] = 0
    return scores


def _accuracy(
    annotations: Annotations, fit: HierarchicalFit, probabilities: np.ndarray, group: np.ndarray
) -> np.ndarray:
    """The model's accuracies. It saw only part of a group's answers, so members are rescored."""
    accuracy = np.asarray(fit.accuracy)[: len(group)]
    if (group < 0).all():
        return accuracy
    annotator, label = np.asarray(annotations.annotator), np.asarray(annotations.label)
    rows = np.flatnonzero((group[annotator] >= 0) & (label >= 0))
    right = probabilities[np.asarray(annotations.item)[rows], label[rows]]
    totals = (np.bincount(annotator[rows], weights, len(group)) for weights in (right, None))
    return ((next(totals) + accuracy) / (next(totals) + 1)).astype(np.float32)


def _model_note(matrices: bool, detailed: bool) -> str:
    if detailed:
        return (
            "auto chose a confusion matrix for each annotator, shrunk to the crowd's, as that "
            "predicted held-out answers best."
        )
    reason = "did not predict held-out answers better" if matrices else "would be too large"
    return f"auto chose one accuracy for each annotator, as confusion matrices {reason}."


def _dependence_notes(group: np.ndarray, correlation: float) -> list[str]:
    notes = []
    if num_groups := group.max(initial=-1) + 1:
        groups = "1 group" if num_groups == 1 else f"{num_groups:,} groups"
        notes.append(
            f"{np.sum(group >= 0):,} annotators in {groups} copy one another or share their "
            "errors; a group counts once an item."
        )
    if correlation >= 0.005:
        notes.append(
            f"Errors tend to fall on the same items (correlation {correlation:.2f}), so the "
            "probabilities were softened."
        )
    return notes
