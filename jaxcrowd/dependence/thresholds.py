"""The tuned numbers of the search for copiers."""

from typing import NamedTuple


class Thresholds(NamedTuple):
    """What it takes to call two annotators copiers.

    Attributes:
        min_shared: Items that both must have answered.
        min_rate: The share of answers that one must seem to take from the other. Shared biases
            mimic lower rates.
        min_skilled_rate: The same, for a pair more skilled than the rest of the crowd. What such
            a pair gets right on hard items looks copied to those who get it wrong.
        margin: The log Bayes factor needed beyond the log of the number of partners tried. It is
            divided by 1 - R, where R is the correlation within the rest.
    """

    min_shared: int = 12
    min_rate: float = 0.62
    min_skilled_rate: float = 0.75
    margin: float = 2.0
