"""Everything that a report says, before it is laid out."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import polars as pl

from jaxcrowd.io.notices import Caution
from jaxcrowd.kinds import checking
from jaxcrowd.kinds.estimate import Estimate
from jaxcrowd.quality.verdicts import Verdict
from jaxcrowd.reporting import findings
from jaxcrowd.reporting.agreement_tables import agreement_tables, by_class_among
from jaxcrowd.reporting.annotator_tables import (
    VERDICTS,
    annotator_table,
    coded_cells,
    confusion_table,
    copier_table,
)
from jaxcrowd.reporting.judge_table import judge_table
from jaxcrowd.reporting.label_tables import confused_table, label_tables
from jaxcrowd.reporting.next_steps import Invocation, NextStep, next_steps
from jaxcrowd.reporting.ruling import Goal, Ruling, model_warnings, rule
from jaxcrowd.reporting.wording import Sentence, as_sentence

# Every report has these. With the humans named it also has `judges`.
TABLES = (
    "annotators",
    "confusion",
    "copiers",
    "classes",
    "confused",
    "doubtful",
    "changed",
    "items",
    "agreement",
    "agreement_by_class",
    "agreement_by_pair",
)
NAME_COLUMNS = (
    "annotator",
    "other",
    "item",
    "label",
    "consensus",
    "given",
    "taken_for",
    "runner_up",
    "vote",
)


class Audit(NamedTuple):
    """The verdict, the findings and the tables behind them.

    Attributes:
        about_agreement, about_judges: What stands beside those tables.
        tables: By name, as users get them.
        cells: The confusion matrices in codes.
        cautions: The notices that stand beside the verdict.
        carried: The tables of items once more, with the items' own columns.
        num_items: Those with a label, of which `ruling.wrong_items` are wrong.
    """

    estimate: Estimate
    goal: Goal
    ruling: Ruling
    steps: list[NextStep]
    findings: list[findings.Finding]
    about_agreement: list[str]
    about_judges: list[Sentence]
    tables: dict[str, pl.DataFrame]
    alpha: float | None
    cells: pl.DataFrame
    num_items: int
    notices: list[str]
    cautions: list[str]
    carried: Mapping[str, pl.DataFrame] = {}

    @property
    def summary(self) -> str:
        """The top of the page as plain text."""
        verdict = [f"Verdict: {self.ruling.verdict} ({self.ruling.basis})", *self.ruling.reasons]
        steps = ["What to do next"]
        for number, step in enumerate(self.steps, 1):
            steps += [f"{number}. {step.advice}", *[f"   {step.command}"] * bool(step.command)]
        blocks = [verdict, steps, *(finding.lines() for finding in self.findings)]
        return "\n".join("\n  ".join(lines) for lines in blocks)


def audit(estimate: Estimate, goal: Goal, typed: Invocation, humans: np.ndarray | None) -> Audit:
    """`humans` is `[M]` bool, if the other annotators are to be tested as their replacements."""
    check, agreement = checking.check(estimate), agreement_tables(estimate, level=goal.level)
    ruling = rule(estimate, check, agreement, goal)
    labels = label_tables(
        estimate,
        class_alpha=agreement.by_class["alpha"],
        num_wrong=ruling.wrong_labels.estimate if ruling.wrong_labels else None,
        withhold=ruling.withheld,
    )
    annotators = annotator_table(estimate, withhold=ruling.withheld)
    cells = coded_cells(estimate)
    copiers, confused = copier_table(estimate), confused_table(estimate, cells)
    if ruling.withheld:
        copiers, confused = copiers.clear(), confused.clear()
    tables = {
        "annotators": annotators.drop("code"),
        "confusion": confusion_table(estimate, cells),
        "copiers": copiers,
        "classes": labels.classes,
        "confused": confused,
        "doubtful": labels.doubtful,
        "changed": labels.changed,
        "items": labels.items,
        "agreement": agreement.overall,
        "agreement_by_class": agreement.by_class,
        "agreement_by_pair": agreement.pairs,
    }
    sections, notices = estimate.kind.sections, estimate.notices
    if ruling.withheld:  # The label model's account of itself holds estimates, and counts copiers.
        notices = [*estimate.job.notices, *model_warnings(estimate)]
    notices = [*notices, *check.notices, *agreement.notices]
    poor = annotators.filter("flagged", pl.col("verdict") != VERDICTS[Verdict.COPIER])["code"]
    is_poor = np.isin(np.arange(len(estimate.job.annotators)), poor)
    # A spammer lowers a rare class's alpha most, however easy the class is.
    sound = by_class_among(estimate, ~is_poor, goal.level) if len(poor) else None
    found = [
        findings.wrong_labels(ruling, check, labels, goal, sections),
        findings.agreement(agreement, ruling, goal),
        findings.NOBODY_NAMED
        if estimate.job.question.is_anonymous
        else findings.whom_to_look_at(annotators, copiers, ruling, sections),
        findings.weak_classes(
            agreement.by_class, sound, labels.classes, confused, ruling, sections
        ),
    ]
    about_judges = []
    if humans is not None:
        judges = judge_table(estimate, humans, epsilon=goal.epsilon, poor=is_poor)
        tables["judges"], notices = judges.table, notices + judges.notices
        found.append(findings.judges(judges, int(humans.sum())))
        about_judges = findings.about_judges(judges)
    # Why gold was not used is among the verdict's reasons already.
    beside_verdict = estimate.notices + check.notices * check.verified
    rounded = pl.col(pl.Float64).exclude(NAME_COLUMNS).round(6)
    return Audit(
        estimate,
        goal,
        ruling,
        next_steps(ruling, check, goal, typed, num_flagged=int(annotators["flagged"].sum())),
        found,
        list(map(as_sentence, agreement.notices)),
        about_judges,
        {name: table.with_columns(rounded) for name, table in tables.items()},
        agreement.alpha,
        cells,
        check.num_items,
        notices,
        [notice for notice in beside_verdict if isinstance(notice, Caution)],
    )
