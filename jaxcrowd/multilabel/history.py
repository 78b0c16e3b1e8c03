"""The state of multi-label `auto`, between its parts and the flat arrays of a `TagModel`."""

from typing import Any, NamedTuple, Self

import numpy as np

from jaxcrowd.dependence.groups import Groups
from jaxcrowd.multilabel.answer_model import NUM_LEVELS
from jaxcrowd.multilabel.answer_sums import AnswerSums, LinkedSums
from jaxcrowd.multilabel.chance import Agreement
from jaxcrowd.multilabel.context import Correlations, PriorFit


class History(NamedTuple):
    """What `auto` has learned, from answers in which each group of copiers counts once.

    Attributes:
        votes: `[yeses or answers, classes]`.
        num_counted: `[annotators]`, the items on which each was counted.
    """

    votes: np.ndarray
    groups: Groups
    num_counted: np.ndarray
    agreement: Agreement
    answers: LinkedSums
    correlations: Correlations
    prior: PriorFit

    @classmethod
    def of(cls, arrays: dict[str, np.ndarray]) -> Self:
        def part(name: str, record: Any) -> Any:
            return record(*(arrays[f"{name}.{field}"] for field in record._fields))

        sums = part("answers", AnswerSums)
        if not sums.annotator_exposure.any():
            sums = AnswerSums(sums.distances, sums.counts)
        return cls(
            arrays["votes"],
            Groups(arrays["copiers.group"] - 1, arrays["copiers.standing"]),
            arrays["copiers.num_counted"],
            part("agreement", Agreement),
            LinkedSums(arrays["links.annotator"], arrays["links.class"], sums),
            part("correlations", Correlations),
            part("prior", PriorFit),
        )

    def arrays(self) -> dict[str, np.ndarray]:
        sums = self.answers.sums
        if sums.annotator_exposure is None:
            sizes = len(self.num_counted), self.votes.shape[1]
            zeros = (np.zeros((NUM_LEVELS, size), np.float32) for size in sizes)
            sums = AnswerSums(sums.distances, sums.counts, *zeros)
        parts = {
            "copiers": {
                "group": self.groups.group + 1,
                "standing": self.groups.standing,
                "num_counted": self.num_counted,
            },
            "agreement": self.agreement._asdict(),
            "links": {"annotator": self.answers.annotator, "class": self.answers.label},
            "answers": sums._asdict(),
            "correlations": self.correlations._asdict(),
            "prior": self.prior._asdict(),
        }
        flat = {f"{name}.{key}": value for name in parts for key, value in parts[name].items()}
        return {"votes": self.votes} | {name: np.asarray(value) for name, value in flat.items()}
