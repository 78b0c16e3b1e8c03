"""The compiled programs: `steps`, vmapped over runs and sharded over a mesh."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

import jax
from jax.sharding import Mesh, NamedSharding, PartitionSpec
from jax.typing import ArrayLike

from jaxcrowd.learning import steps
from jaxcrowd.learning.crowd import Crowd
from jaxcrowd.learning.fingerprint import fingerprint
from jaxcrowd.learning.parallel_runs import BATCH, RUNS
from jaxcrowd.learning.steps import Features, Plan, Rates, RunInputs, State, Variables
from jaxcrowd.numerics.placement import is_own_split, jit_on

T = TypeVar("T")

# Optimising a program that runs once takes far longer than it saves.
_jit_for_one_call = functools.partial(
    jax.jit, static_argnums=(0, 1), compiler_options={"xla_backend_optimization_level": 0}
)


# Code that counts or caches changes as it is traced, and is still the same program afterwards.
_KEY_AFTER_TRACING: dict[str, str] = {}


class KeyedPlan:
    """A plan as a static argument, equal only to one whose code and state are the same now.

    A caller's methods, networks and functions may be unhashable, compare too little, or have been
    changed since a program was compiled for them.
    """

    def __init__(self, plan: Plan) -> None:
        found = fingerprint(plan)
        self.plan, self._key = plan, _KEY_AFTER_TRACING.get(found, found)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, KeyedPlan) and self._key == other._key

    def __hash__(self) -> int:
        return hash(self._key)

    def note_traced(self) -> None:
        """Call only if no caller's code has run since this was made, other than by tracing."""
        _KEY_AFTER_TRACING[fingerprint(self.plan)] = self._key


def _over_runs(fn: Callable[..., T], mesh: Mesh, *args: Any) -> T:
    result = jax.vmap(fn, spmd_axis_name=RUNS)(*args)
    sharding = NamedSharding(mesh, PartitionSpec(RUNS))
    return jax.lax.with_sharding_constraint(result, sharding)


class Stage(NamedTuple):
    """The static arguments of a training program."""

    keyed: KeyedPlan
    mesh: Mesh
    second: bool

    def train_steps(self, *args: Any, **options: Any) -> State:
        if self.mesh.shape[BATCH] > 1:
            options["batch_sharding"] = NamedSharding(self.mesh, PartitionSpec(BATCH))
        return steps.train_steps(self.keyed.plan, *args, second_stage=self.second, **options)


@functools.partial(jax.jit, static_argnums=0)
def votes(keyed: KeyedPlan, crowds: Crowd) -> jax.Array:
    return jax.vmap(keyed.plan.method.votes)(crowds)


@_jit_for_one_call
def prepare(
    keyed: KeyedPlan, mesh: Mesh, seeds: jax.Array, rates: Rates, crowd: Crowd
) -> RunInputs:
    def one(seed: jax.Array, rates: Rates, crowd: Crowd) -> RunInputs:
        return steps.prepare(keyed.plan, RunInputs(jax.random.key(seed), rates, crowd))

    return _over_runs(one, mesh, seeds, rates, crowd)


@_jit_for_one_call
def init(keyed: KeyedPlan, mesh: Mesh, runs: RunInputs, features: Features) -> State:
    example = features.scaled(features.values[:1])
    return _over_runs(lambda run: steps.init(keyed.plan, run, example), mesh, runs)


@functools.partial(jax.jit, static_argnums=(0, 1))
def epoch_rows(keyed: KeyedPlan, mesh: Mesh, runs: RunInputs, epoch: ArrayLike) -> jax.Array:
    return _over_runs(lambda run: steps.epoch_rows(keyed.plan, run, epoch), mesh, runs)


def train_epochs(
    stage: Stage, state: State, runs: RunInputs, features: Features, start: int, stop: int
) -> State:
    compiled = jit_on(stage.mesh, _train_epochs, static_argnums=0, donate_argnums=1)
    return compiled(stage, state, runs, features, start, stop)


def _train_epochs(stage: Stage, state: State, runs: RunInputs, *shared: Any) -> State:
    def one(run: RunInputs, state: State, features: Features, start: int, stop: int) -> State:
        def epoch(index: jax.Array, state: State) -> State:
            return stage.train_steps(
                run, state, features, steps.epoch_rows(stage.keyed.plan, run, index)
            )

        return jax.lax.fori_loop(start, stop, epoch, state)

    mesh = stage.mesh
    # A caller who chose the devices may have arrays on another mesh, which `shard_map` refuses.
    if mesh.size == 1 or mesh.shape[BATCH] > 1 or not is_own_split():
        return _over_runs(lambda *own: one(*own, *shared), mesh, runs, state)
    # Left to the compiler, the devices would wait for one another at every turn of a shuffle.
    split, whole = PartitionSpec(RUNS), PartitionSpec()
    specs: dict[str, Any] = {"in_specs": (split, split, whole, whole, whole), "out_specs": split}
    on_device = jax.vmap(one, in_axes=(0, 0, None, None, None))
    return jax.shard_map(on_device, mesh=mesh, check_vma=False, **specs)(runs, state, *shared)


@functools.partial(jax.jit, static_argnums=0, donate_argnums=1)
def train_chunk(
    stage: Stage, state: State, runs: RunInputs, features: Features, rows: jax.Array
) -> State:
    def one(run: RunInputs, state: State, values: jax.Array, rows: jax.Array) -> State:
        return stage.train_steps(run, state, features._replace(values=values), rows, streamed=True)

    return _over_runs(one, stage.mesh, runs, state, features.values, rows)


@functools.partial(jax.jit, static_argnums=(0, 1))
def predict(
    keyed: KeyedPlan, mesh: Mesh, model: Variables, features: Features, settings: Any = None
) -> jax.Array:
    scaled = features.scaled(features.values)

    def one(model: Variables, settings: Any) -> jax.Array:
        return steps.predict(keyed.plan, model, scaled, settings)

    return _over_runs(one, mesh, model, settings)
