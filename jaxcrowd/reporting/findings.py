"""The top of the report: what the tables amount to, in words."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import polars as pl

from jaxcrowd.io.names import as_text
from jaxcrowd.io.notices import count
from jaxcrowd.quality.verdicts import MIN_ANSWERS, Verdict
from jaxcrowd.reporting.annotator_tables import VERDICTS
from jaxcrowd.reporting.label_tables import GoldCheck, Labels

_CHANCE = 0.1
_MAX_NAMES = 4
_MAX_NAME_LENGTH = 40


class Finding(NamedTuple):
    """A headline, the sentences behind it, and the section that holds the detail."""

    section: str
    title: str
    headline: str
    sentences: list[str]


def wrong_labels(labels: Labels, gold: GoldCheck | None, *, noun: str, blind: bool) -> Finding:
    """`blind` says that no answer could be checked against anything."""
    if blind:
        why = "No answer can be checked against another annotator or gold, so nothing shows"
        advice = "Have a second annotator answer some of the items."
        return Finding("doubtful", "Wrong labels", "Unknown", [f"{why} which are wrong.", advice])
    wrong, total = labels.expected_wrong, labels.num_labels
    amount = f"About {round(wrong):,}" if wrong >= 0.5 else "Less than 1"
    sentences = [
        f"{amount} of {count(total, noun)} ({wrong / total:.1%}) can be expected to be wrong, "
        "and more if the annotators share mistakes."
    ]
    if labels.alpha is not None and labels.alpha < _CHANCE:
        sentences.append(
            "The answers hardly agree beyond chance, so trust this page's estimates little."
        )
    caught = np.cumsum(1 - labels.doubtful["confidence"].to_numpy())
    if wrong >= 4 and len(caught) and caught[-1] >= wrong / 2:
        effort = int(np.searchsorted(caught, wrong / 2)) + 1
        sentences.append(f"Checking the {effort:,} most doubtful should find half of them.")
    sentences.append(
        f"{count(len(labels.changed), 'label differs', 'labels differ')} from the vote."
    )
    if gold:
        sentences.append(
            f"With gold hidden, {gold.wrong:,} of {count(gold.size, 'gold label')} "
            f"({gold.wrong / gold.size:.0%}) came out wrong, against {gold.expected:,.0f} expected."
        )
    return Finding("doubtful", "Wrong labels", f"{amount} of {total:,}", sentences)


def whom_to_look_at(annotators: pl.DataFrame, copiers: pl.DataFrame) -> Finding:
    def given(verdict: Verdict) -> pl.DataFrame:
        return annotators.filter(pl.col("verdict") == VERDICTS[verdict])

    sentences = []
    for verdict, charge in (
        (Verdict.SPAMMER, "Answering without regard to the item"),
        (Verdict.CONTRARY, "Wrong more often than chance, as if they had swapped classes"),
    ):
        if len(rows := given(verdict)):
            sentences.append(f"{charge}: {_listed(_quoted(rows['annotator']))}.")
    groups = copiers.partition_by("group", maintain_order=True)
    sentences += [
        f"Copying or sharing mistakes: {_listed(_quoted(g['annotator']))}." for g in groups[:2]
    ]
    if len(groups) > 2:
        sentences.append(f"{count(len(groups) - 2, 'more group copies', 'more groups copy')} too.")
    flagged, unjudged = annotators["flagged"].sum(), given(Verdict.TOO_FEW)
    fine = pl.concat([given(Verdict.WEAK), given(Verdict.OK)])
    if len(fine) and not flagged:
        sentences.append("No spammers or copiers were found.")
    if len(fine) >= 3:
        typical = np.median(fine["accuracy"].to_numpy())
        weak = fine.filter(pl.col("accuracy_high") < typical - 0.02).head(3)
        names = [
            f"{n} ({a:.0%})"
            for n, a in zip(_quoted(weak["annotator"]), weak["accuracy"], strict=True)
        ]
        if names:
            sentences.append(
                f"Furthest below the typical {typical:.0%} accuracy: {_listed(names)}."
            )
    if len(unjudged):
        sentences.append(
            f"{count(len(unjudged), 'annotator has', 'annotators have')} too few answers to judge "
            f"(under {MIN_ANSWERS} that can be checked)."
        )
    headline = f"{flagged:,} of {len(annotators):,} flagged" if flagged else "Nobody flagged"
    return Finding(
        "annotators", "Whom to look at", headline if flagged or len(fine) else "Unknown", sentences
    )


def confused_classes(confused: pl.DataFrame, *, mistake: str, blind: bool) -> Finding:
    title = "Confused classes"
    if confused.is_empty():
        if blind:
            return Finding("classes", title, "Unknown", ["There are no answers to compare."])
        return Finding("classes", title, "None", ["No answer takes one class for another."])
    top = confused.head(3)
    pairs = list(zip(_quoted(top["label"]), _quoted(top["taken_for"]), strict=True))
    sentences = [
        f"{label} {mistake.format(other)} in {count(number, 'answer')} ({_percent(share)})."
        for (label, other), number, share in zip(pairs, top["answers"], top["share"], strict=True)
    ]
    return Finding("classes", title, " taken for ".join(pairs[0]), sentences)


def agreement(labels: Labels) -> Finding:
    """The bands are Krippendorff's own: 0.8 for reliable data, 0.667 for tentative conclusions."""
    if labels.alpha is None:
        reason = "no item has answers from two annotators"
        if labels.num_paired:
            reason = "the answers that can be compared are all the same, so chance would agree too"
        text = f"Krippendorff's alpha is undefined: {reason}."
        return Finding("agreement", "Agreement", "undefined", [text])
    if labels.alpha >= 0.8:
        reading = "high: a single answer is reliable"
    elif labels.alpha >= 0.667:
        reading = "moderate: a single answer supports tentative conclusions only"
    elif labels.alpha >= _CHANCE:
        reading = "low: do not rely on a single answer"
    else:
        reading = "about that of chance or below: check the instructions and the input columns"
    text = f"Krippendorff's alpha is {labels.alpha:.2f}, which is {reading}."
    return Finding("agreement", "Agreement", f"{labels.alpha:.2f}", [text])


def _percent(share: float) -> str:
    return f"{share:.0%}" if share >= 0.01 else "under 1%"


def _quoted(names: pl.Series) -> list[str]:
    limit = _MAX_NAME_LENGTH
    return [f"“{n if len(n) <= limit else n[: limit - 1] + '…'}”" for n in as_text(names)]


def _listed(names: Iterable[str]) -> str:
    shown = list(names)
    if len(shown) > _MAX_NAMES + 1:
        shown[_MAX_NAMES:] = [f"{len(shown) - _MAX_NAMES:,} more"]
    return " and ".join(filter(None, [", ".join(shown[:-1]), shown[-1]]))
