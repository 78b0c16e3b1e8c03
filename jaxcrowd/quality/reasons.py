"""The numbers behind each verdict, in a sentence."""

import numpy as np

from jaxcrowd.quality.records import Records
from jaxcrowd.quality.verdicts import MIN_ANSWERS, Ground, Rulings

UNNAMED = "The input does not say who answered, so this is a stand-in and no person."
WITHHELD = "The annotators agree no more than by chance, so there is no consensus to judge by."

_SCORE = "{noun} is {value:.0%} ({low:.0%} to {high:.0%})"
_GOLD = "{gold:.0%} on {gold_answers}"
_GUESSING = "guessing would get {chance:.0%}"
_TYPICAL = "the typical {typical:.0%}"
_SENTENCES = {
    Ground.BELOW_CHANCE: f"{_SCORE}, less than guessing gets on their items: are classes swapped?",
    Ground.SWAPS: (
        f"{_SCORE}. In {{swapped:,.0f}} answers they give two classes for each other; their "
        "confusion matrix shows which. A word with them may mend it."
    ),
    Ground.IGNORES_ITEMS: f"The answers do not follow the items. {_SCORE}, and {_GUESSING}.",
    Ground.COPIES: "The {size:,} annotators of group {group} share their answers and mistakes.",
    Ground.FEW_ANSWERS: f"Answers that can be checked: {{checked}} of the {MIN_ANSWERS} needed.",
    Ground.NO_SCORE: "There was nothing to find in their {checked:,} checked answers.",
    Ground.GOLD_DISAGREES: (
        f"{_SCORE} against the other annotators, but {_GOLD}. More gold would settle it."
    ),
    Ground.FAR_BELOW: f"{_SCORE}, far below {_TYPICAL}.",
    Ground.FAR_BELOW_ON_GOLD: f"{{noun}} is {_GOLD}, far below the typical {{typical_gold:.0%}}.",
    Ground.BELOW: f"{_SCORE}, below {_TYPICAL}.",
    Ground.BELOW_ON_GOLD: (
        f"{{noun}} is only {_GOLD}, where the typical annotator has {{typical_gold:.0%}}."
    ),
    Ground.LEANS_TO_ONE_CLASS: (
        f"Gives or meets mostly one class, so no spam score applies. {_SCORE}, and {_GUESSING}."
    ),
    Ground.SCORE_DISAGREES: (
        f"{_SCORE}, but the spam score, which leaves their own answers out of the consensus, is "
        "{spam:.2f}. More gold would settle it."
    ),
    Ground.MEETS_ONE_CLASS: (
        "Too few of their items ({minority:.0f}) are outside one class to tell skill from habit. "
        "More varied items would settle it."
    ),
    Ground.MOSTLY_GUESSES: f"The spam score is {{spam:.2f}}. {_SCORE}, and {_GUESSING}.",
    Ground.UNDER_HALF: f"{_SCORE}, which is under half.",
    Ground.MAY_BE_UNDER_HALF: f"{_SCORE}, which may be under half. More gold would settle it.",
    Ground.MAY_GUESS: (
        f"{_SCORE}, {_GUESSING}, and the spam score is {{spam:.2f}}. More gold would settle it."
    ),
    Ground.MAY_BE_FAR_BELOW: (
        f"{_SCORE}, which may be far below {_TYPICAL}. More gold would settle it."
    ),
    Ground.GOLD_DOUBTS: f"{_SCORE}, but only {_GOLD}. More gold would settle it.",
}
# For an accusation beside a score, or a gold score, that looks good.
_HABIT = " They miss {missed:,.0f} of the {minority:,.0f} labels outside the commonest class."
_GOLD_LUCK = f" Guessing could get their {_GOLD}."


def reasons(record: Records, rulings: Rulings, group: np.ndarray, noun: str) -> list[str | None]:
    """`[M]`, None where the verdict is ok. `noun` names the score."""
    rows = np.flatnonzero(rulings.ground != Ground.NONE)
    figures = {
        **record.score._asdict(),
        "ground": rulings.ground,
        "spam": rulings.spam_score,
        "checked": record.checked,
        "minority": record.minority,
        "swapped": record.swapped,
        "missed": record.minority_missed,
        "gold": record.gold_score.value,
        "num_gold": record.gold_answers,
        "group": group + 1,
        "size": np.bincount(group + 1)[group + 1],
    }
    crowd = {
        "noun": noun,
        "typical": rulings.typical,
        "typical_gold": rulings.typical_on_gold,
    }
    accused = (Ground.BELOW_CHANCE, Ground.IGNORES_ITEMS, Ground.FAR_BELOW)
    sentences: list[str | None] = [None] * len(group)
    columns = (column[rows].tolist() for column in figures.values())
    for number, *values in zip(rows.tolist(), *columns, strict=True):
        row = dict(zip(figures, values, strict=True))
        sentence = _SENTENCES[row["ground"]]
        if row["ground"] in accused:
            sentence += _HABIT * (row["value"] >= rulings.good_line)
            sentence += _GOLD_LUCK * (row["gold"] >= rulings.good_line)
        gold_answers = f"{row['num_gold']:,} gold answer{'s' * (row['num_gold'] != 1)}"
        sentences[number] = sentence.format(gold_answers=gold_answers, **row, **crowd)
    return sentences
