"""Whether `report` flags planted spammers and copiers, and spares the honest. Simulated crowds.

    python -m benchmarks.report_planted [--repeats 20] [--no-peers]

30 annotators give 200 answers each, five an item. Three are spammers (even guesses, one fixed
answer, a lopsided die). Three are copiers, each of a different honest annotator, on the items that
the two happen to share; one copies 90% of the time and two always. The annotators who are copied
land in their copier's group, as answers do not show who came first, and are counted apart.

The peers have scores but no verdicts, so they are told how many to flag: the three lowest.
They are slow, and get the first five crowds of each setting.
"""

import argparse
import warnings

import numpy as np
import polars as pl

import jaxcrowd
from jaxcrowd.experiments.results import markdown_table
from jaxcrowd.io.formats.frames import to_pandas

NUM_ANNOTATORS, ANSWERS_EACH, ANSWERS_AN_ITEM = 30, 200, 5
PEER_REPEATS = 5
ROLES = np.array(["spammer"] * 3 + ["copier"] * 3 + ["copied"] * 3 + ["honest"] * 21)
# Classes, the range of the honest annotators' accuracy, and whether copiers seek their source.
SETTINGS = [
    (10, 0.6, 0.9, False),
    (5, 0.6, 0.9, False),
    (3, 0.6, 0.9, False),
    (2, 0.7, 0.9, False),
    (5, 0.6, 0.9, True),
    (2, 0.7, 0.9, True),
]


def assignment(rng: np.random.Generator, follow: bool) -> np.ndarray:
    """`[items, 5]` annotators. In each of 200 rounds everybody answers one of six items."""
    rounds = []
    for _ in range(ANSWERS_EACH):
        seats = rng.permutation(NUM_ANNOTATORS).reshape(-1, ANSWERS_AN_ITEM)
        if follow:
            others = rng.permutation(np.flatnonzero(np.isin(ROLES, ["spammer", "honest"])))
            together = np.column_stack([range(3, 6), range(6, 9), others[:9].reshape(3, 3)])
            seats = np.concatenate([together, others[9:].reshape(3, 5)])
        rounds.append(seats)
    return np.concatenate(rounds)


def simulate(seed: int, num_classes: int, low: float, high: float, follow: bool) -> pl.DataFrame:
    rng = np.random.default_rng([seed, num_classes, follow])
    seats = assignment(rng, follow)
    shape = (len(seats), NUM_ANNOTATORS)
    truth = rng.integers(num_classes, size=(len(seats), 1))
    wrong = (truth + rng.integers(1, num_classes, size=shape)) % num_classes
    answers = np.where(rng.random(shape) < rng.uniform(low, high, NUM_ANNOTATORS), truth, wrong)
    answers[:, 0] = rng.integers(num_classes, size=len(seats))
    answers[:, 1] = rng.integers(num_classes)
    answers[:, 2] = rng.choice(num_classes, len(seats), p=rng.dirichlet(np.ones(num_classes)))
    for copier, rate in zip(range(3, 6), (1, 1, 0.9), strict=True):
        copies = (seats == copier + 3).any(axis=1) & (rng.random(len(seats)) < rate)
        answers[copies, copier] = answers[copies, copier + 3]
    item, annotator = np.repeat(np.arange(len(seats)), ANSWERS_AN_ITEM), seats.ravel()
    return pl.DataFrame({"task": item, "worker": annotator, "label": answers[item, annotator]})


def peers_lowest(table: pl.DataFrame) -> list[np.ndarray]:
    """The three annotators whom crowd-kit's MACE, and cleanlab, think least of."""
    from cleanlab.multiannotator import get_label_quality_multiannotator
    from crowdkit.aggregation import MACE

    answers = to_pandas(table)
    mace = MACE(n_restarts=1, n_iter=20).fit(answers)
    skill = mace.spamming_[:, 1] / mace.spamming_.sum(axis=1)
    wide = answers.pivot(index="task", columns="worker", values="label")
    beliefs = mace.probas_.loc[wide.index].sort_index(axis=1).to_numpy()
    stats = get_label_quality_multiannotator(wide, beliefs, verbose=False)["annotator_stats"]
    return [
        answers["worker"].unique()[np.argsort(skill)[:3]],
        stats["annotator_quality"].nsmallest(3).index.to_numpy(),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=20)
    parser.add_argument("--seed", type=int, default=0, help="of the first repetition")
    parser.add_argument("--no-peers", action="store_true")
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    rows = []
    for setting in SETTINGS:
        flagged: list[np.ndarray] = []
        peers: list[list[float]] = []
        for seed in range(args.seed, args.seed + args.repeats):
            table = simulate(seed, *setting)
            flagged.append(
                jaxcrowd.report(table).annotators.sort("annotator")["flagged"].to_numpy()
            )
            if not args.no_peers and len(peers) < PEER_REPEATS:
                peers.append([np.mean(ROLES[low] == "spammer") for low in peers_lowest(table)])
        shares = [np.array(flagged)[:, role == ROLES].mean() for role in dict.fromkeys(ROLES)]
        shares += list(np.mean(peers, axis=0)) if peers else []
        num_classes, low, high, follow = setting
        about = [str(num_classes), f"{low:.0%} to {high:.0%}", "all" if follow else "by chance"]
        rows.append(about + [f"{100 * share:.1f}" for share in shares])
    header = [
        "Classes",
        "Honest accuracy",
        "Items shared",
        "Spammers",
        "Copiers",
        "Copied",
        "Honest",
    ]
    header += ["crowd-kit MACE", "cleanlab"] * (not args.no_peers)
    print(markdown_table(header, rows))


if __name__ == "__main__":
    main()
