"""What a report is made from."""

import dataclasses
from collections.abc import Iterator

import numpy as np

from jaxcrowd.annotations import MultiLabelAnnotations
from jaxcrowd.io.jobs import Job
from jaxcrowd.quality.questions import Subtask, questions


@dataclasses.dataclass(frozen=True)
class Case:
    """A job and its consensus.

    Attributes:
        probabilities: `[I, K]`.
        labelled: `[I]` bool, the items that got a label.
        groups: `[M]`, each annotator's copying group or -1.
        without_gold: The probabilities that the job has with its gold hidden; None if it has none.
    """

    job: Job
    probabilities: np.ndarray
    labelled: np.ndarray
    groups: np.ndarray
    without_gold: np.ndarray | None

    @property
    def multilabel(self) -> bool:
        return isinstance(self.job.annotations, MultiLabelAnnotations)

    def questions(self) -> Iterator[Subtask]:
        return questions(self.job.annotations, self.probabilities, self.job.gold)
