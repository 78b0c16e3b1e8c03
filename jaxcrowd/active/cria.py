"""CRIA's choice of what to ask next (Eqs. 10 to 12 of its paper)."""

from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from jaxcrowd.annotations import Array, MultiLabelAnnotations
from jaxcrowd.multilabel.completed import completed_tensor
from jaxcrowd.multilabel.completion import valued_vote
from jaxcrowd.multilabel.problem import pose
from jaxcrowd.numerics.shapes import check_shape


class Chosen(NamedTuple):
    """Ask `annotator[q]` about `item[q]` and those of `labels[q]` that are `askable[q]`."""

    item: jax.Array
    annotator: jax.Array
    labels: jax.Array
    askable: jax.Array


@partial(jax.jit, static_argnames=("num_queries", "num_labels"))
def choose(
    tensor: Array,
    askable: Array,
    *,
    num_queries: int,
    num_labels: int,
    key: jax.Array | None = None,
    at_random: Array | None = None,
) -> Chosen:
    """Queries about distinct items, the best first.

    The item has the smallest gap between its votes, the labels have the highest votes, and the
    annotator, among those who can answer the most of them, is the likeliest to say yes.

    Args:
        tensor: `[items, classes, annotators]`, CRIA's completion.
        askable: Booleans of that shape: not known yet, and to be had.
        num_queries: At most the number of items.
        num_labels: The paper's l; at most the number of classes.
        key: For the choices that are `at_random`.
        at_random: `[3]` booleans, for the item, the labels and the annotator.
    """
    tensor, askable = jnp.asarray(tensor), jnp.asarray(askable)
    check_shape("tensor", tensor, (None, None, None), "[items, classes, annotators]")
    votes = valued_vote(tensor)
    shapes = [(len(tensor),), (num_queries, tensor.shape[1]), (num_queries, tensor.shape[2])]

    def ranked(step: int, scores: jax.Array, eligible: jax.Array) -> jax.Array:
        if key is not None and at_random is not None:
            noise = jax.random.uniform(jax.random.fold_in(key, step), shapes[step])
            scores = jnp.where(at_random[step], noise, scores)
        return jnp.where(eligible, scores, -jnp.inf)

    closeness = votes.min(axis=1) - votes.max(axis=1)
    item = jax.lax.top_k(ranked(0, closeness, askable.any(axis=(1, 2))), num_queries)[1]
    labels = jax.lax.top_k(ranked(1, votes[item], askable[item].any(axis=2)), num_labels)[1]
    can = askable[item[:, None], labels]
    yeses, count = (tensor[item[:, None], labels] * can).sum(axis=1), can.sum(axis=1)
    annotator = ranked(2, yeses, count == count.max(axis=1, keepdims=True)).argmax(axis=1)
    return Chosen(item, annotator, labels, can[jnp.arange(num_queries), :, annotator])


def suggest(
    annotations: MultiLabelAnnotations,
    *,
    budget: int,
    num_labels: int = 3,
    allowed: np.ndarray | None = None,
    gold: np.ndarray | None = None,
    features: np.ndarray | None = None,
    has_features: np.ndarray | None = None,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Up to `budget` unanswered (item, annotator, label) rows, the best first.

    Every item gets one query before any gets a second. `allowed` is `[items, annotators]`, the
    pairs that can be asked; the other arguments are those of `multilabel.run`.
    """
    problem = pose("the cria strategy", annotations, gold, features, has_features)
    tensor = completed_tensor(problem)
    askable = (problem.tensor() == 0) & (problem.gold[:, :, None] == 0)
    if allowed is not None:
        askable &= allowed[:, None]
    rows, num_labels = np.zeros((3, 0), np.int32), min(num_labels, annotations.num_classes)
    while rows.shape[1] < budget and askable.any():
        chosen = choose(tensor, askable, num_queries=len(tensor), num_labels=num_labels)
        items, annotators, labels, can_ask = jax.device_get(chosen)
        query, place = np.nonzero(can_ask)
        item, annotator, label = items[query], annotators[query], labels[query, place]
        askable[item, label, annotator] = False
        rows = np.concatenate([rows, [item, annotator, label]], axis=1)
    return rows[0, :budget], rows[1, :budget], rows[2, :budget]
