"""Training a method's candidates side by side: settings, folds and seeds are one `vmap`."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import flax.linen as nn
import jax
import numpy as np

from jaxcrowd.annotations import Annotations
from jaxcrowd.autofit.ensemble import Networks
from jaxcrowd.autofit.task import Task
from jaxcrowd.errors import InputError
from jaxcrowd.learning import parallel_runs
from jaxcrowd.learning.crowd import Crowd
from jaxcrowd.learning.method import Method
from jaxcrowd.learning.steps import Features, Plan, Rates, Variables
from jaxcrowd.learning.trainer import Trainer
from jaxcrowd.numerics import placement
from jaxcrowd.numerics.padding import bucket

_WEIGHT_DECAY = 0.01
_MAX_STEPS = 16_000
_MAX_WIDTH = 16
_MAX_CROWD_PARAMETERS = 1 << 24


class Hyperparameters(NamedTuple):
    learning_rate: float
    crowd_learning_rate: float
    mixup: float


class TrainedRun(NamedTuple):
    """A trained network; `model` is None if training diverged."""

    model: Variables | None
    class_order: np.ndarray


def answer_rows(task: Task, width: int, num_items: int) -> Crowd:
    """The answers on the items that have features, for a method that models annotators."""
    answers = task.answers()
    label = np.where(task.has_features[answers.item], answers.label, -1)
    sizes = num_items, bucket(answers.num_annotators), answers.num_classes
    padded = Annotations(answers.item, answers.annotator, label, *sizes)
    return Crowd.from_annotations(padded, width=width)


def row_width(task: Task) -> int:
    """A power of two near the usual number of answers on an item."""
    usual = len(task.annotations.item) / len(np.unique(task.annotations.item))
    return min(_MAX_WIDTH, max(4, 1 << math.ceil(math.log2(usual))))


def target_rows(items: np.ndarray, targets: np.ndarray, num_items: int) -> Crowd:
    """A row for each of `items` with its `targets [len(items), K]`, for a supervised method."""
    labels = targets.argmax(1).astype(np.int32)[:, None]
    return Crowd(items.astype(np.int32), labels, None, targets, num_items, 1, targets.shape[1])


def schedule(
    num_items: int, num_rows: int, *, batch_size: int, num_epochs: int | None
) -> tuple[int, int]:
    """How many rows each run's crowd is repeated to, and how many passes are made over those.

    By default the steps grow with the square root of the items, and both numbers depend on
    buckets alone. Several copies of the rows keep those in the last, partial copy from weighing
    much more than the others.
    """
    if num_epochs is not None:
        return num_rows, num_epochs
    rows = bucket(num_rows)
    rows = max(4 * rows, 2 * batch_size) if rows <= 1 << 14 else rows
    steps = min(24 * math.sqrt(bucket(num_items)), _MAX_STEPS)
    return rows, max(1, round(steps * batch_size / rows))


def crowd_parameters(method: Method, crowd: Crowd) -> int:
    """How many numbers the method learns about the crowd; refuses what no memory would hold."""
    shapes = jax.eval_shape(lambda own: method.init(jax.random.key(0), own, 128), crowd)
    size = sum(leaf.size for leaf in jax.tree.leaves(shapes))
    if size > _MAX_CROWD_PARAMETERS:
        raise InputError(
            f"{type(method).__name__} would learn {size:,} numbers about so many annotators and "
            "classes; use the method auto or aggregate_mixup"
        )
    return size


def train_runs(
    plan: Plan,
    features: Features,
    crowds: Sequence[Crowd],
    settings: Sequence[Hyperparameters],
    *,
    num_rows: int,
    rng: np.random.Generator,
) -> list[list[TrainedRun]]:
    """`[setting][crowd]`: one run for each, as many at a time as fit."""
    repeated = [_repeated(crowd, num_rows, rng) for crowd in crowds] * len(settings)
    each = np.repeat(np.array(settings, np.float32), len(crowds), axis=0)
    seeds = rng.integers(2**31, size=len(each))
    by_memory = placement.device_memory() // (64 * max(crowd_parameters(plan.method, crowds[0]), 1))
    size = max(1, min(parallel_runs.runs_that_fit(plan, features.values.shape[1:]), by_memory))
    runs: list[TrainedRun] = []
    for first in range(0, len(seeds), size):
        group = slice(first, first + size)
        runs += _train_group(plan, features, repeated[group], each[group], seeds[group])
    return [runs[first : first + len(crowds)] for first in range(0, len(runs), len(crowds))]


def _repeated(crowd: Crowd, num_rows: int, rng: np.random.Generator) -> Crowd:
    rows = np.resize(rng.permutation(len(crowd.item)), num_rows)
    return jax.tree.map(lambda array: array[rows], crowd)


def _train_group(
    plan: Plan, features: Features, crowds: Sequence[Crowd], settings: np.ndarray, seeds: np.ndarray
) -> Iterator[TrainedRun]:
    learning_rate, crowd_learning_rate, mixup = settings.T
    rates = Rates(learning_rate, crowd_learning_rate, _WEIGHT_DECAY, {"mixup": mixup})
    stacked = jax.tree.map(lambda *arrays: np.stack(arrays), *crowds)
    trained = Trainer(seeds, plan, features, stacked, rates=rates).run()
    leaves, structure = jax.tree.flatten(trained.model)
    for run, order in enumerate(trained.class_order):
        model = jax.tree.unflatten(structure, [leaf[run] for leaf in leaves])
        yield TrainedRun(None if trained.diverged[run] else model, order)


def gather(network: nn.Module, method: Method, runs: Sequence[TrainedRun]) -> Networks:
    """The runs as one predictor, without crowd parameters that prediction does not need."""
    needs_crowd = type(method).predict is not Method.predict
    models = [run.model for run in runs if run.model is not None]
    kept = tuple(model if needs_crowd else model._replace(crowd={}) for model in models)
    orders = np.array([run.class_order for run in runs if run.model is not None], np.int32)
    return Networks(Plan(network, method, num_epochs=1), kept, orders)
