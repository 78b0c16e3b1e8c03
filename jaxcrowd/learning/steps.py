"""One training run as pure functions. Many runs are a `vmap` of these."""

import dataclasses
from collections.abc import Mapping
from typing import Any, NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
import optax
from jax.sharding import NamedSharding
from jax.typing import ArrayLike

from jaxcrowd.annotations import Array
from jaxcrowd.learning.crowd import Crowd
from jaxcrowd.learning.method import Batch, Method, Output, Params
from jaxcrowd.numerics.draws import shuffled_indices

_INIT, _PREPARE, _ORDER, _STEP = range(4)


@dataclasses.dataclass(frozen=True)
class Plan:
    """What all the runs of one compiled program share."""

    network: nn.Module
    method: Method
    _: dataclasses.KW_ONLY
    num_epochs: int
    batch_size: int = 128
    cosine_decay: bool = True

    @property
    def total_epochs(self) -> int:
        """A second stage adds a fifth to the epochs."""
        return self.num_epochs + (-(-self.num_epochs // 5) if self.method.has_second_stage else 0)


class Rates(NamedTuple):
    """The numbers that may differ between runs: scalars, or one value a run.

    The weight decay is AdamW's, on the network alone. `settings` reach the loss in its `Batch`.
    """

    learning_rate: ArrayLike = 1e-3
    crowd_learning_rate: ArrayLike = 1e-2
    weight_decay: ArrayLike = 0.0
    settings: Mapping[str, ArrayLike] | None = None


class Features(NamedTuple):
    """`values [items, ...]` of any type; a batch becomes `(values - shift) / scale` in floats."""

    values: Array
    shift: ArrayLike = 0.0
    scale: ArrayLike = 1.0

    def scaled(self, values: Array) -> jax.Array:
        return (jnp.asarray(values, jnp.float32) - self.shift) / self.scale


class Variables(NamedTuple):
    """The network's parameters, its other variables (batch statistics), the crowd parameters."""

    network: Params
    statistics: Params
    crowd: Params


class State(NamedTuple):
    model: Variables
    optimizer: Any
    step: jax.Array
    first_loss: jax.Array
    losses: jax.Array  # [total_epochs], the mean over each epoch's rows


class RunInputs(NamedTuple):
    """What one run has to itself."""

    key: jax.Array
    rates: Rates
    crowd: Crowd


def prepare(plan: Plan, run: RunInputs) -> RunInputs:
    key = jax.random.fold_in(run.key, _PREPARE)
    return run._replace(crowd=plan.method.prepare(key, run.crowd))


def init(plan: Plan, run: RunInputs, example: jax.Array) -> State:
    """The state before training; `example` is a batch of scaled features."""
    network_key, crowd_key = jax.random.split(jax.random.fold_in(run.key, _INIT))
    output, variables = plan.network.init_with_output(network_key, example, train=False)
    statistics = dict(variables)
    network = statistics.pop("params", {})
    crowd = plan.method.init(crowd_key, run.crowd, output.hidden.shape[-1])
    optimizer = optax.scale_by_adam().init((network, crowd))
    model = Variables(network, statistics, crowd)
    return State(model, optimizer, jnp.int32(0), jnp.zeros(()), jnp.zeros(plan.total_epochs))


def epoch_rows(plan: Plan, run: RunInputs, epoch: ArrayLike) -> jax.Array:
    """`[steps, B]`: every row once, shuffled. Row `r + N` fills the last batch, with no weight."""
    num_rows = len(run.crowd.item)
    batch_size = min(plan.batch_size, num_rows)
    key = jax.random.fold_in(jax.random.fold_in(run.key, _ORDER), epoch)
    order = shuffled_indices(key, num_rows)
    filler = order[: -num_rows % batch_size] + num_rows
    return jnp.concatenate([order, filler]).reshape(-1, batch_size)


def train_steps(
    plan: Plan,
    run: RunInputs,
    state: State,
    features: Features,
    rows: jax.Array,
    *,
    streamed: bool = False,
    second_stage: bool = False,
    batch_sharding: NamedSharding | None = None,
) -> State:
    """One step for each of `rows [steps, B]`.

    When `streamed`, `features.values` are `[steps, B, ...]`: those of the rows alone.
    """
    num_rows = len(run.crowd.item)
    steps_per_epoch = -(-num_rows // rows.shape[1])
    decay_steps = plan.num_epochs * steps_per_epoch
    step_key = jax.random.fold_in(run.key, _STEP)

    def step(state: State, inputs: tuple[jax.Array, Array | None]) -> tuple[State, None]:
        rows, values = inputs
        batch = _take_batch(run, features, rows % num_rows, values)
        if batch_sharding is not None:
            constrained = jax.lax.with_sharding_constraint(batch.features, batch_sharding)
            batch = batch._replace(features=constrained)
        key = jax.random.fold_in(step_key, state.step)
        loss, gradients, statistics = _gradients(
            plan, key, state.model, batch, (rows < num_rows) / len(rows), second_stage
        )
        decay = 1.0
        if plan.cosine_decay and not second_stage:
            decay = optax.cosine_decay_schedule(1.0, decay_steps)(state.step)
        optimizer = state.optimizer
        if second_stage:
            # The first stage's momentum would move what is now frozen.
            fresh = state.step == decay_steps
            optimizer = jax.tree.map(lambda x: jnp.where(fresh, 0, x), optimizer)
        (network, crowd), optimizer = optax.scale_by_adam().update(gradients, optimizer)
        rates, model = run.rates, state.model
        if not second_stage:
            network = optax.tree.add_scale(network, rates.weight_decay, model.network)
        model = Variables(
            optax.tree.add_scale(model.network, -decay * jnp.asarray(rates.learning_rate), network),
            statistics,
            optax.tree.add_scale(
                model.crowd, -decay * jnp.asarray(rates.crowd_learning_rate), crowd
            ),
        )
        first_loss = jnp.where(state.step == 0, loss, state.first_loss)
        losses = state.losses.at[state.step // steps_per_epoch].add(loss * len(rows) / num_rows)
        return State(model, optimizer, state.step + 1, first_loss, losses), None

    inputs = rows, features.values if streamed else None
    if len(rows) == 1:  # Even a loop of one turn would keep a CPU from its fast convolutions.
        return step(state, jax.tree.map(lambda array: array[0], inputs))[0]
    return jax.lax.scan(step, state, inputs)[0]


def predict(plan: Plan, model: Variables, features: jax.Array) -> jax.Array:
    """`[B, K]` probabilities of the latent classes, from scaled features."""
    return plan.method.predict(model.crowd, _evaluate(plan, model, features))


def _evaluate(plan: Plan, model: Variables, features: jax.Array) -> Output:
    variables = {"params": model.network, **model.statistics}
    output: Any = plan.network.apply(variables, features, train=False)
    return output


def _take_batch(run: RunInputs, features: Features, rows: jax.Array, values: Array | None) -> Batch:
    def take(array: Array, index: jax.Array = rows) -> jax.Array:
        return jnp.asarray(array).at[index].get(mode="promise_in_bounds")

    crowd = run.crowd
    if values is None:
        values = take(features.values, take(crowd.item))
    answers = jax.tree.map(take, (crowd.labels, crowd.annotators, crowd.targets))
    settings = {name: jnp.asarray(value) for name, value in (run.rates.settings or {}).items()}
    return Batch(features.scaled(values), answers[0], answers[1], answers[2], settings)


def _gradients(
    plan: Plan,
    key: jax.Array,
    model: Variables,
    batch: Batch,
    weights: jax.Array,
    second_stage: bool,
) -> tuple[jax.Array, tuple[Params, Params], Params]:
    """The weighted loss, its gradients for network and crowd, and the new batch statistics."""
    method_key, dropout_key = jax.random.split(key)

    def loss_fn(params: tuple[Params, Params]) -> tuple[jax.Array, Params]:
        network, crowd = params
        statistics = model.statistics

        def network_fn(features: jax.Array) -> Output:
            nonlocal statistics
            output, statistics = plan.network.apply(
                {"params": network, **statistics},
                features,
                train=True,
                rngs={"dropout": dropout_key},
                mutable=list(statistics),
            )
            return output

        if second_stage:
            output = _evaluate(plan, model, batch.features)
            losses = plan.method.second_stage_loss(crowd, output, batch)
        else:
            losses = plan.method.loss(method_key, crowd, network_fn, batch)
        return (losses * weights).sum(), dict(statistics)

    (loss, statistics), gradients = jax.value_and_grad(loss_fn, has_aux=True)(
        (model.network, model.crowd)
    )
    return loss, gradients, statistics
