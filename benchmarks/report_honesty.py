"""`report`'s estimates against gold that it never saw, on the real crowds.

    python -m benchmarks.report_honesty [--sets dog,bird] [--no-peers]

Coverage counts the annotators whom the report judges. The peers' expected number of wrong labels
is the summed doubt of crowd-kit's Dawid-Skene, and of cleanlab's CROWDLAB given that model's
probabilities in place of a classifier's.
"""

import argparse
import warnings

import numpy as np
import polars as pl

import jaxcrowd
from jaxcrowd.experiments.results import markdown_table
from jaxcrowd.io.download import data_root
from jaxcrowd.io.formats.frames import to_pandas

SETS = "mgc,cf,sp,zencrowd_all,zencrowd_in,product,face,bird,dog,web,labelme"


def load(name: str) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The last answer of each pair on the items that have gold, and that gold, with class codes."""
    folder = data_root() / "tables" / name
    gold = pl.read_csv(folder / "gold.csv", new_columns=["task", "truth"])
    answers = pl.read_csv(folder / "annotations.csv").join(gold, on="task", how="semi")
    classes = answers["label"].unique().sort()
    code = {label: number for number, label in enumerate(classes)}
    return (
        answers.unique(["task", "worker"], keep="last", maintain_order=True).with_columns(
            pl.col("label").replace_strict(code)
        ),
        gold.with_columns(pl.col("truth").replace_strict(code, default=-1)),
    )


def peers_doubt(table: pl.DataFrame, gold: pl.DataFrame) -> list[str]:
    from cleanlab.multiannotator import get_label_quality_multiannotator
    from crowdkit.aggregation import DawidSkene

    answers = to_pandas(table)
    wide = answers.pivot(index="task", columns="worker", values="label")
    truth = to_pandas(gold).set_index("task")["truth"].loc[wide.index].to_numpy()
    beliefs = DawidSkene().fit_predict_proba(answers).loc[wide.index].sort_index(axis=1).to_numpy()
    quality = get_label_quality_multiannotator(
        wide, beliefs, verbose=False, return_detailed_quality=False, return_annotator_stats=False
    )["label_quality"]
    return [
        f"{np.sum(1 - confidence):,.0f} / {np.sum(label != truth):,}"
        for label, confidence in (
            (beliefs.argmax(axis=1), beliefs.max(axis=1)),
            (quality["consensus_label"].to_numpy(), quality["consensus_quality_score"].to_numpy()),
        )
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sets", default=SETS)
    parser.add_argument("--no-peers", action="store_true")
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    rows, all_covered = [], []
    for name in args.sets.split(","):
        answers, gold = load(name)
        report = jaxcrowd.report(answers)
        labels = jaxcrowd.aggregate(answers).to_polars().join(gold, left_on="item", right_on="task")
        on_gold = (
            answers.join(gold, on="task")
            .group_by(annotator="worker")
            .agg(actual=(pl.col("label") == pl.col("truth")).mean())
        )
        judged = report.annotators.filter(pl.col("spam_score").is_not_null()).join(
            on_gold, on="annotator"
        )
        covered = (
            judged["actual"].is_between(judged["accuracy_low"], judged["accuracy_high"]).to_numpy()
        )
        all_covered.append(covered)
        width = np.median((judged["accuracy_high"] - judged["accuracy_low"]).to_numpy())
        wrong = f"{report.expected_wrong:,.0f} / {(labels['label'] != labels['truth']).sum():,}"
        peers = [] if args.no_peers else peers_doubt(answers, gold)
        rows.append(
            [name, str(len(judged)), f"{covered.mean():.0%}", f"{100 * width:.0f}", wrong, *peers]
        )
    header = ["Set", "Judged", "Covered", "Median width", "Expected / actual wrong"]
    print(markdown_table(header + ["crowd-kit", "cleanlab"] * (not args.no_peers), rows))
    print(
        f"Covered: {np.concatenate(all_covered).mean():.1%} of all judged annotators, "
        f"{np.mean([covered.mean() for covered in all_covered]):.1%} as a mean over the sets"
    )


if __name__ == "__main__":
    main()
