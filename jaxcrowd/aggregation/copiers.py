"""Annotators who copy one another or share their errors."""

from typing import Any, NamedTuple, Self

import numpy as np

from jaxcrowd.aggregation import checks
from jaxcrowd.aggregation.canonical import canonical
from jaxcrowd.aggregation.copying import copies
from jaxcrowd.aggregation.hierarchical import HIERARCHICAL, affords_matrices
from jaxcrowd.aggregation.padded_job import PaddedJob
from jaxcrowd.annotations import Annotations
from jaxcrowd.dependence.blocs import find_blocs
from jaxcrowd.dependence.groups import Groups, link, numbered
from jaxcrowd.dependence.overlap import AnnotatorPairs, Overlap

_MIN_KAPPA = 0.2
_SUSPECT_SHARE = 0.3
_WORTH_TESTING = 0.2
# Evidence needed beyond the log of the number of partners tried.
_MARGIN = 1.8


class Copiers(NamedTuple):
    """Groups of annotators who are not independent. A source cannot be told from its copier.

    Attributes:
        group: `[M]`, counted from 0, or -1 for an annotator in no group.
        standing: `[M]`, how often a member agrees with annotators outside the group; else 0.
        pairs: `[P, 2]`, the closest pairs within groups.
        shared: `[P]`, the items that both answered.
        agreement: `[P]`, the share of those on which they agree.
        expected: `[P]`, about what that share would be were they independent.
    """

    group: np.ndarray
    standing: np.ndarray
    pairs: np.ndarray
    shared: np.ndarray
    agreement: np.ndarray
    expected: np.ndarray

    def reindex(self, annotators: np.ndarray) -> Self:
        """For a job whose annotator j is this one's `annotators[j]`, a permutation."""
        groups = Groups(self.group[annotators], self.standing[annotators])
        _, first, slot = np.unique(groups.voice, return_index=True, return_inverse=True)
        pairs = np.sort(np.argsort(annotators)[self.pairs], axis=1)
        columns = (column[np.lexsort(pairs.T[::-1])] for column in (pairs, *self[3:]))
        return type(self)(numbered(first[slot]), groups.standing, *columns)


def find_copiers(annotations: Annotations, *, gold: np.ndarray | None = None) -> Copiers:
    """Finds the groups, in memory that follows the number of answers."""
    answers, gold, ranks = canonical(annotations, gold)
    return search(PaddedJob(answers, gold)).reindex(ranks[1])


def search(job: PaddedJob) -> Copiers:
    """First blocs, which need no model; then pairs, against a model that counts each bloc once."""
    annotations = job.annotations
    overlap = Overlap(annotations)
    pairs = overlap.closest_pairs(_MIN_KAPPA)
    leader = find_blocs(overlap, pairs)
    if len(pairs.kappa) == 0:
        return _describe(overlap, leader, pairs, np.zeros((0, 0)))
    options: dict[str, Any] = {
        "matrices": affords_matrices(annotations),
        "detailed": True,
        "vote_weight": 1.0,
        "learn": True,
    }
    # A copier inflates the model's opinion of their source, and so hides the next copier.
    for _ in range(3):
        apart = pairs.take(leader[pairs.first] != leader[pairs.second])
        group = numbered(leader)
        label = Groups(group, _standing(overlap, group)).count_once(annotations)
        label = _with_suspects_once(overlap, apart, label)
        fit, seen = job.fit(HIERARCHICAL, label=label, **options), label >= 0
        accuracy = np.asarray(fit.accuracy)
        usual = _if_independent(accuracy[apart.first], accuracy[apart.second], overlap.num_classes)
        apart = apart.take(apart.agreement > usual + _WORTH_TESTING * (1 - usual))
        tests = zip(apart.first, apart.second, np.log(apart.tried) + _MARGIN, strict=True)
        copying = np.array([copies(fit, overlap, seen, (a, b), bar) for a, b, bar in tests], bool)
        if not copying.any():
            break
        leader = link(leader, apart.first[copying], apart.second[copying])
    return _describe(overlap, leader, pairs, np.asarray(fit.probabilities))


def _with_suspects_once(overlap: Overlap, pairs: AnnotatorPairs, label: np.ndarray) -> np.ndarray:
    """`label`, less one of the two answers wherever a suspect pair meets.

    A pair that agrees on most of its items would pass for the truth, and its shared mistakes for
    obvious answers. Suspects are each other's closest partner.
    """
    closest = np.zeros(overlap.num_annotators)
    for side in (pairs.first, pairs.second):
        np.maximum.at(closest, side, pairs.kappa)
    mutual = (pairs.kappa >= closest[pairs.first]) & (pairs.kappa >= closest[pairs.second])
    label = label.copy()
    voices = np.bincount(overlap.item[label >= 0], minlength=overlap.item.max() + 1)
    for index in np.flatnonzero(mutual)[np.argsort(-pairs.kappa[mutual], kind="stable")]:
        pair = [pairs.first[index], pairs.second[index]]
        rows = np.stack(overlap.shared(*pair))
        rows = rows[:, (label[rows] >= 0).all(0)]
        items = overlap.item[rows[0]]
        # Fewer than three voices would leave the annotators' skills undetermined.
        if (
            len(items) > _SUSPECT_SHARE * overlap.num_answers[pair].min()
            and voices[items].mean() > 3.5
        ):
            label[rows[checks.scramble(items) % 2, np.arange(len(items))]] = -1
            voices[items] -= 1
    return label


def _if_independent(first: np.ndarray, second: np.ndarray, num_classes: int) -> np.ndarray:
    """How often annotators with these accuracies agree, if their errors are spread evenly."""
    return first * second + (1 - first) * (1 - second) / max(num_classes - 1, 1)


def _standing(overlap: Overlap, group: np.ndarray) -> np.ndarray:
    standing = np.zeros(len(group), np.float32)
    for member in np.flatnonzero(group >= 0).tolist():
        own, others = overlap.meetings(member)
        outside = group[overlap.annotator[others]] != group[member]
        agreed = np.sum(outside & (overlap.label[own] == overlap.label[others]))
        standing[member] = agreed / (outside.sum() + 1)
    return standing


def _describe(
    overlap: Overlap, leader: np.ndarray, pairs: AnnotatorPairs, probabilities: np.ndarray
) -> Copiers:
    together = leader[pairs.first] == leader[pairs.second]
    members = np.stack([pairs.first[together], pairs.second[together]], axis=1)
    figures = np.zeros((3, len(members)))
    for index, (first, second) in enumerate(members):
        rows = np.stack(overlap.shared(first, second))
        label = overlap.label[rows]
        right = probabilities[overlap.item[rows], label].mean(1)
        expected = _if_independent(right[0], right[1], overlap.num_classes)
        figures[:, index] = rows.shape[1], np.mean(label[0] == label[1]), expected
    group = numbered(leader)
    return Copiers(group, _standing(overlap, group), members, figures[0].astype(int), *figures[1:])
