"""Stacking: a softmax regression, fitted to gold, on models' predictions and annotators' votes."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax.flatten_util import ravel_pytree
from jax.scipy.sparse.linalg import cg

from jaxcrowd.annotations import Annotations, Array
from jaxcrowd.constants import CONSTANTS, Constants
from jaxcrowd.numerics import iterate

_FOLDS = 5


class Stack(NamedTuple):
    """A number for each model `[J]`, class `[K]` and annotator `[M]`. Zeros change nothing."""

    models: Array
    classes: Array
    annotators: Array


def logits(
    stack: Stack, predictions: jax.Array, annotations: Annotations, floor: float
) -> jax.Array:
    """`[I, K]`, from the models' probabilities `[J, I, K]`.

    The first model is the one to improve on, and its weight sets the confidence. The weight of
    another moves the result from the first towards that one.
    """
    covariates, item, label = _covariates(predictions, floor), annotations.item, annotations.label
    scores = covariates[0] + (stack.models[:, None, None] * covariates).sum(0) + stack.classes
    return scores.at[item, label].add(stack.annotators[annotations.annotator] * _scale(annotations))


def fit_calibrated(
    predictions: jax.Array,
    annotations: Annotations,
    gold: jax.Array,
    weights: jax.Array,
    earlier: tuple[Stack, Stack],
    constants: Constants = CONSTANTS,
) -> tuple[Stack, Stack]:
    """`fit`, with its logits scaled down as far as cross-validation asks. No label changes."""
    fold = jnp.arange(len(gold)) % _FOLDS

    def fit_without(held: jax.Array) -> tuple[tuple[Stack, Stack], jax.Array]:
        fitted = fit(predictions, annotations, gold, weights * (fold != held), earlier, constants)
        scores = logits(fitted[0], predictions, annotations, constants.gold_floor)
        return fitted, scores * (fold == held)[:, None]

    # The last fit leaves nothing out.
    fits, held_out = jax.lax.map(fit_without, jnp.arange(_FOLDS + 1))
    stack, precision = jax.tree.map(lambda each: each[-1], fits)
    scales, scores = jnp.linspace(0.02, 1, 50), held_out.sum(0)
    losses = jax.lax.map(lambda scale: weights @ _surprise(scale * scores, gold), scales)
    # The earlier batches' gold vouches for the scale of 1, as much as for the first weight.
    losses += (earlier[1].models[0] + constants.gold_prior**-2) * (scales - 1) ** 2 / 2
    scale = scales[losses.argmin()]
    stack = jax.tree.map(lambda each: scale * each, stack)
    return stack._replace(models=jnp.asarray(stack.models).at[0].add(scale - 1)), precision


def fit(
    predictions: jax.Array,
    annotations: Annotations,
    gold: jax.Array,
    weights: jax.Array,
    earlier: tuple[Stack, Stack],
    constants: Constants = CONSTANTS,
) -> tuple[Stack, Stack]:
    """The weights of highest posterior density, and the precision that gold has given each.

    Args:
        predictions: `[J, I, K]`, none of which has seen its own item's `gold [I]`.
        weights: `[I]`, how much each item counts; 0 on padding.
        earlier: What this returned for the earlier batches, or zeros. It is the prior.
    """
    (centre, unravel), (learned, _) = map(ravel_pytree, earlier)
    precision = learned + constants.gold_prior**-2

    def scores(flat: jax.Array) -> jax.Array:
        return logits(unravel(flat), predictions, annotations, constants.gold_floor)

    def loss(flat: jax.Array) -> jax.Array:
        return weights @ _surprise(scores(flat), gold) + precision @ (flat - centre) ** 2 / 2

    def curvature(flat: jax.Array) -> jax.Array:
        """The diagonal of the likelihood's Hessian."""
        p, x = jax.nn.softmax(scores(flat)), _covariates(predictions, constants.gold_floor)
        spread = weights[:, None] * p * (1 - p)
        models = (p * (x - (p * x).sum(2, keepdims=True)) ** 2).sum(2) @ weights
        votes = spread[annotations.item, annotations.label] * _scale(annotations) ** 2
        annotators = jnp.zeros(annotations.num_annotators).at[annotations.annotator].add(votes)
        return jnp.concatenate([models, spread.sum(0), annotators])

    def newton_step(flat: jax.Array) -> tuple[jax.Array, jax.Array, jax.Array]:
        gradient, hessian_fn = jax.linearize(jax.grad(loss), flat)
        diagonal = precision + curvature(flat)
        move = cg(hessian_fn, -gradient, maxiter=50, M=lambda v: v / diagonal)[0]
        trials = flat + 0.5 ** jnp.arange(8)[:, None] * move
        losses = jax.lax.map(loss, trials)
        # Near the optimum the losses differ by rounding alone, so a tie goes to the longest step.
        new = trials[jnp.argmax(losses <= losses.min() * (1 + 1e-5))]
        return new, losses.min(), jnp.abs(new - flat).max()

    best = iterate(newton_step, centre, max_iterations=30, tolerance=1e-4).value
    return unravel(best), unravel(learned + curvature(best))


def _surprise(scores: jax.Array, gold: jax.Array) -> jax.Array:
    return -(jax.nn.one_hot(gold, scores.shape[1]) * jax.nn.log_softmax(scores)).sum(1)


def _covariates(predictions: jax.Array, floor: float) -> jax.Array:
    logs = jnp.log(predictions + floor / predictions.shape[2])
    return logs.at[1:].add(-logs[0])


def _scale(a: Annotations) -> jax.Array:
    """`[N]`: the worth of each vote, so that an item's add up to those of ten; 0 on padding."""
    real = (a.label >= 0) * 1.0
    sizes = jnp.zeros(a.num_items).at[a.item].add(real)
    return real / jnp.sqrt(jnp.maximum(sizes / 10, 1))[a.item]
