"""Blocs: annotators who agree with one another more than their agreement with the rest explains.

No label model is used, because a large bloc captures any model that is fitted to it. For
independent annotators, agreement beyond chance is a product of two skills, so that

    (within a group) x (within the rest) = (between the two)^2.

An excess says that one of the two sides is a bloc, but not which. We take the side that has less
variety of opinion, and look at the tightest groups first.
"""

import numpy as np

from jaxcrowd.dependence.groups import Groups, link, numbered
from jaxcrowd.dependence.overlap import AnnotatorPairs, Overlap

_LEVELS = np.arange(0.95, 0.19, -0.05)
_MIN_ITEMS = 20
_MAX_ROWS = 30_000
# Standard errors that the excess must reach, in a whole cluster and in one of its links.
_BLOC_Z, _LINK_Z = 3.5, 2.5
# Hard items alone make mediocre annotators err together, which mimics a copy rate below this.
MIN_COPY_RATE, _LINK_RATE = 0.45, 0.3


def find_blocs(overlap: Overlap, pairs: AnnotatorPairs) -> np.ndarray:
    """`[M]`: the lowest annotator of each annotator's bloc, or themselves."""
    leader = cluster = np.arange(overlap.num_annotators)
    for level in _LEVELS:
        close = pairs.kappa >= level
        previous, cluster = cluster, link(cluster, pairs.first[close], pairs.second[close])
        for grown in np.unique(cluster[cluster != previous]):
            members = np.flatnonzero(cluster == grown)
            if not _is_bloc(overlap, members, members, leader):
                continue
            # The excess may come from some members alone, so each link must show it too.
            links = np.flatnonzero(close & (cluster[pairs.first] == grown))
            for index in links[np.argsort(-pairs.kappa[links], kind="stable")]:
                pair = np.array([pairs.first[index], pairs.second[index]])
                if np.ptp(leader[pair]) and _is_bloc(overlap, pair, members, leader):
                    leader = link(leader, pair[:1], pair[1:])
    return leader


def _is_bloc(
    overlap: Overlap, members: np.ndarray, cluster: np.ndarray, leader: np.ndarray
) -> bool:
    """Tests `members`, which are all of `cluster` or a pair in it, against those outside it."""
    items, times = np.unique(overlap.item[overlap.rows_by(members)], return_counts=True)
    if np.sum(times > 1) < _MIN_ITEMS:
        return False
    rows = overlap.rows_on(items[times > 1], _MAX_ROWS)
    who = overlap.annotator[rows]
    rows = rows[np.isin(who, members) | ~np.isin(who, cluster)]
    found = Groups.of(numbered(leader))
    rows = rows[found.counts(overlap.item[rows], overlap.annotator[rows], overlap.label[rows])]
    inside = np.isin(overlap.annotator[rows], members)
    agreement, voices = _agreements(overlap.item[rows], overlap.label[rows], inside)
    if len(agreement) < _MIN_ITEMS:
        return False
    within, between, rest = agreement.mean(0)
    excess = within * rest - between**2
    error = np.std(agreement @ [rest, -2 * between, within]) / np.sqrt(len(agreement))
    if len(members) < len(cluster):
        return bool(excess > max(_LINK_Z * error, _LINK_RATE * (rest - between**2)))
    variety = np.sqrt(voices.mean(0)) * (1 - within, 1 - rest)
    return bool(
        excess > max(_BLOC_Z * error, MIN_COPY_RATE * (rest - between**2))
        and rest > 0
        and variety[0] < variety[1]
    )


def _agreements(
    item: np.ndarray, label: np.ndarray, inside: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """For each item with two answers on both sides, kappas (within, between, rest) and sizes."""
    (items, item), (labels, label) = (np.unique(a, return_inverse=True) for a in (item, label))
    if len(labels) < 2:
        return np.zeros((0, 3)), np.zeros((0, 2))
    votes = np.zeros((2, len(items), len(labels)))
    np.add.at(votes, (np.where(inside, 0, 1), item, label), 1)
    votes = votes[:, (votes.sum(2) > 1).all(0)]
    sizes = votes.sum(2)
    # Centring each side on its own label shares keeps a shared habit from counting as agreement.
    shares = votes.sum(1, keepdims=True) / np.maximum(sizes.sum(1), 1)[:, None, None]
    centred = votes - sizes[..., None] * shares
    purity = (shares**2).sum(2)
    with_itself = sizes * (1 + purity) - 2 * (votes * shares).sum(2)
    spread = np.maximum(1 - purity, 1e-6)
    same_side = ((centred**2).sum(2) - with_itself) / (sizes * (sizes - 1) * spread)
    between = centred.prod(0).sum(1) / (sizes.prod(0) * np.sqrt(spread.prod()))
    return np.stack([same_side[0], between, same_side[1]], axis=1), sizes.T
