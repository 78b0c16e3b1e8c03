"""Stacking: a softmax regression, fitted to gold, on models' predictions and annotators' votes."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax.flatten_util import ravel_pytree
from jax.scipy.sparse.linalg import cg

from jaxcrowd.annotations import Annotations, Array
from jaxcrowd.constants import CONSTANTS, Constants
from jaxcrowd.numerics import iterate

NUM_FOLDS = 10


class Stack(NamedTuple):
    """A number for each covariate, class and annotator. Zeros change nothing."""

    models: Array
    classes: Array
    annotators: Array


def covariates(predictions: jax.Array, tilt: jax.Array, floor: float) -> jax.Array:
    """`[J + 1, I, K]`, from the models' probabilities `[J, I, K]` and the features' log-odds.

    The first model is the one to improve on, and its weight sets the confidence. The weight of
    another moves the result from the first towards that one.
    """
    logs = jnp.log(predictions + floor / predictions.shape[2])
    return jnp.concatenate([logs[:1], logs[1:] - logs[0], tilt[None]])


def logits(stack: Stack, x: jax.Array, annotations: Annotations) -> jax.Array:
    """`[I, K]`, from the `covariates`. The first and the last start with a weight of 1."""
    scores = x[0] + x[-1] + jnp.einsum("j,jik->ik", stack.models, x, precision="highest")
    votes = stack.annotators[annotations.annotator] * _scale(annotations)
    return (scores + stack.classes).at[annotations.item, annotations.label].add(votes)


def no_surer(stack: Stack, x: jax.Array, annotations: Annotations) -> Stack:
    """`stack`, scaled down until the answered items' mean confidence is that of zeros at most."""
    answered = jnp.zeros(annotations.num_items).at[annotations.item].max(annotations.label >= 0)

    def confidence(scores: jax.Array) -> jax.Array:
        return answered @ jax.nn.softmax(scores).max(1)

    scales, scores = 0.9 ** jnp.arange(24), logits(stack, x, annotations)
    too_sure = jax.lax.map(lambda s: confidence(s * scores), scales) > confidence(x[0] + x[-1])
    scale = 0.9 ** too_sure.sum()
    models, classes, annotators = (scale * jnp.asarray(each) for each in stack)
    return Stack(models.at[jnp.array([0, -1])].add(scale - 1), classes, annotators)


def fit(
    x: jax.Array,
    annotations: Annotations,
    gold: jax.Array,
    weights: jax.Array,
    earlier: tuple[Stack, Stack],
    constants: Constants = CONSTANTS,
) -> tuple[Stack, Stack]:
    """The weights of highest posterior density, and the precision that gold has given each.

    Args:
        x: The `covariates`, none of which has seen its own item's `gold [I]`.
        weights: `[I]`, how much each item counts; 0 on padding.
        earlier: What this returned for the earlier batches, or zeros. It is the prior.
    """
    (centre, unravel), (learned, _) = map(ravel_pytree, earlier)
    precision = learned + constants.gold_prior**-2
    truth = jax.nn.one_hot(gold, annotations.num_classes)

    def scores(flat: jax.Array) -> jax.Array:
        return logits(unravel(flat), x, annotations)

    def loss(flat: jax.Array) -> jax.Array:
        surprise = -(truth * jax.nn.log_softmax(scores(flat))).sum(1)
        return weights @ surprise + precision @ (flat - centre) ** 2 / 2

    def curvature(flat: jax.Array) -> jax.Array:
        """The diagonal of the likelihood's Hessian."""
        p = jax.nn.softmax(scores(flat))
        spread = weights[:, None] * p * (1 - p)
        models = (p * (x - (p * x).sum(2, keepdims=True)) ** 2).sum(2) @ weights
        votes = spread[annotations.item, annotations.label] * _scale(annotations) ** 2
        annotators = jnp.zeros(annotations.num_annotators).at[annotations.annotator].add(votes)
        return jnp.concatenate([models, spread.sum(0), annotators])

    def newton_step(flat: jax.Array) -> tuple[jax.Array, jax.Array, jax.Array]:
        gradient, hessian_fn = jax.linearize(jax.grad(loss), flat)
        diagonal = precision + curvature(flat)
        move = cg(hessian_fn, -gradient, tol=1e-2, maxiter=30, M=lambda v: v / diagonal)[0]
        trials = flat + 0.5 ** jnp.arange(8)[:, None] * move
        losses = jax.lax.map(loss, trials)
        # Near the optimum the losses differ by rounding alone, so a tie goes to the longest step.
        new = trials[jnp.argmax(losses <= losses.min() * (1 + 1e-5))]
        return new, losses.min(), jnp.abs(new - flat).max()

    best = iterate(newton_step, centre, max_iterations=20, tolerance=1e-3).value
    return unravel(best), unravel(learned + curvature(best))


def cross_fit(
    x: jax.Array,
    annotations: Annotations,
    gold: jax.Array,
    weights: jax.Array,
    earlier: tuple[Stack, Stack],
    constants: Constants = CONSTANTS,
) -> jax.Array:
    """Probabilities `[I, K]`, each from a `fit` that left out the item's fold."""
    fold = jnp.arange(len(gold)) % NUM_FOLDS

    def predict(left_out: jax.Array) -> jax.Array:
        stack, _ = fit(x, annotations, gold, weights * (fold != left_out), earlier, constants)
        return jax.nn.softmax(logits(stack, x, annotations))

    return jax.vmap(predict)(jnp.arange(NUM_FOLDS))[fold, jnp.arange(len(gold))]


def _scale(a: Annotations) -> jax.Array:
    """`[N]`: the worth of each vote, so that an item's add up to those of ten; 0 on padding."""
    real = (a.label >= 0) * 1.0
    sizes = jnp.zeros(a.num_items).at[a.item].add(real)
    return real / jnp.sqrt(jnp.maximum(sizes / 10, 1))[a.item]
