"""The one model of the annotators, behind `aggregate`, `report` and `suggest`.

It counts each annotator's answers against a consensus, and shrinks every rate to the crowd's.
"""

import functools
from collections.abc import Iterable
from typing import NamedTuple, Self

import numpy as np

from jaxcrowd.quality.subtasks import Subtask

# Pseudo-counts, in answers: at the crowd's rate for an annotator, at the annotator's skill for
# each class, and at a modest skill for the crowd itself.
_ANNOTATOR_PRIOR = 4.0
_CLASS_PRIOR = 3.0
_CROWD_PRIOR = 20.0
_MODEST_SKILL = 0.5


class Beta(NamedTuple):
    """The posterior of a rate."""

    successes: np.ndarray
    failures: np.ndarray

    @property
    def mean(self) -> np.ndarray:
        return self.successes / (self.successes + self.failures)


class Confusion(NamedTuple):
    """Confusion matrices in `[M, K]` memory; exact for two classes, and for any spammer.

    An annotator names the true class t with probability `recall[t]`, and otherwise picks among
    the other classes in proportion to `usage`.

    Attributes:
        recall, usage: `[M, K]`.
        exposure: `[M, K]`, the shares of the true classes among the annotator's items.
        weight: `[M, K]`, how many answers each recall rests on, pseudo-counts included.
        prior: `[K]`, the shares of the true classes.
    """

    recall: np.ndarray
    usage: np.ndarray
    exposure: np.ndarray
    weight: np.ndarray
    prior: np.ndarray

    @property
    def slip(self) -> np.ndarray:
        """`[M, K]`: P(given g | true t) is `usage[g] * slip[t]` wherever g is not t."""
        return (1 - self.recall) / (1 - self.usage)


class AnnotatorModel(NamedTuple):
    """Expected counts of answers under a consensus, `[M, K]` each.

    Attributes:
        given: Those that name the class.
        met: Those about an item of the class.
        right: Those that are both.
    """

    given: np.ndarray
    met: np.ndarray
    right: np.ndarray

    @classmethod
    def of(cls, subtask: Subtask) -> Self:
        right = subtask.probabilities[subtask.item, subtask.label]
        met = subtask.incidence().T @ subtask.probabilities
        return cls(subtask.by_annotator_and_label(), met, subtask.by_annotator_and_label(right))

    @classmethod
    def pooled(cls, subtasks: Iterable[Subtask]) -> Self:
        """The counts of several subtasks that have the same classes."""
        return functools.reduce(lambda a, b: cls(*map(np.add, a, b)), map(cls.of, subtasks))

    @property
    def accuracy(self) -> Beta:
        """`[M]`: the chance that an answer is right."""
        return self._shrunk(self.right.sum(axis=1), self.given.sum(axis=1))

    def recall(self, label: int) -> Beta:
        """`[M]`: the chance that an item of this class gets its label."""
        return self._shrunk(self.right[:, label], self.met[:, label])

    def precision(self, label: int) -> Beta:
        """`[M]`: the chance that this label, when given, is right."""
        return self._shrunk(self.right[:, label], self.given[:, label])

    def confusion(self) -> Confusion:
        """Each class's recall, shrunk to what the annotator's accuracy implies."""
        num_classes = self.given.shape[1]

        def smoothed(counts: np.ndarray) -> np.ndarray:
            pooled = (counts.sum(axis=0) + 1) / (counts.sum() + num_classes)
            return (counts + num_classes * pooled) / (counts.sum(axis=1)[:, None] + num_classes)

        usage, exposure = smoothed(self.given), smoothed(self.met)
        chance = (usage * exposure).sum(axis=1)
        kappa = np.maximum((self.accuracy.mean - chance) / (1 - chance), 0)[:, None]
        prior = self.given.sum(axis=0) + _CROWD_PRIOR
        prior, weight = prior / prior.sum(), self.met + _CLASS_PRIOR
        recall = (self.right + _CLASS_PRIOR * (kappa + (1 - kappa) * prior)) / weight
        return Confusion(np.minimum(recall, 1 - 1e-6), usage, exposure, weight, prior)

    def _shrunk(self, right: np.ndarray, total: np.ndarray) -> Beta:
        modest = _MODEST_SKILL + (1 - _MODEST_SKILL) / self.given.shape[1]
        crowd = (right.sum() + _CROWD_PRIOR * modest) / (total.sum() + _CROWD_PRIOR)
        wrong = np.maximum(total - right + _ANNOTATOR_PRIOR * (1 - crowd), 1e-9)
        return Beta(right + _ANNOTATOR_PRIOR * crowd, wrong)
