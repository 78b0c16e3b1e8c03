"""Everything that a report says, before it is laid out."""

from typing import NamedTuple

import polars as pl

from jaxcrowd.kinds.estimate import Estimate
from jaxcrowd.reporting import findings
from jaxcrowd.reporting.annotator_tables import (
    annotator_table,
    coded_cells,
    confusion_table,
    copier_table,
)
from jaxcrowd.reporting.label_tables import confused_table, gold_check, label_tables

TABLES = ("annotators", "confusion", "copiers", "classes", "confused", "doubtful", "changed")
NAME_COLUMNS = (
    "annotator",
    "item",
    "label",
    "consensus",
    "given",
    "taken_for",
    "runner_up",
    "vote",
)


class Audit(NamedTuple):
    """The findings and the tables behind them.

    Attributes:
        tables: By name, as users get them.
        cells: The confusion matrices in codes.
        codes: The code of each row of the annotators' table.
    """

    estimate: Estimate
    findings: list[findings.Finding]
    tables: dict[str, pl.DataFrame]
    alpha: float | None
    expected_wrong: float | None
    cells: pl.DataFrame
    codes: list[int]


def audit(estimate: Estimate) -> Audit:
    cells, labels = coded_cells(estimate), label_tables(estimate)
    annotators, copiers = annotator_table(estimate), copier_table(estimate)
    confused = confused_table(estimate, cells)
    sections, blind = estimate.kind.sections, not annotators["checked_answers"].sum()
    found = [
        findings.wrong_labels(labels, gold_check(estimate), noun=sections.noun, blind=blind),
        findings.whom_to_look_at(annotators, copiers),
        findings.confused_classes(confused, mistake=sections.mistake, blind=blind),
        findings.agreement(labels),
    ]
    about_people = (annotators.drop("code"), confusion_table(estimate, cells), copiers)
    about_labels = (labels.classes, confused, labels.doubtful, labels.changed)
    tables = {
        name: table.with_columns(pl.col(pl.Float64).exclude(NAME_COLUMNS).round(6))
        for name, table in zip(TABLES, (*about_people, *about_labels), strict=True)
    }
    expected_wrong = None if blind else labels.expected_wrong
    codes = annotators["code"].to_list()
    return Audit(estimate, found, tables, labels.alpha, expected_wrong, cells, codes)
