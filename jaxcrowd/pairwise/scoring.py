"""Each method's scores with their standard errors, and the annotators' figures."""

from typing import NamedTuple

import jax
import numpy as np

from jaxcrowd.dependence.groups import Groups
from jaxcrowd.numerics.padding import pad_rows
from jaxcrowd.pairwise.counts import EXPERT, PairCounts, added_ties, centred
from jaxcrowd.pairwise.crowd import SHARED_BIAS_SD
from jaxcrowd.pairwise.fitting import CrowdFit
from jaxcrowd.pairwise.laplace import covariance
from jaxcrowd.pairwise.plain import WIDE_PRIOR, bradley_terry
from jaxcrowd.pairwise.result import PairAnnotators

_NO_PRIOR = 1000.0
_bradley_terry = jax.jit(bradley_terry)


class ItemScores(NamedTuple):
    """`score [I]` and its `sd [I]`."""

    score: np.ndarray
    sd: np.ndarray
    converged: bool = True


def crowd_scores(fit: CrowdFit, group: np.ndarray, num_annotators: int) -> tuple[ItemScores, float]:
    """The default's scores, to be centred in each `group [I]`; and the shared side bias's sd."""
    c, state, score = fit.counts, fit.state, fit.score
    who = np.where(c.annotator == EXPERT, num_annotators, c.annotator)
    skill = state.skill.value[who].astype(float)
    # What is unknown of the annotator adds to the noise of an answer.
    unknown = state.skill.variance[who] * (score[c.left] - score[c.right]) ** 2
    unknown += state.bias.variance[who] * c.has_sides
    curvature = c.counted * fit.curvature / (1 + fit.curvature * unknown)
    side = c.by_item(curvature * skill * c.has_sides, len(score), sign=-1)
    inverse = covariance(c, curvature * skill**2, fit.prior_sd**-2, fit.component, side)
    # An item that keeps to one side is no better known than the bias for that side.
    explained = max(curvature @ c.has_sides - side @ inverse.product, 0)
    bias_variance = 0.0 if fit.design.is_confounded else 1 / (explained + SHARED_BIAS_SD**-2)
    members = levelling(fit, group)
    variance = inverse.centred(group, members)
    variance += centred(inverse.product, group, members) ** 2 * bias_variance
    return ItemScores(score, np.sqrt(variance), fit.converged), float(np.sqrt(bias_variance))


def levelling(fit: CrowdFit, group: np.ndarray) -> np.ndarray:
    """`[I]` bool: the items whose mean is their group's 0. Guesses would blur the compared ones."""
    compared = fit.counts.by_item(fit.counts.weight, len(group)) > 0
    return compared | (np.bincount(group, compared) == 0)[group]


def bradley_terry_scores(fit: CrowdFit, group: np.ndarray, num_annotators: int) -> ItemScores:
    """Maximum likelihood, with `added_ties`. Only the errors allow for ties and for matchups."""
    c, size = fit.counts, len(group)
    ties = added_ties(c, size)
    weight = c.weight + ties
    outcome = ((c.weight * c.outcome + ties / 2) / weight).astype(np.float32)
    padded = c._replace(weight=weight, outcome=outcome).padded(size, num_annotators)
    component = pad_rows(fit.component, padded.num_items)
    solution = jax.device_get(_bradley_terry(padded, component=component, prior_sd=_NO_PRIOR))
    score = solution.value[:size].astype(float)
    curvature = weight * (0.5 / np.cosh((score[c.left] - score[c.right]) / 2)) ** 2
    inverse = covariance(c, curvature, np.full(size, WIDE_PRIOR**-2), fit.component, score)
    # A tie is nearer its expectation than a win or a loss.
    decided = max(1 - c.weight @ (c.outcome == 0.5) / (4 * curvature.sum() + 4), 0.05)
    variance = inverse.centred(group) * decided * _design_effect(c, curvature, size)
    return ItemScores(score, np.sqrt(variance), bool(solution.converged))


def win_rate_scores(c: PairCounts, size: int) -> ItemScores:
    """The shares won. Two wins and two losses are added for their errors (Agresti and Coull)."""
    total = c.by_item(c.weight, size)
    lead = c.by_item(c.weight * (c.outcome - 0.5), size, sign=-1)
    effect = _design_effect(c, c.weight, size)
    answers = total / effect + 4
    squares = c.by_item(c.weight * (c.outcome - 0.5) ** 2, size) / effect + 1
    own, tempered = lead / np.maximum(total, 1e-300), lead / effect / answers
    variance = (squares / answers - tempered**2) / answers + (own - tempered) ** 2
    return ItemScores(0.5 + own, np.sqrt(variance))


def annotator_figures(
    fit: CrowdFit, groups: Groups, gold: np.ndarray, bias_sd: float
) -> tuple[PairAnnotators, tuple[float, float]]:
    """Each annotator's figures, and the shared side bias with its sd."""
    size, is_crowd = len(groups.group), fit.counts.annotator != EXPERT
    c, state = fit.counts.take(is_crowd), fit.state
    skill, skill_variance, bias, bias_variance = (
        each[:size].astype(float) for each in (*state.skill[:2], *state.bias[:2])
    )
    total, ties, sided, checked = (
        np.bincount(c.annotator, c.weight * each, size)
        for each in (1, c.outcome == 0.5, c.has_sides, _checked(fit, groups, gold)[is_crowd])
    )
    # If the better item keeps to one side, skill and a bias for that side look alike.
    gap, told = fit.score[c.left] - fit.score[c.right], c.weight * fit.curvature[is_crowd]
    on_skill, joint, on_bias = (
        np.bincount(c.annotator, told * each, size)
        for each in (gap**2, gap * c.has_sides, c.has_sides)
    )
    alike = joint**2 / (on_skill + state.skill.spread**-2) / (on_bias + state.bias.spread**-2)
    skill_variance, bias_variance = skill_variance / (1 - alike), bias_variance / (1 - alike)
    load = np.bincount(c.annotator, c.counted * c.has_sides, size)
    is_known = load.any() and not fit.design.is_confounded
    shared = (float(load @ bias / load.sum()), bias_sd) if is_known else (np.nan, np.nan)
    # The shared bias is less certain than its parts say where it is confounded with the scores.
    common = max(bias_sd**2 - load**2 @ bias_variance / max(load.sum() ** 2, 1e-300), 0)
    bias, bias_variance = (np.where(sided > 0, each, np.nan) for each in (bias, bias_variance))
    tie_rate = ties / np.where(total > 0, total, np.nan)
    sds = np.sqrt(skill_variance), np.sqrt(bias_variance + common)
    return PairAnnotators(
        skill, sds[0], bias, sds[1], tie_rate, np.ceil(checked - 1e-6).astype(int)
    ), shared


def _checked(fit: CrowdFit, groups: Groups, gold: np.ndarray) -> np.ndarray:
    """`[N]` bool: whether each of the two items has gold, or is measured by another voice."""
    c = fit.counts
    voice = np.append(groups.voice, EXPERT)[c.annotator]
    heard = np.zeros(len(gold), int)
    heard[c.left], heard[c.right] = voice, voice
    placed = np.zeros(len(gold), bool)
    for item in (c.left, c.right):
        placed[item[heard[item] != voice]] = True
    placed = placed & fit.design.is_measured | ~np.isnan(gold)
    return placed[c.left] & placed[c.right]


def _design_effect(c: PairCounts, information: np.ndarray, size: int) -> np.ndarray:
    """`[I]`: how many of an item's answers are worth one independent answer."""
    inflated = c.by_item(information * c.weight / c.counted, size)
    return (inflated + 1e-12) / (c.by_item(information, size) + 1e-12)
