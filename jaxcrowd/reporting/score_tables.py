"""The tables of a report on scores: annotators, copiers and agreement."""

from typing import Any, NamedTuple

import numpy as np
import polars as pl

from jaxcrowd.inference.design import normal_quantile
from jaxcrowd.kinds.estimate import Estimate
from jaxcrowd.quality.pair_agreement import find_meetings
from jaxcrowd.quality.reasons import UNNAMED
from jaxcrowd.quality.score_agreement import pair_scores
from jaxcrowd.quality.score_verdicts import FLAGGED, SCORE_VERDICTS, UNSURE
from jaxcrowd.reporting.agreement_tables import MIN_RANKED, AgreementTables, left_out


class ScoreAgreement(NamedTuple):
    """The `tables`, and whether guessing could well have given such answers."""

    tables: AgreementTables
    may_be_chance: bool


def score_agreement(estimate: Estimate, compared: Estimate, level: float) -> ScoreAgreement:
    sections, answers = estimate.kind.sections, compared.job.annotations
    alphas = sections.alphas(estimate, answers, level)
    rows = [(name, *map(float, figures)) for name, figures in alphas.items()]
    overall = pl.DataFrame(rows, ["measure", "value", "low", "high"], orient="row").fill_nan(None)
    meetings = find_meetings(np.asarray(answers.item), np.asarray(answers.annotator))
    figures = pair_scores(meetings, np.asarray(answers.value), centre=sections.centre)._asdict()
    if sections.centre is not None:
        del figures["difference"]
    names, shared = estimate.job.annotators, pl.col("shared_items")
    who = {"annotator": names.gather(meetings.first), "other": names.gather(meetings.second)}
    pairs = pl.DataFrame(who | figures).fill_nan(None)
    ranked = pl.when(shared >= MIN_RANKED).then(pl.col("correlation").round(6))
    pairs = pairs.sort(ranked, -shared, nulls_last=True, maintain_order=True)
    sizes = compared.job.num_answers
    parts: Any = *overall.row(0)[1:], int(sizes[sizes > 1].sum()), left_out(meetings, "")
    tables = AgreementTables(overall.drop_nulls("value"), pl.DataFrame(), pairs, *parts)
    return ScoreAgreement(tables, sections.may_be_chance(estimate, alphas.values()))


def annotator_table(estimate: Estimate, level: float, *, withhold: bool) -> pl.DataFrame:
    """A row for each annotator with answers, by verdict.

    `code`, their number in the job, and `traits` are not for users.
    """
    job, figures = estimate.job, estimate.kind.annotator_figures(estimate)
    traits, reason = estimate.kind.sections.judged(estimate, withhold=withhold)
    if job.question.is_anonymous and len(job.annotators) > 1:
        traits, reason = [[UNSURE]] * len(traits), [UNNAMED] * len(traits)
    verdict = [each[0] for each in traits]
    columns = {
        "annotator": job.annotators,
        "verdict": verdict,
        "flagged": np.isin(verdict, FLAGGED),
        "answers": np.bincount(job.annotations.annotator, minlength=len(job.annotators)),
        "checked_answers": np.rint(estimate.result.annotators.checked).astype(int),
    }
    for name, values in figures.items():
        if not name.endswith("_sd"):
            columns[name] = values
        if (error := figures.get(f"{name}_sd")) is not None:
            margin = normal_quantile(level) * error
            least = 0 if name == "noise" else -np.inf
            columns |= {
                f"{name}_low": (values - margin).clip(least),
                f"{name}_high": values + margin,
            }
    columns |= {
        "group": pl.Series(estimate.groups.group + 1).replace(0, None),
        "reason": pl.Series(reason, dtype=pl.String),
        "traits": traits,
        "code": np.arange(len(job.annotators)),
    }
    table = pl.DataFrame(columns).filter(pl.col("answers") > 0).fill_nan(None)
    urgency = pl.col("verdict").cast(pl.Enum(SCORE_VERDICTS))
    return table.sort(urgency, -pl.col("answers"), maintain_order=True)


def copier_table(annotators: pl.DataFrame, pairs: pl.DataFrame) -> pl.DataFrame:
    """Each member of a copying group, beside the member whom they are most like."""
    members = annotators.drop_nulls("group").sort("group", "code").select("group", "annotator")
    swapped = pairs.with_columns(annotator="other", other="annotator")
    both = pl.concat([pairs, swapped]).select(
        "annotator", "other", "shared_items", "agreement", "correlation"
    )
    both = both.join(members, on="annotator").join(
        members.rename({"annotator": "other"}), on=["group", "other"]
    )
    closest = both.sort("correlation", "other", descending=True, nulls_last=True)
    closest = closest.unique("annotator", keep="first").drop("group")
    return members.join(closest, on="annotator", how="left", maintain_order="left")
