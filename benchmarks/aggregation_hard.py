"""`auto` on simulated crowds that break label models, beside the best that it should match.

    python -m benchmarks.aggregation_hard [--seeds 5] [--varied] [--no-peers]

The target is the best of the vote and Dawid-Skene; with gold, of the best annotator too; with
copiers, `auto` on the same crowd without them. Gold items are not scored.
"""

import argparse
import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from benchmarks.aggregation_accuracy import crowd_kit, scores
from benchmarks.hard_crowds import CROWDS, VARIED, Crowd
from jaxcrowd import aggregation
from jaxcrowd.experiments.results import markdown_table


class Trial(NamedTuple):
    """Accuracies and the calibration error in points; `accused` is a share of honest annotators."""

    auto: float
    calibration_error: float
    target: float
    vote: float
    dawid_skene: float
    accused: float


def gold_and_truth(crowd: Crowd) -> tuple[np.ndarray, np.ndarray]:
    """Each `[I]`: the classes that are given, and those that are scored; -1 elsewhere."""
    given = np.isin(np.arange(len(crowd.truth)), [] if crowd.gold is None else crowd.gold)
    answered = np.isin(np.arange(len(crowd.truth)), crowd.item)
    return np.where(given, crowd.truth, -1), np.where(answered & ~given, crowd.truth, -1)


def trial(crowd: Crowd, **options: Any) -> Trial:
    (gold, truth), answers = gold_and_truth(crowd), crowd.annotations()
    result = aggregation.run(answers, gold=gold, **options)
    vote, dawid_skene = (
        scores(aggregation.run(answers, method=method, gold=gold).probabilities, truth)[0]
        for method in ("majority_vote", "dawid_skene")
    )
    target, honest = max(vote, dawid_skene), np.ones(answers.num_annotators, bool)
    if crowd.gold is not None:
        right = np.bincount(crowd.annotator, crowd.label == crowd.truth[crowd.item])
        target = max(target, 100 * np.max(right / np.bincount(crowd.annotator)))
    if crowd.copies is not None:
        alone = crowd.where(~np.isin(crowd.annotator, crowd.copies)).annotations()
        target = max(target, scores(aggregation.run(alone, **options).probabilities, truth)[0])
        honest[crowd.copies.min() - 1 :] = False  # Answers do not tell a source from its copies.
    assert result.copiers is not None
    accused = float(np.mean(result.copiers.group[honest] >= 0))
    return Trial(*scores(result.probabilities, truth), target, vote, dawid_skene, accused)


def crowds(generator: Callable[[np.random.Generator], Crowd], seeds: int) -> list[Crowd]:
    return [generator(np.random.default_rng(seed)) for seed in range(seeds)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--varied", action="store_true", help="the generators at other settings")
    parser.add_argument("--no-peers", action="store_true")
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    rows = []
    for name, generator in (VARIED if args.varied else CROWDS).items():
        drawn = crowds(generator, args.seeds)
        trials = list(map(trial, drawn))
        mean = Trial(*np.mean(trials, axis=0))
        figures = [mean.auto, mean.target, min(each.auto - each.target for each in trials)]
        figures += [mean.calibration_error, 100 * mean.accused, mean.vote, mean.dawid_skene]
        if not args.no_peers:
            peer = [scores(crowd_kit(c.annotations()), gold_and_truth(c)[1])[0] for c in drawn]
            figures.append(float(np.mean(peer)))
        rows.append([name, *(f"{figure:.1f}" for figure in figures)])
    header = ["Crowd", "auto", "Target", "Worst seed", "Calibration error", "Accused, %", "Vote"]
    print(markdown_table([*header, "dawid_skene"] + ["crowd-kit DS"] * (not args.no_peers), rows))


if __name__ == "__main__":
    main()
