"""The default model: Bradley-Terry with ties, and each annotator's skill and bias for a side."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax.typing import ArrayLike

from jaxcrowd.annotations import Array, Comparisons
from jaxcrowd.numerics.loop import Solution, iterate
from jaxcrowd.pairwise.newton import by_item, levelled, newton_step

# Each learned spread starts from a typical value, which counts as so many items or annotators.
_SCORE_SPREAD, _SCORE_COUNT = 1.0, 1.0
_TRAIT_SPREAD, _TRAIT_COUNT = 0.5, 3.0
_MAX_SKILL_SPREAD = 2.0
SHARED_BIAS_SD, _SHARED_SKILL_SD, _SHARED_TIE_SD = 1.0, 0.5, 5.0
_EXPERT_SKILL, _EXPERT_SD, _LEAST_EXPERT_SKILL = 4.0, 4.0, 2.0
_MAX_LEVERAGE = 0.25  # The correction is of first order; beyond this, spreads would run away.
_NODES = ((-(3**0.5), 1 / 6), (0.0, 2 / 3), (3**0.5, 1 / 6))  # Gauss-Hermite.


class Trait(NamedTuple):
    """Each annotator's `value [M]` with its `variance [M]`, and the crowd's `mean` and `spread`."""

    value: jax.Array
    variance: jax.Array
    mean: jax.Array
    spread: jax.Array


class CrowdScores(NamedTuple):
    """What `crowd_bradley_terry` learns.

    Attributes:
        score: `[I]`.
        variance: `[I]`, of each score were the others known: less than its whole uncertainty.
        spread: The standard deviation of the scores' prior.
        skill: What the annotator multiplies a difference of scores by.
        bias: What they add for the left.
        tie: Their logit of a tie.
    """

    score: jax.Array
    variance: jax.Array
    spread: jax.Array
    skill: Trait
    bias: Trait
    tie: Trait


def crowd_bradley_terry(
    comparisons: Comparisons,
    *,
    share: Array | None = None,
    component: Array | None = None,
    is_expert: Array | None = None,
    is_measured: Array | None = None,
    is_confounded: ArrayLike = False,
    prior_mean: Array | None = None,
    prior_sd: Array | None = None,
    start: CrowdScores | None = None,
    max_iterations: int = 200,
    tolerance: ArrayLike = 3e-3,
) -> Solution[CrowdScores]:
    """Scores and annotators, by variational Bayes with learned normal priors.

    With `z = skill * (s[left] - s[right]) + bias`, an annotator's logits for left, a tie and right
    are `z / 2`, `tie` and `-z / 2` (Davidson's ties). The average answer's skill is held at 1.
    Each update averages over the uncertainty of the rest, so that nobody earns skill by agreeing
    with scores that their own answers made. The objective is minus the squared residuals.

    Args:
        comparisons: Their matchups are not read; see `share`.
        share: `[N]`, the part of its weight that an answer has in the scores, where answers err
            together. It tells of its annotator in full.
        component: `[I]`, codes below I for the connected groups; by default one.
        is_expert: `[M]` bool, who is known to be very skilled and to favour no side.
        is_measured: `[I]` bool, as in `Design`; all by default. The other items teach nothing of
            the scores' spread, nor of skills unless they have a `prior_mean`.
        is_confounded: As in `Design`. If so, the average answer's bias is held at 0.
        prior_mean: `[I]`, 0 by default.
        prior_sd: `[I]`; where it is NaN, as by default, one value is learned.
        start: An earlier solution. If its skills are negative on average, they stay so.
        max_iterations: Static.
        tolerance: On the largest change of a score or skill, in standard errors.

    >>> left, right, who = [0, 1, 0] * 30, [1, 2, 2] * 30, [0] * 30 + [1] * 30 + [2] * 30
    >>> won = [1] * 60 + [0] * 30
    >>> job = Comparisons.from_outcomes(left, right, won, annotator=who, has_sides=False)
    >>> fit = crowd_bradley_terry(job).value
    >>> jnp.argsort(-fit.score).tolist(), (fit.skill.value > 0).tolist()
    ([0, 1, 2], [True, True, False])
    """
    c = comparisons
    weight, sided = jnp.asarray(c.weight), jnp.asarray(c.has_sides)
    counted = weight if share is None else weight * share
    expert = jnp.zeros(c.num_annotators, bool) if is_expert is None else is_expert
    sided &= ~jnp.asarray(expert)[c.annotator]
    centre = jnp.zeros(c.num_items) if prior_mean is None else jnp.asarray(prior_mean)
    given = jnp.full(c.num_items, jnp.nan) if prior_sd is None else prior_sd
    group = jnp.zeros(c.num_items, int) if component is None else component
    compared = (by_item(c, weight, weight) > 0).astype(weight.dtype)
    # Comparisons leave a group's level open, so n items have n - 1 degrees of freedom.
    free = 1 - 1 / jnp.maximum(jax.ops.segment_sum(compared, group, c.num_items)[group], 2)
    measured = jnp.ones(c.num_items, bool) if is_measured is None else jnp.asarray(is_measured)
    placed = measured | (centre != 0)
    tests_skill = placed[c.left] & placed[c.right]
    loads = jax.ops.segment_sum(
        jnp.stack([counted, counted * sided], 1), c.annotator, c.num_annotators
    ).T * ~jnp.asarray(expert)
    load, side_load = loads / (loads.sum(1, keepdims=True) + 1e-30)
    first = initial_scores(c) if start is None else start
    direction = jnp.where(jnp.sum(load * first.skill.value) < 0, -1.0, 1.0)

    def update_scores(fit: CrowdScores) -> CrowdScores:
        e, skill = expectations(c, fit, sided), fit.skill.value[c.annotator]
        doubt = fit.skill.variance[c.annotator]
        pull = counted * (skill * e.residual - e.curvature * doubt * e.gap)
        link, side = counted * e.curvature * (skill**2 + doubt), counted * e.curvature * sided
        told = counted * e.on_score * skill**2
        sums = by_item(
            c,
            jnp.stack([pull, link, side * skill, told], 1),
            jnp.stack([-pull, link, -side * skill, told], 1),
        )
        precision = jnp.where(jnp.isnan(given), fit.spread, given) ** -2
        gradient = sums[:, 0] - precision * (fit.score - centre)
        # If some items keep to one side, their scores and the shared bias must move together.
        side_sd = jnp.where(is_confounded, 0, jax.lax.rsqrt(side.sum() + SHARED_BIAS_SD**-2))
        profiled, diagonal = sums[:, 2] * side_sd, sums[:, 1] * (1 + 1e-5) + precision
        step = newton_step(c, gradient, link, diagonal, profiled)
        step /= jnp.maximum(1, jnp.abs(step).max() / 2)
        shift = -jnp.sum(profiled * step) * side_sd
        score = centre + levelled(fit.score + step - centre, precision, group, compared)
        variance = 1 / (sums[:, 3] / free + precision)
        learned = compared * measured * jnp.isnan(given)
        squares = jnp.sum(learned * (score - centre) ** 2) + _SCORE_COUNT * _SCORE_SPREAD**2
        spread = jnp.sqrt(
            squares / (jnp.sum(learned * free * (1 - precision * variance)) + _SCORE_COUNT)
        )
        # Undamped, the score and the variance of an item that never loses chase each other.
        variance = jnp.where(fit.variance > 0, (fit.variance + variance) / 2, variance)
        bias = fit.bias._replace(value=fit.bias.value + shift, mean=fit.bias.mean + shift)
        return fit._replace(score=score, variance=variance, spread=spread, bias=bias)

    def update_annotators(fit: CrowdScores) -> tuple[CrowdScores, jax.Array]:
        e, own_skill = expectations(c, fit, sided), fit.skill.value[c.annotator]
        terms = (
            tests_skill * (e.residual * e.gap - e.curvature * own_skill * e.doubt),
            tests_skill * e.curvature * (e.gap**2 + e.doubt),
            tests_skill * e.on_skill * e.gap_without**2,
            e.residual * sided,
            e.curvature * sided,
            e.on_bias * sided,
            (c.outcome == 0.5) - e.tie,
            e.tie * (1 - e.tie),
        )
        sums = jax.ops.segment_sum(
            weight[:, None] * jnp.stack(terms, 1), c.annotator, c.num_annotators
        ).T
        skill = _pooled(fit.skill, sums[:3] * ~expert, direction, _SHARED_SKILL_SD)
        skill = _averaging(skill, load, direction)
        own = 1 / (sums[1] + _EXPERT_SD**-2)
        step = own * (sums[0] + (_EXPERT_SKILL - fit.skill.value) / _EXPERT_SD**2)
        high = jnp.maximum(fit.skill.value + jnp.clip(step, -1, 1), _LEAST_EXPERT_SKILL)
        skill = skill._replace(
            value=jnp.where(expert, high, skill.value),
            variance=jnp.where(expert, 0, skill.variance),
            spread=jnp.minimum(skill.spread, _MAX_SKILL_SPREAD),
        )
        bias = _pooled(fit.bias, sums[3:6], 0.0, jnp.where(is_confounded, 1e-3, SHARED_BIAS_SD))
        bias = _averaging(bias, jnp.where(is_confounded, side_load, 0), 0.0)
        ties = _pooled(fit.tie, sums[jnp.array([6, 7, 7])], 0.0, _SHARED_TIE_SD)
        return fit._replace(skill=skill, bias=bias, tie=ties), -jnp.sum(weight * e.residual**2)

    def advance(old: CrowdScores) -> tuple[CrowdScores, jax.Array, jax.Array]:
        new, objective = update_annotators(update_scores(old))
        moved = [
            jnp.max(jnp.abs(after - before) * jax.lax.rsqrt(variance + 1e-4))
            for before, after, variance in (
                (old.score, new.score, new.variance),
                (old.skill.value, new.skill.value, new.skill.variance + expert),
                (old.bias.value, new.bias.value, new.bias.variance),
            )
        ]
        return new, objective, jnp.max(jnp.stack(moved))

    return iterate(advance, first, max_iterations=max_iterations, tolerance=tolerance)


def initial_scores(c: Comparisons) -> CrowdScores:
    """Equal items, and average annotators who tie as often as the crowd does."""
    ties = jnp.sum(c.weight * (c.outcome == 0.5))
    tie = jnp.log(2 * (ties + 0.1) / (jnp.sum(c.weight) - ties + 0.1))
    zeros, one = jnp.zeros(c.num_annotators), jnp.ones(())
    traits = (Trait(zeros + mean, zeros, one * mean, one * _TRAIT_SPREAD) for mean in (1, 0, tie))
    return CrowdScores(jnp.zeros(c.num_items), jnp.zeros(c.num_items), one * _SCORE_SPREAD, *traits)


class AnswerTerms(NamedTuple):
    """`[N]` each, for an answer of weight 1.

    Attributes:
        gap: The left's score less the right's.
        gap_without: The same, had this answer not been given.
        doubt: The gap's variance.
        residual: The outcome less its expectation.
        curvature: The outcome's variance, which is what it tells of `z`.
        on_score: What it tells of `z` for an item's score, given how unsure all else is; likewise
            `on_skill` and `on_bias`.
        tie: The chance of a tie.
    """

    gap: jax.Array
    gap_without: jax.Array
    doubt: jax.Array
    residual: jax.Array
    curvature: jax.Array
    on_score: jax.Array
    on_skill: jax.Array
    on_bias: jax.Array
    tie: jax.Array


def expectations(c: Comparisons, fit: CrowdScores, sided: Array) -> AnswerTerms:
    """Each answer's terms, averaged over the posterior."""
    gap = fit.score[c.left] - fit.score[c.right]
    doubt = fit.variance[c.left] + fit.variance[c.right]
    skill, skill_variance, bias, bias_variance, odds = (
        each[c.annotator] for each in (*fit.skill[:2], *fit.bias[:2], jnp.exp(fit.tie.value))
    )
    z = skill * gap + sided * bias
    parts = skill**2 * doubt / 2, skill_variance * gap**2, sided * bias_variance
    variance = 2 * parts[0] + parts[1] + parts[2] + skill_variance * doubt
    sd = jnp.sqrt(variance)
    lead = curvature = tie = jnp.zeros_like(z)
    for node, mass in _NODES:
        left = jnp.exp(jnp.clip(z + node * sd, -30, 30) / 2)
        right = 1 / left
        scale = 1 / (left + right + odds)
        lead += mass * (left - right) * scale
        curvature += mass * (1 + odds * (left + right) / 4) * scale**2
        tie += mass * odds * scale
    residual = c.outcome - (1 + lead) / 2
    told = (
        curvature / (1 + jnp.minimum(curvature * (variance - part), _MAX_LEVERAGE))
        for part in parts
    )
    return AnswerTerms._make(
        (gap, gap - doubt * skill * residual, doubt, residual, curvature, *told, tie)
    )


def _pooled(trait: Trait, sums: jax.Array, centre: ArrayLike, centre_sd: ArrayLike) -> Trait:
    """A Newton step for the annotators and their mean together, then MacKay's for their spread.

    `sums [3, M]` are the gradient; the curvature, which sets the step; and the information, which
    is less, and sets the variances.
    """
    gradient, curvature, information = sums
    precision = trait.spread**-2
    variance = 1 / (curvature + precision)
    own = curvature * variance  # How much of each value its own answers decide.
    pull = jnp.sum(variance * (gradient + curvature * (trait.value - trait.mean))) * precision
    bend = jnp.sum(own) * precision + centre_sd**-2
    mean = trait.mean + jnp.clip((pull + (centre - trait.mean) / centre_sd**2) / bend, -1, 1)
    value = trait.value + jnp.clip(variance * (gradient + precision * (mean - trait.value)), -1, 1)
    squares = jnp.sum((curvature > 0) * (value - mean) ** 2) + _TRAIT_COUNT * _TRAIT_SPREAD**2
    variance = 1 / (information + precision)
    freedom = jnp.sum(information * variance) + _TRAIT_COUNT
    return Trait(value, variance, mean, jnp.sqrt(squares / freedom))


def _averaging(trait: Trait, load: jax.Array, target: ArrayLike) -> Trait:
    """`trait`, given that its average by `load [M]` is `target`. The skills' sets the scale."""
    covariance = load * trait.variance
    gain = covariance / (jnp.sum(load * covariance) + 1e-30)
    value = trait.value + gain * (target - jnp.sum(load * trait.value))
    return trait._replace(value=value, variance=jnp.maximum(trait.variance - gain * covariance, 0))
