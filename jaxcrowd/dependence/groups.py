"""Groups of annotators who copy one another, and the rule that counts a group once an item."""

from typing import NamedTuple, Self

import numpy as np
import rustworkx

from jaxcrowd.annotations import Annotations

# A member with less than this share of the counted answers of the group's best-known member has
# nearly always been represented by another.
_UNKNOWN_SHARE = 0.1


class Groups(NamedTuple):
    """`[M]` each.

    Attributes:
        group: Counted from 0, or -1 for an annotator in no group.
        standing: How often a member agrees with annotators outside the group.
    """

    group: np.ndarray
    standing: np.ndarray

    @classmethod
    def of(cls, group: np.ndarray) -> Self:
        """Groups whose members all stand equal."""
        return cls(np.asarray(group), np.zeros(len(group)))

    @classmethod
    def of_pairs(cls, pairs: np.ndarray, size: int) -> Self:
        """The groups that `pairs [P, 2]` form among `size` annotators."""
        return cls.of(numbered(link(np.arange(size), *pairs.T)))

    @property
    def voice(self) -> np.ndarray:
        """`[M]`, below 2M: a number that only the members of one group have in common."""
        size = len(self.group)
        return np.where(self.group >= 0, size + self.group, np.arange(size))

    @property
    def sentence(self) -> str:
        """What a notice says of the groups, without the full stop."""
        members = self.group[self.group >= 0]
        size = len(np.unique(members))
        return (
            f"{len(members):,} annotators in {size:,} group{'s' * (size > 1)} copy one another or "
            "share their errors; a group counts once an item"
        )

    def representatives(
        self, item: np.ndarray, annotator: np.ndarray, label: np.ndarray
    ) -> np.ndarray:
        """`[N]`: the position of the answer that is counted in place of each answer.

        A group gives one answer an item: its commonest, from its member of highest standing. Any
        other answer represents itself.

        >>> answers = np.zeros(4, int), np.arange(4), np.array([0, 1, 1, 0])
        >>> Groups.of(np.array([0, 0, 0, -1])).representatives(*answers).tolist()
        [1, 1, 1, 3]
        """
        counted = np.arange(len(item))
        rows = np.flatnonzero((self.group[annotator] >= 0) & (label >= 0))
        who, label = annotator[rows], label[rows]
        seat = item[rows].astype(np.int64) * len(self.group) + self.group[who]
        opinion = seat * (label.max(initial=0) + 1) + label
        _, slot, backers = np.unique(opinion, return_inverse=True, return_counts=True)
        order = np.lexsort((who, -self.standing[who], -backers[slot], seat))
        _, first, run = np.unique(seat[order], return_index=True, return_inverse=True)
        counted[rows[order]] = rows[order][first][run]
        return counted

    def counts(self, item: np.ndarray, annotator: np.ndarray, label: np.ndarray) -> np.ndarray:
        """`[N]` bool: the answers that represent themselves."""
        if (self.group < 0).all():
            return np.ones(len(item), bool)
        return self.representatives(item, annotator, label) == np.arange(len(item))

    def count_once(self, annotations: Annotations) -> np.ndarray:
        """`[N]`: the labels, with -1 for each answer that another represents."""
        columns = annotations.item, annotations.annotator, annotations.label
        item, annotator, label = map(np.asarray, columns)
        return np.where(self.counts(item, annotator, label), label, -1)

    def joined(self, found: "Groups") -> "Groups":
        """The groups of both, merged where they share a member, who keeps this standing."""
        leader = np.arange(len(self.group))
        for group in (self.group, found.group):
            members = np.flatnonzero(group >= 0)
            _, first, slot = np.unique(group[members], return_index=True, return_inverse=True)
            leader = link(leader, members, members[first][slot])
        return Groups(numbered(leader), np.where(self.group >= 0, self.standing, found.standing))

    def stand_ins(self, num_counted: np.ndarray) -> np.ndarray:
        """`[M]`: whose record each annotator's answers are weighed by in a later batch.

        A member whom others have represented has none, and would pass for an average newcomer.
        """
        _, voice = np.unique(self.voice, return_inverse=True)
        best_known = highest(voice, num_counted)[voice]
        unknown = num_counted < _UNKNOWN_SHARE * num_counted[best_known]
        return np.where(unknown, best_known, np.arange(len(voice)))


def highest(key: np.ndarray, rank: np.ndarray) -> np.ndarray:
    """For each `key`, all of 0 to n, its row of highest `rank`."""
    return np.lexsort((rank, key))[np.cumsum(np.bincount(key)) - 1]


def link(leader: np.ndarray, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Joins the groups of each pair. `leader[m]` is the lowest annotator of m's group.

    SciPy has connected components too, but importing them adds 0.25 s to a command; these, 0.01.
    """
    nodes, ends = np.unique(leader[np.append(first, second)], return_inverse=True)
    graph = rustworkx.PyGraph()
    graph.extend_from_edge_list(list(zip(*ends.reshape(2, -1).tolist(), strict=True)))
    lowest = np.arange(len(leader))
    for component in rustworkx.connected_components(graph):
        lowest[nodes[list(component)]] = nodes[min(component)]
    return lowest[leader]


def numbered(leader: np.ndarray) -> np.ndarray:
    """`[M]`: groups counted from 0, and -1 for an annotator who is alone."""
    crowded = np.bincount(leader, minlength=len(leader)) > 1
    return np.where(crowded, np.cumsum(crowded) - 1, -1)[leader]
