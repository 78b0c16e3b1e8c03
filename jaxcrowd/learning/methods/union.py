"""UnionNet-A and -B, with the answers concatenated or, for the ablation, added."""

import dataclasses

import jax
import jax.numpy as jnp

from jaxcrowd import losses
from jaxcrowd.learning.crowd import Crowd
from jaxcrowd.learning.method import Batch, NetworkFn, Params
from jaxcrowd.learning.methods.transition import TransitionMethod


@dataclasses.dataclass(frozen=True)
class _Union(TransitionMethod):
    """Adding the one-hot answers is the same as crediting them all to one annotator."""

    addition: bool = False

    def init(self, key: jax.Array, crowd: Crowd, hidden_size: int) -> Params:
        if not self.addition:
            return super().init(key, crowd, hidden_size)
        if self.start == "confusion":
            # Section VI-E takes the logarithm before the addition.
            return super().init(key, crowd, hidden_size).sum(0, keepdims=True)
        everyone = jnp.zeros_like(crowd.labels)
        pooled = dataclasses.replace(crowd, annotators=everyone, num_annotators=1)
        return super().init(key, pooled, hidden_size)

    def _annotators(self, batch: Batch) -> jax.Array | None:
        return jnp.zeros_like(batch.labels) if self.addition else batch.annotators


class UnionA(_Union):
    def loss(
        self, key: jax.Array, params: Params, network_fn: NetworkFn, batch: Batch
    ) -> jax.Array:
        logits = network_fn(batch.features).logits
        return losses.union_a(logits, params, batch.labels, self._annotators(batch))


class UnionB(_Union):
    def loss(
        self, key: jax.Array, params: Params, network_fn: NetworkFn, batch: Batch
    ) -> jax.Array:
        logits = network_fn(batch.features).logits
        return losses.union_b(logits, params, batch.labels, self._annotators(batch))
