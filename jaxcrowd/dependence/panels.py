"""The answers that bear on a pair of annotators, gathered into arrays of one shape."""

from collections.abc import Callable
from typing import Any

import jax
import numpy as np

from jaxcrowd.dependence.overlap import Overlap, scramble
from jaxcrowd.dependence.statistics import Panel

# Memory budgets: pairs a call, items a pair, others an item, and the answers those are drawn from.
_BATCH, _MAX_ITEMS, _OTHERS, _WINDOW = 4, 1024, 8, 64


class Panels:
    """The panels of one job. All have the same shape, so each statistic is compiled once."""

    def __init__(self, overlap: Overlap) -> None:
        self._overlap = overlap
        # A pair has twice the busiest annotator's items at most. Small jobs share one size.
        self._size = _MAX_ITEMS // (2 if overlap.num_answers.max() <= _MAX_ITEMS // 4 else 1)
        num_classes = overlap.num_classes
        answered = overlap.label >= 0
        cell = overlap.annotator[answered] * num_classes + overlap.label[answered]
        counts = np.bincount(cell, minlength=overlap.num_annotators * num_classes)
        habit = counts.reshape(-1, num_classes) / np.maximum(overlap.num_answers, 1)[:, None]
        self._habit = habit.astype(np.float32)

    def apply(
        self,
        statistic_fn: Callable[[Panel], Any],
        pairs: np.ndarray,
        cluster: np.ndarray,
        counted: np.ndarray,
    ) -> Any:
        """A batched statistic of `pairs [P, 2]`, where P > 0.

        The rest are the `counted [N]` answers from outside the `cluster [M]` of either member.
        """
        results = []
        for start in range(0, len(pairs), _BATCH):
            rows = np.full((_BATCH, self._size, 2 + _OTHERS), -1)
            for seats, pair in zip(rows, pairs[start : start + _BATCH], strict=False):
                self._fill(seats, pair, cluster, counted)
            label = np.where(rows >= 0, self._overlap.label[rows], -1).astype(np.int32)
            habit = self._habit.take(self._overlap.annotator[rows], axis=0)
            results.append(jax.device_get(statistic_fn(Panel(label, habit))))
        return jax.tree.map(lambda *parts: np.concatenate(parts)[: len(pairs)], *results)

    def kappas(self, pairs: np.ndarray) -> np.ndarray:
        """`[P]`: the `within` of each pair's `Moments`, which needs nobody else's answers."""
        kappas, size = np.zeros(len(pairs)), self._overlap.num_classes
        for index, pair in enumerate(pairs):
            own = self._items(pair)[1]
            first, second = self._overlap.label[own[own.min(1) >= 0]].T
            chance = np.bincount(first, minlength=size)[second].mean() / len(first)
            kappas[index] = (np.mean(first == second) - chance) / max(1 - chance, 1e-6)
        return kappas

    def _items(self, pair: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """As `Overlap.either`, but shared items first; a scrambled order samples the whole job."""
        items, own = self._overlap.either(*pair)
        alone = np.minimum(own[:, 0], own[:, 1]) < 0
        chosen = np.argsort(scramble(items) + alone * np.int64(1 << 32))[: self._size]
        return items[chosen], own[chosen]

    def _fill(
        self, seats: np.ndarray, pair: np.ndarray, cluster: np.ndarray, counted: np.ndarray
    ) -> None:
        overlap, (items, own) = self._overlap, self._items(pair)
        seats[: len(own), :2] = own
        rows = overlap.window(items, _WINDOW)
        who = overlap.annotator.take(rows).astype(np.intp)
        theirs, usable = cluster.take(who), (rows >= 0) & counted.take(rows)
        usable &= (theirs != cluster[pair[0]]) & (theirs != cluster[pair[1]])
        if rows.shape[1] <= _OTHERS:
            seats[: len(rows), 2 : 2 + rows.shape[1]] = np.where(usable, rows, -1)
            return
        # Seats are short. They go to the most alike, who can best show that the pair is skilled.
        likeness = np.where(usable, self._likeness(own, rows, who, usable), -np.inf)
        for seat in seats[: len(rows), 2:].T:
            best = np.arange(len(rows)), likeness.argmax(1)
            seat[:], likeness[best] = np.where(likeness[best] > -np.inf, rows[best], -1), -np.inf

    def _likeness(
        self, own: np.ndarray, rows: np.ndarray, who: np.ndarray, usable: np.ndarray
    ) -> np.ndarray:
        """For each of `rows`, how far beyond chance its annotator agrees with the pair."""
        label = self._overlap.label[own.max(1), None]
        chance = self._habit.take(who * self._habit.shape[1] + label)
        excess = ((self._overlap.label.take(rows) == label) - chance) * usable
        total, count = (np.bincount(who.ravel(), each.ravel()) for each in (excess, usable))
        return (total / np.maximum(count, 1)).take(who)
