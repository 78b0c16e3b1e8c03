"""The tables about agreement: overall, by class, and by pair of annotators."""

from typing import NamedTuple

import numpy as np
import polars as pl

from jaxcrowd.errors import InputError
from jaxcrowd.io.notices import count
from jaxcrowd.kinds.estimate import Estimate
from jaxcrowd.quality.coefficients import Coefficients, coefficients
from jaxcrowd.quality.pair_agreement import Meetings, find_meetings, pair_coefficients

# Cohen's kappa on fewer shared items than the first is biased towards 0, so it stays out of the
# mean. On fewer than the second it is too noisy to rank by.
_MIN_AVERAGED, MIN_RANKED = 10, 30


class AgreementTables(NamedTuple):
    """The tables, and the figures that the summary needs. What is undefined is null, or None.

    Attributes:
        overall: `measure`, `value`, `low`, `high`.
        by_class: A row for each of the job's classes, in their order.
        pairs: Those with enough shared items first, the lowest kappa at the top.
        num_paired: Answers on items that have two or more.
    """

    overall: pl.DataFrame
    by_class: pl.DataFrame
    pairs: pl.DataFrame
    alpha: float | None
    alpha_low: float | None
    alpha_high: float | None
    num_paired: int
    notices: list[str]


def agreement_tables(estimate: Estimate, *, level: float = 0.95) -> AgreementTables:
    """Agreement among the answers as given: neither gold nor the label model enters it."""
    if not 0 < level < 1:
        raise InputError(f"--level is a share between 0 and 1, such as 0.95, not {level}")
    answers = estimate.job.annotations
    found = coefficients(estimate.subtasks(), estimate.kind.distance, level=level)
    meetings = find_meetings(
        np.asarray(answers.item), np.asarray(answers.annotator), num_subtasks=len(found.by_class)
    )
    pairs, notices = (
        _pair_table(estimate, meetings),
        left_out(meetings, " and the mean Cohen's kappa"),
    )
    fewest = _MIN_AVERAGED if found.num_items >= _MIN_AVERAGED else 1
    averaged = pairs.filter(pl.col("shared_items") >= fewest)
    if averaged["shared_items"].sum() < pairs["shared_items"].sum() / 2:
        notices.append(
            f"the mean Cohen's kappa counts only pairs of annotators that share {fewest} items, "
            f"which is {len(averaged):,} of {count(len(pairs), 'pair')}; go by alpha instead"
        )
    measures: dict[str, tuple] = {
        "Observed agreement": found.agreement,
        "Krippendorff's alpha": found.alpha,
        "Fleiss' kappa": found.fleiss_kappa,
        "Mean Cohen's kappa": (_mean_kappa(averaged), np.nan, np.nan),
        "Gwet's AC1": found.gwet_ac1,
    }
    rows = [(name, *map(float, figures)) for name, figures in measures.items()]
    overall = pl.DataFrame(rows, ["measure", "value", "low", "high"], orient="row").fill_nan(None)
    alpha, low, high = (None if np.isnan(each) else float(each) for each in found.alpha)
    by_class = _class_table(estimate, found)
    return AgreementTables(overall, by_class, pairs, alpha, low, high, found.num_paired, notices)


def by_class_among(estimate: Estimate, annotators: np.ndarray, level: float) -> pl.DataFrame:
    """The table by class for some `annotators`, `[M]` bool."""
    subtasks = (each.where(annotators[each.annotator]) for each in estimate.subtasks())
    return _class_table(estimate, coefficients(subtasks, estimate.kind.distance, level=level))


def _class_table(estimate: Estimate, found: Coefficients) -> pl.DataFrame:
    # `class_rows` picks the rows that stand for classes, and sums `expected_wrong` on the way.
    tables = (pl.DataFrame(each._asdict() | {"expected_wrong": 0.0}) for each in found.by_class)
    table = pl.concat(map(estimate.kind.sections.class_rows, tables)).drop("expected_wrong")
    return table.fill_nan(None).insert_column(0, estimate.job.classes.alias("label"))


def _pair_table(estimate: Estimate, meetings: Meetings) -> pl.DataFrame:
    figures = pair_coefficients(meetings, estimate.subtasks(), estimate.kind.distance)
    names, shared = estimate.job.annotators, pl.col("shared_items")
    who = {"annotator": names.gather(meetings.first), "other": names.gather(meetings.second)}
    table = pl.DataFrame(who | figures._asdict()).fill_nan(None).filter(shared > 0)
    kappa = pl.when(shared >= MIN_RANKED).then(pl.col("cohen_kappa").round(6))
    return table.sort(kappa, -shared, nulls_last=True, maintain_order=True)


def _mean_kappa(pairs: pl.DataFrame) -> float:
    pairs = pairs.drop_nulls("cohen_kappa")
    kappa, shared = pairs["cohen_kappa"].to_numpy(), pairs["shared_items"].to_numpy()
    return float(np.average(kappa, weights=shared)) if len(pairs) else np.nan


def left_out(meetings: Meetings, also: str) -> list[str]:
    """A notice if the pairs of annotators, and what `also` rests on them, were cut down."""
    limits = []
    if meetings.num_annotators is not None:
        limits.append(f"cover only the {count(meetings.num_annotators, 'busiest annotator')}")
    if meetings.num_items is not None:
        limits.append(f"are counted on a random sample of {count(meetings.num_items, 'item')}")
    if meetings.num_dropped:
        limits.append(f"leave out the {count(meetings.num_dropped, 'pair')} with the fewest items")
    notice = (
        f"as the job is large, the pairs of annotators{also} "
        f"{', and '.join(limits)}; the other measures of agreement use every answer"
    )
    return [notice] if limits else []
