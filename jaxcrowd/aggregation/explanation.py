"""What `auto` did, and when not to trust it, in words."""

from typing import NamedTuple

import numpy as np

from jaxcrowd.aggregation.average import Average
from jaxcrowd.aggregation.teaching import TYPICAL
from jaxcrowd.constants import Constants
from jaxcrowd.inference.gold_sample import Sampling

# When to warn. These change no probability.
_NEAR_CHANCE = 0.1  # Kappa.
_WIDELY = 0.1  # The share of labels on which two models, drawn by weight, differ.
_SETTLE = "gold labels for about 100 items drawn at random (--gold) would settle it"
_RECORDS_ONLY = (
    "count in each annotator's record, but neither choose a model nor set the confidence"
)
# What is unusual about the gold items, and what they teach.
_NOT_RANDOM = {
    Sampling.CORRECTIONS: (
        "they have too many of the vote's mistakes, as corrections and doubtful items do",
        "fix their own labels, and teach nothing else",
    ),
    Sampling.ONE_CLASS: ("all have one class", _RECORDS_ONLY),
    Sampling.BY_ANSWERS: ("their answers differ in labels or in agreement", _RECORDS_ONLY),
    Sampling.BY_CLASS: (
        "their classes have other shares than the job's",
        "were weighted to an estimate of the job's shares",
    ),
    Sampling.BY_SIZE: (
        "they have more answers than other items, or fewer",
        "reweight the models and the annotators, but cannot raise the confidence",
    ),
}


class Facts(NamedTuple):
    """What there is to tell.

    Attributes:
        probabilities: `[I, K]`, the result.
        group: `[M]`, the group of copiers or -1.
        sizes, gold: `[I]`, the number of answers that count, and the known class or -1.
        sampling: The `Sampling` of this batch's gold, if it has any to learn from.
        taught: Whether gold, of this batch or an earlier one, corrected the average.
        has_features: Whether features count as evidence.
    """

    fit: Average
    probabilities: np.ndarray
    group: np.ndarray
    sizes: np.ndarray
    gold: np.ndarray
    sampling: int | None
    taught: bool
    has_features: bool


def description(facts: Facts) -> str:
    fit, group = facts.fit, facts.group
    vote, equal, local, matrices = fit.weights.tolist()
    notes = [
        f"auto averaged the vote (weight {vote:.0%}), an accuracy for each annotator "
        f"({equal + local:.0%}) and confusion matrices ({matrices:.0%})."
    ]
    if "matrix_counts" not in fit.statistics:
        notes.append("Confusion matrices would be too large.")
    if not fit.statistics["given"].any():
        notes = ["auto kept every answer: nothing checks them, so their confidence is assumed."]
    if num_groups := group.max(initial=-1) + 1:
        groups = "1 group" if num_groups == 1 else f"{num_groups:,} groups"
        notes.append(
            f"{np.sum(group >= 0):,} annotators in {groups} copy one another or share their "
            "errors; a group counts once an item."
        )
    if fit.correlation >= 0.005:
        notes.append(
            f"Errors tend to fall on the same items (correlation {fit.correlation:.2f}), so the "
            "probabilities were softened."
        )
    if facts.taught:
        notes.append("Gold reweighted the models and the annotators, and set the confidence.")
    return " ".join(notes)


def warnings(facts: Facts, constants: Constants) -> tuple[str, ...]:
    """Sentences without their full stop. Each says what would settle the doubt."""
    fit, found = facts.fit, []
    num_gold = np.count_nonzero((facts.gold >= 0) & (facts.sizes > 0))
    free = np.flatnonzero((facts.gold < 0) & (facts.sizes > 0))
    if not len(free):
        return ()
    # A few random items often have one class.
    by_chance = facts.sampling == Sampling.ONE_CLASS and num_gold < constants.crowd_prior
    if facts.sampling in _NOT_RANDOM and not by_chance:
        unusual, use = _NOT_RANDOM[Sampling(facts.sampling)]
        found.append(
            f"the {num_gold:,} gold items do not look like a random sample: {unusual}. They {use}; "
            "gold for items drawn at random would teach more"
        )
    if near_chance(facts, free):
        remedy = "" if facts.taught else f"; if a few annotators are right, {_SETTLE}"
        found.append(
            "annotators agree about as often as chance would have it, so the labels are little "
            "better than guesses. Check that the right columns were read and that the task is "
            f"clear{remedy}"
        )
    elif not facts.taught and (share := disputed(fit, free)) > _WIDELY:
        found.append(
            f"models that fit these answers about equally differ on {share:.0%} of the labels, "
            f"whose confidence is lowered; {_SETTLE}"
        )
    elif facts.sampling in TYPICAL and (share := overturned(facts, free)) > _WIDELY:
        found.append(
            f"the gold overturned {share:.0%} of the other items' labels. That is right if the "
            "gold items were drawn at random, and wrong if they were picked as mistakes"
        )
    return tuple(found)


def near_chance(facts: Facts, items: np.ndarray) -> bool:
    """Low agreement that nothing makes up for, as a few experts, gold or features would."""
    if facts.fit.kappa >= _NEAR_CHANCE or facts.probabilities.shape[1] < 2:
        return False
    if not facts.taught and not facts.has_features and facts.fit.weights[0] > 0.5:
        return True
    chance = 1 / facts.probabilities.shape[1]
    skill = (facts.probabilities[items].max(1).mean() - chance) / (1 - chance)
    return bool(skill**2 < _NEAR_CHANCE)


def overturned(facts: Facts, items: np.ndarray) -> float:
    """The share of `items` whose label was at most half as likely as another before the gold."""
    label = facts.probabilities[items].argmax(1)
    average, vote = (
        float(np.mean(2 * before[items, label] <= before[items].max(1)))
        for before in (facts.fit.probabilities, facts.fit.members[0])
    )
    # The average has seen the gold where that turned an inverted crowd.
    return vote if vote > 0.5 else average * (not facts.has_features)


def disputed(fit: Average, items: np.ndarray) -> float:
    """The chance that two different models, drawn by weight, give one of `items` different labels.

    It is scaled down as one model takes all the weight. A tie within a model is no dispute.
    """
    each = fit.members[:, items]
    top = each >= each.max(2, keepdims=True) - 1e-5
    differ = [[np.mean(~(first & second).any(1)) for second in top] for first in top]
    return float(fit.weights @ np.array(differ) @ fit.weights) * len(top) / (len(top) - 1)
