"""Whether the gold items look like a random sample of the job, judged from the votes alone."""

import enum
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax.scipy.special import betaln

from jaxcrowd.constants import CONSTANTS, Constants

# Cohen's small effect, in standard deviations. With much gold, less would be significant.
_NEGLIGIBLE = 0.2
_MIXED_ODDS = 0.1  # The prior odds that gold is partly corrections.
_MIXTURE_STEPS = 50


class Sampling(enum.IntEnum):
    """How the gold items seem to have been chosen. The first that applies is taken."""

    CORRECTIONS = 0  # Where the vote is wrong.
    ONE_CLASS = 1
    RANDOM = 2
    BY_CLASS = 3  # At random within each class.
    BY_ANSWERS = 4  # By what was answered, as disputed or easy items are.
    BY_SIZE = 5  # They have more answers, as control items do, or fewer.
    UNRELATED = 6  # See `are_unrelated`, which is asked of gold that looks typical.


class GoldSample(NamedTuple):
    """A `Sampling`, and `[I]` weights that make the gold items stand for the job; 0 elsewhere."""

    sampling: jax.Array
    weights: jax.Array


def examine(
    votes: jax.Array, gold: jax.Array, doubt: jax.Array, constants: Constants = CONSTANTS
) -> GoldSample:
    """Compares the gold items with all in label shares, agreement and number of answers.

    Args:
        votes: `[I, K]`, the number of answers that give each label.
        gold: `[I]`, the known class or -1.
        doubt: `[I]`, the chance that the vote is wrong.
    """
    sizes, num_classes = votes.sum(1), votes.shape[1]
    answered, compared = (sizes > 0) * 1.0, (sizes > 1) * 1.0
    known = answered * (gold >= 0)
    labels = votes / jnp.maximum(sizes, 1)[:, None]
    agreement = (votes * (votes - 1)).sum(1) / jnp.maximum(sizes * (sizes - 1), 1)
    limit = constants.significance

    def tests(weights: jax.Array) -> tuple[jax.Array, jax.Array]:
        """Whether the answers, and their number, are typical."""
        # The largest of many z-scores is higher by chance.
        many = jnp.sqrt(limit**2 + 2 * jnp.log(max(num_classes - 1, 1)))
        same = ~differs(labels, answered, answered * weights, many).any()
        same &= ~differs(agreement[:, None], compared, compared * weights, limit)[0]
        return same, ~differs(jnp.log1p(sizes)[:, None], answered, answered * weights, limit)[0]

    truth = jax.nn.one_hot(gold, num_classes) * known[:, None]
    by_class = truth @ class_weights(labels, truth, answered)
    (plain, plain_size), (weighted, weighted_size) = tests(known), tests(by_class)
    cases = [
        are_corrections(votes, truth, doubt, constants),
        (truth.sum(0) > 0).sum() < 2,
        plain & plain_size,
        weighted & weighted_size,
        ~plain & ~weighted,
    ]
    sampling = jnp.argmax(jnp.array([*cases, True]))
    return GoldSample(sampling, jnp.where(sampling == Sampling.BY_CLASS, by_class, known))


def differs(
    values: jax.Array, among: jax.Array, weights: jax.Array, limit: jax.Array | float
) -> jax.Array:
    """`[W]`: whether the means of `values [I, W]` under `among` and `weights` are far apart."""

    def moments(weights: jax.Array) -> tuple[jax.Array, jax.Array, jax.Array]:
        share = weights / jnp.maximum(weights.sum(), 1e-9)
        mean = share @ values
        return mean, share @ (values - mean) ** 2, share @ share

    # A long sum in float32 errs by enough to set a trait that all items share apart from itself.
    values = values - moments(among)[0]
    (mean, variance, _), (own, own_variance, inverse_size) = moments(among), moments(weights)
    # The larger variance, or one gold item of a rare class would be an outlier.
    deviation = jnp.sqrt(jnp.maximum(variance, own_variance))
    bound = deviation * jnp.maximum(limit * jnp.sqrt(inverse_size), _NEGLIGIBLE)
    return (inverse_size > 0) & (jnp.abs(own - mean) > bound + 1e-4)


def class_weights(labels: jax.Array, truth: jax.Array, answered: jax.Array) -> jax.Array:
    """`[K]`: each class's share of the job over its share of the gold.

    The job's shares are those that explain its labels, by EM, if each class is answered as its
    gold items are (label shift).
    """
    counts = truth.sum(0)
    given = labels.T @ truth / jnp.maximum(counts, 1)
    seen, start = answered @ labels, counts / jnp.maximum(counts.sum(), 1)

    def step(_: int, mix: jax.Array) -> jax.Array:
        new = mix * (seen / jnp.maximum(given @ mix, 1e-9) @ given)
        return new / jnp.maximum(new.sum(), 1e-9)

    return jax.lax.fori_loop(0, _MIXTURE_STEPS, step, start) / jnp.maximum(start, 1e-9)


def are_corrections(
    votes: jax.Array, truth: jax.Array, doubt: jax.Array, constants: Constants
) -> jax.Array:
    """Whether the gold has so many of the vote's mistakes because it was chosen for them.

    A bad crowd has many too, but then the gold items are ordinary. Corrections fall on items in
    proportion to their `doubt`, and a list of nothing else is suspect in itself.
    """
    top, answered = votes.max(1, keepdims=True), votes.any(1)
    decided = answered & ((votes == top).sum(1) == 1)
    known, usual = truth.sum(1) * decided, decided @ doubt / jnp.maximum(decided.sum(), 1)
    misses = (truth * (votes < top)).sum(1) @ decided
    hits, prior = known.sum() - misses, constants.crowd_prior
    chosen = jnp.clip((misses / jnp.maximum(known.sum(), 1) - usual) / (1 - usual), 0, 1)
    located = known @ jnp.log(1 - chosen + chosen * (doubt + 1e-6) / (usual + 1e-6))
    pure = jnp.log(prior) + betaln(misses + prior, hits + 1) - betaln(misses + 1, hits + 1)
    # A crowd that is known to be wrong on most of the job is bad, however the gold was chosen.
    possible = (misses > 0) & (2 * misses < decided.sum())
    return possible & (located + jnp.maximum(pure, jnp.log(_MIXED_ODDS)) > 0)


def are_unrelated(
    votes: jax.Array,
    gold: jax.Array,
    doubt: jax.Array,
    predictions: jax.Array,
    constants: Constants = CONSTANTS,
) -> jax.Array:
    """Whether gold contradicts a crowd that agrees with itself, and nothing in it predicts gold.

    Misaligned ids look so, and so does a crowd that answers another question. `predictions
    [J, I, K]` are leave-one-out, from models that learn whom to trust or to invert from gold.
    """
    known = votes.any(1) * (gold >= 0) * 1.0
    truth, size = jax.nn.one_hot(gold, votes.shape[1]) * known[:, None], jnp.maximum(known.sum(), 1)
    top = votes == votes.max(1, keepdims=True)
    top = top / top.sum(1, keepdims=True)
    hits, chance = (truth * top).sum(), truth.sum(0) @ (known @ top) / size
    is_chance = hits <= chance + 2 * jnp.sqrt(jnp.maximum(chance * (1 - chance / size), 0))
    spread = jnp.sqrt(known @ (doubt * (1 - doubt)) + 1)
    is_surprising = known @ (1 - doubt) - hits > constants.significance * spread
    # The class shares, also leave-one-out, are the prediction to beat.
    base = (truth @ truth.sum(0) + 1e-9) / (size - 1 + votes.shape[1])
    gains = jnp.log(((truth * predictions).sum(2) + 1e-9) / base) @ known
    return is_chance & is_surprising & (gains.max(initial=0) < constants.significance)
