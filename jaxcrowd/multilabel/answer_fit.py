"""Fitting the model of `answer_model` by EM, with a Newton step for each kind of effect."""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from jax.ops import segment_sum

from jaxcrowd.annotations import Array
from jaxcrowd.multilabel import answer_model
from jaxcrowd.multilabel.answer_model import DESIGN, NUM_LEVELS, AnswerModel, log_rates
from jaxcrowd.multilabel.answer_sums import AnswerSums, added, exposures, factored
from jaxcrowd.multilabel.cells import Cells
from jaxcrowd.numerics.loop import Solution, iterate

# A level d steps from the truth has odds b ** d², and b is searched over this grid.
_ODDS = np.linspace(0.02, 0.6, 30)[:, None] ** np.arange(NUM_LEVELS) ** 2
_EMISSIONS = _ODDS / _ODDS.sum(axis=1, keepdims=True)
_PRIOR_EMISSION, _PRIOR_COUNT = _EMISSIONS[len(_EMISSIONS) // 2], 20.0

# The prior mean: nine clearly present labels in ten get a yes, and a tenth of the yeses are false.
_HIT, _FALSE_SHARE = np.log(-np.log(0.1)), 0.1
# The variances of effects: overall, annotator, class, link. Those of annotators and links are
# learned, with these as a prior. The others stay small, as they are confounded with the latent
# classes.
_VARIANCE = np.array([np.diag(v) for v in ([0.01, 0.001], [1, 0.25], [0.1, 0.01], [0.25, 0.06])])
_ANNOTATORS, _LINKS, _VARIANCE_WEIGHT = 1, 3, 4.0
_TOLERANCE = 2e-3  # On the root mean square change of the answers' log rates.


def fit_answers(
    cells: Cells,
    yes_rate: Array,
    prior: Array,
    *,
    num_annotators: int,
    history: AnswerSums | None = None,
    learn: bool = True,
) -> Solution[tuple[AnswerModel, AnswerSums]]:
    """Fits the annotators, and gives the sums that they were fitted to.

    The objective is the log-likelihood of these answers. With a `history` this is incremental EM
    (Neal and Hinton, 1998): earlier batches keep the posterior that they had.

    Args:
        cells: The answers.
        yes_rate: `[classes]`, the share of yeses.
        prior: `[items, classes]`, the chance of presence before the answers; 0 or 1 for gold.
        num_annotators: Static.
        history: The sums of earlier batches, over the links of `cells`.
        learn: Static. If false, the annotators are fitted to `history` alone.
    """
    State = tuple[AnswerModel, AnswerSums]
    known = None
    if history is not None:
        known = segment_sum(history.num_answers, cells.link_annotator, num_annotators) > 0
        if history.annotator_exposure is not None:
            known |= history.annotator_exposure[0] > 0

    def totals(model: AnswerModel) -> tuple[AnswerSums, jax.Array]:
        if not learn:
            assert history is not None
            return history, jnp.zeros(())
        batch, log_likelihood = _expect(model, cells, jnp.asarray(prior))
        return batch if history is None else added(batch, history, model), log_likelihood

    def step(state: State) -> tuple[State, jax.Array, jax.Array]:
        model, _ = state
        sums, log_likelihood = totals(model)
        new = _maximise(model, cells, sums, known)
        weight = sums.counts[1] + jnp.maximum(sums.counts[0], 0)
        moved = log_rates(new, cells) - log_rates(model, cells)
        change = jnp.sqrt(jnp.sum(weight * moved**2) / jnp.maximum(weight.sum(), 1))
        return (new, sums), log_likelihood, change

    sizes = (1, num_annotators, len(yes_rate), len(cells.link_class))
    model = AnswerModel(
        centre=jnp.stack([jnp.log(_FALSE_SHARE * yes_rate), jnp.full_like(yes_rate, _HIT)], axis=1),
        effects=tuple(jnp.zeros((size, 2)) for size in sizes),
        variance=jnp.asarray(_VARIANCE),
        emission=jnp.asarray([_PRIOR_EMISSION, _PRIOR_EMISSION[::-1]]),
    )
    nothing = jax.tree.map(jnp.zeros_like, jax.eval_shape(totals, model)[0])
    return iterate(step, (model, nothing), max_iterations=100, tolerance=_TOLERANCE)


def _posterior(
    likelihood: jax.Array, prior: jax.Array, counted: jax.Array, emission: Array
) -> tuple[jax.Array, jax.Array, jax.Array]:
    """For the counted cells: the posterior `[level, cells]`, the log-likelihood and distances."""
    chance, peak = answer_model.relative(likelihood)
    if_absent, if_present = (answer_model.over_levels(chance, weights) for weights in emission)
    total = if_absent * (1 - prior) + if_present * prior
    weights = emission[0][:, None] * (1 - prior) + emission[1][:, None] * prior
    scale = counted / total
    absent, present = (chance @ jnp.column_stack([scale * (1 - prior), scale * prior])).T * emission
    log_likelihood = jnp.sum(counted * (jnp.log(total) + peak))
    return chance * weights * scale, log_likelihood, absent + present[::-1]


def _expect(model: AnswerModel, cells: Cells, prior: jax.Array) -> tuple[AnswerSums, jax.Array]:
    likelihood, all_noes = answer_model.cell_likelihood(model, cells, len(prior))
    cell_prior, real = prior[cells.cell_item, cells.cell_class], cells.cell_item < len(prior)
    listed = _posterior(likelihood, cell_prior, jnp.asarray(real), model.emission)
    counts = segment_sum(listed[0].T[cells.entry_cell], cells.entry_slot, 2 * len(cells.link_class))
    counts = jnp.moveaxis(counts.reshape(-1, 2, NUM_LEVELS), 0, -1)
    if cells.pair_item is None:
        return AnswerSums(listed[2], counts), listed[1]

    # Every cell is taken as if nobody had ticked it; the ticked ones start with the difference.
    annotators, items, classes = answer_model.rate_factors(model, cells, len(prior))
    unticked = _posterior(all_noes, cell_prior, jnp.asarray(real), model.emission)
    level, log_likelihood, distances = jax.tree.map(jnp.subtract, listed, unticked)
    of_items = segment_sum((level * classes[:, cells.cell_class]).T, cells.cell_item, len(prior))
    by_cell = (level * items[:, cells.cell_item]).T
    of_classes = segment_sum(by_cell, cells.cell_class, prior.shape[1])
    size = answer_model.block_size(*prior.shape)

    def add_block(index: jax.Array, sums: tuple[jax.Array, ...]) -> tuple[jax.Array, ...]:
        rows = index * size + jnp.arange(size)
        rates = items.at[:, rows].get(mode="fill", fill_value=0)[:, :, None]
        likelihood = (-rates * classes[:, None]).reshape(NUM_LEVELS, -1)
        counted = likelihood[0] < 0
        level, *more = _posterior(likelihood, prior[rows].ravel(), counted, model.emission)
        level = level.reshape(NUM_LEVELS, size, -1)
        return (
            sums[0].at[rows].add((level * classes[:, None]).sum(axis=2).T),
            sums[1] + (level * rates).sum(axis=1),
            sums[2] + more[0],
            sums[3] + more[1],
        )

    sums = (of_items, of_classes.T, log_likelihood, distances)
    of_items, of_classes, log_likelihood, distances = jax.lax.fori_loop(
        0, -(-len(prior) // size), add_block, sums
    )
    assert cells.pair_annotator is not None
    of_annotators = segment_sum(of_items[cells.pair_item], cells.pair_annotator, len(annotators.T))
    exposure = annotators * of_annotators.T, classes * of_classes
    counts = jnp.stack([-counts[1], counts[1]])
    return AnswerSums(distances, counts, *factored(exposure, model)), log_likelihood


def _maximise(
    model: AnswerModel, cells: Cells, sums: AnswerSums, known: jax.Array | None
) -> AnswerModel:
    """`known` marks the annotators of earlier batches, whose mean is the prior of the others."""
    (noes, yeses), log_rate = sums.counts, log_rates(model, cells)
    links = jnp.arange(len(cells.link_class))
    groups = (jnp.zeros_like(links), cells.link_annotator, cells.link_class, links)
    effects, variance = list(model.effects), jnp.asarray(model.variance)
    of_kinds = [jnp.zeros((NUM_LEVELS, 1))] * len(groups)
    if sums.annotator_exposure is not None or cells.pair_item is not None:
        # Links get no effect: their noes are unlisted.
        of_annotators, of_classes = exposures(sums, model)
        of_kinds = [of_classes.sum(axis=1, keepdims=True), of_annotators, of_classes]
    growth = jnp.ones((NUM_LEVELS, 1))
    for kind, exposure in enumerate(of_kinds):
        by_group = partial(segment_sum, segment_ids=groups[kind], num_segments=len(effects[kind]))
        rate, exposure = answer_model.clipped_rate(log_rate), exposure * growth
        yes_slope = rate / jnp.expm1(rate)
        against = jnp.maximum(by_group((noes * rate).T) + exposure.T, 0)
        slope = by_group((yeses * yes_slope).T) - against
        curvature = by_group((yeses * yes_slope * jnp.maximum(yes_slope + rate - 1, 0)).T) + against
        centred = effects[kind]
        if kind == _ANNOTATORS and known is not None:
            centred -= ~known[:, None] * (known @ centred / jnp.maximum(known.sum(), 1))
        step, covariance = _newton(centred, slope, curvature, variance[kind])
        effects[kind], moved = effects[kind] + step, (step @ DESIGN).T
        log_rate = log_rate + moved[:, groups[kind]]
        # The next kind's exposure has grown with this step; the mean growth stands in for it.
        after, before = (exposure * jnp.exp(moved)).sum(axis=1), exposure.sum(axis=1)
        growth = growth * ((after + 1e-9) / (before + 1e-9))[:, None]
        if kind in (_ANNOTATORS, _LINKS):
            seen = (curvature.sum(axis=1) > 0).astype(float)
            moments = effects[kind][:, :, None] * effects[kind][:, None] + covariance
            total = jnp.tensordot(seen, moments, 1) + _VARIANCE_WEIGHT * _VARIANCE[kind]
            variance = variance.at[kind].set(total / (seen.sum() + _VARIANCE_WEIGHT))
    distances = sums.distances + _PRIOR_COUNT * _PRIOR_EMISSION
    emission = jnp.asarray(_EMISSIONS)[jnp.argmax(jnp.log(_EMISSIONS) @ distances)]
    emission = jnp.stack([emission, emission[::-1]])
    return AnswerModel(model.centre, tuple(effects), variance, emission)


def _newton(
    effect: Array, slope: jax.Array, curvature: jax.Array, variance: jax.Array
) -> tuple[jax.Array, jax.Array]:
    """A bounded Newton step under a zero-mean normal prior, and the posterior covariance."""
    precision = _inverse(variance)
    hessian = jnp.tensordot(curvature, DESIGN.T[:, :, None] * DESIGN.T[:, None], 1)
    covariance = _inverse(hessian + precision)
    step = (covariance * (slope @ DESIGN.T - effect @ precision)[:, None]).sum(axis=-1)
    return step / jnp.maximum(jnp.abs(step).max(axis=1, keepdims=True), 1), covariance


def _inverse(matrix: jax.Array) -> jax.Array:
    """Of symmetric 2 x 2 matrices, without a LAPACK call for each."""
    determinant = matrix[..., 0, 0] * matrix[..., 1, 1] - matrix[..., 0, 1] ** 2
    return matrix[..., ::-1, ::-1] * np.array([[1, -1], [-1, 1]]) / determinant[..., None, None]
