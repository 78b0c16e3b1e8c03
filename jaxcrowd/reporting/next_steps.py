"""What to do about the verdict, with the commands that do it."""

from typing import NamedTuple

import numpy as np

from jaxcrowd.io.notices import count
from jaxcrowd.kinds.checking import MIN_GOLD, Check
from jaxcrowd.reporting.ruling import NOT_USABLE, USABLE, Goal, Ruling
from jaxcrowd.reporting.wording import exact_percent

_SHEET, _SHEET_SIZE = "sheet.csv", 200
_AS_BY_CHANCE = 0.8


class Invocation(NamedTuple):
    """How the report was asked for, in words for a shell, so that its advice can be run as it is.

    Attributes:
        reading: The annotations, and the flags that read them.
        modelling: The flags of the label model.
        prefix: What keeps the files of one question from replacing those of another.
    """

    reading: str = "ANNOTATIONS"
    modelling: str = ""
    gold: str = "GOLD"
    prefix: str = ""

    @property
    def sheet(self) -> str:
        """A name for a new sheet."""
        return f"new_{self.gold}" if self.gold == self.prefix + _SHEET else self.prefix + _SHEET


class NextStep(NamedTuple):
    advice: str
    command: str = ""


def next_steps(
    ruling: Ruling, check: Check, goal: Goal, typed: Invocation, *, num_flagged: int
) -> list[NextStep]:
    steps = _for_verdict(ruling, check, goal, typed)
    if ruling.verdict != USABLE and check.verified and _gold_is_unrelated(check):
        advice = (
            "Check first that each gold label stands beside its own item, and that the expert "
            "answered the same question: the gold matches the crowd little more than by chance."
        )
        steps.insert(0, NextStep(advice))
    if num_flagged and ruling.verdict != NOT_USABLE:
        steps.append(NextStep(f"Read some work of the {count(num_flagged, 'flagged annotator')}."))
    return steps


def _gold_is_unrelated(check: Check) -> bool:
    """Whether the crowd does about as well on the gold when that is moved to other items."""
    predicted, known = check.predicted[check.sampled], check.known[check.sampled]
    moved = check.outcome.mistakes(predicted, np.random.RandomState(0).permutation(known))
    return bool(check.gold_wrong > _AS_BY_CHANCE * moved.sum() >= MIN_GOLD)


def _for_verdict(ruling: Ruling, check: Check, goal: Goal, typed: Invocation) -> list[NextStep]:
    size = min(_SHEET_SIZE, check.num_items)
    sheet = typed.sheet
    sample = f"jaxcrowd sample {typed.reading} --size {size} --out {sheet}"
    aggregate = " ".join(filter(None, ["jaxcrowd aggregate", typed.reading, typed.modelling]))
    gold = typed.gold if ruling.checked else sheet
    accept = (
        f"{aggregate} --gold {gold} --precision {goal.precision:g} --out {typed.prefix}labels.csv"
    )
    ask = f"an expert label {count(size, 'random item')}"
    if size == check.num_items:
        ask = "an expert label every item, as there are so few"
    again = f"make this report again with `--gold {sheet}`"

    if ruling.verdict == NOT_USABLE:
        steps = [
            NextStep(
                "Check that the right columns were read, and that every annotator used the same "
                "names for the classes.",
                f"jaxcrowd inspect {typed.reading}",
            )
        ] * ruling.withheld
        steps.append(NextStep("Clarify the instructions, and try them on a small batch first."))
        if not ruling.checked:
            steps.append(NextStep(f"To settle it, have {ask}, and {again}.", sample))
        elif not ruling.withheld and (accepted := _num_accepted(check, goal)):
            steps.append(NextStep(f"Keep the {count(accepted, 'item')} marked “accepted”.", accept))
        return steps

    if ruling.verdict == USABLE and ruling.checked:
        steps = [
            NextStep(
                "Write the labels.", f"{aggregate} --gold {gold} --out {typed.prefix}labels.csv"
            )
        ]
    elif ruling.verdict == USABLE:
        steps = [
            NextStep(f"To be sure, have {ask}, and {again}.", sample),
            NextStep("Write the labels.", f"{aggregate} --out {typed.prefix}labels.csv"),
        ]
    elif check.drawing is not None:
        steps = [NextStep(f"To be sure, have {ask}, and {again}.", sample)] * bool(
            check.drawing.flaw
        )
        steps += _review(check, goal, typed, accept)
    else:
        advice = "Mark the labels that can be accepted as they are, and review the rest."
        steps = [NextStep(f"Have {ask}.", sample), NextStep(advice, accept)]
    return steps


def _review(check: Check, goal: Goal, typed: Invocation, accept: str) -> list[NextStep]:
    accepted, needed = _num_accepted(check, goal), exact_percent(goal.precision)
    if accepted == check.num_items:
        advice = "Check the most doubtful labels below, and some items of the rarer classes."
        return [NextStep(advice), NextStep("Then write the labels.", accept)]
    if not accepted:
        remedy = check.accept(goal.precision).notice.split(": ", 1)[-1]
        remedy = remedy.replace("jaxcrowd sample", f"jaxcrowd sample {typed.reading}")
        remedy = remedy.replace(
            "--top-up SHEET", f"--top-up {typed.gold} --out {typed.prefix}longer_{_SHEET}"
        )
        return [
            NextStep(f"Nothing can be accepted at {needed} right yet: {remedy}."),
            NextStep("Once that is done, accept what you can, and review the rest.", accept),
        ]
    advice = (
        f"Accept {count(accepted, 'item')}, of which at least {needed} should be right, and review "
        f"the other {check.num_items - accepted:,}. The column “accepted” tells them apart."
    )
    return [NextStep(advice, accept)]


def _num_accepted(check: Check, goal: Goal) -> int:
    """With the gold items, unless they are all that is accepted."""
    accepted = check.accept(goal.precision).accepted & check.answered
    return int(accepted.sum()) if (accepted & ~check.is_known).any() else 0
