"""How many answers `suggest` saves, replayed on real crowds.

    python -m benchmarks.suggest_replay [--sets dog,bird] [--repeats 5] [--no-peers]

Each repetition starts from one random answer an item, and in each round buys a quarter of an
answer an item among the pairs that the data can answer. Every strategy is scored with the labels
of `aggregate`; gold is used for scoring alone.
"""

import argparse
import warnings
from collections.abc import Callable

import numpy as np
import polars as pl

import jaxcrowd
from jaxcrowd.experiments.results import markdown_table
from jaxcrowd.io.download import data_root

STEP, RANDOM_ANSWERS = 0.25, 5
ChooseFn = Callable[[pl.DataFrame, pl.DataFrame, int], pl.DataFrame]


def by_suggest(bought: pl.DataFrame, rest: pl.DataFrame, budget: int) -> pl.DataFrame:
    return jaxcrowd.suggest(bought, budget=budget, available=rest.select("item", "annotator"))


def at_random(bought: pl.DataFrame, rest: pl.DataFrame, budget: int) -> pl.DataFrame:
    """Evenly over the items; `rest` is in random order."""
    return rest.sort("turn", maintain_order=True).head(budget)


def by_cleanlab(bought: pl.DataFrame, rest: pl.DataFrame, budget: int) -> pl.DataFrame:
    """ActiveLab's items, each with a random annotator.

    It needs a classifier's probabilities, and these sets have no features: crowd-kit's
    Dawid-Skene stands in.
    """
    from cleanlab.multiannotator import get_active_learning_scores
    from crowdkit.aggregation import DawidSkene

    from jaxcrowd.io.formats.frames import to_pandas

    answers = to_pandas(bought.select(task="item", worker="annotator", label="label"))
    wide = answers.pivot(index="task", columns="worker", values="label")
    beliefs = DawidSkene(n_iter=20).fit_predict_proba(answers).loc[wide.index].sort_index(axis=1)
    scores, _ = get_active_learning_scores(wide, beliefs.to_numpy())
    ranked = pl.DataFrame({"item": wide.index.to_numpy(), "score": scores})
    offers = rest.unique("item", keep="first", maintain_order=True).join(ranked, on="item")
    return offers.sort("score", "turn", "item").head(budget)


def accuracy(bought: pl.DataFrame, gold: pl.DataFrame) -> float:
    labels = jaxcrowd.aggregate(bought).to_polars().join(gold, on="item")
    return float(np.mean((labels["label"] == labels["truth"]).to_numpy()))


def replay(answers: pl.DataFrame, gold: pl.DataFrame, choose_fn: ChooseFn) -> list[float]:
    """The accuracy at 1, 1.25, ... 4 answers an item."""
    bought, curve = answers.filter(pl.col("turn") == 0), []
    for total in np.arange(1, 4 + STEP, STEP) * len(bought):
        if budget := int(total) - len(bought):
            rest = answers.join(bought, on=["item", "annotator"], how="anti", maintain_order="left")
            chosen = choose_fn(bought, rest, budget)
            bought = pl.concat([bought, rest.join(chosen, on=["item", "annotator"], how="semi")])
        curve.append(accuracy(bought, gold))
    return curve


def shuffled(answers: pl.DataFrame, seed: int) -> pl.DataFrame:
    """In random order, with each answer's `turn` within its item."""
    order = np.random.default_rng(seed).permutation(len(answers))
    return answers[order].with_columns(turn=pl.int_range(pl.len()).over("item"))


def rows_of(name: str, seeds: range, strategies: dict[str, ChooseFn]) -> list[list[str]]:
    folder = data_root() / "tables" / name
    answers = pl.read_csv(folder / "annotations.csv", new_columns=["item", "annotator", "label"])
    gold = pl.read_csv(folder / "gold.csv", new_columns=["item", "truth"])
    orders = [shuffled(answers, seed) for seed in seeds]
    target = np.mean([accuracy(o.filter(pl.col("turn") < RANDOM_ANSWERS), gold) for o in orders])
    rows = []
    for strategy, choose_fn in strategies.items():
        curve = np.mean([replay(order, gold, choose_fn) for order in orders], axis=0)
        spent = 1 + STEP * np.flatnonzero(curve >= target)
        reached = (
            [f"{spent[0]:.2f}", f"{1 - spent[0] / RANDOM_ANSWERS:.0%}"]
            if len(spent)
            else ["over 4", "-"]
        )
        scores = [f"{100 * curve[int((n - 1) / STEP)]:.1f}" for n in (2, 3, 3.5, 4)]
        rows.append([name, f"{100 * target:.1f}", strategy, *scores, *reached])
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sets", default="dog,bird")
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--seed", type=int, default=0, help="of the first repetition")
    parser.add_argument("--no-peers", action="store_true", help="run `suggest` alone")
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    strategies: dict[str, ChooseFn] = {"suggest": by_suggest}
    if not args.no_peers:
        strategies |= {"cleanlab ActiveLab": by_cleanlab, "random": at_random}
    seeds = range(args.seed, args.seed + args.repeats)
    rows = [row for name in args.sets.split(",") for row in rows_of(name, seeds, strategies)]
    header = ["Set", "5 random", "Strategy", "2", "3", "3.5", "4", "Answers to match", "Saved"]
    print(markdown_table(header, rows))


if __name__ == "__main__":
    main()
