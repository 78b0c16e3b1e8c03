"""The tables about labels: every item, the doubtful, departures from the vote, and classes."""

from typing import NamedTuple

import numpy as np
import polars as pl
import scipy.optimize
import scipy.special

from jaxcrowd.kinds.estimate import ANSWERS, GOLD, NOTHING, PREDICTED, SOURCES, Estimate
from jaxcrowd.quality.agreement import share
from jaxcrowd.quality.subtasks import Subtask

# Labels at least this sure are left out of the table of doubtful items.
SURE = 0.99
_MARKS = ("source", "nobody_gave")


class Labels(NamedTuple):
    """The tables. `items` has a row for each item and subtask, in the order of their codes."""

    items: pl.DataFrame
    doubtful: pl.DataFrame
    changed: pl.DataFrame
    classes: pl.DataFrame


def label_tables(
    estimate: Estimate, *, class_alpha: pl.Series, num_wrong: float | None, withhold: bool
) -> Labels:
    """Goes once through the job's subtasks.

    Args:
        num_wrong: What the classes' expected wrong labels add up to; None leaves them empty.
        withhold: Whether to leave out every estimate. Each label but the gold is then doubtful.
    """
    decisions, classes = [], []
    for k, subtask in enumerate(estimate.subtasks()):
        decisions.append(_decisions(subtask, k, estimate.sources))
        classes.append(_by_class(subtask, decisions[-1].drop_nulls("source"), k))
    rows, by_class = pl.concat(decisions).sort("item", "subtask"), pl.concat(classes)
    unknown = pl.lit(None, pl.Float64)
    if withhold:
        rows = rows.with_columns(confidence=unknown)
        by_class = by_class.with_columns(recognised=unknown)

    labelled, confidence = rows.drop_nulls("source"), pl.col("confidence").round(6)
    doubtful = labelled.filter(
        pl.col("source") != "gold" if withhold else pl.col("confidence") < SURE
    ).sort(confidence, "item", "subtask")
    changed = labelled.filter(pl.col("votes") < pl.col("vote_count"))
    changed = changed.sort(-confidence, "item", "subtask")
    sections = estimate.kind.sections
    unlabelled = pl.col(sections.decision, "confidence", *sections.alternatives, "nobody_gave")
    return Labels(
        _named(estimate, rows, *sections.alternatives).with_columns(
            pl.when(pl.col("source").is_not_null()).then(unlabelled)
        ),
        _named(estimate, doubtful, *sections.alternatives),
        _named(estimate, changed, "vote", counts=("vote_count",)),
        _class_table(estimate, by_class, class_alpha, num_wrong),
    )


def _decisions(subtask: Subtask, number: int, sources: np.ndarray) -> pl.DataFrame:
    """One row an item, in codes: the consensus, its runner-up, the vote, and what it rests on."""
    item = np.arange(subtask.num_items)
    probabilities = subtask.probabilities.copy()
    choice = subtask.consensus()
    confidence = probabilities[item, choice].astype(float)
    probabilities[item, choice] = -1
    votes = np.zeros(probabilities.shape, np.int32)
    np.add.at(votes, (subtask.item, subtask.label), 1)
    answers = votes.sum(axis=1)
    # An item can have gold, or answers, in some of its subtasks only.
    source = np.select(
        [sources == NOTHING, subtask.gold >= 0, answers > 0], [NOTHING, GOLD, ANSWERS], PREDICTED
    )
    return pl.DataFrame(
        {
            "item": item,
            "subtask": np.full(len(item), number),
            "choice": choice,
            "confidence": confidence,
            "runner_up": probabilities.argmax(axis=1),
            "votes": votes[item, choice],
            "answers": answers,
            "vote": votes.argmax(axis=1),
            "vote_count": votes.max(axis=1),
            "source": SOURCES.gather(source),
            "nobody_gave": votes[item, choice] == 0,
        }
    )


def _by_class(subtask: Subtask, decisions: pl.DataFrame, number: int) -> pl.DataFrame:
    choice, size = decisions["choice"].to_numpy(), subtask.num_classes
    true = subtask.consensus()[subtask.item]
    return pl.DataFrame(
        {
            "items": np.bincount(choice, minlength=size),
            "expected_wrong": np.bincount(choice, 1 - decisions["confidence"].to_numpy(), size),
            "recognised": share(
                np.bincount(true, subtask.label == true, size), np.bincount(true, minlength=size)
            ),
            "subtask": np.full(size, number),
        },
        schema_overrides={"expected_wrong": pl.Float64},
    )


def _class_table(
    estimate: Estimate, rows: pl.DataFrame, alpha: pl.Series, num_wrong: float | None
) -> pl.DataFrame:
    wrong = np.full(len(rows), np.nan)
    if num_wrong is not None:
        wrong = _rescaled(rows["expected_wrong"].to_numpy(), rows["items"].to_numpy(), num_wrong)
    parts = rows.with_columns(expected_wrong=wrong).partition_by("subtask", include_key=False)
    table = pl.concat(map(estimate.kind.sections.class_rows, parts)).with_columns(alpha=alpha)
    table = table.insert_column(0, estimate.job.classes.alias("label")).fill_nan(None)
    return table.sort(-pl.col("expected_wrong").round(4), maintain_order=True)


def _rescaled(wrong: np.ndarray, size: np.ndarray, total: float) -> np.ndarray:
    """Counts that add up to `total`. One factor on every class's odds keeps each within its size.

    >>> _rescaled(np.array([1.0, 9.0]), np.array([10, 10]), 14).round(1)
    array([4.2, 9.8])
    """
    if not 0 < total < size.sum():
        return size * float(total > 0)
    log_odds = scipy.special.logit(np.clip(wrong / np.maximum(size, 1), 1e-6, 1 - 1e-6))

    def shifted(shift: float) -> np.ndarray:
        return size * scipy.special.expit(log_odds + shift)

    return shifted(scipy.optimize.brentq(lambda shift: shifted(shift).sum() - total, -800, 800))


def _named(
    estimate: Estimate, rows: pl.DataFrame, *others: str, counts: tuple[str, ...] = ()
) -> pl.DataFrame:
    """The leading columns of `aggregate`'s table, then `others`, which hold decisions too."""
    job, sections = estimate.job, estimate.kind.sections
    rows = rows.with_columns(item=job.items.gather(rows["item"]))
    rows = rows.rename({"choice": sections.decision})
    leading = ("item", "subtask", sections.decision, "confidence", "votes", "answers")
    rows = rows.select(*leading, *others, *counts, *_MARKS)
    return sections.named(rows, job.classes, sections.decision, *others)


def confused_table(estimate: Estimate, cells: pl.DataFrame) -> pl.DataFrame:
    """How often items of class `label` were answered `taken_for`, the commonest first."""
    rows = estimate.kind.sections.confused(estimate, cells)
    rows = rows.sort(-pl.col("answers"), "label", "taken_for")
    named = {name: estimate.job.classes.gather(rows[name]) for name in ("label", "taken_for")}
    return rows.with_columns(**named, share=pl.col("answers") / pl.col("total")).drop("total")
