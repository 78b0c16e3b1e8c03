"""The tuned numbers of the search for copiers."""

from typing import NamedTuple


class Thresholds(NamedTuple):
    """What it takes to call two annotators copiers.

    Attributes:
        min_shared: Items that both must have answered.
        high_rate: The share of answers that one must seem to take from the other, if the pair is
            more skilled than the rest of the crowd or the rest hardly agrees. What a good pair
            gets right on hard items looks copied to those who get it wrong.
        low_rate: For any other pair, that share falls linearly to this one as the correlation
            within the rest rises to 1.
        margin: The log Bayes factor needed beyond the log of the number of partners tried.
    """

    min_shared: int = 12
    high_rate: float = 0.8
    low_rate: float = 0.15
    margin: float = 3.0

    @property
    def min_kappa(self) -> float:
        """No pair with a lower kappa can pass, as it must exceed both that rate and the rest's."""
        return self.high_rate / (1 + self.high_rate - self.low_rate)
