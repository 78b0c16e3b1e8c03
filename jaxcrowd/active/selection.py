"""The best batch of questions within a budget: greedy on the expected fall in doubt."""

import collections
import heapq
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from jaxcrowd.active.beliefs import leave_one_out_beliefs
from jaxcrowd.active.candidates import Candidates
from jaxcrowd.active.gain import Channels, doubt
from jaxcrowd.dependence.groups import Groups
from jaxcrowd.quality.subtasks import Subtask

# Only this many annotators, the most informative in general, are compared on each item.
_POOL = 64
# What is left of an answer's worth when a member of the same copying group has given one.
_REPEAT_WORTH = 0.01
# An annotator's worth halves at this many times an even share of the batch. That is slow on
# purpose: work spread thinly never shows who is good.
_LOAD = 20.0
# Past this share of the batch, or twice an even one, an annotator keeps only a part of their worth.
_FULL_SHARE, _OVERLOADED = 1 / 6, 0.1


class Queries(NamedTuple):
    """`[N]` each, best first. `label` is the class to ask about, and 0 in a single-label job."""

    item: np.ndarray
    annotator: np.ndarray
    label: np.ndarray
    gain: np.ndarray


class _Topic(NamedTuple):
    """A question about one item that is worth asking again."""

    doubt: float
    item: int
    label: int
    belief: np.ndarray
    channels: Channels


def most_informative(
    subtasks: Iterable[Subtask],
    candidates: Candidates,
    *,
    budget: int,
    groups: Groups,
    max_per_annotator: int | None = None,
) -> Queries:
    """Up to `budget` queries, scored by the doubt that each removes after those before it.

    Each pick takes its share off the item's doubt, and makes the annotator a little less
    attractive, so the batch spreads over both. Gold items are never asked about.
    """
    batch = _Batch(candidates, groups, budget, max_per_annotator or budget)
    waiting = _topics(subtasks, candidates, groups)
    heap: list[tuple[float, int, float, _Topic]] = []
    picks: list[tuple[int, int, int, float]] = []
    admitted = 0
    while len(picks) < budget and batch.has_room():
        # Items far down the order of doubt are looked at only when those above run dry.
        while len(heap) < 2 * budget + 256 and (topic := next(waiting, None)) is not None:
            if offer := batch.best_offer(topic):
                heapq.heappush(heap, (-offer.gain, admitted := admitted + 1, 1.0, topic))
        if not heap:
            break
        _, order, left, topic = heapq.heappop(heap)
        if not (offer := batch.best_offer(topic)):
            continue
        batch.take(topic, offer.annotator)
        picks.append((topic.item, offer.annotator, topic.label, left * offer.gain))
        left *= 1 - offer.gain / max(topic.doubt, offer.gain, 1e-12)
        if offer := batch.best_offer(topic):
            heapq.heappush(heap, (-left * offer.gain, order, left, topic))
    picks.sort(key=lambda pick: -pick[3])
    item, annotator, label = (np.array([pick[n] for pick in picks], np.int64) for n in range(3))
    return Queries(item, annotator, label, np.array([pick[3] for pick in picks], float))


def _topics(
    subtasks: Iterable[Subtask], candidates: Candidates, groups: Groups
) -> Iterator[_Topic]:
    """The open questions of all items, the most doubtful first."""
    models, doubts = [], []
    for subtask in subtasks:
        beliefs, confusion = leave_one_out_beliefs(subtask, groups)
        is_open = (subtask.gold < 0) & (candidates.num_open(subtask.item, subtask.annotator) > 0)
        models.append((beliefs, Channels(confusion)))
        doubts.append(np.where(is_open, doubt(beliefs), -1))
    table = np.stack(doubts, axis=1)
    for cell in np.argsort(-table, axis=None, kind="stable")[: np.count_nonzero(table >= 0)]:
        item, label = divmod(int(cell), len(models))
        beliefs, channels = models[label]
        yield _Topic(table[item, label], item, label, beliefs[item], channels)


class _Offer(NamedTuple):
    annotator: int
    gain: float


class _Batch:
    """The picks so far, as they bear on who is best for the next."""

    def __init__(self, candidates: Candidates, groups: Groups, budget: int, cap: int) -> None:
        self._candidates, self._voice, self._cap = candidates, groups.voice, cap
        even = budget / max(candidates.available.sum(), 1)
        self._scale, self._full = max(_LOAD * even, 1), max(_FULL_SHARE * budget, 2 * even)
        self._load = np.zeros(len(self._voice), int)
        self._discount = np.ones(len(self._voice))
        self._room = candidates.available.copy()
        self._asked: dict[tuple[int, int], list[int]] = collections.defaultdict(list)

    def has_room(self) -> bool:
        return bool(self._room.any())

    def best_offer(self, topic: _Topic) -> _Offer | None:
        answered = self._candidates.answered(topic.item, topic.label)
        heard = np.append(answered, self._asked.get(self._key(topic), ())).astype(int)
        free = self._candidates.offered(topic.item) & self._room
        free[heard] = False
        if self._candidates.by_label:
            # Somebody who has answered for the item's other classes is the last resort.
            fresh = free.copy()
            fresh[self._candidates.seen(topic.item)] = False
            free = fresh if fresh.any() else free
        pool = np.flatnonzero(free)
        if not len(pool):
            return None
        novelty = np.where(np.isin(self._voice[pool], self._voice[heard]), _REPEAT_WORTH, 1.0)
        if len(pool) > _POOL:
            promise = topic.channels.merit[pool] * novelty * self._discount[pool]
            top = np.argpartition(-promise, _POOL)[:_POOL]
            pool, novelty = pool[top], novelty[top]
        gain = topic.channels.gain(topic.belief, pool) * novelty
        best = np.argmax(gain * self._discount[pool])
        return _Offer(int(pool[best]), gain[best])

    def take(self, topic: _Topic, annotator: int) -> None:
        self._asked[self._key(topic)].append(annotator)
        self._load[annotator] += 1
        self._discount[annotator] = 1 / (1 + self._load[annotator] / self._scale)
        if self._load[annotator] >= self._full:
            self._discount[annotator] *= _OVERLOADED
        self._room[annotator] = self._load[annotator] < self._cap

    def _key(self, topic: _Topic) -> tuple[int, int]:
        return topic.item, topic.label if self._candidates.by_label else 0
