"""GeoCrowdNet-F (Ibrahim et al., ICLR 2023): confusion matrices with a volume regulariser."""

import dataclasses

import jax
import jax.numpy as jnp

from jaxcrowd import losses
from jaxcrowd.learning.method import Batch, NetworkFn, Params
from jaxcrowd.learning.methods.transition import TransitionMethod


@dataclasses.dataclass(frozen=True)
class GeoCrowdNet(TransitionMethod):
    """The mean loss of an answer, minus `volume` times `log det(P'P)` of the batch's `P [B, K]`.

    Rows sum their answers' losses here, so each answer carries one share of the regulariser.
    """

    volume: float = 1e-3

    def loss(
        self, key: jax.Array, params: Params, network_fn: NetworkFn, batch: Batch
    ) -> jax.Array:
        logits = network_fn(batch.features).logits
        reward = self.volume * log_volume(jax.nn.softmax(logits))
        answers = losses.speelfc(logits, params, batch.labels, batch.annotators)
        return answers - reward * (batch.labels >= 0).sum(1)


def log_volume(probabilities: jax.Array) -> jax.Array:
    """`log det(P'P)`, with a ridge since a batch may lack a class."""
    gram = probabilities.T @ probabilities + 1e-3 * jnp.eye(probabilities.shape[1])
    return 2 * jnp.log(jnp.diagonal(jnp.linalg.cholesky(gram))).sum()
