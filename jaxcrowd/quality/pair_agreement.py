"""Agreement between each two annotators on the items that both answered, with bounded work."""

import bisect
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse

from jaxcrowd.quality.agreement import Distances, alpha
from jaxcrowd.quality.subtasks import DistanceFn, Subtask

_MAX_ANNOTATORS, _MAX_PAIRS = 2_000, 100_000
# Meetings held in memory, and meetings times subtasks.
_MAX_MEETINGS, _MAX_WORK = 10_000_000, 100_000_000
# Annotators are left out before the sample of items gets smaller than this.
_MIN_SAMPLE = 1_000


class Meetings(NamedTuple):
    """Each time that two annotators answered one item.

    Attributes:
        first, second: `[P]`, the pairs of annotators.
        pair: `[N]`, whose meeting it is.
        rows: `[2, N]`, the positions of its two answers among the job's `num_rows`.
        num_annotators: How many of the busiest were kept; None if all were.
        num_items: The size of the sample of items; None if all were used.
        num_dropped: Pairs left out, as others share more items.
    """

    first: np.ndarray
    second: np.ndarray
    pair: np.ndarray
    rows: np.ndarray
    num_rows: int
    num_annotators: int | None
    num_items: int | None
    num_dropped: int


class PairCoefficients(NamedTuple):
    """`[P]`. The coefficients are NaN where they are undefined, as on a single item."""

    shared_items: np.ndarray
    agreement: np.ndarray
    cohen_kappa: np.ndarray
    gwet_ac1: np.ndarray
    alpha: np.ndarray


def find_meetings(item: np.ndarray, annotator: np.ndarray, *, num_subtasks: int = 1) -> Meetings:
    """From answers sorted by item and then annotator.

    Where there are too many, it keeps the busiest annotators, and a seeded sample of items.
    """
    budget = min(_MAX_MEETINGS, _MAX_WORK // num_subtasks)
    rows = np.flatnonzero(np.bincount(item)[item] > 1)
    rows, num_annotators = _of_the_busiest(rows, item, annotator, budget)
    rows, num_items = _on_a_sample(rows, item, budget)

    later = np.cumsum(np.bincount(item[rows]))[item[rows]] - np.arange(len(rows)) - 1
    left = np.repeat(np.arange(len(rows)), later)
    right = left + 1 + np.arange(len(left)) - np.repeat(np.cumsum(later) - later, later)

    kept = np.flatnonzero(np.bincount(annotator[rows]))
    code = np.searchsorted(kept, annotator[rows])
    key = code[left] * len(kept) + code[right]
    shared = np.bincount(key)
    found = np.flatnonzero(shared)
    keys = np.sort(found[np.argsort(-shared[found], kind="stable")[:_MAX_PAIRS]])
    slot = np.full(len(shared), -1)
    slot[keys] = np.arange(len(keys))
    used = slot[key] >= 0
    first, second = kept[np.stack(np.divmod(keys, max(len(kept), 1)))]
    both = np.stack([rows[left[used]], rows[right[used]]])
    limits = num_annotators, num_items, len(found) - len(keys)
    return Meetings(first, second, slot[key[used]], both, len(item), *limits)


def _meetings_by_item(item: np.ndarray) -> np.ndarray:
    size = np.bincount(item)
    return size * (size - 1) // 2


def _of_the_busiest(
    rows: np.ndarray, item: np.ndarray, annotator: np.ndarray, budget: int
) -> tuple[np.ndarray, int | None]:
    items, answers = item[rows], np.bincount(annotator[rows])
    rank = np.argsort(np.argsort(-answers, kind="stable"))[annotator[rows]]

    def too_many(number: int) -> bool:
        by_item = _meetings_by_item(items[rank < number])
        num_items = int(np.count_nonzero(by_item))
        return by_item.sum() * _MIN_SAMPLE > budget * max(num_items, _MIN_SAMPLE)

    everybody = int(np.count_nonzero(answers))
    number = min(everybody, _MAX_ANNOTATORS)
    if too_many(number):
        number = bisect.bisect_left(range(number), True, lo=3, key=too_many) - 1
    return (rows, None) if number == everybody else (rows[rank < number], number)


def _on_a_sample(rows: np.ndarray, item: np.ndarray, budget: int) -> tuple[np.ndarray, int | None]:
    by_item = _meetings_by_item(item[rows])
    if by_item.sum() <= budget:
        return rows, None
    order = np.random.default_rng(0).permutation(np.flatnonzero(by_item))
    chosen = np.zeros(len(by_item), bool)
    chosen[order[np.cumsum(by_item[order]) <= budget]] = True
    return rows[chosen[item[rows]]], int(chosen.sum())


def pair_coefficients(
    meetings: Meetings, subtasks: Iterable[Subtask], distance_fn: DistanceFn
) -> PairCoefficients:
    """Pooled over the subtasks, each with its own chance agreement."""
    num_pairs = len(meetings.first)
    sums, compared = np.zeros((5, num_pairs)), np.zeros(len(meetings.pair), bool)
    for subtask in subtasks:
        label = np.full(meetings.num_rows, -1, np.int32)
        label[subtask.pair] = subtask.label
        first, second = label[meetings.rows]
        both = (first >= 0) & (second >= 0)
        distances = Distances.of(distance_fn, subtask.num_classes)
        sums += _sums(meetings.pair[both], first[both], second[both], distances, num_pairs)
        compared |= both
    shared = np.bincount(meetings.pair[compared], minlength=num_pairs)
    observed, size, *by_chance = sums
    corrected = (np.where(shared > 1, alpha(observed, each), np.nan) for each in by_chance)
    return PairCoefficients(shared, alpha(observed, size), *corrected)


def _sums(
    pair: np.ndarray, first: np.ndarray, second: np.ndarray, distances: Distances, num_pairs: int
) -> np.ndarray:
    """`[5, P]`: disagreement seen, the most possible, and expected by Cohen, Gwet and alpha."""
    shape = (num_pairs, distances.num_classes)
    mine, theirs = _counts(pair, first, shape), _counts(pair, second, shape)
    size, pooled = mine.sum(axis=1), mine + theirs
    divisor = np.maximum(size, 1)
    differing = Distances(distances.num_classes).summed(pooled, pooled) / (4 * divisor)
    return np.stack(
        [
            np.bincount(pair, distances.between(first, second), num_pairs),
            size,
            distances.summed(mine, theirs) / divisor,
            size - distances.gwet_factor * differing,
            distances.summed(pooled, pooled) / (2 * (2 * divisor - 1)),
        ]
    )


def _counts(pair: np.ndarray, label: np.ndarray, shape: tuple[int, int]) -> Any:
    """`[P, K]`, dense if that is no larger than the answers."""
    if shape[0] * shape[1] <= 2 * len(pair):
        return np.bincount(pair * shape[1] + label, minlength=shape[0] * shape[1]).reshape(shape)
    return scipy.sparse.csr_array((np.ones(len(pair)), (pair, label)), shape)
