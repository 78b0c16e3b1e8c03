"""Aggregate, then mixup: the network learns from mixtures of items and of their consensus."""

import dataclasses
from typing import Any

import jax
import jax.numpy as jnp
import optax

from jaxcrowd.aggregation import dawid_skene
from jaxcrowd.annotations import Annotations
from jaxcrowd.learning.crowd import Crowd
from jaxcrowd.learning.method import Batch, NetworkFn, Output, Params
from jaxcrowd.learning.methods import mixing
from jaxcrowd.learning.methods.supervised import Supervised
from jaxcrowd.numerics.shapes import check_shape

_MAX_CONFUSION_CELLS = 1 << 24


class AggregateMixup(Supervised):
    """The consensus is `Crowd.targets [N, K]` if given, and otherwise Dawid and Skene's."""

    def prepare(self, key: jax.Array, crowd: Crowd) -> Crowd:
        if crowd.targets is not None:
            return crowd
        item, annotator = jnp.indices(crowd.labels.shape)
        answers = Annotations(
            jnp.asarray(crowd.item)[item].ravel(),
            (annotator if crowd.annotators is None else crowd.annotators).ravel(),
            crowd.labels.ravel(),
            crowd.num_items,
            crowd.num_annotators,
            crowd.num_classes,
        )
        one_coin = crowd.num_annotators * crowd.num_classes**2 > _MAX_CONFUSION_CELLS
        answered = crowd.votes().any(-1, keepdims=True)
        targets = dawid_skene(answers, one_coin=one_coin).probabilities * answered
        return dataclasses.replace(crowd, targets=targets[crowd.item])

    def loss(
        self, key: jax.Array, params: Params, network_fn: NetworkFn, batch: Batch
    ) -> jax.Array:
        targets: Any = batch.targets
        check_shape(f"the targets of {type(self).__name__}", targets, (None, None), "[N, K]")
        weights = mixing.draw_weights(key, batch)
        logits = network_fn(mixing.mix(weights, batch.features)).logits
        return self.cross_entropy(logits, mixing.mix(weights, targets))

    def cross_entropy(self, logits: jax.Array, targets: jax.Array) -> jax.Array:
        return optax.softmax_cross_entropy(logits, targets)


class MultiLabelMixup(AggregateMixup):
    """The same with a sigmoid for each class; `Crowd.targets` say how likely each is present."""

    def cross_entropy(self, logits: jax.Array, targets: jax.Array) -> jax.Array:
        return optax.sigmoid_binary_cross_entropy(logits, targets).sum(-1)

    def predict(self, params: Params, output: Output) -> jax.Array:
        return jax.nn.sigmoid(output.logits)
