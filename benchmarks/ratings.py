"""The models of ratings on six real crowds, beside the mean and crowd-kit; and in simulation.

    python -m benchmarks.ratings [--parts order,gold,coverage,designs,suggest] [--draws 5]
        [--no-peers]

Spearman's correlation is over all of a set's items. Gold that a model is given is never scored.
"""

import argparse
import dataclasses
import warnings
from collections.abc import Callable, Iterable
from functools import partial

import numpy as np
import polars as pl
from scipy.stats import spearmanr

from benchmarks.rated_crowds import RatedCrowd, chain, escalation, simulate, survey, teams
from jaxcrowd import rating
from jaxcrowd.active.candidates import Candidates
from jaxcrowd.active.ratings import next_ratings
from jaxcrowd.annotations import Ratings
from jaxcrowd.experiments.results import markdown_table
from jaxcrowd.io.download import data_root
from jaxcrowd.io.formats.frames import to_pandas
from jaxcrowd.kinds import read_job

FOLDERS = (
    "ratings/movie_reviews",
    "tables/web",
    "judges/summeval",
    "judges/llmjudge_relevance",
    "ratings/snow_emotion",
    "ratings/snow_wordsim",
)
NAMES = [folder.split("/")[1] for folder in FOLDERS]
# Items, annotators and answers an item.
SHAPES = ((200, 3, 3), (200, 5, 5), (100, 10, 10), (200, 10, 3), (200, 60, 5), (100, 60, 10))
SHAPES_OF_FEW_ANSWERS = ((250, 250, 3), (20, 4, 4))
Crowds = list[tuple[Ratings, np.ndarray]]


def load(folder: str) -> tuple[Ratings, np.ndarray]:
    path = data_root() / folder
    job = read_job(path / "annotations.csv", gold=path / "gold.csv", kind="rating")
    assert isinstance(job.annotations, Ratings) and job.gold is not None
    return job.annotations, job.gold


def spearman(score: np.ndarray, truth: np.ndarray) -> float:
    return float(spearmanr(score, truth, nan_policy="omit").statistic)


def rmse(score: np.ndarray, truth: np.ndarray) -> float:
    return float(np.sqrt(np.nanmean((score - truth) ** 2)))


def coverage(result: rating.RatingResult, truth: np.ndarray) -> float:
    low, high = result.interval(0.95)
    return 100 * float(np.mean(((low <= truth) & (truth <= high))[~np.isnan(truth)]))


def crowd_kit(name: str, ratings: Ratings) -> np.ndarray:
    """The expected value under a model that takes the answers for classes."""
    from crowdkit import aggregation

    columns = {"task": ratings.item, "worker": ratings.annotator, "label": ratings.value}
    shares = getattr(aggregation, name)().fit_predict_proba(to_pandas(pl.DataFrame(columns)))
    shares = shares.reindex(range(ratings.num_items)).fillna(0)
    return shares.to_numpy() @ shares.columns.to_numpy(float)


def _row(title: str, values: Iterable[float], form: str) -> list[str]:
    cells = list(values)
    return [
        title,
        *("" if np.isnan(v) else format(v, form) for v in [*cells, sum(cells) / len(cells)]),
    ]


def order(crowds: Crowds, with_peers: bool) -> str:
    truths = [truth for _, truth in crowds]
    results = {m: [rating.run(each, method=m) for each, _ in crowds] for m in rating.METHODS}
    plain = [rating.run(dataclasses.replace(each, levels=())) for each, _ in crowds]
    scores = {name: [result.score for result in each] for name, each in results.items()}
    scores["auto, without levels"] = [result.score for result in plain]
    rows = [_row(f"Spearman: {k}", map(spearman, v, truths), ".3f") for k, v in scores.items()]
    for peer in ("MajorityVote", "DawidSkene") if with_peers else ():
        found = [
            spearman(crowd_kit(peer, each), truth) if len(np.unique(each.value)) <= 15 else np.nan
            for each, truth in crowds
        ]
        rows.append(_row(f"Spearman: crowd-kit {peer}", found, ".3f"))
    for name in ("auto", "mean"):
        rows.append([*_row(f"RMSE: {name}", map(rmse, scores[name], truths), ".2f")[:-1], ""])
    for name in ("auto", "mean"):
        rows.append(_row(f"Gold covered, %: {name}", map(coverage, results[name], truths), ".0f"))
    return markdown_table(["No gold", *NAMES, "Mean"], rows)


def gold(crowds: Crowds, draws: int) -> str:
    rows = []
    for amount in (3, 10, 100):
        found = np.array([_with_gold(*crowd, amount, draws) for crowd in crowds])
        rows += [
            _row(f"{amount}: RMSE over the mean's", found[..., 0].mean(1), ".2f"),
            _row(f"{amount}: RMSE over auto's without gold", found[..., 1].mean(1), ".2f"),
            _row(f"{amount}: change in Spearman", found[..., 2].mean(1), "+.3f"),
            _row(f"{amount}: in the worst draw", found[..., 2].min(1), "+.3f"),
            _row(f"{amount}: gold covered, %", found[..., 3].mean(1), ".0f"),
        ]
    return markdown_table(["Gold values", *NAMES, "Mean"], rows)


def _with_gold(ratings: Ratings, truth: np.ndarray, amount: int, draws: int) -> list[list[float]]:
    mean, before = (rating.run(ratings, method=method).score for method in ("mean", "auto"))
    known, found = np.flatnonzero(~np.isnan(truth)), []
    for draw in range(draws):
        chosen = np.random.default_rng(draw).permutation(known)[: min(amount, len(known) // 3)]
        given = np.isin(np.arange(len(truth)), chosen)
        result = rating.run(ratings, gold=np.where(given, truth, np.nan))
        rest = np.where(given, np.nan, truth)
        ratios = [rmse(result.score, rest) / rmse(other, rest) for other in (mean, before)]
        change = spearman(result.score, rest) - spearman(before, rest)
        found.append([*ratios, change, coverage(result, rest)])
    return found


def simulated_coverage(draws: int) -> str:
    rows = []
    for shape in (*SHAPES, *SHAPES_OF_FEW_ANSWERS):
        for rounded in (False, True):
            found = []
            for seed in range(20 * draws):
                crowd = simulate(seed, *shape, rounded=rounded)
                results = [rating.run(crowd.ratings, method=method) for method in rating.METHODS]
                ratio = crowd.rmse(results[0]) / crowd.rmse(results[1])
                copies = float((results[0].groups.group >= 0).any())
                found.append([*map(crowd.coverage, results), copies, ratio])
            *shares, ratio = np.mean(found, axis=0)
            cells = [*(f"{100 * share:.1f}" for share in shares), f"{ratio:.2f}"]
            rows.append([*map(str, shape), "1 to 5" if rounded else "continuous", *cells])
    header = ["Items", "Annotators", "Answers an item", "Scale", *rating.METHODS]
    return markdown_table([*header, "Crowds with false copies", "RMSE over the mean's"], rows)


def designs(draws: int) -> str:
    jobs: dict[str, Callable[..., RatedCrowd]] = {
        "Two teams, one with better items, none shared": partial(teams, shared=0),
        "The same, 10 items shared": partial(teams, shared=10),
        "Like items and one harsh team, 10 shared": partial(teams, shared=10, gap=0, harshness=1),
        "The harsh team has the better items": partial(teams, shared=10, gap=1, harshness=-1),
        "One team's items hardly differ": partial(teams, shared=10, spreads=(0.9, 0.25)),
        "Items improve while annotators come and go": chain,
        "The worst items go to two experts": escalation,
        "A survey: 5 items, 1,000 people, one answer each": partial(
            survey, items=5, annotators=1000, each=1
        ),
    }
    rows = []
    for title, make in jobs.items():
        found = []
        for crowd in (make(seed, rounded=True) for seed in range(8 * draws)):
            ours, mean = (rating.run(crowd.ratings, method=method) for method in ("auto", "mean"))
            found.append([crowd.rmse(ours), crowd.rmse(mean), 100 * crowd.coverage(ours)])
        rows.append([title, *map(format, np.mean(found, axis=0), (".2f", ".2f", ".1f"))])
    return markdown_table(["Job", "RMSE: auto", "RMSE: mean", "Covered, %"], rows)


def replay(crowd: RatedCrowd, rounds: int) -> list[float]:
    """The RMSE at the start, and after each round of half an answer an item."""
    crowd, known, errors = crowd._replace(asked=crowd.asked.copy()), np.isnan(crowd.truth), []
    for _ in range(rounds + 1):
        ratings = crowd.ratings
        errors.append(crowd.rmse(result := rating.run(ratings)))
        budget = len(known) // 2
        queries = next_ratings(ratings, result, Candidates(ratings), budget=budget, known=known)
        crowd.asked[queries.item, queries.annotator] = True
    return errors


def suggest(draws: int) -> str:
    rows, answers = [], np.arange(2, 6.1, 0.5)
    for rounded in (False, True):
        seeds = range(4 * draws)
        curves = [replay(simulate(seed, 200, 30, 2, rounded=rounded), 8) for seed in seeds]
        crowds = [simulate(seed, 200, 30, 6, rounded=rounded) for seed in seeds]
        curve, target = np.mean(curves, 0), np.mean([c.rmse(rating.run(c.ratings)) for c in crowds])
        needed = np.interp(-target, -curve, answers, right=np.nan)
        cells = [f"{error:.3f}" for error in (target, *curve[::2])]
        scale = "1 to 5" if rounded else "continuous"
        rows.append([scale, *cells, f"{needed:.1f}", f"{1 - needed / 6:.0%}"])
    header = ["Scale", "6 random", *(f"{each:g}" for each in answers[::2])]
    return markdown_table([*header, "Answers to match", "Saved"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", default="order,gold,coverage,designs,suggest")
    parser.add_argument("--draws", type=int, default=5)
    parser.add_argument("--no-peers", action="store_true")
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    parts = {
        "order": lambda: order([load(folder) for folder in FOLDERS], not args.no_peers),
        "gold": lambda: gold([load(folder) for folder in FOLDERS], args.draws),
        "coverage": lambda: simulated_coverage(args.draws),
        "designs": lambda: designs(args.draws),
        "suggest": lambda: suggest(args.draws),
    }
    for part in args.parts.split(","):
        print(parts[part](), end="\n\n", flush=True)


if __name__ == "__main__":
    main()
