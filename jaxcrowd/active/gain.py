"""How much doubt one more answer is expected to take off an item."""

import numpy as np

from jaxcrowd.quality.annotator_model import Confusion


def doubt(beliefs: np.ndarray) -> np.ndarray:
    """The expected Brier score, 1 - sum p^2 over the last axis.

    It follows the chance of a wrong label more closely than entropy does. That chance itself
    makes a poor guide: it gains nothing from an answer that cannot overturn the label alone.
    """
    return np.maximum(1 - (beliefs**2).sum(axis=-1), 0)


class Channels:
    """Each annotator as a noisy channel from the true class to an answer.

    Attributes:
        merit: `[M]`, the gain on an item of which nothing is known.
    """

    def __init__(self, confusion: Confusion) -> None:
        self._recall, self._usage, self._slip = confusion.recall, confusion.usage, confusion.slip
        self.merit = self.gain(confusion.prior, np.arange(len(self._recall)))

    def gain(self, belief: np.ndarray, annotators: np.ndarray) -> np.ndarray:
        """The expected fall in doubt after each annotator's answer, in time linear in K."""
        hit, slips = self._recall[annotators] * belief, self._slip[annotators] * belief

        def joint_summed_over_truth(power: int) -> np.ndarray:
            others = (slips**power).sum(axis=1, keepdims=True) - slips**power
            return hit**power + self._usage[annotators] ** power * others

        after = (joint_summed_over_truth(2) / joint_summed_over_truth(1)).sum(axis=1)
        return np.maximum(after - belief @ belief, 0)
