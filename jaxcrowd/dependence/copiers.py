"""The search for annotators who copy one another.

It uses no label model, because a large group of copiers captures any model that is fitted to it.
"""

from typing import NamedTuple, Self

import jax
import numpy as np
import rustworkx

from jaxcrowd.annotations import Annotations
from jaxcrowd.constants import CONSTANTS, Constants
from jaxcrowd.dependence import statistics
from jaxcrowd.dependence.groups import Groups, link, numbered
from jaxcrowd.dependence.overlap import AnnotatorPairs, Overlap
from jaxcrowd.dependence.panels import Panels
from jaxcrowd.numerics.exporting import traced_once

# Kappas. A ring needs W > R and W >= 1 - R, so nothing much below a half can pass.
_LEVELS = np.linspace(0.95, 0.45, 11)
_SOME_SKILL = 0.1  # A correlation.
_NO_PAIRS = np.zeros((0, 2), int)
_moments = jax.jit(traced_once(jax.vmap(statistics.moments)))
_log_bayes_factors = jax.jit(traced_once(jax.vmap(statistics.log_bayes_factor)))
_margins_needed = jax.jit(statistics.margin_needed)


class Copiers(NamedTuple):
    """Groups of annotators who are not independent. A source cannot be told from its copier.

    Attributes:
        group: `[M]`, counted from 0, or -1 for an annotator in no group.
        standing: `[M]`, how often a member agrees with annotators outside the group; else 0.
        pairs: `[P, 2]`, the closest pairs within groups.
        shared: `[P]`, the items that both answered.
        agreement: `[P]`, the share of those on which they agree.
        expected: `[P]`, about what that share would be were they independent.
        twins: `[T, 2]`, pairs in no common group who nearly always agree, while somebody with
            skill often differs. They are copies or almost never wrong; nothing tells which.
    """

    group: np.ndarray
    standing: np.ndarray
    pairs: np.ndarray
    shared: np.ndarray
    agreement: np.ndarray
    expected: np.ndarray
    twins: np.ndarray = _NO_PAIRS

    def reindex(self, annotators: np.ndarray) -> Self:
        """For a job whose annotator j is this one's `annotators[j]`, a permutation."""
        groups = Groups(self.group[annotators], self.standing[annotators])
        _, first, slot = np.unique(groups.voice, return_index=True, return_inverse=True)
        pairs = np.sort(np.argsort(annotators)[self.pairs], axis=1)
        columns = (column[np.lexsort(pairs.T[::-1])] for column in (pairs, *self[3:6]))
        found = type(self)(numbered(first[slot]), groups.standing, *columns)
        return found._replace(twins=np.argsort(annotators)[self.twins])


def search(
    annotations: Annotations, constants: Constants = CONSTANTS, gold: np.ndarray | None = None
) -> Copiers:
    """Finds the groups, in memory that follows the number of answers.

    Large jobs are sampled by code, so pass them in canonical order. `gold [I]` can clear a group,
    and accuses nobody.
    """
    overlap = Overlap(annotations)
    pairs = overlap.closest_pairs(_LEVELS[-1], constants.min_shared)
    leader = np.arange(overlap.num_annotators)
    twins = _NO_PAIRS
    if len(pairs.kappa):
        edges = _spanning_forest(pairs)
        leader = _leaders(overlap, edges, constants)
        if gold is not None:
            leader = _cleared_by_gold(overlap, leader, gold, constants)
        twins = _twins(overlap, edges, leader)
    return _describe(overlap, np.asarray(annotations.label), leader, pairs)._replace(twins=twins)


def _leaders(overlap: Overlap, edges: AnnotatorPairs, constants: Constants) -> np.ndarray:
    """`[M]`: the lowest annotator of each annotator's group.

    Copiers vouch for one another, so a pair is also tested against those outside its cluster, as
    single linkage grows it. The tightest groups are found first, and count once from then on.
    """
    panels = Panels(overlap)
    leader = cluster = np.arange(overlap.num_annotators)
    counted = overlap.label >= 0

    def margins(pairs: AnnotatorPairs, *, in_ring: bool) -> np.ndarray:
        if not len(pairs.kappa):
            return np.zeros(0)
        return panels.apply(
            lambda batch: _margins_needed(_moments(batch), in_ring, constants),
            pairs.ends,
            cluster if in_ring else leader,
            counted,
        )

    def join(pairs: AnnotatorPairs, margin: np.ndarray, scope: np.ndarray) -> None:
        nonlocal leader, counted
        pairs, margin = pairs.take(margin < np.inf), margin[margin < np.inf]
        if len(pairs.kappa):
            evidence = panels.apply(_log_bayes_factors, pairs.ends, scope, counted)
            pairs = pairs.take(evidence > np.log(pairs.tried) + margin)
        if len(pairs.kappa):
            leader = link(leader, pairs.first, pairs.second)
            counted = _counted(overlap, leader)

    for level in _LEVELS:
        close = edges.take(edges.kappa >= level)
        new = close.take(cluster[close.first] != cluster[close.second])
        cluster = link(cluster, new.first, new.second)
        alike = new.take(panels.kappas(new.ends) >= statistics.least_kappa(constants))
        join(alike, margins(alike, in_ring=False), leader)

        home = cluster[close.first]
        grown = np.isin(home, cluster[new.first]) & (np.bincount(cluster)[home] > 2)
        untied = grown & (leader[close.first] != leader[close.second])
        for ring in np.unique(home[untied]):
            links = close.take(untied & (home == ring))
            # A cluster with a loose link may be just the better part of the crowd. The weakest
            # link settles most clusters, so it is tried first.
            if margins(links.take(np.array([-1])), in_ring=True) < np.inf:
                margin = margins(links, in_ring=True)
                if (margin < np.inf).all():
                    join(links, margin, cluster)
    return leader


def _twins(overlap: Overlap, edges: AnnotatorPairs, leader: np.ndarray) -> np.ndarray:
    ends = edges.ends[(edges.kappa >= _LEVELS[0]) & (leader[edges.first] != leader[edges.second])]
    if not len(ends):
        return ends
    cluster = link(leader, *ends.T)
    m = Panels(overlap).apply(_moments, ends, cluster, _counted(overlap, leader))
    # Many who agree against guessers are an ordinary crowd on an easy task. 0 is nobody else.
    is_pair = (np.bincount(cluster)[cluster[ends[:, 0]]] == 2) & (m.between != 0)
    return ends[(is_pair | (m.between > _SOME_SKILL)) & (m.between < m.within / 2)]


def _cleared_by_gold(
    overlap: Overlap, leader: np.ndarray, gold: np.ndarray, constants: Constants
) -> np.ndarray:
    """`leader` without the groups whose agreement gold shows to be skill.

    Experts look like a bloc beside a majority that shares a confusion of classes.
    """
    rows = np.flatnonzero((overlap.label >= 0) & (gold[overlap.item] >= 0))
    item, label, group = overlap.item[rows], overlap.label[rows], leader[overlap.annotator[rows]]
    right = label == gold[item]
    for first in np.flatnonzero(np.bincount(leader) > 1):
        own = group == first
        sizes = np.bincount(item[own], minlength=len(gold))
        others = ~own & (sizes > 1)[item]
        if np.sum(sizes > 1) < constants.min_shared or not others.any():
            continue
        hits = np.bincount(item[own], right[own], len(gold))
        accuracy, misses = right[own].mean(), sizes - hits
        # How often another member errs too where one does: 1 - accuracy if they work alone.
        repeated = misses @ (misses - 1) / max(misses @ (sizes - 1), 1)
        if accuracy > right[others].mean() and repeated < 1 - accuracy + constants.min_rate / 2:
            leader = np.where(leader == first, np.arange(len(leader)), leader)
    return leader


def _spanning_forest(pairs: AnnotatorPairs) -> AnnotatorPairs:
    """The fewest pairs that join the same clusters at every level, closest first."""
    order = np.argsort(-pairs.kappa, kind="stable")
    graph = rustworkx.PyGraph()
    ranked = enumerate(pairs.ends[order].tolist())
    graph.extend_from_weighted_edge_list([(a, b, rank) for rank, (a, b) in ranked])
    return pairs.take(
        order[sorted(rank for *_, rank in rustworkx.minimum_spanning_edges(graph, float))]
    )


def _counted(overlap: Overlap, leader: np.ndarray) -> np.ndarray:
    return Groups.of(numbered(leader)).counts(overlap.item, overlap.annotator, overlap.label)


def _standing(overlap: Overlap, group: np.ndarray) -> np.ndarray:
    standing = np.zeros(len(group), np.float32)
    for member in np.flatnonzero(group >= 0).tolist():
        own, others = overlap.meetings(member)
        outside = group[overlap.annotator[others]] != group[member]
        agreed = np.sum(outside & (overlap.label[own] == overlap.label[others]))
        standing[member] = agreed / (outside.sum() + 1)
    return standing


def _describe(
    overlap: Overlap, label: np.ndarray, leader: np.ndarray, pairs: AnnotatorPairs
) -> Copiers:
    members = pairs.ends[leader[pairs.first] == leader[pairs.second]]
    shared, (agreement, expected) = np.zeros(len(members), int), np.zeros((2, len(members)))
    for index, pair in enumerate(members):
        rows = overlap.either(*pair)[1]
        first, second = label[rows[(rows >= 0).all(1)]].T
        shared[index], agreement[index] = len(first), np.mean(first == second)
    if len(members):
        m = Panels(overlap).apply(_moments, members, leader, _counted(overlap, leader))
        expected[:] = m.chance + (1 - m.chance) * m.explained
    group = numbered(leader)
    return Copiers(group, _standing(overlap, group), members, shared, agreement, expected)
