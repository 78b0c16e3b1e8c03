"""The tables about people: their records, their confusions, and who copies whom."""

import numpy as np
import polars as pl

from jaxcrowd.kinds.estimate import Estimate
from jaxcrowd.quality.agreement import share
from jaxcrowd.quality.confusion import confusion_cells
from jaxcrowd.quality.copying import shared_answers
from jaxcrowd.quality.reasons import UNNAMED, WITHHELD, reasons
from jaxcrowd.quality.records import Scored, records
from jaxcrowd.quality.verdicts import Verdict, judge

VERDICTS = {
    Verdict.SPAMMER: "spammer",
    Verdict.CONTRARY: "worse than chance",
    Verdict.SWAPPER: "swaps two classes",
    Verdict.COPIER: "copying group",
    Verdict.VERY_WEAK: "very low accuracy",
    Verdict.WEAK: "low accuracy",
    Verdict.NEAR_CHANCE: "near chance",
    Verdict.UNSURE: "cannot tell",
    Verdict.ONE_SIDED: "one-sided",
    Verdict.OK: "ok",
    Verdict.TOO_FEW: "too few answers to judge",
}


def annotator_table(estimate: Estimate, *, withhold: bool = False) -> pl.DataFrame:
    """One row an annotator: by verdict, the flagged first, then from the lowest score up.

    Its `code` column is the annotator's number in the job. `withhold` is for a consensus that
    means nothing: only the exact counts are given, in the job's order, and nobody is judged.
    """
    job, groups, sections = estimate.job, estimate.groups, estimate.kind.sections
    annotator, measure = np.asarray(job.annotations.annotator), sections.measure
    record = records(
        estimate.subtasks(), annotator, estimate.annotators, groups, job.kind.distance, measure
    )
    rulings = judge(record, groups.group)
    verdict, gold_score = rulings.verdict, f"gold_{sections.score}"
    released = {
        "annotator": job.annotators,
        "verdict": pl.Series([VERDICTS[v] for v in Verdict]).gather(verdict),
        "flagged": verdict < Verdict.WEAK,
        "answers": record.answers,
        "checked_answers": record.checked,
        **_with_interval("accuracy", record.accuracy),
        **sections.annotator_columns(estimate),
        "spam_score": rulings.spam_score,
        "gold_answers": record.gold_answers,
        "gold_accuracy": record.gold_accuracy,
        "group": pl.Series(groups.group + 1).replace(0, None),
    }
    # Where the score is the accuracy, its columns keep their places above.
    added = {
        **_with_interval(sections.score, record.score),
        gold_score: record.gold_score.value,
        "chance": record.score.chance,
        "code": np.arange(len(job.annotators)),
        "reason": pl.Series(reasons(record, rulings, groups.group, measure.noun), dtype=pl.String),
    }
    table = pl.DataFrame(released | added)
    if withhold or job.question.is_anonymous:
        table = _withheld(table, gold_score, UNNAMED if job.question.is_anonymous else WITHHELD)
    else:
        table = table[np.lexsort((record.score.value.round(6), verdict))]
    return table.filter(pl.col("answers") > 0).fill_nan(None)


def _with_interval(name: str, score: Scored) -> dict[str, np.ndarray]:
    return {name: score.value, f"{name}_low": score.low, f"{name}_high": score.high}


def _withheld(table: pl.DataFrame, gold_score: str, reason: str) -> pl.DataFrame:
    exact = {"annotator", "code", "answers", "checked_answers", "gold_answers", "gold_accuracy"}
    blank = [name for name in table.columns if name not in exact | {gold_score}]
    table = table.with_columns(pl.lit(None, table.schema[name]).alias(name) for name in blank)
    verdict = pl.lit(VERDICTS[Verdict.UNSURE])
    return table.with_columns(verdict=verdict, flagged=False, reason=pl.lit(reason))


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
