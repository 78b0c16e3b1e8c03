"""A classification set in memory, and its validation folds."""

import dataclasses
from typing import NamedTuple, Self

import numpy as np

from jaxcrowd.errors import InputError


class Split(NamedTuple):
    features: np.ndarray
    labels: np.ndarray


@dataclasses.dataclass(frozen=True)
class Dataset:
    """`answers [training items, annotators]` are a real crowd's, with -1 for none."""

    train: Split
    test: Split
    num_classes: int
    answers: np.ndarray | None = None
    validation: Split | None = None

    def __post_init__(self) -> None:
        for features, labels in filter(None, (self.train, self.test, self.validation)):
            if len(features) != len(labels) or not len(labels):
                raise InputError(f"a split has {len(features)} items and {len(labels)} labels")
            if labels.min() < 0 or labels.max() >= self.num_classes:
                raise InputError(f"a split has labels outside 0 to {self.num_classes - 1}")
        if self.answers is not None and len(self.answers) != len(self.train.labels):
            raise InputError(
                f"{len(self.train.labels)} training items, but answers for {len(self.answers)}"
            )

    def for_validation(self, fold: int, num_folds: int) -> Self:
        """Tests on the validation split or, without one, on a fold counted from the end."""
        if self.validation is not None:
            return dataclasses.replace(self, test=self.validation)
        count = len(self.train.labels)
        held_out = np.arange(count)[::-1] * num_folds // count == fold
        test = Split(*(array[held_out] for array in self.train))
        return dataclasses.replace(self._keep(~held_out), test=test)

    def head(self, count: int) -> Self:
        """The first `count` items of the training and of the test split."""
        test = Split(*(array[:count] for array in self.test))
        return dataclasses.replace(self._keep(slice(count)), test=test)

    def _keep(self, rows: np.ndarray | slice) -> Self:
        answers = None if self.answers is None else self.answers[rows]
        train = Split(*(array[rows] for array in self.train))
        return dataclasses.replace(self, train=train, answers=answers)
