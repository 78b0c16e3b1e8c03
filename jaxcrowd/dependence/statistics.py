"""How much one pair of annotators seems to copy, and how strong the evidence is.

Skill and copying both make a pair agree. Only the rest of the crowd tells them apart: skilled
annotators agree with it too. Each function takes one pair; `jax.vmap` gives many.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from jaxcrowd.annotations import Array
from jaxcrowd.constants import Constants
from jaxcrowd.numerics.exporting import exportable

# Integration grids. Skills are densest near 0 and 1.
PAIR_SKILLS = np.sin(np.pi / 2 * (np.arange(20) + 0.5) / 20) ** 2
REST_SKILLS = np.sin(np.pi / 2 * np.arange(12) / 11.5) ** 2
HARD_SHARES = np.array([0, 0.1, 0.3])
COPY_RATES = np.array([0.6, 0.8, 0.9, 0.995])
_TINY = 1e-6


class Panel(NamedTuple):
    """The answers on some items: the pair's in seats 0 and 1, and the rest's in the others.

    Attributes:
        label: `[items, seats]`, -1 for an empty seat.
        habit: `[items, seats, K]`, the share of each class in all that annotator's answers.
    """

    label: Array
    habit: Array


@exportable
class Moments(NamedTuple):
    """Agreement beyond chance, of up to 1. The pair's answers count only on shared items.

    Attributes:
        within: W, Cohen's kappa of the pair.
        rest: R, the correlation between two others.
        explained: S = B1 B2 / R, where B is a member's correlation with the others. Independent
            annotators have W = S (a tetrad constraint).
        chance: The share of equal answers at a kappa of 0.
        between: The mean of B1 and B2.
    """

    within: Array
    rest: Array
    explained: Array
    chance: Array
    between: Array


def moments(panel: Panel) -> Moments:
    """Answers are centred on their annotator's habit, so one who never varies weighs nothing."""
    in_rest = np.arange(panel.label.shape[1]) > 1
    present = (panel.label >= 0) & (in_rest | _shared(panel)[:, None])
    answers = jax.nn.one_hot(panel.label, panel.habit.shape[-1]) * present[..., None]
    first, second = answers[:, 0], answers[:, 1]
    chance = _ratio(first.sum(0) @ second.sum(0), first.sum() ** 2)
    within = _ratio(_ratio((first * second).sum(), first.sum()) - chance, 1 - chance)

    centred = answers - panel.habit * present[..., None]
    spread = jnp.sqrt(jnp.maximum(1 - (panel.habit**2).sum(-1), 0)) * present
    others, their_spread = centred[:, 2:].sum(1), spread[:, 2:].sum(1)
    between = _ratio((centred[:, :2] * others[:, None]).sum((0, 2)), their_spread @ spread[:, :2])
    rest = _ratio(
        (others**2).sum() - (centred[:, 2:] ** 2).sum(),
        (their_spread**2 - (spread[:, 2:] ** 2).sum(1)).sum(),
    )
    explained = jnp.clip(_ratio(between.prod(), rest), 0, 1)
    return Moments(within, rest, explained, chance, between.mean())


def margin_needed(m: Moments, in_ring: Array, constants: Constants) -> jax.Array:
    """`margin / (1 - R)` if the copy rate (W - S) / (1 - S) is high and W > R > 0; else infinite.

    W > S says that the pair or the rest is a bloc, but not which. We take the tighter side.
    A ring of three or more does more harm than a pair, so there a rate of 1 - R is enough too.
    Where the rest agrees well, a copier does little harm, and honest pairs often agree throughout.
    """
    rate = jnp.minimum(constants.min_rate, 1 - in_ring * m.rest)
    rate = jnp.where(m.explained > m.rest, constants.min_skilled_rate, rate)
    high = m.within + _TINY >= m.explained + rate * (1 - m.explained)
    suspect = high & (m.within > m.rest) & (m.rest > 0)
    return jnp.where(suspect, constants.margin / (1 - m.rest), jnp.inf)


def least_kappa(constants: Constants) -> float:
    """The W below which no margin is enough outside a ring, with room for rounding."""
    return min(constants.min_rate, constants.min_skilled_rate) - 100 * _TINY


def log_bayes_factor(panel: Panel) -> jax.Array:
    """Copying against independence, with both skills and the share of hard items integrated out.

    An annotator knows the truth with probability `skill`, and otherwise guesses so as to keep
    their label shares. On a hard item everybody guesses. A copier repeats the other's answer at
    some rate. Items that only one of the pair answered tell how skilled they are.
    """
    answers = jax.nn.one_hot(panel.label, panel.habit.shape[-1])
    pair, votes = answers[:, :2], answers[:, 2:].sum(1)
    shares, rest_shares = _shares(pair.sum((0, 1))), _shares(votes.sum(0))
    # Likelihoods are relative to guessing, so that a guess, or no answer, has 1.
    first, second = jnp.where(panel.label[:, :2, None] >= 0, pair / shares, 1).swapaxes(0, 1)
    joint = shares * _rest_likelihood(votes, shares, rest_shares)
    # `[rest skills, items]`, by how many of the pair know the truth.
    neither, one, both = ((joint * x).sum(-1) for x in (1, (first + second) / 2, first * second))

    # `[hard shares, pair skills, rest skills, items]`
    skill = jnp.asarray(PAIR_SKILLS, float)[:, None, None]
    hard = jnp.asarray(HARD_SHARES, float)[:, None, None, None]
    apart = (1 - skill) ** 2 * neither + 2 * skill * (1 - skill) * one + skill**2 * both
    apart = hard + (1 - hard) * apart
    source = hard + (1 - hard) * ((1 - skill) * neither + skill * one)
    copied = jnp.where(_shared(panel), source * (first * pair[:, 1]).sum(-1), apart)
    rate = jnp.asarray(np.append(0, COPY_RATES), float)[:, None, None, None, None]
    fits = jnp.log((1 - rate) * apart + rate * copied).sum(-1)
    # Weighting by the grid's spacing makes the prior on the pair's skill uniform.
    fits += jnp.log(skill * (1 - skill))[..., 0] / 2
    # Copying cannot show against guessers, so its prior follows the rest's correlation.
    prior = REST_SKILLS**2 / np.mean(REST_SKILLS**2) / len(COPY_RATES)
    return jax.nn.logsumexp(fits[1:] + np.log(prior + _TINY)) - jax.nn.logsumexp(fits[0])


def _rest_likelihood(votes: jax.Array, shares: jax.Array, rest_shares: jax.Array) -> jax.Array:
    """`[rest skills, items, K]`: of the votes given each truth, whose prior is `shares`."""
    skill = jnp.asarray(REST_SKILLS, float)[:, None]
    # The floor keeps every guess possible where the rest's shares are far from the pair's.
    guess = jnp.maximum(rest_shares - skill * shares, (1 - skill) * rest_shares / 10)
    guess *= (1 - skill) / guess.sum(1, keepdims=True)
    # As a broadcast product and a sum, JAX 0.10 compiles this wrongly for the CPU.
    guessed = jnp.einsum("nk,rk->rn", votes, jnp.log(guess / rest_shares), precision="highest")
    return jnp.exp(guessed[..., None] + votes * jnp.log1p(skill / guess)[:, None])


def _shared(panel: Panel) -> jax.Array:
    return jnp.all(panel.label[:, :2] >= 0, axis=1)


def _shares(counts: jax.Array) -> jax.Array:
    counts += 1 / len(counts)
    return counts / counts.sum()


def _ratio(top: Array, bottom: Array) -> jax.Array:
    return jnp.where(bottom > _TINY, top / jnp.maximum(bottom, _TINY), 0)
