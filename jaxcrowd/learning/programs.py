"""The compiled programs: `steps`, vmapped over runs and sharded over a mesh."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar

import jax
import jax.numpy as jnp
from jax.sharding import Mesh, NamedSharding, PartitionSpec
from jax.typing import ArrayLike

from jaxcrowd.learning import parallel_runs, steps
from jaxcrowd.learning.crowd import Crowd
from jaxcrowd.learning.steps import Features, Plan, Rates, RunInputs, State, Variables

T = TypeVar("T")

# Optimising a program that runs once takes far longer than it saves.
_jit_for_one_call = functools.partial(
    jax.jit, static_argnums=(0, 1), compiler_options={"xla_backend_optimization_level": 0}
)


def _over_runs(fn: Callable[..., T], mesh: Mesh, *args: Any) -> T:
    result = jax.vmap(fn, spmd_axis_name=parallel_runs.RUNS)(*args)
    sharding = NamedSharding(mesh, PartitionSpec(parallel_runs.RUNS))
    return jax.lax.with_sharding_constraint(result, sharding)


def _batch_sharding(mesh: Mesh) -> NamedSharding | None:
    split = mesh.shape[parallel_runs.BATCH] > 1
    return NamedSharding(mesh, PartitionSpec(parallel_runs.BATCH)) if split else None


votes = jax.jit(jax.vmap(Crowd.votes))


@_jit_for_one_call
def prepare(plan: Plan, mesh: Mesh, seeds: jax.Array, rates: Rates, crowd: Crowd) -> RunInputs:
    def one(seed: jax.Array, rates: Rates, crowd: Crowd) -> RunInputs:
        return steps.prepare(plan, RunInputs(jax.random.key(seed), rates, crowd))

    return _over_runs(one, mesh, seeds, rates, crowd)


@_jit_for_one_call
def init(plan: Plan, mesh: Mesh, runs: RunInputs, features: Features) -> State:
    example = features.scaled(features.values[:1])
    return _over_runs(lambda run: steps.init(plan, run, example), mesh, runs)


@functools.partial(jax.jit, static_argnums=(0, 1))
def epoch_rows(plan: Plan, mesh: Mesh, runs: RunInputs, epoch: ArrayLike) -> jax.Array:
    return _over_runs(lambda run: steps.epoch_rows(plan, run, epoch), mesh, runs)


@functools.partial(jax.jit, static_argnums=(0, 1, 2), donate_argnums=3)
def train_epochs(
    plan: Plan,
    mesh: Mesh,
    second_stage: bool,
    state: State,
    runs: RunInputs,
    features: Features,
    start: ArrayLike,
    stop: ArrayLike,
) -> State:
    options: Any = {"second_stage": second_stage, "batch_sharding": _batch_sharding(mesh)}

    def one(run: RunInputs, state: State) -> State:
        def epoch(index: jax.Array, state: State) -> State:
            rows = steps.epoch_rows(plan, run, index)
            return steps.train_steps(plan, run, state, features, rows, **options)

        return jax.lax.fori_loop(start, stop, epoch, state)

    return _over_runs(one, mesh, runs, state)


@functools.partial(jax.jit, static_argnums=(0, 1, 2), donate_argnums=3)
def train_chunk(
    plan: Plan,
    mesh: Mesh,
    second_stage: bool,
    state: State,
    runs: RunInputs,
    features: Features,
    rows: jax.Array,
) -> State:
    options: Any = {"second_stage": second_stage, "batch_sharding": _batch_sharding(mesh)}

    def one(run: RunInputs, state: State, values: jax.Array, rows: jax.Array) -> State:
        own = features._replace(values=values)
        return steps.train_steps(plan, run, state, own, rows, streamed=True, **options)

    return _over_runs(one, mesh, runs, state, features.values, rows)


@functools.partial(jax.jit, static_argnums=(0, 1))
def predict(plan: Plan, mesh: Mesh, model: Variables, features: Features) -> jax.Array:
    scaled = features.scaled(jnp.asarray(features.values))
    return _over_runs(lambda own: steps.predict(plan, own, scaled), mesh, model)
