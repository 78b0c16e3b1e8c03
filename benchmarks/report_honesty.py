"""`report`'s estimates against gold that it never saw, on the real crowds.

    python -m benchmarks.report_honesty [--sets dog,bird] [--no-peers]

Coverage counts the annotators whom the report judges. The peers' expected number of wrong labels
is the summed doubt of crowd-kit's Dawid-Skene, and of cleanlab's CROWDLAB given that model's
probabilities in place of a classifier's.

The second table gives, for each kind of verdict, the number of annotators and their median score on
the gold: accuracy, or F1 of the ticks for the sets of tags.
"""

import argparse
import warnings

import numpy as np
import polars as pl

import jaxcrowd
from jaxcrowd.experiments.results import markdown_table
from jaxcrowd.io.download import data_root
from jaxcrowd.io.formats.frames import to_pandas
from jaxcrowd.quality.verdicts import MIN_ANSWERS

SETS = "mgc,cf,sp,zencrowd_all,zencrowd_in,product,face,bird,dog,web,labelme"
TAG_SETS = "football_quiz,snow_affect"
# Copiers are flagged for their dependence, which says nothing of their score.
_COPIES = pl.col("verdict") == "copying group"
VERDICT_GROUPS = {
    "Flagged": pl.col("flagged") & ~_COPIES,
    "Copying": _COPIES,
    "Low or near chance": pl.col("verdict").is_in(["low accuracy", "near chance"]),
    "Cannot tell": pl.col("verdict").is_in(["cannot tell", "one-sided"]),
    "Ok": pl.col("verdict") == "ok",
}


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


def judged_with(annotators: pl.DataFrame, actual: pl.DataFrame, score: str) -> pl.DataFrame:
    """The annotators who have a verdict, with their `actual` score and whether it is `covered`."""
    judged = annotators.filter(pl.col("checked_answers") >= MIN_ANSWERS).drop_nulls(score)
    return judged.join(actual, on="annotator").select(
        "verdict",
        "flagged",
        "actual",
        covered=pl.col("actual").is_between(f"{score}_low", f"{score}_high"),
        width=pl.col(f"{score}_high") - pl.col(f"{score}_low"),
    )


def judged_on_tags(name: str) -> pl.DataFrame:
    folder = data_root() / "multilabel" / name
    answers, gold = (pl.read_csv(folder / file) for file in ("annotations.csv", "gold.csv"))
    ticked, present = pl.col("value") > 0, pl.col("value_right") > 0
    actual = (
        answers.join(gold, on=["task", "label"])
        .group_by(annotator="worker")
        .agg(actual=2 * (ticked & present).sum() / (ticked.sum() + present.sum()))
    )
    return judged_with(jaxcrowd.report(answers, kind="tags").annotators, actual, "f1")


def verdict_row(name: str, judged: pl.DataFrame) -> list[str]:
    scores = [judged.filter(chosen)["actual"].to_numpy() for chosen in VERDICT_GROUPS.values()]
    cells = [f"{len(s):,} at {np.median(s):.0%}" if len(s) else "0" for s in scores]
    flagged, ok = scores[0], scores[-1]
    ends = [f"{end(s):.0%}" if len(s) else "" for end, s in ((np.max, flagged), (np.min, ok))]
    return [name, *cells, *ends]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sets", default=SETS)
    parser.add_argument("--tag-sets", default=TAG_SETS)
    parser.add_argument("--no-peers", action="store_true")
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    rows, all_covered, by_set = [], [], {}
    for name in args.sets.split(","):
        answers, gold = load(name)
        report = jaxcrowd.report(answers)
        labels = jaxcrowd.aggregate(answers).to_polars().join(gold, left_on="item", right_on="task")
        on_gold = (
            answers.join(gold, on="task")
            .group_by(annotator="worker")
            .agg(actual=(pl.col("label") == pl.col("truth")).mean())
        )
        judged = by_set[name] = judged_with(report.annotators, on_gold, "accuracy")
        covered, width = judged["covered"].to_numpy(), np.median(judged["width"].to_numpy())
        all_covered.append(covered)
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
    by_set["All of those"] = pl.concat(by_set.values())
    for name in filter(None, args.tag_sets.split(",")):
        judged = by_set[f"{name} (F1)"] = judged_on_tags(name)
        print(f"Covered on {name} (F1): {judged['covered'].to_numpy().mean():.0%} of {len(judged)}")
    header = ["Set", *VERDICT_GROUPS, "Best flagged", "Worst ok"]
    print(markdown_table(header, [verdict_row(*entry) for entry in by_set.items()]))


if __name__ == "__main__":
    main()
