"""Judging classifiers without gold, by how well they predict answers that they never saw."""

import dataclasses
from typing import Self

import numpy as np
import scipy.optimize

from jaxcrowd.annotations import Annotations
from jaxcrowd.autofit.ensemble import to_probabilities
from jaxcrowd.autofit.task import Task, keep_answers

_MAX_CELLS = 1 << 21
_MAX_ANSWERS_AN_ITEM = 8
_SHRINKAGE = 5.0
_PRIOR_ANSWERS = 2.0
_MIN_WEIGHT = 0.04


@dataclasses.dataclass(frozen=True)
class HeldOut:
    """Answers about held-out items. A multi-label answer is a yes or no about (item, class).

    Attributes:
        case: `[N]`, the position of each answer's item, or of its (item, class).
        chance: `[N, K]`, how likely that annotator was to give that answer, by true class.
        weight: `[N]`, below one where many answered, lest control items decide everything.
    """

    case: np.ndarray
    label: np.ndarray
    chance: np.ndarray
    weight: np.ndarray
    multilabel: bool

    @classmethod
    def of(cls, task: Task, items: np.ndarray, consensus: np.ndarray) -> Self:
        """The answers about `items`; their `consensus [len(items), K]` tells how people err."""
        answers = _answers_about(task, items)
        case, label = np.asarray(answers.item), np.asarray(answers.label)
        chance = _chance_by_class(answers, _by_case(consensus, task.multilabel)[case])
        weight = np.minimum(1, _MAX_ANSWERS_AN_ITEM / np.bincount(case)[case])
        return cls(case, label, chance, weight, task.multilabel)

    def likelihoods(self, probabilities: np.ndarray) -> np.ndarray:
        """`[N]`: each answer's chance, if the items' classes follow `probabilities`."""
        by_class = _by_case(probabilities, self.multilabel)[self.case]
        return np.einsum("nk,nk->n", by_class, self.chance) + 1e-12

    def loss(self, probabilities: np.ndarray) -> float:
        """The mean negative log-likelihood of an answer."""
        return -float(np.average(np.log(self.likelihoods(probabilities)), weights=self.weight))

    def agreement(self, probabilities: np.ndarray) -> float:
        """The share of answers that are the predicted class."""
        predicted = _by_case(probabilities, self.multilabel).argmax(1)
        return float(np.average(predicted[self.case] == self.label, weights=self.weight))

    def calibrate(self, logits: np.ndarray) -> float:
        """The factor on `logits` that explains the answers best; few answers leave it near one."""

        def loss_fn(log_factor: float) -> float:
            scaled = to_probabilities(np.exp(log_factor) * logits, multilabel=self.multilabel)
            return self.loss(scaled) + log_factor**2 / self.weight.sum()

        options = {"xatol": 0.02}
        found = scipy.optimize.minimize_scalar(loss_fn, bounds=(-3, 3), options=options)
        return float(np.exp(found.x))

    def weigh(self, candidates: list[np.ndarray]) -> np.ndarray:
        """The weights of the mixture of candidates' probabilities that explains the answers best.

        A few made-up answers for each keep chance from choosing among equals. Those left with
        next to no weight get none.
        """
        likelihoods = np.stack([self.likelihoods(each) for each in candidates])
        weights = np.full(len(candidates), 1 / len(candidates))
        for _ in range(300):
            credit = weights * (likelihoods @ (self.weight / (weights @ likelihoods)))
            weights = (credit + _PRIOR_ANSWERS) / (credit + _PRIOR_ANSWERS).sum()
        weights[weights < _MIN_WEIGHT] = 0
        return weights / weights.sum()


def _by_case(probabilities: np.ndarray, multilabel: bool) -> np.ndarray:
    if not multilabel:
        return probabilities
    return np.stack([1 - probabilities.ravel(), probabilities.ravel()], axis=1)


def _answers_about(task: Task, items: np.ndarray) -> Annotations:
    """Single-label answers whose `item` is a case; a sample if there are very many."""
    a = task.annotations if task.multilabel else task.answers()
    position = np.full(a.num_items, -1)
    position[items] = np.arange(len(items))
    kept = position[a.item] >= 0
    share = _MAX_CELLS / (8 if task.multilabel else 1) / max(kept.sum() * a.num_classes, 1)
    a = keep_answers(a, kept & (np.random.default_rng(0).random(len(kept)) < share))
    if isinstance(a, Annotations):
        return dataclasses.replace(a, item=position[a.item], num_items=len(items))
    values = np.full((len(a.item), a.num_classes), -1 if a.untagged_is_no else 0, np.int8)
    values[a.pair, a.label] = a.value
    pair, label = np.nonzero(values)
    case, yes = position[a.item[pair]] * a.num_classes + label, values[pair, label] > 0
    sizes = (len(items) * a.num_classes, a.num_annotators, 2)
    return Annotations(case, a.annotator[pair], yes.astype(int), *sizes)


def _chance_by_class(answers: Annotations, truth: np.ndarray) -> np.ndarray:
    """Each answer's row of its annotator's confusion matrix, counted from the other answers.

    `truth [N, K]` is the consensus on each answer's item. Only rows that occur are formed.
    """

    def among_others(key: np.ndarray) -> np.ndarray:
        group = np.unique(key, return_inverse=True)[1]
        totals = np.zeros((group.max(initial=0) + 1, truth.shape[1]))
        np.add.at(totals, group, truth.astype(float))
        return np.maximum(totals[group] - truth, 0)

    num_classes = answers.num_classes
    who, label = np.asarray(answers.annotator, np.int64), np.asarray(answers.label)
    made_up = (label[:, None] == np.arange(num_classes)) + 1 / num_classes
    pooled = (among_others(label) + made_up) / (among_others(np.zeros_like(who)) + 2)
    own = among_others(who * num_classes + label)
    return (own + _SHRINKAGE * pooled) / (among_others(who) + _SHRINKAGE)
