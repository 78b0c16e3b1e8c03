"""Every tuned constant of single-label `auto` and of the search for copiers.

`benchmarks/aggregation_constants.py` cross-validates them.
"""

from typing import NamedTuple


class Constants(NamedTuple):
    """A pytree, so that other values need no new compilation.

    Attributes:
        annotator_prior: Pseudo-answers that shrink an annotator's accuracy to the crowd's, and
            each column of their confusion matrix to that accuracy.
        crowd_prior: Pseudo-answers that shrink the crowd's skill to one half, and the mix of
            classes that an annotator meets to the job's. Other shares of the whole job use it too.
        significance: Standard errors from which a difference is taken for real.
        sharpness: The power of its gain that a model's weight follows when errors are independent.
        correlation: The correlation of errors within items that is assumed beyond the measured.
        tempering: How far the correlation left in a fit's residuals understates the true one.
        gold_prior: The prior standard deviation of each weight that gold sets.
        gold_floor: The probability spread over all classes before gold weighs a model's log.
        min_shared: Items that two annotators must both have answered to be called copiers.
        min_rate: The share of answers that one must seem to take from the other. Shared biases
            mimic lower rates.
        min_skilled_rate: The same, for a pair more skilled than the rest of the crowd. What such
            a pair gets right on hard items looks copied to those who get it wrong.
        margin: The log Bayes factor for copying that is needed beyond the log of the number of
            partners tried.
    """

    annotator_prior: float = 4.0
    crowd_prior: float = 20.0
    significance: float = 3.0
    sharpness: float = 3.5
    correlation: float = 0.005
    tempering: float = 4.0
    gold_prior: float = 0.4
    gold_floor: float = 0.04
    min_shared: int = 12
    min_rate: float = 0.62
    min_skilled_rate: float = 0.75
    margin: float = 2.0


CONSTANTS = Constants()
