"""Training a method's candidates side by side: settings, folds and seeds are one `vmap`."""

import dataclasses
import math
import operator
from collections.abc import Iterator, Sequence

import jax
import numpy as np

from jaxcrowd.autofit.ensemble import single_run
from jaxcrowd.errors import InputError
from jaxcrowd.learning import parallel_runs
from jaxcrowd.learning.crowd import Crowd
from jaxcrowd.learning.method import Method
from jaxcrowd.learning.steps import Features, Plan, Rates
from jaxcrowd.learning.trainer import Predictor, Trainer
from jaxcrowd.numerics import placement
from jaxcrowd.numerics.padding import bucket

_MAX_STEPS = 16_000
_MAX_CROWD_PARAMETERS = 1 << 24


def schedule(
    num_items: int, num_rows: int, *, batch_size: int, num_epochs: int | None
) -> tuple[int, int]:
    """How many rows each run's crowd is repeated to, and how many passes are made over those.

    By default the steps grow with the square root of the items, and both numbers depend on
    padded sizes alone. With several copies of the rows, those in the last, partial copy weigh
    little more than the others.
    """
    if num_epochs is not None:
        return num_rows, num_epochs
    rows = bucket(num_rows)
    rows = max(4 * rows, 2 * batch_size) if rows <= 1 << 14 else rows
    steps = min(24 * math.sqrt(bucket(num_items)), _MAX_STEPS)
    return rows, max(1, round(steps * batch_size / rows))


def crowd_parameters(method: Method, crowd: Crowd) -> int:
    """The number of crowd parameters; refuses more than would fit in memory."""
    shapes = jax.eval_shape(lambda own: method.init(jax.random.key(0), own, 128), crowd)
    size = sum(leaf.size for leaf in jax.tree.leaves(shapes))
    if size > _MAX_CROWD_PARAMETERS:
        raise InputError(
            f"{type(method).__name__} would learn {size:,} numbers about so many annotators and "
            "classes; use the method auto or aggregate_mixup"
        )
    return size


def repeat_rows(crowd: Crowd, num_rows: int, rng: np.random.Generator) -> Crowd:
    rows = np.resize(rng.permutation(len(crowd.item)), num_rows)
    if crowd.weights is not None:  # Copies of an answer must not outweigh the annotators' prior.
        crowd = dataclasses.replace(crowd, weights=crowd.weights * (len(crowd.item) / num_rows))
    return jax.tree.map(operator.itemgetter(rows), crowd)


def train_runs(
    plan: Plan, features: Features, runs: Sequence[tuple[int, Rates, Crowd]]
) -> Iterator[Predictor | None]:
    """Trains each (seed, rates, crowd), as many at a time as fit; a diverged run gives None."""
    crowd_bytes = 64 * max(crowd_parameters(plan.method, runs[0][2]), 1)
    by_network = parallel_runs.runs_that_fit(plan, features.values.shape[1:])
    size = max(1, min(by_network, jax.device_count() * (placement.device_memory() // crowd_bytes)))
    needs_crowd = type(plan.method).predict is not Method.predict
    for first in range(0, len(runs), size):
        seeds, rates, crowd = jax.tree.map(lambda *x: np.stack(x), *runs[first : first + size])
        trained = Trainer(seeds, plan, features, crowd, rates=rates).run()
        models = trained.model if needs_crowd else trained.model._replace(crowd={})
        for n, order in enumerate(trained.class_order.astype(np.int32)):
            model = jax.tree.map(operator.itemgetter(n), models)
            run = single_run(plan.network, plan.method, model, order)
            yield None if trained.diverged[n] else run
