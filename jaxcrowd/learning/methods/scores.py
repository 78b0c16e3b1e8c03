"""Methods for a network with one output, the item's score: a regressor and a reward model.

The likelihoods alone leave open the scores' scale and sign, which the slopes or skills could take
up. So those average exactly 1 over the answers: a score is that of the average annotator.
"""

import abc
from typing import Any, ClassVar

import jax
import jax.numpy as jnp

from jaxcrowd import losses
from jaxcrowd.learning.crowd import Crowd
from jaxcrowd.learning.method import Batch, Method, NetworkFn, Output, Params
from jaxcrowd.numerics.shapes import check_shape


class ScoreMethod(Method):
    """Each annotator has three parameters: the crowd's, plus a deviation with a normal prior.

    Attributes:
        prior_sd: Of the three deviations.
        pinned: For each parameter, whether its mean over the answers stays as it starts.
        item_shape: Of a row of `Crowd.item`.
    """

    latent = False
    prior_sd: ClassVar[tuple[float, float, float]]
    pinned: ClassVar[tuple[bool, bool, bool]]
    item_shape: ClassVar[tuple[int, ...]]

    @staticmethod
    def votes(crowd: Crowd) -> jax.Array:
        return jnp.zeros((crowd.num_items, 1))

    @abc.abstractmethod
    def start(self, answers: jax.Array, weights: jax.Array) -> tuple[Any, dict[str, jax.Array]]:
        """The parameters of one typical annotator, and any constants, from all the answers."""

    @abc.abstractmethod
    def likelihood_loss(self, params: Params, scores: jax.Array, batch: Batch) -> jax.Array:
        """`[B]`, from `scores [B, *item_shape]`."""

    def init(self, key: jax.Array, crowd: Crowd, hidden_size: int) -> Params:
        if crowd.item.shape[1:] != self.item_shape or crowd.labels.dtype.kind != "f":
            raise ValueError(f"{type(self).__name__} cannot learn from this crowd. {self.__doc__}")
        weights = _weights(crowd.labels, crowd.weights)
        typical, constants = self.start(jnp.nan_to_num(crowd.labels), weights)
        counts = jnp.zeros(crowd.num_annotators).at[_who(crowd.labels, crowd.annotators)]
        return constants | {
            "shared": jnp.concatenate(typical),
            "own": jnp.zeros((crowd.num_annotators, 3)),
            "counts": counts.add(weights),
        }

    def loss(
        self, key: jax.Array, params: Params, network_fn: NetworkFn, batch: Batch
    ) -> jax.Array:
        rows = batch.features.shape[: 1 + len(self.item_shape)]
        logits = network_fn(batch.features.reshape(-1, *batch.features.shape[len(rows) :])).logits
        check_shape("the network's output", logits, (None, 1), "[B, 1], one score an item")
        # Each answer bears its share of its annotator's prior, so an epoch counts that once.
        prior = jnp.square(params["own"] / jnp.array(self.prior_sd)).sum(1) / 2
        each = prior / jnp.maximum(jax.lax.stop_gradient(params["counts"]), 1e-6)
        penalty = _weights(batch.labels, batch.weights) * each[_who(batch.labels, batch.annotators)]
        return self.likelihood_loss(params, logits.reshape(rows), batch) + penalty.sum(1)

    def predict(self, params: Params, output: Output) -> jax.Array:
        """`[B, 1]` scores."""
        return output.logits

    def _columns(self, params: Params) -> jax.Array:
        """`[3, M]`, each annotator's parameters."""
        counts, shared = jax.lax.stop_gradient(params["counts"]), params["shared"]
        mean = (counts[:, None] * params["own"]).sum(0) / jnp.maximum(counts.sum(), 1e-6)
        shared = jnp.where(jnp.array(self.pinned), jax.lax.stop_gradient(shared) - mean, shared)
        return (shared + params["own"]).T


class StudentT(ScoreMethod):
    """A regressor, from `Crowd.from_ratings`."""

    prior_sd, pinned, item_shape = (0.5, 0.4, 0.4), (True, True, False), ()

    def start(self, answers: jax.Array, weights: jax.Array) -> tuple[Any, dict[str, jax.Array]]:
        # The network learns standardised ratings, so that one learning rate suits any scale.
        centre = jnp.average(answers, weights=weights)
        spread = jnp.sqrt(jnp.average(jnp.square(answers - centre), weights=weights))
        return losses.student_t_init(1), {"unit": jnp.stack([centre, spread + (spread == 0)])}

    def likelihood_loss(self, params: Params, scores: jax.Array, batch: Batch) -> jax.Array:
        centre, spread = jax.lax.stop_gradient(params["unit"])
        own, ratings = losses.StudentTParams(*self._columns(params)), batch.labels - centre
        return losses.student_t(
            scores, own, ratings / spread, batch.annotators, weights=batch.weights
        )

    def predict(self, params: Params, output: Output) -> jax.Array:
        """`[B, 1]` scores, on the ratings' own scale."""
        return params["unit"][0] + params["unit"][1] * output.logits

    def annotator_params(self, params: Params) -> losses.StudentTParams:
        (offset, slope, log_noise), (centre, spread) = self._columns(params), params["unit"]
        offset = centre * (1 - slope) + spread * offset
        return losses.StudentTParams(offset, slope, log_noise + jnp.log(spread))


class Davidson(ScoreMethod):
    """A scorer in log-odds, from `Crowd.from_comparisons`."""

    prior_sd, pinned, item_shape = (0.7, 0.5, 1.0), (True, False, False), (2,)

    def start(self, answers: jax.Array, weights: jax.Array) -> tuple[Any, dict[str, jax.Array]]:
        return losses.davidson_init(1, tie_rate=jnp.average(answers == 0.5, weights=weights)), {}

    def likelihood_loss(self, params: Params, scores: jax.Array, batch: Batch) -> jax.Array:
        own, options = (
            self.annotator_params(params),
            {"sides": batch.sides, "weights": batch.weights},
        )
        return losses.davidson(scores, own, batch.labels, batch.annotators, **options)

    def annotator_params(self, params: Params) -> losses.DavidsonParams:
        return losses.DavidsonParams(*self._columns(params))


def _weights(answers: Any, weights: Any) -> jax.Array:
    return jnp.where(jnp.isnan(answers), 0.0, 1.0 if weights is None else weights)


def _who(answers: Any, annotators: Any) -> jax.Array:
    return jnp.indices(answers.shape)[1] if annotators is None else annotators
