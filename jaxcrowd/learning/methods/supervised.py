"""Plain cross-entropy on one target an item."""

import dataclasses

import jax
import jax.numpy as jnp

from jaxcrowd.learning.crowd import Crowd
from jaxcrowd.learning.method import Batch, Method, NetworkFn, Params


class Supervised(Method):
    """Trains on `Crowd.targets`, classes or probabilities."""

    latent = False

    def loss(
        self, key: jax.Array, params: Params, network_fn: NetworkFn, batch: Batch
    ) -> jax.Array:
        if batch.targets is None:
            raise ValueError(f"{type(self).__name__} needs a crowd with targets")
        logits, targets = network_fn(batch.features).logits, batch.targets
        if targets.ndim == 1:
            targets = jax.nn.one_hot(targets, logits.shape[-1])
        return -(targets * jax.nn.log_softmax(logits)).sum(-1)


class Standard(Supervised):
    """The true labels: a ceiling for the others."""

    needs_truth = True


class MajorityVote(Supervised):
    """Each item's most frequent answer; the seed breaks ties."""

    def prepare(self, key: jax.Array, crowd: Crowd) -> Crowd:
        votes = crowd.votes()
        winner = jnp.argmax(votes + jax.random.uniform(key, votes.shape, maxval=0.5), axis=-1)
        targets = jnp.where(votes.any(-1), winner, -1)
        return dataclasses.replace(crowd, targets=targets[crowd.item])
