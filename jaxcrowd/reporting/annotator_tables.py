"""The tables about people: their records, their confusions, and who copies whom."""

import numpy as np
import polars as pl

from jaxcrowd.quality.agreement import share
from jaxcrowd.quality.annotators import Verdict, records
from jaxcrowd.quality.confusion import confusion_cells
from jaxcrowd.quality.copying import echoes
from jaxcrowd.reporting.case import Case

VERDICTS = {
    Verdict.SPAMMER: "spammer",
    Verdict.CONTRARY: "worse than chance",
    Verdict.COPIER: "copying group",
    Verdict.WEAK: "low accuracy",
    Verdict.OK: "ok",
    Verdict.TOO_FEW: "too few answers to judge",
}


def annotator_table(case: Case, cells: pl.DataFrame) -> pl.DataFrame:
    """One row an annotator: the flagged first, then from the least accurate up.

    Its `code` column is the annotator's number in `cells`.
    """
    record = records(case.questions(), np.asarray(case.job.annotations.annotator), case.groups)
    table = pl.DataFrame(
        {
            "annotator": case.job.annotators,
            "verdict": pl.Series([VERDICTS[v] for v in Verdict]).gather(record.verdict),
            "flagged": record.verdict < Verdict.WEAK,
            "answers": record.answers,
            "checked_answers": record.checked,
            "accuracy": record.accuracy,
            "accuracy_low": record.accuracy_low,
            "accuracy_high": record.accuracy_high,
            **(_tick_rates(cells, len(case.groups)) if case.multilabel else {}),
            "spam_score": record.spam_score,
            "gold_answers": record.gold_answers,
            "gold_accuracy": record.gold_accuracy,
            "group": pl.Series(case.groups + 1).replace(0, None),
            "code": np.arange(len(case.groups)),
        }
    )
    order = np.lexsort((record.accuracy.round(6), record.verdict))
    return table[order].filter(pl.col("answers") > 0).fill_nan(None)


def _tick_rates(cells: pl.DataFrame, num_annotators: int) -> dict[str, np.ndarray]:
    def count(where: pl.Expr) -> np.ndarray:
        rows = cells.filter(where)
        return np.bincount(rows["annotator"], rows["answers"], num_annotators)

    ticked, present = pl.col("given") == 1, pl.col("consensus") == 1
    hits = count(ticked & present)
    return {"precision": share(hits, count(ticked)), "recall": share(hits, count(present))}


def coded_cells(case: Case) -> pl.DataFrame:
    """The cells of all confusion matrices that are not zero, in codes, by annotator.

    In a multi-label job `label` is the class, and `consensus` and `given` are 1 or 0.
    """
    parts = []
    for label, question in enumerate(case.questions()):
        cells = confusion_cells(question)
        columns = {"annotator": cells.annotator, "label": np.full(len(cells.true), label)}
        parts.append(
            pl.DataFrame(
                {**columns, "consensus": cells.true, "given": cells.given, "answers": cells.answers}
            )
        )
    return pl.concat(parts).sort("annotator", maintain_order=True)


def confusion_table(case: Case, cells: pl.DataFrame) -> pl.DataFrame:
    """`cells` with names, and each cell's share of its consensus class."""
    row_total = pl.col("answers").sum().over("annotator", "label", "consensus")
    class_columns = ["label"] if case.multilabel else ["consensus", "given"]
    table = cells.with_columns(
        case.job.annotators.gather(cells["annotator"]).alias("annotator"),
        *(case.job.classes.gather(cells[column]).alias(column) for column in class_columns),
        share=pl.col("answers") / row_total,
    )
    return table if case.multilabel else table.drop("label")


def copier_table(case: Case) -> pl.DataFrame:
    """One row for each member of a copying group."""
    members = np.flatnonzero(case.groups >= 0)
    echo = echoes(case.questions() if len(members) else (), case.groups)
    table = pl.DataFrame(
        {
            "group": case.groups + 1,
            "annotator": case.job.annotators,
            "shared_answers": echo.shared,
            "identical": share(echo.identical, echo.shared),
            "mistakes": echo.mistakes,
            "mistakes_shared": share(echo.identical_mistakes, echo.mistakes),
        }
    )
    return table[members].sort("group", maintain_order=True).fill_nan(None)
