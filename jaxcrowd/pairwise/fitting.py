"""The rounds of the default model: the crowd alone, then what its first fit lets us measure."""

from typing import Any, NamedTuple

import jax
import numpy as np

from jaxcrowd.numerics.codes import connected
from jaxcrowd.numerics.padding import pad_rows
from jaxcrowd.pairwise import priors
from jaxcrowd.pairwise.counts import EXPERT, PairCounts
from jaxcrowd.pairwise.crowd import crowd_bradley_terry, expectations, initial_scores
from jaxcrowd.pairwise.design import Design
from jaxcrowd.pairwise.matchups import SharedMatchups
from jaxcrowd.pairwise.tastes import Opinions

_REVERSED = -1.9  # The z-score at which gold turns the crowd round: five items, all backwards.
_ROUNDS = 3


@jax.jit
def _solve(comparisons: Any, options: dict[str, Any]) -> Any:
    solution = crowd_bradley_terry(comparisons, **options)
    terms = expectations(comparisons, solution.value, comparisons.has_sides)
    return solution, (terms.residual, terms.curvature)


_initial = jax.jit(initial_scores)


class ErrorCorrelations(NamedTuple):
    """How alike two answers err: on one `matchup`, and by one annotator on one item (`taste`)."""

    matchup: float = 0.0
    taste: float = 0.0


class CrowdFit(NamedTuple):
    """The default model, fitted.

    Attributes:
        counts: All answers, with what they counted for.
        to_save: The same before tastes are discounted, which run through all batches.
        state: Its `CrowdScores`, in NumPy and still padded. The expert follows the annotators.
        residual: `[rows of counts]`, and likewise `curvature`: see `expectations`.
        component: `[I]`, the connected groups.
        prior_mean: `[I]`, and likewise `prior_sd`.
    """

    counts: PairCounts
    to_save: PairCounts
    state: Any
    residual: np.ndarray
    curvature: np.ndarray
    component: np.ndarray
    prior_mean: np.ndarray
    prior_sd: np.ndarray
    converged: bool
    correlation: ErrorCorrelations
    design: Design
    is_reversed: bool = False

    @property
    def score(self) -> np.ndarray:
        return self.state.score[: len(self.component)].astype(float)

    def evidence(self, spread: float) -> priors.ItemEvidence:
        """The posterior with the prior divided out."""
        size, prior = len(self.component), self.prior_sd**-2
        compared = self.counts.by_item(self.counts.weight, size) > 0
        precision = np.where(compared, np.maximum(1 / self.state.variance[:size] - prior, 1e-6), 0)
        own = self.score + (self.score - self.prior_mean) * prior / np.maximum(precision, 1e-6)
        return priors.ItemEvidence(own * compared, precision, self.component, spread)


def fit_crowd(
    counts: PairCounts,
    row: np.ndarray,
    shared: SharedMatchups,
    *,
    voice: np.ndarray,
    gold: np.ndarray,
    features: np.ndarray | None,
    has_features: np.ndarray,
) -> CrowdFit:
    """Fits pooled `counts`. This batch's answers lie in their rows `row [N]`, and are not yet in
    `counts.counted`; `shared` describes them. `voice [M]` is that of `Groups`."""
    num_annotators, opinions = len(voice), Opinions.of(counts, voice)
    size, is_crowd = len(gold), counts.annotator != EXPERT
    padded, component = counts.padded(size, num_annotators), connected(*counts[:2], size)
    is_expert = np.arange(padded.num_annotators) == num_annotators

    def discounted(correlation: ErrorCorrelations) -> tuple[PairCounts, PairCounts]:
        new = np.bincount(row, shared.counted(correlation.matchup), len(is_crowd))
        once = counts.counted + new
        twice = once * opinions.share(once, correlation.taste)
        return counts._replace(counted=twice), counts._replace(counted=once)

    design = Design.of(discounted(ErrorCorrelations())[0], component)

    def solve(
        start: Any,
        correlation: ErrorCorrelations,
        mean: np.ndarray,
        sd: np.ndarray,
        *,
        expert: bool,
    ) -> CrowdFit:
        rows = discounted(correlation)
        share = rows[0].counted / counts.weight * (is_crowd | expert)
        options = {
            "share": pad_rows(share.astype(np.float32), len(padded.weight)),
            "component": pad_rows(component, padded.num_items),
            "is_measured": pad_rows(design.is_measured, padded.num_items),
            "is_confounded": np.bool_(design.is_confounded),
            "prior_mean": pad_rows(mean.astype(np.float32), padded.num_items),
            "prior_sd": pad_rows(sd.astype(np.float32), padded.num_items, np.nan),
        }
        found = _solve(padded, options | {"is_expert": is_expert, "start": start})
        solution, terms = jax.device_get(found)
        residual, curvature = (each[: len(share)].astype(float) for each in terms)
        prior = mean, np.where(np.isnan(sd), solution.value.spread, sd)
        fitted = solution.value, residual, curvature, component, *prior, bool(solution.converged)
        return CrowdFit._make((*rows, *fitted, correlation, design, False))

    mean, sd = np.zeros(size), np.full(size, np.nan)
    fit = solve(jax.device_get(_initial(padded)), ErrorCorrelations(), mean, sd, expert=False)
    for _ in range(_ROUNDS):
        correlation = _correlations(fit, row, shared, opinions)
        if abs(discounted(correlation)[0].counted.sum() / fit.counts.counted.sum() - 1) < 0.02:
            break
        fit = solve(fit.state, correlation, mean, sd, expert=False)

    ranked = priors.normal_scores(gold)
    is_reversed = _support(fit, ranked) < _REVERSED
    if is_reversed or not is_crowd.all():
        start = _turned(fit.state, is_expert) if is_reversed else fit.state
        fit = solve(start, fit.correlation, mean, sd, expert=True)

    spread = float(fit.state.spread)
    if features is not None:
        guess = priors.predicted(features, has_features, fit.evidence(spread))
        if np.nan_to_num(guess).any():
            mean, sd = np.nan_to_num(guess), np.where(has_features, np.nan, spread)
            fit = solve(fit.state, fit.correlation, mean, sd, expert=True)
    known = ~np.isnan(gold)
    for _ in range(2 if known.sum() > 1 else 0):  # Better skills then show the gold's worth better.
        evidence = fit.evidence(spread)
        slope, left = priors.regression(ranked, evidence)
        placed = known & (evidence.precision > 0)
        level = (fit.score - slope * ranked)[placed].mean() if placed.any() else 0.0
        mean = np.where(known, level + (slope or 1e-3) * ranked, mean)
        sd = np.where(known, left, sd)
        fit = solve(fit.state, fit.correlation, mean, sd, expert=True)
    return fit._replace(is_reversed=is_reversed)


def _correlations(
    fit: CrowdFit, row: np.ndarray, shared: SharedMatchups, opinions: Opinions
) -> ErrorCorrelations:
    c, state, matchup = fit.counts, fit.state, 0.0
    skill = state.skill.value[c.annotator].astype(float)
    pull, information = skill * fit.residual, skill**2 * fit.curvature
    # The prior holds the scores back, which leaves residuals of one sign that are no shared error.
    # They are taken off by a step towards the scores that the answers alone would give.
    size, counted = len(fit.component), c.counted * (c.annotator != EXPERT)
    free = 1 - 1 / np.bincount(fit.component)[fit.component]
    variance = free / (c.by_item(counted * information, size) + 1e-12)
    step = variance * c.by_item(counted * pull, size, sign=-1)
    if shared.others.any():
        own = pull - information * (step[c.left] - step[c.right])
        facing = np.where(c.left < c.right, own, -own)
        doubt = (variance[c.left] + variance[c.right]) * c.counted / fit.to_save.counted
        terms = facing[row], information[row], doubt[row]
        matchup = shared.correlation(*terms, fit.correlation.matchup)
    weight = fit.to_save.counted.copy()
    weight += np.bincount(
        row, shared.counted(matchup) - shared.counted(fit.correlation.matchup), len(weight)
    )
    return ErrorCorrelations(matchup, opinions.correlation(weight, pull, information))


def _support(fit: CrowdFit, ranked: np.ndarray) -> float:
    """The z-score of the agreement of the gold and the expert with the crowd's scores."""
    c = fit.counts.take(fit.counts.annotator == EXPERT)
    terms = (c.outcome - 0.5) * (fit.score[c.left] - fit.score[c.right])
    by_expert = c.weight @ terms / np.sqrt(c.weight @ terms**2 + 1e-12)
    by_gold = priors.agreement(ranked, fit.evidence(float(fit.state.spread)))
    return (by_expert + by_gold) / np.sqrt(2 if by_expert and by_gold else 1)


def _turned(state: Any, is_expert: np.ndarray) -> Any:
    """The same fit of the crowd, with the ranking upside down."""
    value = np.where(is_expert, state.skill.value, -state.skill.value)
    skill = state.skill._replace(value=value, mean=-state.skill.mean)
    return state._replace(score=-state.score, skill=skill)
