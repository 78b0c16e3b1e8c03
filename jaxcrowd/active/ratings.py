"""The next ratings to collect: greedy on the expected fall in the scores' variance."""

import heapq

import numpy as np

from jaxcrowd.active.candidates import Candidates
from jaxcrowd.active.selection import Queries
from jaxcrowd.annotations import Ratings
from jaxcrowd.rating import RatingResult

# What is left of an answer's worth when a member of the same copying group has given one.
_REPEAT_WORTH = 0.01
# An annotator's worth halves at this many times an even share of the batch.
_LOAD = 20.0
# Past this share of the batch, or twice an even one, an annotator keeps only a part of their worth.
_FULL_SHARE, _OVERLOADED = 1 / 6, 0.1


def next_ratings(
    ratings: Ratings,
    result: RatingResult,
    candidates: Candidates,
    *,
    budget: int,
    known: np.ndarray,
    max_per_annotator: int | None = None,
) -> Queries:
    """Up to `budget` queries, each scored by the variance that it removes after those before it.

    An answer of precision p takes an item's variance from v to v / (1 + p v). Each pick also makes
    its annotator a little less attractive, so the batch spreads over both. The items that are
    `known [I]` are never asked about.
    """
    variance, voice = _variances(result), result.groups.voice
    even = budget / max(candidates.available.sum(), 1)
    scale, full = max(_LOAD * even, 1), max(_FULL_SHARE * budget, 2 * even)
    cap = budget if max_per_annotator is None else max_per_annotator
    load, discount = np.zeros(len(voice), int), np.ones(len(voice))
    room = candidates.available & (cap > 0)
    asked: dict[int, list[int]] = {}

    def best_offer(item: int) -> tuple[float, int] | None:
        heard = np.append(candidates.seen(item), asked.get(item, [])).astype(int)
        free = candidates.offered(item) & room
        free[heard] = False
        if not len(pool := np.flatnonzero(free)):
            return None
        novelty = np.where(np.isin(voice[pool], voice[heard]), _REPEAT_WORTH, 1.0)
        gain = novelty * _fall(variance[item], result.precision[pool])
        best = np.argmax(gain * discount[pool])
        return float(gain[best]), int(pool[best])

    # An item waits at an upper bound on its gain, and is looked at when that comes to the top.
    is_open = ~known & (
        candidates.num_open(*map(np.asarray, (ratings.item, ratings.annotator))) > 0
    )
    bound = _fall(variance, result.precision[room].max(initial=0))
    heap = [(-bound[item], item, False) for item in np.flatnonzero(is_open).tolist()]
    heapq.heapify(heap)
    picks: list[tuple[int, int, float]] = []
    while heap and len(picks) < budget and room.any():
        _, item, is_priced = heapq.heappop(heap)
        if not (offer := best_offer(item)):
            continue
        gain, annotator = offer
        # Pricing each item once more than it is picked keeps the time linear.
        if not is_priced and heap and gain < -heap[0][0]:
            heapq.heappush(heap, (-gain, item, True))
            continue
        picks.append((item, annotator, gain))
        asked.setdefault(item, []).append(annotator)
        variance[item] -= gain
        load[annotator] += 1
        discount[annotator] = (_OVERLOADED if load[annotator] >= full else 1) / (
            1 + load[annotator] / scale
        )
        room[annotator] = load[annotator] < cap
        heapq.heappush(heap, (-gain, item, False))
    picks.sort(key=lambda pick: -pick[2])
    items, annotators = (np.array([pick[n] for pick in picks], np.int64) for n in range(2))
    return Queries(items, annotators, np.zeros_like(items), np.array([pick[2] for pick in picks]))


def _variances(result: RatingResult) -> np.ndarray:
    """`[I]`; an item with no score is as doubtful as the scores vary, and more than any other."""
    scored = ~np.isnan(result.held_out)
    if not scored.any():
        return np.ones(len(scored))
    unseen = result.held_out[scored].var() + result.reducible[scored].max()
    return np.where(scored, result.reducible, unseen)


def _fall(variance: np.ndarray, precision: np.ndarray) -> np.ndarray:
    return variance**2 * precision / (1 + variance * precision)
