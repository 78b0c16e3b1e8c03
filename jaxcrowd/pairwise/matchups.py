"""Answers that err together: those of near-copies, and those on one matchup."""

from typing import NamedTuple, Self

import numpy as np

from jaxcrowd.aggregation.copiers import find_copiers
from jaxcrowd.annotations import Annotations
from jaxcrowd.dependence.groups import Groups
from jaxcrowd.numerics.codes import renumbered
from jaxcrowd.pairwise.counts import PairCounts, signatures

_DOUBT = 5.0  # So many pairs of independent answers are added to those that measure a correlation.


def find_copies(
    answers: PairCounts, matchup: np.ndarray, num_items: int, num_annotators: int
) -> Groups:
    """The near-copies, with each matchup as an item whose classes are a loss, a tie and a win.

    An annotator's answers on one matchup, such as in both orders, are taken together.
    """
    nobody = Groups.of(np.full(num_annotators, -1))
    if num_annotators < 2 or np.bincount(matchup).max(initial=0) < 2:
        return nobody
    seats, seat = np.unique(matchup * num_annotators + answers.annotator, return_inverse=True)
    met, who = np.divmod(seats, num_annotators)
    shared = np.bincount(met)[met] > 1
    if not shared.any():
        return nobody
    order = np.argsort(np.argsort(signatures(answers, num_items), kind="stable"))
    facing = np.where(order[answers.left] < order[answers.right], 1, -1)
    label = 1 + np.sign(np.bincount(seat, facing * (answers.outcome - 0.5)))
    item = renumbered(met[shared])[1]
    columns = np.stack([item, who[shared], label[shared]]).astype(np.int32)
    found = find_copiers(
        Annotations(columns[0], columns[1], columns[2], int(item.max()) + 1, num_annotators, 3)
    )
    return Groups(found.group, found.standing)


class SharedMatchups(NamedTuple):
    """`[N]` each.

    Attributes:
        matchup: As in `Comparisons`.
        voice: A code that only the answers of near-copies on one matchup have in common.
        weight: The answer's, split among the near-copies who answered.
        others: The weight of the other voices on its matchup.
    """

    matchup: np.ndarray
    voice: np.ndarray
    weight: np.ndarray
    others: np.ndarray

    @classmethod
    def of(cls, answers: PairCounts, matchup: np.ndarray, groups: Groups) -> Self:
        voice, weight = np.arange(len(matchup)), answers.weight.copy()
        rows, size = np.flatnonzero(groups.group[answers.annotator] >= 0), len(groups.group)
        if len(rows):
            who = answers.annotator[rows]
            seat = np.unique(matchup[rows] * size + groups.group[who], return_inverse=True)[1]
            weight[rows] /= np.bincount(renumbered(seat * size + who)[0] // size)[seat]
            voice[rows] = len(voice) + seat
        others = np.bincount(matchup, weight)[matchup] - np.bincount(voice, weight)[voice]
        return cls(matchup, voice, weight, np.maximum(others, 0))

    def counted(self, correlation: float) -> np.ndarray:
        """`[N]`: the weights, divided by their matchup's design effect."""
        return self.weight / (1 + correlation * self.others)

    def correlation(
        self, pull: np.ndarray, information: np.ndarray, doubt: np.ndarray, current: float
    ) -> float:
        """How alike two answers on one matchup err, from 0 to 1.

        The scores have absorbed a part of each matchup's error, its leverage, which is put back.

        Args:
            pull: `[N]`, each answer's gradient in its matchup's gap of scores, all facing one way.
            information: `[N]`, the variance of that gradient under the model.
            doubt: `[N]`, the variance of the gap, without a prior.
            current: The correlation that the scores were fitted with.
        """

        def crossed(values: np.ndarray) -> np.ndarray:
            """For each matchup, the sum of products over pairs of different voices."""
            values = self.weight * values
            own = values * np.bincount(self.voice, values)[self.voice]
            return np.bincount(self.matchup, values) ** 2 - np.bincount(self.matchup, own)

        total = np.bincount(self.matchup, self.weight * information)
        possible = np.maximum(crossed(np.sqrt(information)), 0)
        leverage = np.minimum(
            np.bincount(self.matchup, self.counted(current) * information * doubt), 1
        )
        error = np.bincount(self.matchup, self.weight * pull)
        absorbed = leverage * error**2 * possible / (possible + total + 1e-300)
        # Or the largest matchups alone would decide. One that sets its own gap shows no error.
        say = (1 - leverage) / np.maximum(np.bincount(self.matchup, self.weight), 1)
        seen = say @ ((1 - leverage) * crossed(pull) + absorbed)
        most = say @ ((1 - leverage) * possible) + _DOUBT * information.mean()
        return float(np.clip(seen / (most + 1e-300), 0, 1))
