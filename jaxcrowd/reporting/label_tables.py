"""The tables about labels: doubtful items, departures from the vote, and classes."""

from typing import NamedTuple

import numpy as np
import polars as pl

from jaxcrowd.quality.agreement import alpha, disagreement, share
from jaxcrowd.quality.confusion import swapped_tags
from jaxcrowd.quality.questions import Subtask, questions
from jaxcrowd.reporting.case import Case

# Labels at least this sure are left out of the table of doubtful items.
SURE = 0.99


class Labels(NamedTuple):
    """The tables, and the figures that the summary needs."""

    doubtful: pl.DataFrame
    changed: pl.DataFrame
    classes: pl.DataFrame
    num_labels: int
    expected_wrong: float
    alpha: float | None
    num_paired: int


def label_tables(case: Case) -> Labels:
    """Goes once through the job's questions."""
    doubtful, changed, classes = [], [], []
    num_labels = num_paired = 0
    for k, question in enumerate(case.questions()):
        rows = _decisions(question, k).filter(case.labelled)
        doubtful.append(rows.filter(pl.col("confidence") < SURE))
        changed.append(rows.filter(pl.col("votes") < pl.col("top_votes")))
        terms = disagreement(question.item, question.label, num_classes=question.num_classes)
        by_class = _by_class(question, rows).with_columns(
            observed=terms.observed, expected=terms.expected
        )
        if case.multilabel:
            by_class = by_class.with_columns(pl.col("expected_wrong").sum())[1]
        classes.append(by_class)
        num_labels, num_paired = num_labels + len(rows), num_paired + terms.num_answers
    table = pl.concat(classes)
    observed, expected = table["observed"].to_numpy(), table["expected"].to_numpy()
    overall = float(alpha(observed.sum(), expected.sum()))
    table = table.drop("observed", "expected").with_columns(alpha=alpha(observed, expected))
    return Labels(
        _doubtful_table(case, pl.concat(doubtful)),
        _changed_table(case, pl.concat(changed)),
        table.insert_column(0, case.job.classes.alias("label"))
        .fill_nan(None)
        .sort(-pl.col("expected_wrong").round(4), maintain_order=True),
        num_labels,
        float(table["expected_wrong"].sum()),
        None if np.isnan(overall) else overall,
        num_paired,
    )


def _decisions(question: Subtask, number: int) -> pl.DataFrame:
    """One row an item, in codes: the consensus, its runner-up, and the vote."""
    item = np.arange(question.num_items)
    probabilities = question.probabilities.copy()
    choice = question.consensus()
    confidence = probabilities[item, choice].astype(float)
    probabilities[item, choice] = -1
    votes = np.zeros(probabilities.shape, np.int32)
    np.add.at(votes, (question.item, question.label), 1)
    return pl.DataFrame(
        {
            "item": item,
            "question": np.full(len(item), number),
            "choice": choice,
            "confidence": confidence,
            "runner_up": probabilities.argmax(axis=1),
            "votes": votes[item, choice],
            "answers": votes.sum(axis=1),
            "vote": votes.argmax(axis=1),
            "top_votes": votes.max(axis=1),
        }
    )


def _by_class(question: Subtask, decisions: pl.DataFrame) -> pl.DataFrame:
    choice, size = decisions["choice"].to_numpy(), question.num_classes
    true = question.consensus()[question.item]
    return pl.DataFrame(
        {
            "items": np.bincount(choice, minlength=size),
            "expected_wrong": np.bincount(choice, 1 - decisions["confidence"].to_numpy(), size),
            "recognised": share(
                np.bincount(true, question.label == true, size), np.bincount(true, minlength=size)
            ),
        },
        schema_overrides={"expected_wrong": pl.Float64},
    )


def _named(case: Case, rows: pl.DataFrame, **others: str) -> pl.DataFrame:
    """The leading columns of `aggregate`'s table, then `others`, which hold choices too."""

    def choices(column: str) -> pl.Series:
        return rows[column] if case.multilabel else case.job.classes.gather(rows[column])

    label = {"label": choices("choice")}
    if case.multilabel:
        label = {"label": case.job.classes.gather(rows["question"]), "present": rows["choice"]}
    return pl.DataFrame(
        {
            "item": case.job.items.gather(rows["item"]),
            **label,
            **{column: rows[column] for column in ("confidence", "votes", "answers")},
            **{name: choices(column) for name, column in others.items()},
        }
    )


def _doubtful_table(case: Case, rows: pl.DataFrame) -> pl.DataFrame:
    rows = rows.sort(pl.col("confidence").round(6), "item", "question")
    return _named(case, rows) if case.multilabel else _named(case, rows, runner_up="runner_up")


def _changed_table(case: Case, rows: pl.DataFrame) -> pl.DataFrame:
    rows = rows.sort(-pl.col("confidence").round(6), "item", "question")
    return _named(case, rows, vote="vote").with_columns(vote_count=rows["top_votes"])


class GoldCheck(NamedTuple):
    """Of `size` answered gold labels, how many the consensus gets wrong, and expects to."""

    size: int
    wrong: int
    expected: float


def gold_check(case: Case) -> GoldCheck | None:
    """Scores the consensus that was formed without gold on that gold."""
    if case.without_gold is None:
        return None
    size, wrong, expected = 0, 0, 0.0
    for question in questions(case.job.annotations, case.without_gold, case.job.gold):
        items = np.unique(question.item[question.gold[question.item] >= 0])
        size += len(items)
        wrong += int(np.count_nonzero(question.consensus()[items] != question.gold[items]))
        expected += float(np.sum(1 - question.probabilities[items].max(axis=1)))
    return GoldCheck(size, wrong, expected) if size else None


def confused_table(case: Case, cells: pl.DataFrame) -> pl.DataFrame:
    """How often items of class `label` were answered `taken_for`, the commonest first."""
    if case.multilabel:
        swaps = swapped_tags(case.questions(), len(case.job.annotations.item))
        (given, true), answers = swaps.coords, swaps.data
        cells = cells.filter(pl.col("consensus") == 1).with_columns(consensus="label")
    else:
        wrong = cells.filter(pl.col("consensus") != pl.col("given"))
        wrong = wrong.group_by("consensus", "given").agg(pl.col("answers").sum())
        true, given, answers = (column.to_numpy() for column in wrong)
    total = np.bincount(cells["consensus"], cells["answers"], len(case.job.classes))
    table = pl.DataFrame(
        {
            "label": case.job.classes.gather(true),
            "taken_for": case.job.classes.gather(given),
            "answers": answers,
            "share": answers / total[true],
        }
    )
    return table[np.lexsort((given, true, -answers))]
