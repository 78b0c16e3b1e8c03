"""Active collection (CRIA's Algorithm 2), replayed on answers that were already collected."""

from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from jaxcrowd import metrics
from jaxcrowd.active.cria import choose
from jaxcrowd.annotations import Array
from jaxcrowd.multilabel.completion import Solver, cria, valued_vote
from jaxcrowd.multilabel.features import FeatureSpace

# Which of the item, the labels and the annotator are random; rand_t takes any entries at random.
STRATEGIES: dict[str, np.ndarray | None] = {
    "cria_a": np.array([False, False, False]),
    "inst_lab_act": np.array([False, False, True]),
    "lab_act": np.array([True, False, True]),
    "rand": np.array([True, True, True]),
    "rand_t": None,
}


class Curve(NamedTuple):
    """`[rounds + 1]` each, starting before the first query."""

    macro_f1: jax.Array
    num_answers: jax.Array


@partial(
    jax.jit, static_argnames=("num_rounds", "num_queries", "num_labels", "max_iterations", "solver")
)
def replay(
    key: jax.Array,
    known: Array,
    answers: Array,
    truth: Array,
    space: FeatureSpace | None,
    at_random: Array | None,
    *,
    num_rounds: int,
    num_queries: int,
    num_labels: int,
    max_iterations: int = 200,
    solver: Solver = "closed_form",
    **weights: float,
) -> Curve:
    """One repetition; vmap it over `key` and `known` for many.

    A round completes the tensor, starting from the last completion, scores it by true-k macro-F1,
    and then makes `num_queries` queries. One query a round is the paper's schedule.

    Args:
        key: For the random choices.
        known: `[items, classes, annotators]`, which of the answers are known at first.
        answers: The same shape: all that can be had, and 0 elsewhere.
        truth: `[items, classes]`, for scoring alone.
        space: The features, if any.
        at_random: A value of `STRATEGIES`.
        num_rounds: How many rounds of queries.
        num_queries: In a round, each about another item.
        num_labels: In a query.
        max_iterations: As for `cria`, like `solver` and the `weights` alpha, beta and tolerance.
    """
    answers = jnp.asarray(answers)
    order_key, rounds_key = jax.random.split(key)
    if at_random is None:
        noise = jax.random.uniform(order_key, answers.shape)
        queue = jnp.argsort(jnp.where((answers != 0) & ~known, noise, 2).ravel())
    cria_fn = partial(cria, max_iterations=max_iterations, solver=solver, **weights)
    choose_fn = partial(choose, num_queries=num_queries, num_labels=num_labels, at_random=at_random)
    State = tuple[jax.Array, jax.Array]

    def one_round(state: State, index: jax.Array) -> tuple[State, Curve]:
        known, tensor = state
        tensor = cria_fn(answers * known, space, start=tensor).value.tensor
        score = metrics.macro_f1(metrics.top_true_k(valued_vote(tensor), truth), truth)
        point = Curve(score, jnp.count_nonzero(answers * known))
        if at_random is None:
            size = num_queries * num_labels
            entries = queue[index * size + jnp.arange(size)]
            return (known.ravel().at[entries].set(True).reshape(known.shape), tensor), point
        key = jax.random.fold_in(rounds_key, index)
        item, annotator, labels, _ = choose_fn(tensor, (answers != 0) & ~known, key=key)
        known = known.at[item[:, None], labels, annotator[:, None]].set(True)
        return (known, tensor), point

    start = (jnp.asarray(known), jnp.zeros(answers.shape))
    return jax.lax.scan(one_round, start, jnp.arange(num_rounds + 1))[1]
