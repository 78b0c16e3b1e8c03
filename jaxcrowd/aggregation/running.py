"""The host-side entry."""

from typing import NamedTuple

import jax
import numpy as np

from jaxcrowd.aggregation.dawid_skene import dawid_skene
from jaxcrowd.aggregation.vote import majority_vote
from jaxcrowd.annotations import Annotations

METHODS = (
    "auto",
    "majority_vote",
    "dawid_skene",
    "one_coin",
    "glad",
    "mace",
    "minimax_entropy",
    "bwa",
    "ebcc",
)


class Model(NamedTuple):
    method: str
    arrays: dict[str, np.ndarray]


class Result(NamedTuple):
    probabilities: np.ndarray
    accuracy: np.ndarray
    description: str
    model: Model


def run(
    annotations: Annotations,
    *,
    method="auto",
    gold=None,
    features=None,
    has_features=None,
    model=None,
    update=True,
) -> Result:
    padded = annotations.padded()
    if gold is not None:
        gold = np.pad(gold, (0, padded.num_items - len(gold)), constant_values=-1)
    found = jax.jit(majority_vote if method == "majority_vote" else dawid_skene)(padded, gold=gold)
    return Result(
        np.asarray(found.probabilities)[: annotations.num_items],
        np.asarray(found.accuracy)[: annotations.num_annotators],
        method,
        Model(method, {}),
    )
