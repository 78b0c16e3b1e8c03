"""Cross-validates the constants of `auto`, leaving out one family of real crowds at a time.

    python -m benchmarks.aggregation_constants [--draws 3]

Each constant is varied alone over `GRID`. For each family, every constant takes the value with
the lowest mean loss on the other families, without gold and with 100 gold labels. The loss is the
error rate, plus the calibration error, plus any shortfall against the vote. The family is then
scored with those values together.
"""

import argparse
import warnings
from typing import Any

import numpy as np

from benchmarks.aggregation_accuracy import (
    FAMILIES,
    FOLDERS,
    SUMMARY,
    load,
    scores,
    summary,
    votes_on_large_sets,
)
from benchmarks.aggregation_gold import PANELS, has_enough, split
from jaxcrowd import aggregation
from jaxcrowd.annotations import Annotations
from jaxcrowd.constants import CONSTANTS, Constants
from jaxcrowd.experiments.results import markdown_table

GRID: dict[str, tuple] = {
    "annotator_prior": (2.0, 4.0, 8.0),
    "crowd_prior": (10.0, 20.0, 40.0),
    "significance": (2.5, 3.0, 4.0),
    "sharpness": (2.5, 3.5, 5.0),
    "correlation": (0.0025, 0.005, 0.01),
    "tempering": (2.0, 4.0, 6.0),
    "gold_prior": (0.3, 0.4, 0.55),
    "gold_floor": (0.02, 0.04, 0.08),
    "min_shared": (8, 12, 20),
    "min_rate": (0.55, 0.62, 0.7),
    "min_skilled_rate": (0.7, 0.75, 0.85),
    "margin": (1.5, 2.0, 3.0),
}
NUM_GOLD = 100
Crowd = tuple[Annotations, np.ndarray]


def outcome(crowd: Crowd, amount: int, draw: int = 0, **options: Any) -> tuple[float, float]:
    """Accuracy and calibration error on the items whose gold was not given."""
    gold, rest = split(crowd[1], draw, amount)
    return scores(aggregation.run(crowd[0], gold=gold, **options).probabilities, rest)


def mean_loss(crowd: Crowd, constants: Constants) -> float:
    losses = []
    for amount in [0, NUM_GOLD][: 1 + has_enough(crowd[1], NUM_GOLD)]:
        accuracy, error = outcome(crowd, amount, constants=constants)
        vote = outcome(crowd, amount, method="majority_vote")[0]
        losses.append(100 - accuracy + error + max(vote - accuracy, 0))
    return float(np.mean(losses))


def chosen(losses: dict[Constants, dict[str, float]], names: list[str]) -> Constants:
    """The best value of each constant on the sets `names`. A tie keeps the default."""

    def best(field: str) -> Any:
        def loss(value: Any) -> tuple[float, bool]:
            each = losses[CONSTANTS._replace(**{field: value})]
            return round(sum(each[name] for name in names), 2), value != getattr(CONSTANTS, field)

        return min(GRID[field], key=loss)

    return CONSTANTS._replace(**{field: best(field) for field in GRID})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--draws", type=int, default=3)
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    crowds = {name: load(name)[:2] for name in FOLDERS}
    settings = {CONSTANTS._replace(**{field: value}) for field in GRID for value in GRID[field]}
    losses = {each: {name: mean_loss(crowds[name], each) for name in crowds} for each in settings}

    plain, taught, choices = {}, {}, []
    for folders in FAMILIES.values():
        choices.append(chosen(losses, [name for name in crowds if FOLDERS[name] not in folders]))
        for name in (name for name in crowds if FOLDERS[name] in folders):
            plain[name] = outcome(crowds[name], 0, constants=choices[-1])
            if has_enough(crowds[name][1], NUM_GOLD):
                draws = [
                    outcome(crowds[name], NUM_GOLD, d, constants=choices[-1])
                    for d in range(args.draws)
                ]
                taught[name] = np.mean(draws, axis=0)

    print(markdown_table(SUMMARY, [summary(plain, votes_on_large_sets(crowds))]), end="\n\n")
    figures = *np.mean(list(taught.values()), axis=0), np.mean([taught[p][0] for p in PANELS])
    header = [f"With {NUM_GOLD} gold labels: accuracy, %", "Calibration error", "Panels of judges"]
    print(markdown_table(header, [[f"{x:.1f}" for x in figures]]), end="\n\n")
    overall, rows = chosen(losses, list(crowds)), []
    for field, values in GRID.items():
        times = [sum(getattr(each, field) == value for each in choices) for value in values]
        tally = ", ".join(f"{value:g}: {count}" for value, count in zip(values, times, strict=True))
        rows.append([field, *(f"{getattr(c, field):g}" for c in (CONSTANTS, overall)), tally])
    print(markdown_table(["Constant", "Default", "Best on all", "Folds that chose each"], rows))


if __name__ == "__main__":
    main()
