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
# The same for the skill behind each class, in answers that chance would get wrong. With fewer,
# `suggest` keeps asking whoever was lucky at the start.
_SKILL_PRIOR = 10.0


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
    def accuracy(self) -> np.ndarray:
        """`[M]`: the chance that an answer is right."""
        return self._rate(self.right.sum(axis=1), self.given.sum(axis=1))

    def recall(self, label: int) -> np.ndarray:
        """`[M]`: the chance that an item of this class gets its label."""
        return self._rate(self.right[:, label], self.met[:, label])

    def precision(self, label: int) -> np.ndarray:
        """`[M]`: the chance that this label, when given, is right."""
        return self._rate(self.right[:, label], self.given[:, label])

    def confusion(self) -> Confusion:
        """Each class's recall, shrunk to the annotator's skill over all classes (Cohen's kappa)."""
        num_classes = self.given.shape[1]

        def smoothed(counts: np.ndarray) -> np.ndarray:
            pooled = (counts.sum(axis=0) + 1) / (counts.sum() + num_classes)
            return (counts + num_classes * pooled) / (counts.sum(axis=1)[:, None] + num_classes)

        usage, exposure = smoothed(self.given), smoothed(self.met)
        count = self.given.sum(axis=1)
        chance = count * (usage * exposure).sum(axis=1)
        gained = self.right.sum(axis=1) - chance
        kappa = _shrunk(gained, count - chance, _SKILL_PRIOR, _MODEST_SKILL).clip(0, 1)[:, None]
        prior = self.given.sum(axis=0) + _CROWD_PRIOR
        prior, weight = prior / prior.sum(), self.met + _CLASS_PRIOR
        recall = (self.right + _CLASS_PRIOR * (kappa + (1 - kappa) * prior)) / weight
        return Confusion(np.minimum(recall, 1 - 1e-6), usage, exposure, weight, prior)

    def _rate(self, right: np.ndarray, total: np.ndarray) -> np.ndarray:
        modest = _MODEST_SKILL + (1 - _MODEST_SKILL) / self.given.shape[1]
        return _shrunk(right, total, _ANNOTATOR_PRIOR, modest)


def _shrunk(part: np.ndarray, whole: np.ndarray, strength: float, modest: float) -> np.ndarray:
    """`part / whole` with `strength` pseudo-counts at the crowd's own ratio (empirical Bayes)."""
    crowd = (part.sum() + _CROWD_PRIOR * modest) / (whole.sum() + _CROWD_PRIOR)
    return (part + strength * crowd) / (whole + strength)
