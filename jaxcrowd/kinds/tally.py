"""What `estimate` averages over a job, and what the figures are called."""

import numpy as np
import polars as pl

from jaxcrowd.io.jobs import Job
from jaxcrowd.io.notices import count
from jaxcrowd.kinds.checking import Check, check
from jaxcrowd.kinds.estimate import Estimate


class Tally:
    """The defaults give each class's share of the items.

    Attributes:
        job: Its `item_data` has the columns of the rows that are averaged.
        labels: The name of each figure of a group.
        axis: What a plot calls the figures, if they are not shares of classes.
        is_ranked: Whether the groups are always sorted by their figure.
        has_total: Whether the figure of all rows together says anything.
        rows_an_item: How many rows one check by an expert settles.
    """

    axis: str | None = None
    in_percent, is_ranked, has_total, rows_an_item = True, False, True, 1

    def __init__(self, job: Job, share_of: object = None) -> None:
        self.job, self.labels, self._shares = job, job.classes, share_of is not None

    def grouped_by(self, titles: list[str]) -> list[str]:
        """The columns of the groups, given those that the user named."""
        return titles

    def has_exact_groups(self, titles: list[str]) -> bool:
        """Whether the groups are named by ids, whose spellings never merge."""
        return False

    def check(self, estimate: Estimate, group: np.ndarray | None) -> Check:
        """The rows and their gold. Each `group [rows]` may have been sampled at its own rate."""
        return check(estimate, group, shares=self._shares)

    def notices(self, found: Check) -> list[str]:
        left_out = len(found.answered) - found.num_items
        remark = f"the figures leave out {count(left_out, 'item')} without answers"
        return found.notices + [remark] * (left_out > 0)


class MeanTally(Tally):
    """The mean rating."""

    axis, in_percent, is_ranked = "Mean rating", False, True

    def __init__(self, job: Job) -> None:
        super().__init__(job)
        self.labels = pl.Series(["mean"])

    def notices(self, found: Check) -> list[str]:
        allowance = found.outcome.unit * found.outcome.expected_error(found.predicted[:1]).item()
        remark = (
            f"besides the luck of the sample, each mean's interval allows ± {allowance:.2g} for a "
            "bias of the annotators for or against that group. Gold measures the bias instead"
        )
        return super().notices(found) + [remark] * (not found.verified)
