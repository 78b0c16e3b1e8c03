"""The tables about people: their records, their confusions, and who copies whom."""

import numpy as np
import polars as pl

from jaxcrowd.kinds.estimate import Estimate
from jaxcrowd.quality.agreement import share
from jaxcrowd.quality.confusion import confusion_cells
from jaxcrowd.quality.copying import shared_answers
from jaxcrowd.quality.verdicts import Verdict, records

VERDICTS = {
    Verdict.SPAMMER: "spammer",
    Verdict.CONTRARY: "worse than chance",
    Verdict.COPIER: "copying group",
    Verdict.WEAK: "low accuracy",
    Verdict.OK: "ok",
    Verdict.TOO_FEW: "too few answers to judge",
}


def annotator_table(estimate: Estimate) -> pl.DataFrame:
    """One row an annotator: the flagged first, then from the least accurate up.

    Its `code` column is the annotator's number in the job.
    """
    job, groups = estimate.job, estimate.groups
    annotator = np.asarray(job.annotations.annotator)
    record = records(estimate.subtasks(), annotator, estimate.annotators, groups, job.kind.distance)
    table = pl.DataFrame(
        {
            "annotator": job.annotators,
            "verdict": pl.Series([VERDICTS[v] for v in Verdict]).gather(record.verdict),
            "flagged": record.verdict < Verdict.WEAK,
            "answers": record.answers,
            "checked_answers": record.checked,
            "accuracy": record.accuracy,
            "accuracy_low": record.accuracy_low,
            "accuracy_high": record.accuracy_high,
            **job.kind.sections.annotator_columns(estimate),
            "spam_score": record.spam_score,
            "gold_answers": record.gold_answers,
            "gold_accuracy": record.gold_accuracy,
            "group": pl.Series(groups.group + 1).replace(0, None),
            "code": np.arange(len(job.annotators)),
        }
    )
    order = np.lexsort((record.accuracy.round(6), record.verdict))
    return table[order].filter(pl.col("answers") > 0).fill_nan(None)


def coded_cells(estimate: Estimate) -> pl.DataFrame:
    """The cells of all confusion matrices that are not zero, in codes, by annotator."""
    parts = [
        pl.DataFrame(confusion_cells(subtask)).insert_column(1, pl.lit(number).alias("subtask"))
        for number, subtask in enumerate(estimate.subtasks())
    ]
    return pl.concat(parts).sort("annotator", maintain_order=True)


def confusion_table(estimate: Estimate, cells: pl.DataFrame) -> pl.DataFrame:
    """`cells` with names, and each cell's share of its consensus class."""
    table = cells.with_columns(
        annotator=estimate.job.annotators.gather(cells["annotator"]),
        share=pl.col("answers") / pl.sum("answers").over("annotator", "subtask", "consensus"),
    )
    return estimate.kind.sections.named(table, estimate.job.classes, "consensus", "given")


def copier_table(estimate: Estimate) -> pl.DataFrame:
    """One row for each member of a copying group."""
    members = np.flatnonzero(estimate.groups.group >= 0)
    subtasks = estimate.subtasks() if len(members) else ()
    counts = shared_answers(subtasks, estimate.groups, estimate.kind.distance)
    table = pl.DataFrame(
        {
            "group": estimate.groups.group + 1,
            "annotator": estimate.job.annotators,
            "shared_answers": counts.shared,
            "identical": share(counts.identical, counts.shared),
            "mistakes": counts.mistakes,
            "mistakes_shared": share(counts.identical_mistakes, counts.mistakes),
        }
    )
    return table[members].sort("group", maintain_order=True).fill_nan(None)
