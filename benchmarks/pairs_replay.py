"""How many comparisons `next_pairs` needs to reach the order that random pairs give."""

import dataclasses
from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.stats import kendalltau

from benchmarks.pair_crowds import PairCrowd, crowd
from jaxcrowd import pairwise
from jaxcrowd.active.pairs import next_pairs
from jaxcrowd.annotations import Comparisons

ROUNDS, REPETITIONS = 10, 8
# Items, annotators, comparisons and the crowd.
CROWDS: dict[str, tuple[int, int, int, dict[str, Any]]] = {
    "100 items, unequal skills": (100, 20, 2000, {"spread": 1.0, "skills": 0.5}),
    "100 items, wide, unequal skills": (100, 20, 2000, {"spread": 2.0, "skills": 0.5}),
    "100 items, equal skills": (100, 20, 2000, {"spread": 1.0}),
    "100 items, wide, equal skills": (100, 20, 2000, {"spread": 2.0}),
    "Arena of 30, unequal skills": (30, 20, 2000, {"spread": 0.5, "skills": 0.5, "tie": 0.5}),
}


def tau(result: pairwise.PairwiseResult, truth: np.ndarray) -> float:
    return kendalltau(np.nan_to_num(result.score), truth, nan_policy="omit")[0]


def active_curve(rng: np.random.Generator, truth: PairCrowd, step: int, rounds: int) -> list[float]:
    """Kendall's tau after each round of `step` comparisons, of which the first is random."""
    c, curve = truth.compare(rng, step), []
    for _ in range(rounds):
        c = dataclasses.replace(c, num_annotators=len(truth.skill))
        result = pairwise.run(c)
        curve.append(tau(result, truth.score))
        asked = next_pairs(c, result, budget=step)[:3]
        old, new = (c.left, c.right, c.annotator, c.outcome), (*asked, truth.answer(rng, *asked))
        left, right, who, outcome = map(np.append, old, new)
        c = Comparisons.from_outcomes(left, right, outcome, annotator=who, num_items=c.num_items)
    return curve


def simulated() -> Iterator[list[str]]:
    for title, (items, annotators, total, traits) in CROWDS.items():
        curves, targets = [], []
        for rng in map(np.random.default_rng, range(REPETITIONS)):
            truth = crowd(rng, items, annotators, **traits)
            curves.append(active_curve(rng, truth, total // ROUNDS, ROUNDS))
            targets += [tau(pairwise.run(truth.compare(rng, total)), truth.score) for _ in range(4)]
        yield _row(f"Simulated: {title}", total, np.mean(targets), np.mean(curves, 0))


def replayed(c: Comparisons, truth: np.ndarray) -> Iterator[list[str]]:
    """Against a random half of the answers. Only answers that the data has can be bought."""
    size = len(c.left)
    step, curves, targets = size // 2 // ROUNDS, [], []

    def having(rows: np.ndarray) -> Comparisons:
        return dataclasses.replace(c, weight=c.weight * rows)

    for rng in map(np.random.default_rng, range(REPETITIONS)):
        turn, curve = rng.permutation(size), []
        targets.append(tau(pairwise.run(having(turn < step * ROUNDS)), truth))
        bought = turn < step
        for _ in range(ROUNDS):
            result = pairwise.run(having(bought))
            curve.append(tau(result, truth))
            rest = rng.permutation(np.flatnonzero(~bought))
            offers: Any = c.left[rest], c.right[rest], c.annotator[rest]
            asked = next_pairs(having(bought), result, budget=step, offers=offers)
            bought |= np.isin(_keys(c, c.left, c.right, c.annotator), _keys(c, *asked[:3]))
        curves.append(curve)
    yield _row("reading_difficulty, replayed", step * ROUNDS, np.mean(targets), np.mean(curves, 0))


def _keys(c: Comparisons, left: Any, right: Any, who: Any) -> np.ndarray:
    ends = np.minimum(left, right), np.maximum(left, right)
    return np.ravel_multi_index((*ends, who), (c.num_items, c.num_items, c.num_annotators))


def _row(title: str, total: int, target: Any, curve: np.ndarray) -> list[str]:
    start = [title, f"{total:,}", f"{target:.3f}"]
    if curve.max() < target:
        return [*start, f"over {total:,} (tau {curve[-1]:.3f})", "none"]
    part = np.interp(target, np.maximum.accumulate(curve), np.arange(1, ROUNDS + 1) / ROUNDS)
    return [*start, f"{part * total:,.0f}", f"{1 - part:.0%}"]
