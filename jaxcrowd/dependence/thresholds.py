"""The tuned numbers of the search for copiers."""

from typing import NamedTuple


class Thresholds(NamedTuple):
    """What it takes to call two annotators copiers.

    Attributes:
        min_shared: Items that both must have answered.
        min_copy_rate: The share of answers that one must seem to take from the other. Shared
            biases and hard items mimic lower rates.
        half_trust: The correlation within the rest of the crowd at which it is half trusted to
            measure the pair's skill. A weak rest misses what good annotators get right.
        margin: The log Bayes factor needed beyond the log of the number of partners tried.
    """

    min_shared: int = 12
    min_copy_rate: float = 0.4
    half_trust: float = 0.25
    margin: float = 3.0
