"""The next pairs to compare, and by whom.

An item is out of order with about as many others as lie within its standard error. A comparison
gains what it takes off that number for its two items, so close, uncertain items come first.
"""

import functools
import heapq
from collections import Counter, defaultdict
from typing import NamedTuple

import numpy as np
import scipy.sparse

from jaxcrowd.annotations import Comparisons
from jaxcrowd.pairwise import PairwiseResult

ARENA_ITEMS = 200  # Up to here, an annotator may get a pair again, as on another prompt.
_RIVALS = 64  # The partners that are tried for an item.
_AGAIN, _LINK = 0.5, 4.0  # Factors on the gain of a repeat, and of a first link between groups.
_APART_COMPARISONS = 3


class NextPairs(NamedTuple):
    """`[Q]` each, best first. `gain` is about how many pairs of items it will put in order."""

    left: np.ndarray
    right: np.ndarray
    annotator: np.ndarray
    gain: np.ndarray


def next_pairs(
    comparisons: Comparisons,
    result: PairwiseResult,
    *,
    budget: int,
    annotators: np.ndarray | None = None,
    available: tuple[np.ndarray, np.ndarray] | None = None,
    max_per_annotator: int | None = None,
    offers: tuple[np.ndarray, np.ndarray, np.ndarray] | None = None,
    prompt: np.ndarray | None = None,
) -> NextPairs:
    """Chooses up to `budget` comparisons, one by one, each as if the earlier ones were answered.

    Groups of items are linked unless they are `kept_apart`. Skilled annotators are asked more, and
    near-copies as one. Sides are random, and the same on every call.

    Args:
        comparisons: Those that gave `result`.
        result: Of `pairwise.run`.
        budget: The most comparisons to ask for.
        annotators: `[M]` bool, who can be asked; everybody by default.
        available: `(item, annotator)` codes. An annotator then gets only items listed with them.
        max_per_annotator: The most that one annotator gets.
        offers: `(item, item, annotator)` codes in place of `available`: the only comparisons that
            can be had, as in a replay.
        prompt: `[num_matchups]` codes, -1 for none. If most items belong to one prompt, as
            responses do, an item meets only those of its prompt, or with none, of its group.
    """
    partners: dict[tuple[int, int], list[int]] = defaultdict(list)
    if offers is not None:
        available = np.append(*offers[:2]), np.tile(offers[2], 2)
        for item, who, rival in np.stack([*available, np.append(*offers[1::-1])], 1).tolist():
            partners[item, who].append(rival)
    rng = np.random.default_rng(np.count_nonzero(comparisons.weight))
    order = _Order(result, _pools(comparisons, result.component, prompt))
    crew = _Crew(result, budget, annotators, available, max_per_annotator)
    record = _Record(comparisons, result)
    # Among equals, such as items without comparisons, chance decides.
    turn = rng.permutation(len(order.score))[np.argsort(order.ranking)].tolist()
    queue = [(-order.need(item), turn[item], item) for item in range(len(turn))]
    heapq.heapify(queue)
    chosen: list[tuple[int, int, int, float]] = []
    while queue and len(chosen) < budget and crew.has_room():
        need, _, item = heapq.heappop(queue)
        if -need <= order.need(item):  # Or it has been a partner since.
            for who in crew.best_for(item):
                allowed = np.array(partners[item, who]) if partners else crew.items_of(who)
                rivals = order.rivals(item, allowed, rng)
                gain = order.gain(item, rivals, crew.power[who]) * record.novelty(item, rivals, who)
                if gain.any():
                    break
            else:
                continue
            rival = int(rivals[gain.argmax()])
            chosen.append((item, rival, who, gain.max()))
            order.expect(item, rival, crew.power[who])
            record.add(item, rival, who)
            crew.add(who)
        heapq.heappush(queue, (-order.need(item), turn[item], item))
    table = np.array(sorted(chosen, key=lambda row: -row[3])).reshape(-1, 4)
    first, second, annotator = table[:, :3].T.astype(np.int32)
    swap = rng.permutation(len(table)) % 2 == rng.integers(2)
    left, right = np.where(swap, [second, first], [first, second])
    return NextPairs(left, right, annotator, table[:, 3])


def kept_apart(comparisons: Comparisons, component: np.ndarray) -> bool:
    """Whether the groups look intended, as topics or prompts are.

    They do if none holds half of the items although an item has three comparisons on average: by
    then, random pairs would have joined nearly all.
    """
    sizes = np.bincount(component[component >= 0], minlength=1)
    is_dense = 2 * np.count_nonzero(comparisons.weight) >= _APART_COMPARISONS * sizes.sum()
    return bool(is_dense and 2 * sizes.max() < sizes.sum())


def _pools(c: Comparisons, component: np.ndarray, prompt: np.ndarray | None) -> np.ndarray:
    """`[I]`: codes from 0 for the items that may meet each other."""
    if prompt is not None and prompt.max(initial=0) > 0:
        of_row = np.where(np.asarray(c.weight) > 0, prompt[np.asarray(c.matchup)], -1)
        sides, of_side = np.append(c.left, c.right), np.tile(of_row, 2)
        own = np.full(len(component), -1)
        np.maximum.at(own, sides, of_side)
        is_shared = np.bincount(sides, (of_side >= 0) & (of_side != own[sides]), len(own)) > 0
        is_compared = np.bincount(sides, minlength=len(own)) > 0
        if 2 * np.sum((own >= 0) & ~is_shared) > is_compared.sum():
            alone = np.where(is_compared, component, len(own) + np.arange(len(own)))
            return np.unique(np.where(own >= 0, own, -1 - alone), return_inverse=True)[1]
    return np.maximum(component, 0) * kept_apart(c, component)


class _Order:
    """The scores, and their variances as they will be once the chosen pairs are answered."""

    def __init__(self, result: PairwiseResult, pool: np.ndarray) -> None:
        score, sd, scored = result.score, result.sd, result.component >= 0
        if not result.is_log_odds:
            share = np.clip(score, sd, 1 - sd)
            score, sd = np.log(share / (1 - share)), sd / (share * (1 - share))
        spread = max(np.mean(score[scored] ** 2 + sd[scored] ** 2), 0.01)
        self.group = np.where(scored, result.component, len(score) + np.arange(len(score)))
        self.pool = pool
        # Nothing says how a smaller group stands to the largest.
        level = np.where(self.group > 0, spread / np.bincount(self.group)[self.group], 0)
        known = np.minimum(sd**2 + level * (not pool.any()), spread)
        self.score, self.variance = np.nan_to_num(score), np.where(scored, known, spread) + 1e-12
        self.ranking = np.lexsort((self.variance, self.score, self.pool))
        self._sizes = np.bincount(self.pool)
        self._ends = np.cumsum(self._sizes)
        # Two items are in the wrong order with a chance that, summed over one, is 0.8 sd.
        bell = np.exp(-(self.score**2) / (2 * spread)) / np.sqrt(2 * np.pi * spread)
        self._density = 0.8 * self._sizes[self.pool] * bell + 1e-12
        self._linked = {0}

    def need(self, item: int) -> float:
        """The gain from an opponent who is its equal, and known exactly."""
        variance = self.variance[item]
        return float(self._density[item] * variance**1.5 / (4 + variance))

    def rivals(self, item: int, allowed: np.ndarray | None, rng: np.random.Generator) -> np.ndarray:
        pool = self.pool[item]
        if allowed is None:
            allowed = self.ranking[self._ends[pool] - self._sizes[pool] : self._ends[pool]]
        elif len(self._sizes) > 1:
            allowed = allowed[self.pool[allowed] == pool]
        if len(allowed) > 2 * _RIVALS:
            allowed = allowed[rng.integers(len(allowed), size=_RIVALS)]
        return allowed[allowed != item]

    def gain(self, item: int, rivals: np.ndarray, power: float) -> np.ndarray:
        own, theirs = self.variance[item], self.variance[rivals]
        worth = self._density[item] * own**1.5 + self._density[rivals] * theirs**1.5
        gain = worth * self._precision(item, rivals, power) / 2
        if self.group[item] not in self._linked:
            gain *= np.where(self.group[rivals] != self.group[item], _LINK, 1)
        elif len(self._linked) == 1:
            gain *= np.where(self.group[rivals] != 0, _LINK, 1)
        return gain

    def expect(self, item: int, rival: int, power: float) -> None:
        both = [item, rival]
        self.variance[both] -= self.variance[both] ** 2 * self._precision(item, rival, power)
        if self.group[item] != self.group[rival]:
            self._linked.update(self.group[both].tolist())

    def _precision(self, item: int, rivals: np.ndarray | int, power: float) -> np.ndarray:
        """One over the variance of an answer, seen as a noisy measure of the gap."""
        doubt = self.variance[item] + self.variance[rivals]
        half_odds = (self.score[item] - self.score[rivals]) * np.sqrt(power / (4 + power * doubt))
        return 1 / (doubt + 4 * np.cosh(np.clip(half_odds, -20, 20)) ** 2 / power)


class _Crew:
    """Who is asked next: the most skilled, less so the more they have been given."""

    def __init__(
        self,
        result: PairwiseResult,
        budget: int,
        annotators: np.ndarray | None,
        available: tuple[np.ndarray, np.ndarray] | None,
        most: int | None,
    ) -> None:
        skill, sd = result.annotators.skill, result.annotators.skill_sd
        direction = -1 if skill @ (result.annotators.checked + 1) < 0 else 1
        self.power = np.maximum(direction * skill, 0.05) ** 2 + sd**2
        self._room = np.full(len(skill), budget if most is None else most)
        if annotators is not None:
            self._room *= np.asarray(annotators, bool)
        self._by_item = self._by_annotator = None
        if available is not None:
            shape, ones = (len(result.score), len(skill)), np.ones(len(available[0]), bool)
            self._by_item = scipy.sparse.csr_array((ones, available), shape=shape)
            self._by_annotator = self._by_item.tocsc()
        ranked = np.argsort(-self.power, kind="stable")
        self._open = ranked[self._room[ranked] > 0]
        self._fair = max(budget / max(len(self._open), 1), 1)
        self._open = self._open[: max(budget, _RIVALS)]
        self._voice, self._load = result.groups.voice, np.zeros(2 * len(skill))
        self._left = int(self._room.sum())

    def has_room(self) -> bool:
        return self._left > 0

    def best_for(self, item: int) -> list[int]:
        who = self._open if self._by_item is None else _row(self._by_item, item)
        who = who[self._room[who] > 0]
        value = self.power[who] / (1 + self._load[self._voice[who]] / (2 * self._fair))
        if len(who) > _RIVALS:
            best = np.argpartition(-value, _RIVALS)[:_RIVALS]
            who, value = who[best], value[best]
        return who[np.argsort(-value, kind="stable")].tolist()

    def items_of(self, who: int) -> np.ndarray | None:
        return None if self._by_annotator is None else _row(self._by_annotator, who)

    def add(self, who: int) -> None:
        self._room[who] -= 1
        self._left -= 1
        self._load[self._voice[who]] += 1


class _Record:
    """Who has compared each item with which, in the job and among the pairs chosen so far."""

    def __init__(self, c: Comparisons, result: PairwiseResult) -> None:
        rows = np.asarray(c.weight) > 0
        left, right, who = (np.asarray(each)[rows] for each in (c.left, c.right, c.annotator))
        self._voice = result.groups.voice
        item = np.append(left, right)
        order = np.argsort(item)
        self._starts = np.append(0, np.cumsum(np.bincount(item, minlength=len(result.score))))
        self._rival, self._who = np.append(right, left)[order], self._voice[np.tile(who, 2)][order]
        is_arena = len(result.score) <= ARENA_ITEMS
        self._again, self._correlation = _AGAIN * is_arena, result.correlation * (not is_arena)
        self._repeats: dict[int, Counter[int]] = defaultdict(Counter)
        # An item's rows are read when it first comes up, as most items of a large job never do.
        self._met, self._had = functools.cache(self._rivals_met), functools.cache(self._rivals_had)

    def novelty(self, item: int, rivals: np.ndarray, who: int) -> np.ndarray:
        """`[rivals]`: the part of its gain that a pair keeps, given who has had it before."""
        met, had, new = self._met(item), self._had(item, self._voice[who]), self._repeats[item]
        return np.array(
            [
                (self._again if rival in had else 1)
                / (1 + new.get(rival, 0) / 2 + self._correlation * met.get(rival, 0))
                for rival in rivals.tolist()
            ]
        )

    def add(self, item: int, rival: int, who: int) -> None:
        for one, other in ((item, rival), (rival, item)):
            self._repeats[one][other] += 1
            self._had(one, self._voice[who]).add(other)

    def _rivals_met(self, item: int) -> Counter[int]:
        return Counter(self._rival[self._starts[item] : self._starts[item + 1]].tolist())

    def _rivals_had(self, item: int, voice: int) -> set[int]:
        rows = slice(self._starts[item], self._starts[item + 1])
        return set(self._rival[rows][self._who[rows] == voice].tolist())


def _row(table: scipy.sparse.csr_array | scipy.sparse.csc_array, index: int) -> np.ndarray:
    return table.indices[table.indptr[index] : table.indptr[index + 1]]
