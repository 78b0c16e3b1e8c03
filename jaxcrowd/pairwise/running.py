"""From the comparisons of any job to a ranking: pooling, the method, and what to tell the user."""

import functools

import numpy as np

from jaxcrowd.annotations import Comparisons
from jaxcrowd.dependence.groups import Groups
from jaxcrowd.numerics.precision import full_precision
from jaxcrowd.pairwise import scoring
from jaxcrowd.pairwise.counts import EXPERT, PairCounts, centred, scrambled, signatures
from jaxcrowd.pairwise.doubts import FEW, doubts
from jaxcrowd.pairwise.fitting import CrowdFit, fit_crowd
from jaxcrowd.pairwise.matchups import SharedMatchups, find_copies
from jaxcrowd.pairwise.model import METHODS, PairwiseModel
from jaxcrowd.pairwise.priors import in_gold_order
from jaxcrowd.pairwise.result import PairwiseResult

_DECIMALS = 5  # Beyond them, rounding errors would part equal scores.
_OVERRULED = 3.0  # In standard errors.
_TITLES = {
    "auto": "Bradley-Terry scores with ties, and each annotator's skill and bias for a side",
    "bradley_terry": "Bradley-Terry scores, with a tie as half a win",
    "win_rate": "The share of comparisons won, with a tie as half a win",
}


@full_precision
def run(
    comparisons: Comparisons,
    *,
    method: str = "auto",
    gold: np.ndarray | None = None,
    expert: Comparisons | None = None,
    features: np.ndarray | None = None,
    has_features: np.ndarray | None = None,
    model: PairwiseModel | None = None,
) -> PairwiseResult:
    """Ranks the items, and describes the annotators. NumPy in and out.

    Args:
        comparisons: Items and annotators without answers may be present.
        method: One of `METHODS`. The annotators' figures are always those of "auto".
        gold: `[I]`, known scores on any scale, of which the higher wins; NaN where unknown.
        expert: One expert's comparisons of the same items.
        features: `[I, D]`, which only "auto" uses.
        has_features: `[I]` bool; all by default.
        model: Earlier batches, with their gold and expert, in this job's codes.

    >>> job = Comparisons.from_outcomes([0, 2, 0] * 9, [1, 1, 2] * 9, [1, 0, 1] * 9)
    >>> run(job).rank.tolist()
    [1, 2, 3]
    """
    size, num_annotators = comparisons.num_items, comparisons.num_annotators
    _check(comparisons, method, gold, expert, features, model)
    answered = np.asarray(comparisons.weight) > 0
    answers = PairCounts.of(comparisons).take(answered)
    matchup = np.asarray(comparisons.matchup, np.int64)[answered]
    answers, warnings = _without_false_sides(answers)
    gold = np.full(size, np.nan) if gold is None else np.asarray(gold, float)
    groups = find_copies(answers, matchup, size, num_annotators)
    others = [] if expert is None else [_as_expert(expert)]
    batches = np.concatenate([_fingerprint(each, size) for each in (answers, *others)])
    if model is not None:
        if _is_repeat(answers, model):
            warnings.append(
                "this batch seems to be in the saved model already, and now counts twice; run it "
                "without the model, or with the model from before it"
            )
        gold = np.where(np.isnan(gold), model.arrays["gold"], gold)
        groups = groups.joined(Groups.of(model.arrays["group"]))
        batches = np.union1d(model.arrays["batches"], batches)
        others = [model.counts, *(_unsaved(sheet, model) for sheet in others)]
    counts, row = _pool(answers, *others)
    if not len(counts.left):
        raise ValueError("there are no comparisons")

    is_auto = method == "auto"
    if features is not None and not is_auto:
        warnings.append(f"{method} does not use features; the method auto does")
        features = None
    described = np.full(size, features is not None)
    if has_features is not None:
        described &= np.asarray(has_features, bool)
    shared = SharedMatchups.of(answers, matchup, groups)
    fit = fit_crowd(
        counts,
        row,
        shared,
        voice=groups.voice,
        gold=gold,
        features=features,
        has_features=described,
    )
    component = _components(fit, ~np.isnan(gold) & is_auto, described)
    scores, bias_sd = scoring.crowd_scores(fit, component + 1, num_annotators)
    annotators, side_bias = scoring.annotator_figures(fit, groups, gold, bias_sd)
    saved = PairwiseModel.of(method, fit.to_save, gold, groups, batches)
    trust = np.zeros(len(answered))
    if is_auto:
        skill = np.minimum(np.abs(annotators.skill), 1)[answers.annotator]
        trust[answered] = np.minimum(shared.weight, 1) * skill
    else:
        trust[answered] = np.minimum(answers.weight, 1)
        if method == "win_rate":
            scores = scoring.win_rate_scores(fit.counts, size)
        else:
            scores = scoring.bradley_terry_scores(fit, component + 1, num_annotators)
        if (groups.group >= 0).any():
            warnings.append(
                f"some annotators copy one another, and {method} counts each in full; the method "
                "auto counts them once"
            )
        groups = Groups.of(np.full(num_annotators, -1))
    if not scores.converged:
        warnings.append(
            "the solver did not converge, so the scores may be off by more than their intervals; "
            "more comparisons of each item and by each annotator would steady it"
        )

    score, is_log_odds = scores.score, method != "win_rate"
    if is_log_odds:  # A win rate is a count, which no gold changes.
        score = in_gold_order(score, scores.sd, np.where(component >= 0, gold, np.nan), component)
        if overruled := np.count_nonzero(np.abs(score - scores.score) > _OVERRULED * scores.sd):
            warnings.append(
                f"the comparisons clearly contradict the gold's order of {overruled:,} of the "
                "items, and the gold was kept; check it, and that its higher scores are the better"
            )
        score = centred(score, component + 1, scoring.levelling(fit, component + 1))
    score, sd = (np.where(component >= 0, v, np.nan) for v in (_rounded(score, gold), scores.sd))
    description = _description(method, fit, gold, groups)
    figures = annotators, side_bias, trust, groups, description, (), saved, *fit.correlation
    result = PairwiseResult(score, sd, component, is_log_odds, *figures)
    has_gold = bool((~np.isnan(gold)).sum() > 1 or (counts.annotator == EXPERT).any())
    return result._replace(warnings=(*warnings, *doubts(result, fit, has_gold=has_gold)))


def _check(
    c: Comparisons,
    method: str,
    gold: np.ndarray | None,
    expert: Comparisons | None,
    features: np.ndarray | None,
    model: PairwiseModel | None,
) -> None:
    if method not in METHODS:
        raise ValueError(f"method must be one of {', '.join(METHODS)}, got {method!r}")
    if gold is not None and (np.shape(gold) != (c.num_items,) or np.isinf(gold).any()):
        raise ValueError(f"expected gold [{c.num_items}], finite or NaN, got {np.shape(gold)}")
    if features is not None and (np.ndim(features) != 2 or len(features) != c.num_items):
        raise ValueError(f"expected features [{c.num_items}, D], got {np.shape(features)}")
    if expert is not None and expert.num_items > c.num_items:
        raise ValueError(f"the expert has {expert.num_items} items, and the job {c.num_items}")
    if model is not None:
        model.check(num_annotators=c.num_annotators, num_items=c.num_items)


def _without_false_sides(answers: PairCounts) -> tuple[PairCounts, list[str]]:
    """If left never loses, the winners were probably listed first."""
    outcome = answers.outcome[answers.has_sides]
    if (outcome == 0).any() or not (outcome == 1).any() or (outcome == 0.5).any():
        return answers, []
    warning = (
        "the left item always won, so the rows were taken for winners and losers; if the "
        "annotators just pick the left, the ranking means nothing: show some pairs both ways round"
    )
    sideless = answers._replace(has_sides=np.zeros_like(answers.has_sides))
    return sideless, [warning] * (len(outcome) >= FEW)


def _as_expert(expert: Comparisons) -> PairCounts:
    rows = PairCounts.of(expert).take(np.asarray(expert.weight) > 0)
    who, sides = np.full_like(rows.annotator, EXPERT), np.zeros_like(rows.has_sides)
    return rows._replace(annotator=who, has_sides=sides)


def _unsaved(sheet: PairCounts, model: PairwiseModel) -> PairCounts:
    """The expert's answers that the model lacks.

    One file may well be given with every batch: as it was, corrected or extended. But among a few
    systems, any two files have much in common.
    """
    saved = model.counts.take(model.counts.annotator == EXPERT)
    rest = sheet.joined(saved._replace(weight=-saved.weight, counted=-saved.counted)).pooled()[0]
    rest = rest.take(rest.weight > 1e-6)
    is_telling = saved.weight.sum() < 2 * len(saved.weight)
    is_copy = is_telling and rest.weight.sum() < sheet.weight.sum() / 2
    return rest if is_copy or _is_within(saved, sheet) or _is_repeat(sheet, model) else sheet


def _pool(answers: PairCounts, *others: PairCounts) -> tuple[PairCounts, np.ndarray]:
    """Everything as counts, in which `answers` are not yet `counted`; and their rows `[N]`."""
    rows = answers._replace(counted=np.zeros(len(answers.left)))
    counts, row = functools.reduce(PairCounts.joined, others, rows).pooled()
    return counts, row[: len(answers.left)]


def _is_repeat(answers: PairCounts, model: PairwiseModel) -> bool:
    known = np.isin(_fingerprint(answers, len(model.arrays["gold"])), model.arrays["batches"])
    return bool(known.any()) and _is_within(answers, model.counts)


def _fingerprint(answers: PairCounts, size: int) -> np.ndarray:
    """`[1]`, the same whatever the codes and the order; empty for too few answers to tell."""
    if len(answers.left) < FEW:
        return np.zeros(0, np.int64)
    return scrambled(signatures(answers, size)).sum(keepdims=True).view(np.int64)


def _is_within(answers: PairCounts, earlier: PairCounts) -> bool:
    _, row = answers.joined(earlier).pooled()
    surplus = np.bincount(row, np.append(answers.weight, -earlier.weight))
    return bool((surplus < 1e-6).all())


def _components(fit: CrowdFit, has_gold: np.ndarray, described: np.ndarray) -> np.ndarray:
    """`[I]`: the groups that are ranked apart, largest first; -1 for an item with nothing.

    Gold scores join their groups. Features are learned within groups, so they join none: the items
    that have nothing else go with the only group, or else make one of their own.
    """
    group, size = fit.component.copy(), len(has_gold)
    placed = fit.counts.by_item(fit.counts.weight, size) > 0
    if has_gold.sum() > 1:
        group[np.isin(group, group[has_gold])] = size
        placed |= has_gold
    found = np.unique(group[placed])
    group[described & ~placed] = found[0] if len(found) == 1 else size + 1
    placed |= described
    _, code, sizes = np.unique(group[placed], return_inverse=True, return_counts=True)
    answers = np.bincount(code, fit.counts.by_item(fit.counts.weight, size)[placed])
    component = np.full(size, -1)
    component[placed] = np.argsort(np.lexsort((-answers.round(6), -sizes)))[code]
    return component


def _rounded(score: np.ndarray, gold: np.ndarray) -> np.ndarray:
    """Gold items may rightly differ by less than is rounded away."""
    return np.where(np.isnan(gold), score.round(_DECIMALS) + 0.0, score)


def _description(method: str, fit: CrowdFit, gold: np.ndarray, groups: Groups) -> str:
    parts = [_TITLES[method]]
    alike = ("answers on one matchup", "an annotator's answers on one item")
    found = [
        f"{a} (correlation {c:.2f})"
        for a, c in zip(alike, fit.correlation, strict=True)
        if c >= 0.01
    ]
    if found:
        effect = "count for less" if method == "auto" else "widen the intervals"
        parts.append(f"{' and '.join(found)} err together, and {effect}")
    if fit.prior_mean[np.isnan(gold)].any():
        parts.append("the features give each item's prior")
    if (groups.group >= 0).any():
        parts.append(groups.sentence)
    return "; ".join(parts) + "."
