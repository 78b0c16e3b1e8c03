"""Rankings from pairs: accuracy beside crowd-kit and evalica, coverage, and what `suggest` saves.

    python -m benchmarks.pairs [real] [gold] [coverage] [suggest] [memory]

The real sets are in $JAXCROWD_DATA/pairs. All parts but `memory` run by default.
"""

import argparse
import dataclasses
import os
import resource
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit
from scipy.stats import spearmanr

from benchmarks import pairs_replay
from benchmarks.pair_crowds import crowd
from jaxcrowd import kinds, pairwise
from jaxcrowd.annotations import Comparisons
from jaxcrowd.experiments.results import markdown_table

WITH_TRUTH = ("reading_difficulty", "country_population", "presidents_order", "ukp_convarg")
UNEQUAL = {"skills": 0.5, "biases": 0.3, "side": 0.3, "tie": 0.8}
# Items, annotators, matchups; the crowd; the panel on each matchup.
SCENARIOS: dict[str, tuple[int, int, int, dict[str, Any], dict[str, Any]]] = {
    "Arena of 10": (10, 20, 1000, {"spread": 0.3}, {}),
    "Arena of 10, unequal": (10, 6, 1000, {"spread": 0.5, **UNEQUAL}, {}),
    "Arena of 50": (50, 50, 4000, {"spread": 0.5}, {}),
    "Arena of 50, unequal": (50, 50, 4000, {"spread": 0.5, **UNEQUAL}, {}),
    "Arena of 20, 6 judges who err together": (
        20,
        6,
        600,
        {"spread": 0.5},
        {"panel": 6, "shared": 0.6},
    ),
    "The same, unequal": (20, 6, 600, {"spread": 0.5, **UNEQUAL}, {"panel": 6, "shared": 0.6}),
    "Arena of 20, 12 annotators with tastes": (20, 12, 3000, {"spread": 0.5}, {"taste": 0.3}),
    "300 items, 10 comparisons each": (300, 50, 1500, {}, {}),
    "300 items, 10 each, unequal": (300, 50, 1500, UNEQUAL, {}),
    "300 items, 10 each, wide": (300, 50, 1500, {"spread": 2.0}, {}),
    "300 items, 10 each, wide, unequal": (300, 50, 1500, {"spread": 2.0, **UNEQUAL}, {}),
    "300 items, 10 each, unequal, 5 answers an annotator": (300, 300, 1500, UNEQUAL, {}),
    "The same, wide": (300, 300, 1500, {"spread": 2.0, **UNEQUAL}, {}),
    "300 items, 50 each": (300, 50, 7500, {}, {}),
    "300 items, 50 each, wide, unequal": (300, 50, 7500, {"spread": 2.0, **UNEQUAL}, {}),
    "3,000 items, 20 each": (3000, 50, 30_000, {}, {}),
}


def load(name: str) -> tuple[Comparisons, np.ndarray]:
    """A real set's comparisons, and its true scores `[I]` with NaN where unknown."""
    folder = Path(os.environ["JAXCROWD_DATA"]) / "pairs" / name
    job = kinds.read_job(folder / "annotations.csv", kind="pairs")
    truth = pd.read_csv(folder / "gold.csv", index_col="item")["score"]
    return job.annotations, truth.reindex(job.items.to_list()).to_numpy(float)


def rows_of(c: Comparisons, rows: np.ndarray) -> Comparisons:
    return dataclasses.replace(c, weight=np.where(rows, c.weight, 0))


def spearman(score: np.ndarray, truth: np.ndarray, component: np.ndarray) -> float:
    """The mean over the components."""
    groups = [(component == code) & ~np.isnan(truth) for code in range(component.max() + 1)]
    return np.mean([spearmanr(score[g], truth[g])[0] for g in groups if len(set(truth[g])) > 1])


def evalica_scores(c: Comparisons, **options: Any) -> np.ndarray:
    import evalica

    winners = [evalica.Winner.Y, evalica.Winner.Draw, evalica.Winner.X]
    won = [winners[int(2 * outcome)] for outcome in c.outcome]
    fit = evalica.bradley_terry(c.left.tolist(), c.right.tolist(), won, **options)
    return np.log(fit.scores.sort_index().to_numpy() + 1e-300)


def peers(c: Comparisons) -> dict[str, np.ndarray]:
    """crowd-kit has no ties, so it gets the other comparisons."""
    from crowdkit.aggregation import BradleyTerry, NoisyBradleyTerry

    label = np.where(c.outcome == 1, c.left, c.right)
    frame = pd.DataFrame({"worker": c.annotator, "left": c.left, "right": c.right, "label": label})
    frame = frame[c.outcome != 0.5]
    found = {"evalica Bradley-Terry": evalica_scores(c)}
    for model in (BradleyTerry(n_iter=100), NoisyBradleyTerry(n_iter=100)):
        scores = model.fit_predict(frame).reindex(range(c.num_items))
        found[f"crowd-kit {type(model).__name__}"] = scores.to_numpy(float)
    return found


def real() -> Iterator[str]:
    table: dict[str, list[float]] = {}
    for name in WITH_TRUTH:
        c, truth = load(name)
        results = {method: pairwise.run(c, method=method) for method in pairwise.METHODS}
        scores = {f"`{method}`": result.score for method, result in results.items()} | peers(c)
        for title, score in scores.items():
            table.setdefault(title, []).append(spearman(score, truth, results["auto"].component))
        yield f"{name}: {(results['auto'].groups.group >= 0).sum()} annotators called copiers"
    rows = [
        [title, *(f"{v:.3f}".replace("nan", "-") for v in (*row, np.mean(row)))]
        for title, row in table.items()
    ]
    yield markdown_table(["Spearman", *WITH_TRUTH, "Mean"], rows)
    for name in ("llmfao", "country_population"):  # The others have no finite maximum.
        c = load(name)[0]
        theirs = evalica_scores(c, tolerance=1e-9, limit=1000)
        ours = pairwise.run(c, method="bradley_terry").score
        yield f"{name}: at most {np.abs(theirs - theirs.mean() - ours).max():.5f} from evalica"
    yield from held_out(load("llmfao")[0])


def held_out(c: Comparisons) -> Iterator[str]:
    """The log loss on decided comparisons, in five folds of matchups."""
    whole = pairwise.run(c)
    yield (
        f"llmfao: {np.mean(c.outcome == 0.5):.0%} ties, side bias {whole.side_bias[0]:.2f} with sd "
        f"{whole.side_bias[1]:.2f}, correlation within a matchup {whole.correlation:.2f}"
    )
    fold = np.random.default_rng(0).integers(5, size=c.num_matchups)[c.matchup]
    logits = np.zeros((3, len(fold)))
    for test in (fold == each for each in range(5)):
        auto, plain = (pairwise.run(rows_of(c, ~test), method=m) for m in pairwise.METHODS[:2])
        gap, plain_gap = (each.score[c.left] - each.score[c.right] for each in (auto, plain))
        bias = np.nan_to_num(auto.annotators.side_bias, nan=auto.side_bias[0])[c.annotator]
        own = auto.annotators.skill[c.annotator] * gap + bias
        logits[:, test] = np.stack([plain_gap, gap, own])[:, test]
    losses = -np.log(expit(logits * (2 * c.outcome - 1)))[:, c.outcome != 0.5].mean(1)
    yield "held-out log loss: bradley_terry {:.3f}, auto {:.3f}, with its annotators {:.3f}".format(
        *losses
    )


def gold() -> Iterator[str]:
    """A third of the true scores, or 100, are given; the other items are scored."""
    rows = []
    for name in WITH_TRUTH:
        c, truth = load(name)
        plain, known, found = pairwise.run(c), np.flatnonzero(~np.isnan(truth)), []
        size = min(len(known) // 3, 100)
        for draw in range(5):
            chosen = np.random.default_rng(draw).permutation(known)[:size]
            given = np.isin(np.arange(len(truth)), chosen)
            taught = pairwise.run(c, gold=np.where(given, truth, np.nan))
            rest = np.where(given, np.nan, truth)
            found.append([spearman(each.score, rest, plain.component) for each in (plain, taught)])
        rows.append([name, str(size), *(f"{value:.3f}" for value in np.mean(found, 0))])
    yield markdown_table(["Set", "Gold scores", "Without", "With"], rows)


def coverage() -> Iterator[str]:
    rows = []
    for title, (items, annotators, matchups, traits, panel) in SCENARIOS.items():
        methods = pairwise.METHODS[: 1 if "skills" in traits else 2]
        found: dict[str, list] = {method: [] for method in methods}
        for seed in range(min(max(3600 // items, 2), 100)):
            rng = np.random.default_rng(seed)
            truth = crowd(rng, items, annotators, **traits)
            c, rank = (
                truth.compare(rng, matchups, **panel),
                np.argsort(np.argsort(-truth.score)) + 1,
            )
            for method in methods:
                result = pairwise.run(c, method=method)
                (low, high), (best, worst) = result.interval(), result.rank_interval()
                held = (
                    (low <= truth.score) & (truth.score <= high),
                    (best <= rank) & (rank <= worst),
                )
                found[method].append([*np.mean(held, 1), result.side_bias[0]])
        means = [np.mean(each, 0) for each in found.values()]
        cells = [f"{100 * value:.1f}" for mean in means for value in mean[:2]] + ["", ""]
        rows.append([title, *cells[:4], f"{means[0][2]:.2f}"])
    header = ["Simulated crowd", "`auto`", "Its ranks", "`bradley_terry`", "Its ranks", "Side bias"]
    yield markdown_table(header, rows)


def suggest() -> Iterator[str]:
    rows = [*pairs_replay.simulated(), *pairs_replay.replayed(*load("reading_difficulty"))]
    yield markdown_table(["Crowd", "Random pairs", "Their tau", "`next_pairs`", "Saved"], rows)


def memory() -> Iterator[str]:
    """Run it alone: the peak is the whole process's."""
    rng = np.random.default_rng(0)
    truth = crowd(rng, 100_000, 1000, **UNEQUAL)
    result = pairwise.run(truth.compare(rng, 1_000_000))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    low, high = result.interval()
    held = np.mean((low <= truth.score) & (truth.score <= high))
    yield f"1,000,000 comparisons of 100,000 items: peak {peak:.2f} GiB, coverage {held:.1%}"


def main() -> None:
    parts = {part.__name__: part for part in (real, gold, coverage, suggest, memory)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts)[:-1])
    warnings.simplefilter("ignore")
    for name in parser.parse_args().parts:
        for text in parts[name]():
            print(text, flush=True)


if __name__ == "__main__":
    main()
