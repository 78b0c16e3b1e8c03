"""Beneath the verdict on scores: what the tables amount to, in words."""

import numpy as np
import polars as pl

from jaxcrowd.io.notices import count
from jaxcrowd.kinds.estimate import Estimate
from jaxcrowd.kinds.score_sections import ScoreSections, WrongShare
from jaxcrowd.quality import score_verdicts as verdicts
from jaxcrowd.reporting import findings
from jaxcrowd.reporting.findings import Finding, named
from jaxcrowd.reporting.ruling import Goal, Ruling
from jaxcrowd.reporting.score_tables import ScoreAgreement
from jaxcrowd.reporting.wording import (
    Sentence,
    all_in_quotes,
    as_sentence,
    exact_percent,
    listed,
    percent,
    percent_range,
    plain,
)

_CHARGES = {
    verdicts.REVERSED: "Answering the wrong way round",
    verdicts.SPAMMER: "Answering without regard to the item",
    verdicts.NOISY: "Not flagged, but noisy",
    verdicts.WEAK: "Not flagged, but below the rest",
    verdicts.SIDED: "Biased towards one side",
    verdicts.HARSH: "Harsh",
    verdicts.LENIENT: "Lenient",
    verdicts.UNSURE: "Cannot tell yet",
}
# Alpha without the offsets is worth a remark from this much above the plain one.
_EXPLAINED = 0.05
# With the ordinal alpha this much higher, a few answers decide the interval one.
_WILD = 0.2


def first_group(items: pl.DataFrame) -> pl.DataFrame:
    """The scored items that compare with the first one."""
    items = items.drop_nulls("score")
    return items.filter(pl.col("group") == pl.first("group")) if "group" in items.columns else items


def ranking(items: pl.DataFrame, ruling: Ruling, goal: Goal) -> Finding:
    """`items` are sorted, the best first."""
    top, sentences = first_group(items), list[Sentence]()
    if len(top) < len(items.drop_nulls("score")):
        sentences.append(
            f"This is the largest of {items['group'].drop_nulls().n_unique():,} groups that were "
            "never compared with each other."
        )
    # Two intervals can overlap where the difference is clear, so the margins add as errors do.
    below = pl.first("score") - pl.first("low")
    margin = (below**2 + (pl.col("high") - pl.col("score")) ** 2).sqrt()
    close = top.filter(pl.first("score") - pl.col("score") <= margin)
    if "rank_best" in top.columns:
        close = top.filter(rank_best=1)
    names = all_in_quotes(close["item"])
    confidence = f"with {exact_percent(goal.level)} confidence"
    if len(names) == 1 and not ruling.withheld:
        headline = names[0]
        if len(top) > 1:
            second = all_in_quotes(top["item"][1:2])[0]
            sentences.insert(0, f"It is ahead of {second} and all others, {confidence}.")
    else:
        headline = "No clear leader"
        rivals = f", but {plain(listed(names[1:]))} may be as good" * (len(names) > 1)
        sentences.insert(0, f"{names[0]} has the highest score{rivals}.")
    low, high = top["score"].min(), top["score"].max()
    width = np.median((top["high"] - top["low"]).to_numpy()) / 2
    sentences.append(f"Scores run from {low:z.4g} to {high:z.4g}, typically ± {width:.2g}.")  # type: ignore[str-bytes-safe]
    return Finding("items", "Highest score", headline, sentences)


def wrong_share(wrong: WrongShare, ruling: Ruling, goal: Goal) -> Finding:
    title = "How much is wrong"
    if ruling.wrong_items is None:
        why = "The answers may be guesses." if ruling.withheld else wrong.basis
        return Finding("items", title, "Unknown", [why])
    best, low, high = wrong.share
    basis = "what the model expects, in a rough range that no gold has checked"
    if ruling.checked:
        basis = (
            f"the best estimate, and the range holds with {exact_percent(goal.level)} confidence"
        )
    text = as_sentence(f"{percent(best)} of the {wrong.what}. That is {basis}")
    return Finding("items", title, percent_range(low, high), [text, *wrong.details])


def agreement(
    found: ScoreAgreement, ruling: Ruling, goal: Goal, sections: ScoreSections
) -> Finding:
    tables = found.tables
    finding = findings.agreement(tables, ruling, goal, noun=sections.compared_noun)
    if tables.alpha is None:
        return finding
    second = tables.overall.filter(pl.col("measure").str.contains("ordinal"))
    if len(second) and second["value"][0] - tables.alpha > _WILD:
        _, value, low, high = second.row(0)
        ordinal = tables._replace(alpha=value, alpha_low=low, alpha_high=high)
        finding = findings.agreement(ordinal, ruling, goal)
        wild = (
            f"That is the ordinal alpha. The interval one is {tables.alpha:z.2f}, as a few answers "
            "lie far from the rest; look for typos."
        )
        return finding._replace(sentences=[*finding.sentences, wild])
    others = [
        f"{name}: {value:z.2f}."
        for name, value, *_ in tables.overall.rows()[1:]
        if abs(value - tables.alpha) >= _EXPLAINED or "ordinal" in name
    ]
    return finding._replace(sentences=[*finding.sentences, *others])


def whom_to_look_at(
    estimate: Estimate, annotators: pl.DataFrame, copiers: pl.DataFrame, ruling: Ruling
) -> Finding:
    if estimate.job.question.is_anonymous and len(annotators) > 1:
        return findings.NOBODY_NAMED
    given = {
        v: annotators.filter(pl.col("traits").list.contains(v)) for v in verdicts.SCORE_VERDICTS
    }
    charges = [named(text, given[v]) for v, text in _CHARGES.items() if len(given[v])]
    groups = copiers.partition_by("group", maintain_order=True)
    sentences = [named("Giving nearly the same answers", group) for group in groups[:2]]
    if len(groups) > 2:
        sentences.append(f"{count(len(groups) - 2, 'more group copies', 'more groups copy')} too.")
    flagged, too_few = annotators["flagged"].sum(), len(given[verdicts.TOO_FEW])
    judged = len(annotators) - too_few - len(given[verdicts.UNSURE])
    sentences += ["No spammers or copiers were found."] * bool(
        judged and not flagged and not ruling.withheld
    )
    sentences += [*charges, *estimate.kind.sections.about_crowd(estimate)]
    if estimate.job.question.is_anonymous:
        sentences.insert(0, "The input does not say who answered, so all count as one annotator.")
    elif too_few:
        sentences.append(findings.about_too_few(too_few))
    headline = f"{flagged:,} of {len(annotators):,} flagged" if flagged else "Nobody flagged"
    if not flagged and (ruling.withheld or not judged):
        headline = "Withheld" if ruling.withheld else "Unknown"
    return Finding("annotators", "Whom to look at", headline, sentences)
