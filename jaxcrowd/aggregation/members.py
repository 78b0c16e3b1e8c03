"""The simple models that `auto` averages, and their leave-one-out evidence."""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp

from jaxcrowd.aggregation import sums
from jaxcrowd.aggregation.consensus import Statistics, combine, mean_change, posterior, shares
from jaxcrowd.annotations import Annotations, Array
from jaxcrowd.constants import Constants
from jaxcrowd.numerics import iterate

_MAX_ITERATIONS, _TOLERANCE = 100, 1e-4
_LEAST = 1e-7  # Of a probability: one less it is still below 1 in float32.


class FitData(NamedTuple):
    """What every member is fitted to.

    Attributes:
        annotations: The answers.
        sizes: `[I]`, the number of answers.
        checked: `[I]`, 1 for an item that teaches: other answers or features check it.
        answers: `[M]`, the number on checked items, in this batch and the earlier ones.
        gold: `[I]`, the known class or -1; or None.
        tilt: `[I, K]`, what features add to the log prior; or 0.
        learn: Static. Whether this batch is among those that the statistics count.
    """

    annotations: Annotations
    sizes: jax.Array
    checked: jax.Array
    answers: jax.Array
    gold: jax.Array | None
    tilt: jax.Array
    learn: bool


class MemberFit(NamedTuple):
    """A fitted model.

    Attributes:
        scores: `[I, K]`, the log prior and log-likelihood, from the counts of the other items.
        fit: `[M]`, the log-probability of the annotator's checked answers, each given the rest.
        probabilities: `[I, K]`, the posterior of EM.
        recall: `[M, K]`, the chance of a right answer on each class.
        statistics: The expected counts: `right [M]`, with a local prior `met [M, K]`, and with
            confusion matrices `counts [M, given, true]` alone.
    """

    scores: jax.Array
    fit: jax.Array
    probabilities: jax.Array
    recall: jax.Array
    statistics: Statistics


def vote(batch: FitData, kappa: jax.Array) -> MemberFit:
    """One accuracy for everybody, and equally likely classes."""
    a = batch.annotations
    accuracy = vote_accuracy(kappa, a.num_classes)
    scores, fit = _leave_one_out(batch, 0.0, lambda rows: coin(accuracy, rows.label, a.num_classes))
    recall = jnp.full((a.num_annotators, a.num_classes), accuracy)
    return MemberFit(scores, fit, posterior(scores + batch.tilt, batch.gold)[0], recall, {})


def learned(
    batch: FitData,
    start: jax.Array,
    history: Statistics | None,
    constants: Constants,
    *,
    local: bool,
    matrices: bool,
) -> MemberFit:
    """EM from the probabilities `start`, for one coin or with `matrices` for Dawid-Skene.

    Classes are equally likely or, if `local`, as frequent as in the items that the same annotators
    met. `matrices` need `local`.
    """
    a, strength = batch.annotations, constants.annotator_prior
    num_classes = a.num_classes

    def count(probabilities: jax.Array) -> Statistics:
        counted = probabilities * batch.checked[:, None]
        if matrices:
            return combine({"counts": sums.sum_to_cells(counted, a)}, history, batch.learn)
        found = {"right": sums.per_annotator(sums.at_label(counted, a.item, a), a)}
        if local:
            found["met"] = sums.sum_to_annotators(counted, a)
        return combine(found, history, batch.learn)

    def margins(statistics: Statistics) -> tuple[jax.Array, jax.Array]:
        if matrices:
            return jnp.einsum("mkk->m", statistics["counts"]), statistics["counts"].sum(1)
        return statistics["right"], statistics.get("met", jnp.zeros((1, num_classes)))

    def log_prior(met: jax.Array, own: jax.Array | None = None) -> jax.Array | float:
        """With `own [I, K]`, each item is taken out of its annotators' counts."""
        if not local:
            return 0.0
        overall = shares(met.sum(0) + 1)
        smoothed = met + constants.crowd_prior * overall
        scale = 1 / smoothed.sum(1, keepdims=True)
        mix = sums.sum_over_annotators(smoothed * scale, a)
        if own is not None:
            mix = jnp.maximum(mix - own * sums.sum_over_annotators(scale, a), 0)
        return jnp.log(shares(mix))

    def likelihood(statistics: Statistics) -> jax.Array:
        """`[M, given, true]` or, for one coin, `[M]`."""
        right, met = margins(statistics)
        accuracy = shrunk_accuracy(right, batch.answers, num_classes, constants)
        if not matrices:
            return accuracy
        base = coin(accuracy[:, None], jnp.arange(num_classes), num_classes)
        return (statistics["counts"] + strength * base) / (met[:, None] + strength)

    State = tuple[jax.Array, Statistics]

    def step(state: State) -> tuple[State, jax.Array, jax.Array]:
        old, statistics = state
        model = likelihood(statistics)
        if matrices:
            scores = sums.sum_to_items(jnp.log(model), a)
        else:
            scores = sums.votes(a, log_odds(model, num_classes)[a.annotator])
        scores += log_prior(margins(statistics)[1]) + batch.tilt
        new = posterior(scores, batch.gold)[0]
        return (new, count(new)), jnp.zeros(()), mean_change(new, old, batch.checked)

    state = start, count(start)
    solution = iterate(step, state, max_iterations=_MAX_ITERATIONS, tolerance=_TOLERANCE)
    probabilities, statistics = solution.value
    right, met = margins(statistics)
    counted = batch.checked * batch.learn
    own = probabilities * counted[:, None]
    crowd = crowd_accuracy(right, batch.answers, num_classes, constants)

    def without_own_item(rows: Annotations) -> jax.Array:
        who, mine = rows.annotator, sums.take(own, rows.item)
        hits = sums.take(right, who) - sums.at_label(own, rows.item, rows)
        total = sums.take(batch.answers, who) - sums.take(counted, rows.item)
        base = coin((hits + strength * crowd) / (total + strength), rows.label, num_classes)
        if not matrices:
            return base
        cells = sums.take(statistics["counts"].reshape(-1, num_classes), sums.cell(rows))
        rest = jnp.maximum(cells - mine, 0) + strength * base
        return rest / (jnp.maximum(sums.take(met, who) - mine, 0) + strength)

    prior = log_prior(met, own)
    scores, fit = _leave_one_out(batch, prior, without_own_item)
    if local:
        # The counts are of other items than these, whose classes may have other shares.
        apart = (batch.sizes > 0) * (1 - batch.checked * (history is None))
        shift = prior_shift(scores + batch.tilt, prior + batch.tilt, apart, constants)
        scores += apart[:, None] * shift
    model = likelihood(statistics)
    recall = jnp.einsum("mkk->mk", model) if matrices else jnp.tile(model[:, None], num_classes)
    return MemberFit(scores, fit, probabilities, recall, statistics)


def prior_shift(
    scores: jax.Array, log_prior: jax.Array, items: jax.Array, constants: Constants
) -> jax.Array:
    """`[K]`: what to add to the log prior of the `items [I]` so that it matches their posterior.

    This is EM for label shift, with pseudo-items that keep the mean prior.
    """
    usual = constants.crowd_prior * shares(items @ jax.nn.softmax(log_prior))

    def step(shift: jax.Array) -> tuple[jax.Array, jax.Array, jax.Array]:
        found, expected = (items @ jax.nn.softmax(each + shift) for each in (scores, log_prior))
        expected += constants.crowd_prior * shares(usual * jnp.exp(shift))
        move = jnp.log((found + usual) / expected)
        return shift + move, jnp.zeros(()), jnp.abs(move).max()

    return iterate(
        step, jnp.zeros_like(usual), max_iterations=_MAX_ITERATIONS, tolerance=1e-3
    ).value


def vote_accuracy(kappa: jax.Array, num_classes: int) -> jax.Array:
    """The accuracy at which independent annotators agree by `kappa` beyond chance."""
    return jnp.sqrt(kappa) + (1 - jnp.sqrt(kappa)) / num_classes


def modest_accuracy(num_classes: int) -> float:
    """Halfway between guessing and knowing: what is assumed of a crowd that nothing checks."""
    return (1 + 1 / num_classes) / 2


def crowd_accuracy(
    right: jax.Array, answers: jax.Array, num_classes: int, constants: Constants
) -> jax.Array:
    prior = constants.crowd_prior
    return (right.sum() + prior * modest_accuracy(num_classes)) / (answers.sum() + prior)


def shrunk_accuracy(
    right: jax.Array, answers: jax.Array, num_classes: int, constants: Constants
) -> jax.Array:
    """`[M]`, from each annotator's number of `answers` and of `right` ones."""
    strength = constants.annotator_prior
    crowd = crowd_accuracy(right, answers, num_classes, constants)
    return (right + strength * crowd) / (answers + strength)


def coin(accuracy: jax.Array | float, label: Array, num_classes: int) -> jax.Array:
    """`[..., true]`: the chance of `label` when errors are spread evenly."""
    right = jnp.clip(accuracy, _LEAST, 1 - _LEAST)[..., None]
    wrong = (1 - right) / max(num_classes - 1, 1)
    return jnp.where(label[..., None] == jnp.arange(num_classes), right, wrong)


def log_odds(accuracy: jax.Array, num_classes: int) -> jax.Array:
    """What an answer adds to its class under one coin."""
    right = jnp.clip(accuracy, _LEAST, 1 - _LEAST)
    return jnp.log(right * max(num_classes - 1, 1) / (1 - right))


def _leave_one_out(
    batch: FitData, log_prior: jax.Array | float, likelihood_fn: Callable[[Annotations], jax.Array]
) -> tuple[jax.Array, jax.Array]:
    """A member's `scores` and `fit`. `likelihood_fn` gives `[n, true]` for some answers."""
    a = batch.annotations

    def add_evidence(totals: jax.Array, rows: Annotations) -> jax.Array:
        return sums.add_at(totals, rows.item, jnp.log(likelihood_fn(rows)), rows)

    zeros = jnp.zeros((a.num_items, a.num_classes))
    scores = log_prior + sums.fold_answers(add_evidence, zeros, a, width=a.num_classes)
    beliefs = posterior(scores + batch.tilt, batch.gold)[0]

    def add_fit(totals: jax.Array, rows: Annotations) -> jax.Array:
        # Dividing the posterior by an answer's likelihood leaves that of the other answers.
        surprise = jnp.log((sums.take(beliefs, rows.item) / likelihood_fn(rows)).sum(1))
        fit = -surprise * sums.take(batch.checked, rows.item)
        return sums.add_at(totals, rows.annotator, fit, rows)

    return scores, sums.fold_answers(add_fit, jnp.zeros(a.num_annotators), a, width=a.num_classes)
