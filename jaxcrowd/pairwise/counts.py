"""Comparisons pooled into weighted counts, and the groups of items that they connect."""

from typing import NamedTuple, Self

import numpy as np
import scipy.sparse
from scipy.sparse.csgraph import connected_components

from jaxcrowd.annotations import Comparisons
from jaxcrowd.numerics.padding import bucket, pad_rows

EXPERT = -1


class PairCounts(NamedTuple):
    """`[N]` each, as in `Comparisons`; but the annotator `EXPERT` is the expert.

    Attributes:
        counted: What is left of `weight` once answers that err together count for less.
    """

    left: np.ndarray
    right: np.ndarray
    annotator: np.ndarray
    outcome: np.ndarray
    has_sides: np.ndarray
    weight: np.ndarray
    counted: np.ndarray

    @classmethod
    def of(cls, c: Comparisons) -> Self:
        codes = (np.asarray(each, np.int32) for each in (c.left, c.right, c.annotator))
        weight = np.asarray(c.weight, float)
        rest = np.asarray(c.outcome, np.float32), np.asarray(c.has_sides, bool), weight, weight
        return cls._make((*codes, *rest))

    def take(self, rows: np.ndarray) -> Self:
        return type(self)(*(column[rows] for column in self))

    def joined(self, other: "PairCounts") -> Self:
        return type(self)(*map(np.concatenate, zip(self, other, strict=True)))

    def pooled(self) -> tuple[Self, np.ndarray]:
        """One row for each kind of answer, in a fixed order; and the row `[N]` of each old one."""
        size = max(self.left.max(initial=0), self.right.max(initial=0)) + 1
        pair = self.left.astype(np.int64) * size + self.right
        voices = 6 * (int(self.annotator.max(initial=0)) + 2)
        if int(size) ** 2 * voices >= 2**63:
            pair = np.unique(pair, return_inverse=True)[1]
        answer = 3 * self.has_sides + (2 * self.outcome).astype(np.int64)
        keys, row = np.unique(
            pair * voices + 6 * (self.annotator + 1) + answer, return_inverse=True
        )
        example = np.empty(len(keys), int)
        example[row] = np.arange(len(row))
        weight, counted = (np.bincount(row, each, len(keys)) for each in self[-2:])
        return self.take(example)._replace(weight=weight, counted=counted), row

    def by_item(self, values: np.ndarray, size: int, *, sign: int = 1) -> np.ndarray:
        """`[size]`: sums of `values [N]` over each item's rows, times `sign` where it is right."""
        return np.bincount(self.left, values, size) + sign * np.bincount(self.right, values, size)

    def padded(self, num_items: int, num_annotators: int) -> Comparisons:
        """For a compiled program. The expert becomes annotator `num_annotators`."""
        who = np.where(self.annotator == EXPERT, num_annotators, self.annotator).astype(np.int32)
        size = bucket(max(len(who), 1024))
        columns = self.left, self.right, who, self.outcome, self.weight.astype(np.float32)
        left, right, who, outcome, weight = (pad_rows(each, size) for each in columns)
        sided, matchup = pad_rows(self.has_sides, size), np.zeros(size, np.int32)
        sizes = bucket(max(num_items, 64)), bucket(max(num_annotators + 1, 64)), 1
        return Comparisons(left, right, who, outcome, weight, sided, matchup, *sizes)


def circles(source: np.ndarray, target: np.ndarray, size: int) -> np.ndarray:
    """`[size]`: a code for each group in which arrows lead from every item to every other."""
    graph = scipy.sparse.coo_array((np.ones(len(source), bool), (source, target)), (size, size))
    return connected_components(graph, connection="strong")[1]


def added_ties(c: PairCounts, size: int) -> np.ndarray:
    """`[N]`: the weight of a tie to add to each row, so that Bradley-Terry has a finite maximum.

    It has one if wins or ties lead from every item to every other (Ford, 1957). Where they lead
    only one way between groups, each group gets half a tie. For two items, that is Haldane's
    correction: a sweep counts as half a loss, and so stays ahead of a record with a whole one.
    """
    won, lost = c.outcome > 0, c.outcome < 1
    winner, loser = np.append(c.left[won], c.right[lost]), np.append(c.right[won], c.left[lost])
    ends = circles(winner, loser, size)[np.stack([c.left, c.right])]
    one_way = c.weight * (ends[0] != ends[1])
    total = np.bincount(ends.ravel(), np.tile(one_way, 2))
    return (one_way / (total[ends] + 1e-300)).mean(0)


def centred(values: np.ndarray, group: np.ndarray, weight: np.ndarray | float = 1.0) -> np.ndarray:
    """`values` less the weighted mean of their `group`."""
    weight = np.broadcast_to(weight, values.shape)
    total = np.maximum(np.bincount(group, weight), 1e-300)
    return values - (np.bincount(group, weight * values) / total)[group]


def signatures(counts: PairCounts, size: int) -> np.ndarray:
    """`[size]`: a hash of each item's record and its opponents', for choices that must look
    random, and not depend on names."""
    hashes = np.zeros(size, np.uint64)
    weight = np.rint(counts.weight * 1024).astype(np.uint64)
    won = (2 * counts.outcome).astype(np.uint64)
    for _ in range(3):
        old, hashes = hashes, np.zeros(size, np.uint64)
        np.add.at(hashes, counts.left, weight * scrambled(old[counts.right] + won + 1))
        np.add.at(hashes, counts.right, weight * scrambled(old[counts.left] + 3 - won))
    return scrambled(hashes)


def scrambled(values: np.ndarray) -> np.ndarray:
    """A hash of each unsigned 64-bit value."""
    for _ in range(2):
        values = values * np.uint64(0x9E3779B97F4A7C15)
        values ^= values >> np.uint64(32)
    return values
