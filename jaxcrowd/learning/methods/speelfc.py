"""SpeeLFC: a probabilistic confusion matrix for each annotator."""

import dataclasses

from jaxcrowd import losses
from jaxcrowd.learning.methods.transition import TransitionMethod


@dataclasses.dataclass(frozen=True)
class SpeeLFC(TransitionMethod):
    start: str = "speelfc"
    loss_fn = staticmethod(losses.speelfc)
