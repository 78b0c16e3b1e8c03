"""Whether `estimate` and `report` hold on real ratings and pairs, and on simulated judges.

    python -m benchmarks.score_guarantees [--draws 100]

A job is the items of a set whose truth is known. The peers are ppi-python's PPI++ on the plain mean
of the ratings, and its interval from the gold alone.
"""

import argparse
import warnings

import numpy as np
import polars as pl

import jaxcrowd
from benchmarks.guarantees import LEVEL, NUM_GOLD, peers
from jaxcrowd.experiments.results import markdown_table
from jaxcrowd.inference.ordering import discordance
from jaxcrowd.io import names
from jaxcrowd.io.answers.gold import Gold
from jaxcrowd.io.download import data_root
from jaxcrowd.io.jobs import Job
from jaxcrowd.kinds import figures, read_job
from jaxcrowd.kinds.checking import check
from jaxcrowd.kinds.estimate import Evidence

RATINGS = ["ratings/movie_reviews", "tables/web", "judges/summeval", "judges/llmjudge_relevance"]
RATINGS += ["ratings/snow_emotion", "ratings/snow_wordsim"]
PAIRS = ["reading_difficulty", "country_population", "presidents_order", "ukp_convarg"]


def load(name: str, kind: str) -> Job:
    folder = data_root() / name
    answers, gold = (pl.read_csv(folder / f"{n}.csv") for n in ("annotations", "gold"))
    if "task" in gold.columns:
        answers = answers.join(gold, on="task", how="semi")
    items = folder / "items.csv"
    return read_job(answers, kind=kind, gold=gold, items=items if items.exists() else None)


def mean_rows(name: str, job: Job, num_draws: int) -> list[list[str]]:
    """The mean rating of the whole job, and of each system, from `NUM_GOLD` random checks."""
    truth, a = job.gold, job.annotations
    assert truth is not None
    plain = np.bincount(a.item, a.value) / job.num_answers
    system = names.encode(job.item_data["system"])[0] if "system" in job.item_data.columns else None
    systems = [] if system is None else [np.flatnonzero(system == s) for s in np.unique(system)]
    groups, ends, verified = [np.arange(a.num_items), *systems], [], []
    for draw in range(num_draws):
        given = np.random.default_rng([draw, a.num_items]).permutation(a.num_items) < NUM_GOLD
        known = Gold(job.items.filter(given), truth[given], np.nan)
        found = check(job.kind.estimate(job.with_question(known=known), "auto", Evidence()), system)
        ours = np.array([each.interval[1:] for each in figures.group_means(found, systems, LEVEL)])
        others = np.array([peers(truth[:, None], plain[:, None], items, given) for items in groups])
        ours = found.outcome.origin + found.outcome.unit * ours
        ends.append(np.concatenate([ours[:, None], others], axis=1)[..., 0])
        verified.append(found.verified)
    low, high = np.moveaxis(np.array(ends), -1, 0)
    means = np.array([truth[items].mean() for items in groups])[:, None]
    covered, width = (low - 1e-6 <= means) & (means <= high + 1e-6), high - low
    parts = {name: slice(1)} | ({f"{name}, by system": slice(1, None)} if systems else {})
    return [
        [
            title,
            *(f"{100 * each:.1f}" for each in covered[:, rows].mean((0, 1))[:2]),
            *(f"{each:.3g}" for each in width[:, rows].mean((0, 1))),
            f"{100 * np.mean(verified):.0f}",
        ]
        for title, rows in parts.items()
    ]


def order_row(name: str, job: Job) -> list[str]:
    """The report's range of pairs in the wrong order without gold, beside the true share."""
    estimate, truth = job.kind.estimate(job.with_question(known=None), "auto", Evidence()), job.gold
    assert truth is not None
    sections, known = job.kind.sections, ~np.isnan(truth)
    score, group = estimate.result.score[known], sections.groups(estimate)[known]
    shares = (
        *sections.expected_wrong(estimate).share,
        discordance(score, truth[known], group, LEVEL).estimate,
    )
    return [name, *(f"{100 * each:.1f}" for each in shares)]


def win_rate_row(num_draws: int) -> str:
    """Simulated: the example's judges, against an expert who favours one system more than they."""
    answers, rng = jaxcrowd.example(kind="pairs").annotations, np.random.default_rng(0)
    sign = pl.col("winner").replace_strict({"left": 1, "tie": 0, "right": -1})
    expert = answers.filter(judge="steady_1").drop("judge")
    favour = (pl.col("left") == "elm").cast(int) - (pl.col("right") == "elm").cast(int)
    lead = (sign + favour * rng.integers(3, size=len(expert))).sign()
    expert = expert.with_columns(winner=lead.replace_strict({1: "left", 0: "tie", -1: "right"}))
    sides = [expert.select(group="left", won=sign), expert.select(group="right", won=-sign)]
    rates = pl.concat(sides).group_by("group").agg(won=(1 + pl.mean("won")) / 2)
    tables = [
        jaxcrowd.estimate(answers, kind="pairs", gold=expert.sample(120, seed=draw))
        for draw in range(num_draws)
    ]
    both = pl.concat(tables).join(rates, on="group")
    covered = both["won"].is_between(both["low"], both["high"]).to_numpy().mean()
    width = (both["high"] - both["low"]).to_numpy().mean()
    return f"Win rates, simulated, 120 checks: {covered:.1%} covered, {100 * width:.1f} points wide"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--draws", type=int, default=100)
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    rated = {name.split("/")[1]: load(name, "rating") for name in RATINGS}
    jobs = rated | {name: load(f"pairs/{name}", "pairs") for name in PAIRS}
    header = ["Set", "Expected", "From", "To", "True"]
    print(markdown_table(header, [order_row(name, job) for name, job in jobs.items()]), flush=True)
    large = {name: job for name, job in rated.items() if len(job.items) > 3 * NUM_GOLD}
    rows = [row for name, job in large.items() for row in mean_rows(name, job, args.draws)]
    header = ["Set", "Covered", "PPI++ covered", "Width", "PPI++ width", "Gold alone", "Verified"]
    print(f"\n{markdown_table(header, rows)}\n", flush=True)
    print(win_rate_row(args.draws))


if __name__ == "__main__":
    main()
