"""Beneath the verdict: what the tables amount to, in words."""

from typing import NamedTuple

import numpy as np
import polars as pl

from jaxcrowd.io.notices import Caution, count
from jaxcrowd.kinds.checking import Check
from jaxcrowd.kinds.sections import ReportSections
from jaxcrowd.quality.verdicts import MIN_ANSWERS, Verdict
from jaxcrowd.reporting.agreement_tables import AgreementTables
from jaxcrowd.reporting.annotator_tables import VERDICTS
from jaxcrowd.reporting.judge_table import CAN_REPLACE, CANNOT_TELL, NOT_SHOWN, Judges
from jaxcrowd.reporting.label_tables import Labels
from jaxcrowd.reporting.ruling import Goal, Ruling, at_chance, gold_record, near_chance
from jaxcrowd.reporting.wording import (
    Mention,
    Sentence,
    all_in_quotes,
    as_sentence,
    count_range,
    exact_percent,
    listed,
    mentions,
    percent_range,
    plain,
)

_CHARGES = {
    Verdict.SPAMMER: "Answering without regard to the item",
    Verdict.CONTRARY: "Wrong more often than chance, as if they had swapped classes",
    Verdict.SWAPPER: "Giving two classes for each other",
    Verdict.VERY_WEAK: "Far below the rest of the crowd",
}
_WORRIES = {
    Verdict.WEAK: "Not flagged, but below the rest",
    Verdict.NEAR_CHANCE: "Not flagged, but little better than guessing",
    Verdict.ONE_SIDED: "Not flagged, but one-sided",
}


class Finding(NamedTuple):
    """A headline, the sentences behind it, and the section that holds the detail."""

    section: str
    title: str
    headline: str
    sentences: list[Sentence]

    def lines(self) -> list[str]:
        return [f"{self.title}: {self.headline}", *map(plain, self.sentences)]


def wrong_labels(
    ruling: Ruling, check: Check, labels: Labels, goal: Goal, sections: ReportSections
) -> Finding:
    wrong, total = ruling.wrong_labels, check.num_labels
    sentences: list[Sentence] = []
    if ruling.withheld:
        headline = "Withheld"
        sentences.append("Answers that agree only by chance cannot show how many are wrong.")
    elif wrong is None:
        headline = "Unknown"
        sentences.append("Have an expert, or a second annotator, answer some of the items.")
    else:
        headline = f"{count_range(wrong.low, wrong.high)} of {total:,}"
        basis = "a rough range that no gold has checked"
        if ruling.checked:
            basis = f"with {exact_percent(goal.level)} confidence"
        sentences.append(
            f"That is {percent_range(wrong.low / total, wrong.high / total)} of the "
            f"{sections.noun}s, {basis}. The best estimate is {round(wrong.estimate):,}."
        )
        if total != check.num_items and ruling.wrong_items:
            items = count_range(ruling.wrong_items.low, ruling.wrong_items.high)
            sentences.append(f"They fall on {items} of the {check.num_items:,} items.")
    if record := gold_record(check):
        sentences.append(f"By itself, {record}.")
    if changed := len(labels.changed):
        sentences.append(f"{count(changed, 'label differs', 'labels differ')} from the vote.")
    if unasked := int(labels.items["nobody_gave"].sum()):
        sentences.append(f"{count(unasked, 'label was', 'labels were')} given by no annotator.")
    return Finding("doubtful", "Wrong labels", headline, sentences)


def agreement(found: AgreementTables, ruling: Ruling, goal: Goal, noun: str = "item") -> Finding:
    """The bands are Krippendorff's own: 0.8 for reliable data, 0.667 for tentative conclusions."""
    if found.alpha is None:
        reason = f"no {noun} has answers from two annotators"
        if found.num_paired:
            reason = "the answers that can be compared are all the same, so chance would agree too"
        text = f"Krippendorff's alpha is undefined: {reason}."
        return Finding("agreement", "Agreement", "Cannot be measured", [text])
    low, high = found.alpha_low, found.alpha_high
    if at_chance(found):
        band = "At chance" if ruling.withheld else "Very low"
        reading = "Two annotators who guessed would agree nearly as often."
    elif near_chance(found) or low is None or high is None or high - low > 0.5:
        band, reading = (
            "Too few answers to tell",
            f"More {noun}s with several answers would settle it.",
        )
    elif found.alpha >= 0.8:
        band, reading = "High", "Annotators nearly always give the same answer."
    elif found.alpha >= 0.667:
        band, reading = "Moderate", "A single answer supports tentative conclusions only."
    else:
        band, reading = (
            "Low",
            "Do not rely on a single answer; several together can still be right.",
        )
    interval = ""
    if low is not None and high is not None:
        interval = f" ({low:z.2f} to {high:z.2f}, with {exact_percent(goal.level)} confidence)"
    figure = (
        f"Krippendorff's alpha is {found.alpha:z.2f}{interval}, where 0 is chance, 0.8 is good and "
        "1 is full agreement."
    )
    return Finding("agreement", "Agreement", band, [reading, figure])


NOBODY_NAMED = Finding(
    "annotators", "Whom to look at", "Unknown", ["The input does not say who gave which answer."]
)


def whom_to_look_at(
    annotators: pl.DataFrame, copiers: pl.DataFrame, ruling: Ruling, sections: ReportSections
) -> Finding:
    title = "Whom to look at"
    if ruling.withheld:
        why = "When nobody agrees with anybody, a careful annotator looks just like a careless one."
        return Finding("annotators", title, "Withheld", [why])

    def given(verdict: Verdict) -> pl.DataFrame:
        return annotators.filter(verdict=VERDICTS[verdict])

    sentences = [named(text, given(v)) for v, text in _CHARGES.items() if len(given(v))]
    groups = copiers.partition_by("group", maintain_order=True)
    sentences += [named("Copying or sharing mistakes", group) for group in groups[:2]]
    if len(groups) > 2:
        sentences.append(f"{count(len(groups) - 2, 'more group copies', 'more groups copy')} too.")
    flagged = annotators["flagged"].sum()
    unsure, too_few = given(Verdict.UNSURE), given(Verdict.TOO_FEW)
    judged = len(annotators) - len(unsure) - len(too_few)
    if judged and not flagged:
        sentences.append("No spammers or copiers were found.")
    sentences += [named(text, given(v)) for v, text in _WORRIES.items() if len(given(v))]
    if len(scores := given(Verdict.OK)[sections.score].drop_nulls()) >= 3:
        typical = float(np.median(scores.to_numpy()))
        sentences.append(f"{sections.score_title} is typically {typical:.0%} for those who are ok.")
    if len(unsure):
        sentences.append(named("Cannot tell yet", unsure))
    if len(too_few):
        sentences.append(about_too_few(len(too_few)))
    headline = f"{flagged:,} of {len(annotators):,} flagged" if flagged else "Nobody flagged"
    return Finding("annotators", title, headline if judged else "Unknown", sentences)


def named(charge: str, rows: pl.DataFrame) -> Sentence:
    return [f"{charge}: ", *listed(mentions(rows["annotator"])), "."]


def about_too_few(number: int) -> str:
    return (
        f"{count(number, 'annotator has', 'annotators have')} too few answers to judge "
        f"(under {MIN_ANSWERS} that can be checked)."
    )


def weak_classes(
    by_class: pl.DataFrame,
    sound: pl.DataFrame | None,
    classes: pl.DataFrame,
    confused: pl.DataFrame,
    ruling: Ruling,
    sections: ReportSections,
) -> Finding:
    """The class with the least agreement, what it is taken for, and where most mistakes are.

    `sound` is `by_class` without the annotators who are flagged for their answers, if any are.
    """
    title = "Least reliable class"
    if ruling.withheld:
        return Finding(
            "classes", title, "Withheld", ["There is no sound label to measure against."]
        )
    sentences = _confusions(confused.head(2), sections)
    who = "Annotators"
    if sound is not None and sound["alpha"].is_not_null().any():
        by_class, who = sound, "Leaving out those flagged for poor answers, annotators"
    measured = by_class.drop_nulls("alpha").sort("alpha", maintain_order=True)
    if measured.is_empty():
        return Finding("classes", title, "Unknown", sentences or ["No answers can be compared."])
    if len(measured) == 1 or np.ptp(measured["alpha"].to_numpy()) < 1e-4:
        even = "Agreement is the same for each class."
        return Finding("classes", title, "None stands out", [even, *sentences])
    # A class that was given once or twice has an alpha near 0, which says little.
    telling = measured.filter(pl.col("alpha_high") - pl.col("alpha_low") < 0.5)
    ranked = telling if len(telling) > 1 else measured
    names, (worst, second) = all_in_quotes(ranked["label"]), ranked.head(2).to_dicts()
    text = (
        f"{who} agree least on {names[0]}: alpha is {worst['alpha']:z.2f}, against "
        f"{ranked['alpha'][-1]:z.2f} for the best class."
    )
    if worst["alpha_high"] is None or second["alpha"] <= worst["alpha_high"]:
        text += f" {names[1]} may be just as weak."
    if rare := measured.filter(pl.col("alpha") < worst["alpha"]).height:
        text += (
            f" {count(rare, 'class scores', 'classes score')} lower, on too few answers to tell."
        )
    own = confused.filter(pl.col("label") == worst["label"]).head(1)
    sentences = _confusions(
        pl.concat([own, confused.head(1)]).unique(maintain_order=True), sections
    )
    most = classes.drop_nulls("expected_wrong").top_k(1, by="expected_wrong")
    if len(most) and most["label"][0] != worst["label"] and most["expected_wrong"][0] >= 1:
        sentences.append(
            f"The most wrong labels are expected in {all_in_quotes(most['label'])[0]}."
        )
    return Finding("agreement", title, names[0], [text, *sentences])


def _confusions(rows: pl.DataFrame, sections: ReportSections) -> list[Sentence]:
    return [
        f"{label} {sections.mistake.format(other)} in {count(n, 'answer')} ({_rounded(share)})."
        for label, other, n, share in zip(
            *map(all_in_quotes, rows["label", "taken_for"]), *rows["answers", "share"], strict=True
        )
    ]


def judges(found: Judges, num_humans: int) -> Finding:
    table = found.table
    leads = {
        CAN_REPLACE: f"Can replace the {num_humans:,} humans",
        NOT_SHOWN: "Not shown to be as good",
        CANNOT_TELL: "Cannot tell",
    }
    sentences: list[Sentence] = [
        [f"{lead}: ", *listed(mentions(rows["annotator"])), "."]
        for verdict, lead in leads.items()
        if len(rows := table.filter(verdict=verdict))
    ]
    sentences += [as_sentence(notice) for notice in found.notices if isinstance(notice, Caution)]
    headline = f"{table['can_replace'].sum():,} of {len(table):,} can replace the humans"
    if table["can_replace"].null_count() == len(table):
        headline = "Cannot tell"
    return Finding("judges", "Judges", headline, sentences)


def about_judges(found: Judges) -> list[Sentence]:
    """A sentence for each judge, and then what limits the test."""

    def about(judge: Mention, row: dict) -> Sentence:
        if row["verdict"] == CANNOT_TELL:
            return ["For ", judge, " the test cannot tell; see below for what would settle it."]
        compared = row["humans_compared"]
        record = (
            f"it beats {round(row['winning_rate'] * compared):,} of {compared:,} humans, on "
            f"{count(row['items'], 'item')}"
        )
        claim = "can" if row["can_replace"] else "has not shown that it can"
        return [judge, f" {claim} replace the humans: {record}."]

    each = map(about, mentions(found.table["annotator"]), found.table.to_dicts())
    return [*each, *map(as_sentence, found.notices)]


def _rounded(share: float) -> str:
    """As the page's tables round it."""
    return f"{share:.0%}" if share >= 0.005 else "under 1%"
