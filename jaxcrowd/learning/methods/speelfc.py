"""SpeeLFC: a probabilistic confusion matrix for each annotator."""

import dataclasses

import jax

from jaxcrowd import losses
from jaxcrowd.learning.method import Batch, NetworkFn, Params
from jaxcrowd.learning.methods.transition import TransitionMethod


@dataclasses.dataclass(frozen=True)
class SpeeLFC(TransitionMethod):
    start: str = "speelfc"

    def loss(
        self, key: jax.Array, params: Params, network_fn: NetworkFn, batch: Batch
    ) -> jax.Array:
        logits = network_fn(batch.features).logits
        return losses.speelfc(logits, params, batch.labels, batch.annotators)
