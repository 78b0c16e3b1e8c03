"""What copiers, and judges with shared errors, cost each method. The crowds are simulated.

    python -m benchmarks.aggregation_copiers [--repeats 10] [--no-peers]

Each crowd labels 1,000 items. "Without" is `auto` on the same crowd with one of the dependent
annotators left.
"""

import argparse
import warnings

import numpy as np

from benchmarks.aggregation_accuracy import crowd_kit, scores
from jaxcrowd import aggregation
from jaxcrowd.annotations import Annotations
from jaxcrowd.experiments.results import markdown_table

NUM_ITEMS = 1000
# Name, independent annotators and their accuracy, the source's accuracy, followers, their rate
# of following it, and whether the source answers too.
CROWDS = [
    ("5 at 80%; one at 55% and 5 exact copies", 5, 0.8, 0.55, 5, 1.0, True),
    ("The same, copying 90% of the time", 5, 0.8, 0.55, 5, 0.9, True),
    ("The same, copying 75% of the time", 5, 0.8, 0.55, 5, 0.75, True),
    ("The same, copying 50% of the time", 5, 0.8, 0.55, 5, 0.5, True),
    ("2 judges at 85%; 3 at 75% share 80% of verdicts", 2, 0.85, 0.75, 3, 0.8, False),
    ("2 judges at 80%; 3 at 65% share 50% of verdicts", 2, 0.8, 0.65, 3, 0.5, False),
]


def simulate(seed: int, num_classes: int, crowd: tuple) -> tuple[np.ndarray, np.ndarray]:
    """`[items, annotators]` answers, the independent annotators first, and the truth."""
    _, num_good, good, poor, num_followers, rate, source_answers = crowd
    rng = np.random.default_rng([seed, num_classes])
    truth = rng.integers(num_classes, size=NUM_ITEMS)

    def answers(accuracy: float) -> np.ndarray:
        wrong = (truth + rng.integers(1, num_classes, size=NUM_ITEMS)) % num_classes
        return np.where(rng.random(NUM_ITEMS) < accuracy, truth, wrong)

    source = answers(poor)
    columns = [answers(good) for _ in range(num_good)] + [source] * source_answers
    for _ in range(num_followers):
        columns.append(np.where(rng.random(NUM_ITEMS) < rate, source, answers(poor)))
    return np.stack(columns, axis=1), truth


def accuracies(seed: int, num_classes: int, crowd: tuple, peers: bool) -> list[float]:
    matrix, truth = simulate(seed, num_classes, crowd)
    everyone, without = (Annotations.from_matrix(m) for m in (matrix, matrix[:, : crowd[1] + 1]))
    cases = [(without, "auto"), *((everyone, m) for m in ("auto", "majority_vote", "dawid_skene"))]
    found = [aggregation.run(answers, method=method).probabilities for answers, method in cases]
    return [scores(each, truth)[0] for each in found + ([crowd_kit(everyone)] if peers else [])]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=10)
    parser.add_argument("--no-peers", action="store_true")
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    rows = []
    for crowd in CROWDS:
        for num_classes in (2, 4):
            seeds = range(args.repeats)
            found = [accuracies(seed, num_classes, crowd, not args.no_peers) for seed in seeds]
            rows.append([crowd[0], str(num_classes), *(f"{x:.1f}" for x in np.mean(found, 0))])
    header = ["Crowd", "Classes", "Without", "auto", "Vote", "dawid_skene"]
    print(markdown_table(header + ["crowd-kit DS"] * (not args.no_peers), rows))


if __name__ == "__main__":
    main()
