"""What the methods with a transition matrix share: the choice of its start."""

import dataclasses

import jax
import jax.numpy as jnp

from jaxcrowd import losses
from jaxcrowd.learning.crowd import Crowd
from jaxcrowd.learning.method import Method, Params

STARTS = ("log_identity", "identity", "confusion", "sharpened", "speelfc")


@dataclasses.dataclass(frozen=True)
class TransitionMethod(Method):
    """A method whose parameters are `transition[annotator, given, true]`.

    Attributes:
        start: `identity` (Eq. 7), `log_identity` (its log at epsilon 0.2, scaled by each
            annotator's share of the answers), `confusion` (Eq. 8), `sharpened` (Eq. 8 with its
            diagonal raised) or `speelfc` (4.7 on the diagonal, 1 elsewhere).
    """

    start: str = "log_identity"

    def init(self, key: jax.Array, crowd: Crowd, hidden_size: int) -> Params:
        sizes = {"num_annotators": crowd.num_annotators, "num_classes": crowd.num_classes}
        shape = (crowd.num_annotators, crowd.num_classes)
        match self.start:
            case "log_identity":
                return losses.log_identity_init(*shape, num_answers=crowd.answers_by_annotator())
            case "identity":
                return losses.identity_init(*shape)
            case "confusion":
                return losses.confusion_init(crowd.labels, crowd.annotators, **sizes)
            case "sharpened":
                # From an identity, a class that annotators rarely name can die before the network
                # tells it apart; from Eq. 8 alone, two confused classes start almost alike.
                seen = losses.confusion_init(crowd.labels, crowd.annotators, **sizes)
                sharp = jax.nn.log_softmax(seen + 2.5 * jnp.eye(crowd.num_classes), axis=1)
                return (
                    sharp + jnp.log(jnp.maximum(crowd.answers_by_annotator(), 1e-3))[:, None, None]
                )
            case "speelfc":
                return 1 + 3.7 * losses.identity_init(*shape, epsilon=0)
        raise ValueError(f"unknown start {self.start!r}; choose from {', '.join(STARTS)}")

    def confusion(self, params: Params) -> jax.Array:
        # For an item certainly of one class, every such loss gives this answer distribution.
        return jax.nn.softmax(jnp.asarray(params), axis=1)
