"""The tables about labels: doubtful items, departures from the vote, and classes."""

from typing import NamedTuple

import numpy as np
import polars as pl

from jaxcrowd.kinds.estimate import NOTHING, Estimate
from jaxcrowd.quality.agreement import alpha, disagreement, share
from jaxcrowd.quality.subtasks import Subtask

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


def label_tables(estimate: Estimate) -> Labels:
    """Goes once through the job's subtasks."""
    doubtful, changed, classes = [], [], []
    num_labels = num_paired = 0
    labelled = estimate.sources != NOTHING
    for k, subtask in enumerate(estimate.subtasks()):
        rows = _decisions(subtask, k).filter(labelled)
        doubtful.append(rows.filter(pl.col("confidence") < SURE))
        changed.append(rows.filter(pl.col("votes") < pl.col("top_votes")))
        terms = disagreement(
            subtask.item, subtask.label, estimate.kind.distance, num_classes=subtask.num_classes
        )
        by_class = _by_class(subtask, rows).with_columns(
            observed=terms.observed, expected=terms.expected
        )
        classes.append(estimate.kind.sections.class_rows(by_class))
        num_labels, num_paired = num_labels + len(rows), num_paired + terms.num_answers
    table = pl.concat(classes)
    observed, expected = table["observed"].to_numpy(), table["expected"].to_numpy()
    overall = float(alpha(observed.sum(), expected.sum()))
    table = table.drop("observed", "expected").with_columns(alpha=alpha(observed, expected))
    return Labels(
        _doubtful_table(estimate, pl.concat(doubtful)),
        _changed_table(estimate, pl.concat(changed)),
        table.insert_column(0, estimate.job.classes.alias("label"))
        .fill_nan(None)
        .sort(-pl.col("expected_wrong").round(4), maintain_order=True),
        num_labels,
        float(table["expected_wrong"].sum()),
        None if np.isnan(overall) else overall,
        num_paired,
    )


def _decisions(subtask: Subtask, number: int) -> pl.DataFrame:
    """One row an item, in codes: the consensus, its runner-up, and the vote."""
    item = np.arange(subtask.num_items)
    probabilities = subtask.probabilities.copy()
    choice = subtask.consensus()
    confidence = probabilities[item, choice].astype(float)
    probabilities[item, choice] = -1
    votes = np.zeros(probabilities.shape, np.int32)
    np.add.at(votes, (subtask.item, subtask.label), 1)
    return pl.DataFrame(
        {
            "item": item,
            "subtask": np.full(len(item), number),
            "choice": choice,
            "confidence": confidence,
            "runner_up": probabilities.argmax(axis=1),
            "votes": votes[item, choice],
            "answers": votes.sum(axis=1),
            "vote": votes.argmax(axis=1),
            "top_votes": votes.max(axis=1),
        }
    )


def _by_class(subtask: Subtask, decisions: pl.DataFrame) -> pl.DataFrame:
    choice, size = decisions["choice"].to_numpy(), subtask.num_classes
    true = subtask.consensus()[subtask.item]
    return pl.DataFrame(
        {
            "items": np.bincount(choice, minlength=size),
            "expected_wrong": np.bincount(choice, 1 - decisions["confidence"].to_numpy(), size),
            "recognised": share(
                np.bincount(true, subtask.label == true, size), np.bincount(true, minlength=size)
            ),
        },
        schema_overrides={"expected_wrong": pl.Float64},
    )


def _named(estimate: Estimate, rows: pl.DataFrame, *others: str) -> pl.DataFrame:
    """The leading columns of `aggregate`'s table, then `others`, which hold decisions too."""
    job, sections = estimate.job, estimate.kind.sections
    rows = rows.with_columns(item=job.items.gather(rows["item"]))
    rows = rows.rename({"choice": sections.decision})
    leading = ("item", "subtask", sections.decision, "confidence", "votes", "answers")
    return sections.named(rows.select(*leading, *others), job.classes, sections.decision, *others)


def _doubtful_table(estimate: Estimate, rows: pl.DataFrame) -> pl.DataFrame:
    rows = rows.sort(pl.col("confidence").round(6), "item", "subtask")
    return _named(estimate, rows, *estimate.kind.sections.alternatives)


def _changed_table(estimate: Estimate, rows: pl.DataFrame) -> pl.DataFrame:
    rows = rows.sort(-pl.col("confidence").round(6), "item", "subtask")
    return _named(estimate, rows, "vote").with_columns(vote_count=rows["top_votes"])


class GoldCheck(NamedTuple):
    """Of `size` answered gold labels, how many the consensus gets wrong, and expects to."""

    size: int
    wrong: int
    expected: float


def gold_check(estimate: Estimate) -> GoldCheck | None:
    """Scores the consensus that was formed without gold on that gold."""
    if estimate.job.gold is None:
        return None
    size, wrong, expected = 0, 0, 0.0
    for subtask in estimate.blind_to_gold().subtasks():
        items = np.unique(subtask.item[subtask.gold[subtask.item] >= 0])
        size += len(items)
        wrong += int(np.count_nonzero(subtask.consensus()[items] != subtask.gold[items]))
        expected += float(np.sum(1 - subtask.probabilities[items].max(axis=1)))
    return GoldCheck(size, wrong, expected) if size else None


def confused_table(estimate: Estimate, cells: pl.DataFrame) -> pl.DataFrame:
    """How often items of class `label` were answered `taken_for`, the commonest first."""
    rows = estimate.kind.sections.confused(estimate, cells)
    rows = rows.sort(-pl.col("answers"), "label", "taken_for")
    named = {name: estimate.job.classes.gather(rows[name]) for name in ("label", "taken_for")}
    return rows.with_columns(**named, share=pl.col("answers") / pl.col("total")).drop("total")
