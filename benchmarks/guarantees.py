"""Whether intervals, `--precision` and the range of wrong labels hold on real crowds.

    python -m benchmarks.guarantees [--draws 200] [--sets sp,triviaqa] [--no-peers]

A job is the items of a set whose truth is known. Each draw gives 200 of them as gold. A draw whose
gold is taken for no random sample counts too, with the unverified figures that users would get.
The peers are ppi-python's PPI++ on the vote's shares, and its interval from the gold alone.
"""

import argparse
import collections
import warnings

import numpy as np
import polars as pl

from benchmarks.aggregation_accuracy import FOLDERS
from jaxcrowd.experiments.results import markdown_table
from jaxcrowd.io import names
from jaxcrowd.io.answers.gold import Gold
from jaxcrowd.io.download import data_root
from jaxcrowd.io.jobs import Job
from jaxcrowd.kinds import figures, read_job
from jaxcrowd.kinds.checking import check
from jaxcrowd.kinds.estimate import Evidence

NUM_GOLD, MIN_KNOWN, LEVEL, PRECISIONS, RARE = 200, 600, 0.95, (0.9, 0.95), 0.1
Results = dict[str, np.ndarray]


def load(name: str) -> Job:
    folder = data_root() / FOLDERS[name]
    gold, answers = (
        pl.read_csv(folder / f"{n}.csv", infer_schema=False) for n in ("gold", "annotations")
    )
    items = folder / "items.csv"
    answers = answers.join(gold, on="task", how="semi")
    return read_job(answers, gold=gold, items=items if items.exists() else None)


def peers(truth: np.ndarray, votes: np.ndarray, items: np.ndarray, given: np.ndarray) -> np.ndarray:
    """`[2, 2, K]`: the ends from PPI++, and from the gold alone."""
    from ppi_py import classical_mean_ci, ppi_mean_ci

    known, rest, ends = items[given[items]], items[~given[items]], []
    for y, f in zip(truth.T * 1.0, votes.T, strict=True):
        powered = (
            ppi_mean_ci(y[known], f[known], f[rest], alpha=1 - LEVEL) if f[items].std() else None
        )
        alone = np.ravel(classical_mean_ci(y[known], alpha=1 - LEVEL))
        ends.append([alone if powered is None else np.ravel(powered), alone])
    return np.moveaxis(np.array(ends), 0, -1)


def draws(job: Job, num_draws: int, with_peers: bool) -> Results:
    """Arrays over draws. Those about shares are `[draws, 1 + systems, K]`, the whole job first."""
    assert job.gold is not None
    classes, a = job.gold, job.annotations
    truth, votes = np.eye(a.num_classes)[classes], np.zeros((a.num_items, a.num_classes))
    np.add.at(votes, (a.item, a.label), 1 / job.num_answers[a.item])
    system = names.encode(job.item_data["system"])[0] if "system" in job.item_data.columns else None
    systems = [] if system is None else [np.flatnonzero(system == s) for s in np.unique(system)]
    groups = [np.arange(a.num_items), *systems]
    shares = np.array([truth[items].mean(0) for items in groups])
    found = collections.defaultdict(list)

    def score(name: str, ends: np.ndarray) -> None:
        found[f"{name} covers"].append(
            (ends[:, 0] - 1e-6 <= shares) & (shares <= ends[:, 1] + 1e-6)
        )
        found[f"{name} width"].append(ends[:, 1] - ends[:, 0])

    for draw in range(num_draws):
        given = np.random.default_rng([draw, a.num_items]).permutation(a.num_items) < NUM_GOLD
        known = Gold(job.items.filter(given), classes[given], -1)
        estimate = job.kind.estimate(job.with_question(known=known), "auto", Evidence())
        checked = check(estimate, system)
        ours = figures.group_means(checked, systems, LEVEL)
        score("our", np.array([each.interval[1:] for each in ours]))
        if with_peers:
            ends = np.array([peers(truth, votes, items, given) for items in groups])
            score("PPI++", ends[:, 0])
            score("gold", ends[:, 1])
        wrong = checked.outcome.mistakes(estimate.result.probabilities, truth > 0)[:, 0]
        _, low, high = checked.wrong_labels(LEVEL)
        found["wrong"].append([low <= wrong.sum() <= high, low, wrong.sum(), high])
        found["verified"].append(checked.verified)
        for precision in PRECISIONS:
            accepted = checked.accept(precision).accepted
            # The promise is about the unchecked items, which is the harder test.
            is_kept = wrong[accepted].sum() <= (1 - precision) * (accepted & ~given).sum() + 1e-9
            found[str(precision)].append([is_kept, accepted.mean()])
    return {name: np.array(values).mean(0) for name, values in found.items()} | {"shares": shares}


def _percent(*values: float | np.ndarray) -> list[str]:
    return [f"{100 * value:.1f}" for value in values]


def _interval_figures(found: Results, rows: slice, is_present: np.ndarray) -> list[float]:
    covers = found["our covers"][rows][is_present]
    others = [n for n in ("PPI++ width", "gold width", "PPI++ covers") if n in found]
    return [
        covers.mean(),
        covers.min(),
        *(found[n][rows][is_present].mean() for n in ("our width", *others)),
    ]


def print_tables(results: dict[str, Results], with_peers: bool) -> None:
    header = ["Covered", "Worst class", "Width"]
    header += ["PPI++ width", "Gold alone", "PPI++ covered"] * with_peers
    table = {n: _interval_figures(f, slice(1), f["shares"][:1] > 0) for n, f in results.items()}
    table["Mean"] = list(np.mean(list(table.values()), axis=0))
    for name, found in results.items():
        if len(found["shares"]) > 1:
            table[f"{name}, by system"] = _interval_figures(
                found, slice(1, None), found["shares"][1:] > 0
            )
    print(markdown_table(["Set", *header], [[n, *_percent(*row)] for n, row in table.items()]))
    rare = np.concatenate(
        [
            f["our covers"][0][(f["shares"][0] > 0) & (f["shares"][0] < RARE)]
            for f in results.values()
        ]
    )
    if len(rare):
        mean, least = _percent(rare.mean(), rare.min())
        print(f"\n{len(rare)} classes under {RARE:.0%}: covered {mean}, at least {least}")

    header = [f"{what} at {p}" for p in PRECISIONS for what in ("Kept", "Accepted")]
    header += ["Wrong labels", "Their range", "Covered", "Verified"]
    rows = [
        [
            name,
            *(cell for p in PRECISIONS for cell in _percent(*found[str(p)])),
            f"{found['wrong'][2]:,.0f}",
            "{1:,.0f} to {3:,.0f}".format(*found["wrong"]),
            *_percent(found["wrong"][0], found["verified"]),
        ]
        for name, found in results.items()
    ]
    print("\n" + markdown_table(["Set", *header], rows))


def print_unverified(jobs: dict[str, Job]) -> None:
    """How the figures fare without any gold."""
    covered, ranges = [], []
    for job in jobs.values():
        truth = np.eye(len(job.classes))[job.gold]
        found = check(job.kind.estimate(job.with_question(known=None), "auto", Evidence()))
        _, low, high = figures.group_means(found, [], LEVEL)[0].interval
        covered.append(((low <= truth.mean(0)) & (truth.mean(0) <= high)).mean())
        _, low, high = found.wrong_labels(LEVEL)
        ranges.append(low <= found.outcome.mistakes(found.predicted, truth > 0).sum() <= high)
    print(
        f"\nWithout gold: {np.mean(covered):.0%} of shares covered, and the wrong labels on "
        f"{sum(ranges)} of {len(ranges)} sets"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--draws", type=int, default=200)
    parser.add_argument("--sets", default=",".join(FOLDERS))
    parser.add_argument("--no-peers", action="store_true")
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    jobs = {name: load(name) for name in args.sets.split(",")}
    jobs = {name: job for name, job in jobs.items() if len(job.items) >= MIN_KNOWN}
    results = {name: draws(job, args.draws, not args.no_peers) for name, job in jobs.items()}
    print_tables(results, not args.no_peers)
    print_unverified(jobs)


if __name__ == "__main__":
    main()
