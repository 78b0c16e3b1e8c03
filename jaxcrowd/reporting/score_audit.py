"""Everything that a report on ratings or comparisons says, before it is laid out."""

import numpy as np
import polars as pl

from jaxcrowd.io.notices import Caution, count
from jaxcrowd.kinds.estimate import Estimate
from jaxcrowd.kinds.score_sections import WrongShare
from jaxcrowd.quality.score_verdicts import COPIER
from jaxcrowd.reporting import findings, score_findings
from jaxcrowd.reporting.audit import NAME_COLUMNS, Audit
from jaxcrowd.reporting.judge_table import judge_table
from jaxcrowd.reporting.next_steps import Invocation, NextStep
from jaxcrowd.reporting.ruling import (
    AFTER_REVIEW,
    NOT_USABLE,
    USABLE,
    Goal,
    Ruling,
    WrongCount,
    model_warnings,
)
from jaxcrowd.reporting.score_tables import (
    ScoreAgreement,
    annotator_table,
    copier_table,
    score_agreement,
)
from jaxcrowd.reporting.wording import as_sentence, exact_percent, percent_range

# A coin gets half of the pairs wrong. From here on, the scores are hardly better.
_LIKE_A_COIN = 0.35
_SHEET_SIZE = 200


def score_audit(
    estimate: Estimate, goal: Goal, typed: Invocation, humans: np.ndarray | None
) -> Audit:
    """As `audit`. The ruling's `wrong_items` are a share."""
    kind, sections = estimate.kind, estimate.kind.sections
    compared = sections.compared(estimate)
    agreement = score_agreement(estimate, compared, goal.level)
    wrong = sections.wrong_share(estimate, compared, goal.level)
    ruling = _rule(estimate, wrong, agreement, goal)
    annotators = annotator_table(estimate, goal.level, withhold=ruling.withheld)
    items = kind.table(estimate, probabilities=False, level=goal.level, elo=False)
    remarks = kind.remarks(items)
    order = [-pl.col("score")] if "group" not in items.columns else ["group", -pl.col("score")]
    tables = {
        "annotators": annotators.drop("code", "traits"),
        "copiers": copier_table(annotators, agreement.tables.pairs),
        "agreement": agreement.tables.overall,
        "agreement_by_pair": agreement.tables.pairs,
    }
    notices = [*estimate.notices, *remarks, *wrong.notices, *agreement.tables.notices]
    items = items.sort(order, nulls_last=True, maintain_order=True)
    found = [
        score_findings.ranking(items, ruling, goal),
        score_findings.wrong_share(wrong, ruling, goal),
        score_findings.agreement(agreement, ruling, goal, sections),
        score_findings.whom_to_look_at(estimate, annotators, tables["copiers"], ruling),
    ]
    about_judges = []
    if humans is not None:
        poor = annotators.filter("flagged", pl.col("verdict") != COPIER)["code"]
        is_poor = np.isin(np.arange(len(humans)), poor)
        judges = judge_table(compared, humans, epsilon=goal.epsilon, poor=is_poor)
        tables["judges"], notices = judges.table, notices + judges.notices
        found.append(findings.judges(judges, int(humans.sum())))
        about_judges = findings.about_judges(judges)
    # Six digits, and not six decimals, as the answers' scale may be of any size.
    rounded = pl.col(pl.Float64, pl.Float32).exclude(NAME_COLUMNS).cast(float).round_sig_figs(6)
    tables = {name: table.with_columns(rounded) for name, table in tables.items()}
    beside_verdict = [*estimate.notices, *remarks, *wrong.notices]
    return Audit(
        estimate,
        goal,
        ruling,
        _next_steps(
            ruling,
            compared,
            typed,
            int(annotators["flagged"].sum()),
            is_sampled=bool(wrong.basis and wrong.details),
        ),
        found,
        list(map(as_sentence, agreement.tables.notices)),
        about_judges,
        tables | {"items": items},
        agreement.tables.alpha,
        pl.DataFrame(),
        1,
        notices,
        [notice for notice in beside_verdict if isinstance(notice, Caution)],
    )


def _rule(estimate: Estimate, wrong: WrongShare, agreement: ScoreAgreement, goal: Goal) -> Ruling:
    (best, low, high), checked = wrong.share, wrong.num_gold > 0
    basis = "No gold has checked this, and a bias that most annotators share would not show."
    if checked:
        checks = count(wrong.num_gold, "check")
        basis = f"This rests on {checks}, and holds if they were picked at random."
    if np.isnan(best):
        return Ruling(AFTER_REVIEW, False, [wrong.basis])
    basis = wrong.basis or basis
    found = (
        f"{'An estimated' if checked else 'Perhaps'} {percent_range(low, high)} of the {wrong.what}"
    )
    limit, allowed = f"your limit of {exact_percent(1 - goal.precision)}", 1 - goal.precision + 1e-9
    doubt = wrong.doubt
    if not checked:
        doubt = doubt or "the model gives a warning" * bool(model_warnings(estimate))
    if agreement.may_be_chance and not (checked and high < _LIKE_A_COIN):
        reason = (
            "Guessing could well have given these answers. They are too few, or the items are "
            "alike, or the annotators do not tell them apart; so nobody is measured against the "
            "scores."
        )
        shown = WrongCount(best, low, high) if checked else None
        return Ruling(NOT_USABLE, checked, [reason, basis], True, None, shown)
    if best >= _LIKE_A_COIN and low > allowed:
        verdict, reason = NOT_USABLE, f"{found}, where a coin would get half wrong."
    elif high > allowed:
        verdict = AFTER_REVIEW
        reason = f"{found}, which {'is' if low > allowed else 'may be'} over {limit}."
        reason += f" Also, {wrong.doubt}." * bool(wrong.doubt)
    else:
        verdict = AFTER_REVIEW if doubt else USABLE
        reason = f"{found}, which is within {limit}." + f" But {doubt}." * bool(doubt)
    return Ruling(verdict, checked, [reason, basis], False, None, WrongCount(best, low, high))


def _next_steps(
    ruling: Ruling, compared: Estimate, typed: Invocation, num_flagged: int, *, is_sampled: bool
) -> list[NextStep]:
    """`is_sampled` says that there is a random sample of gold, which did not check the verdict."""
    size = min(_SHEET_SIZE, int(np.count_nonzero(compared.job.num_answers)))
    sheet = typed.sheet
    has_gold = ruling.checked or compared.job.gold is not None
    gold = f"--gold {typed.gold}" * has_gold
    flags = " ".join(filter(None, [typed.reading, typed.modelling, gold]))
    steps = []
    if ruling.verdict == NOT_USABLE:
        advice = "Check that the right columns were read, and that all used the scale one way."
        steps.append(NextStep(advice, f"jaxcrowd inspect {typed.reading}"))
    if is_sampled:
        advice = "Get figures that the gold has corrected, with intervals."
        steps.append(NextStep(advice, f"jaxcrowd estimate {flags}"))
    elif not ruling.checked:
        advice = (
            f"To be sure, have an expert do {count(size, 'random check')}, and make this report "
            f"again with `--gold {sheet}`."
        )
        steps.append(
            NextStep(advice, f"jaxcrowd sample {typed.reading} --size {size} --out {sheet}")
        )
    if ruling.verdict != USABLE:
        advice = "Buy more answers where they help most."
        steps.append(
            NextStep(
                advice, f"jaxcrowd suggest {flags} --budget {size} --out {typed.prefix}next.csv"
            )
        )
    if ruling.verdict != NOT_USABLE:
        advice = "Write the scores." + " Go by their intervals." * (ruling.verdict != USABLE)
        steps.append(NextStep(advice, f"jaxcrowd aggregate {flags} --out {typed.prefix}scores.csv"))
    if num_flagged:
        steps.append(NextStep(f"Read some work of the {count(num_flagged, 'flagged annotator')}."))
    return steps
