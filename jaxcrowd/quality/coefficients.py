"""Observed agreement, Krippendorff's alpha, Fleiss' kappa and Gwet's AC1, overall and by class.

Each is 1 - observed / expected disagreement, on the items with two answers or more. Alpha weighs
an item by its answers, and the others weigh items alike. Subtasks are pooled by adding up both
terms, so that each keeps its own chance agreement. With a distance other than the nominal one,
kappa is the weighted kappa, and AC1 is AC2.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from jaxcrowd.quality.agreement import Distances, Votes, alpha, share
from jaxcrowd.quality.agreement_interval import Coefficient, coefficient
from jaxcrowd.quality.subtasks import DistanceFn, Subtask


class ClassCoefficients(NamedTuple):
    """`[K]`: each class of one subtask against the others."""

    alpha: np.ndarray
    alpha_low: np.ndarray
    alpha_high: np.ndarray
    fleiss_kappa: np.ndarray
    gwet_ac1: np.ndarray


class Coefficients(NamedTuple):
    """The pooled coefficients, and each subtask's own by class.

    Attributes:
        num_items, num_paired: The items that have two answers or more, and their answers.
    """

    agreement: Coefficient
    alpha: Coefficient
    fleiss_kappa: Coefficient
    gwet_ac1: Coefficient
    by_class: list[ClassCoefficients]
    num_items: int
    num_paired: int


class _Terms(NamedTuple):
    """What one coefficient needs. Each field adds up over subtasks.

    Attributes:
        observed, expected: `[I]`, each item's part in the sums; linearised for `expected`.
        most: The most disagreement that the classes' shares allow.
        squares: The sum of `expected` squared, were all items unanimous.
    """

    observed: np.ndarray
    expected: np.ndarray
    most: np.ndarray
    squares: np.ndarray

    def plus(self, other: "_Terms") -> "_Terms":
        return _Terms(*map(np.add, self, other))

    def coefficient(self, num_items: int, level: float) -> Coefficient:
        observed, expected = self.observed.sum(), self.expected.sum()
        residuals = self.observed - share(observed, expected) * self.expected
        # The subtasks of an item may all go wrong together, so they count as one item at most.
        effective = np.minimum(share(expected**2, self.squares), num_items)
        residual = residuals @ residuals * num_items / max(num_items - 1, 1)
        return coefficient(
            observed, expected, most=self.most, residual=residual, num_items=effective, level=level
        )


def coefficients(
    subtasks: Iterable[Subtask], distance_fn: DistanceFn, *, level: float = 0.95
) -> Coefficients:
    """Goes once through the subtasks, in time and memory linear in their answers."""
    pooled: list[_Terms] = []
    by_class, num_paired, paired = [], 0, np.zeros(1, bool)
    for subtask in subtasks:
        distances = Distances.of(distance_fn, subtask.num_classes)
        votes = Votes.of(subtask.item, subtask.label, distances, num_items=subtask.num_items)
        terms = _terms(votes, distances)
        pooled = list(map(_Terms.plus, pooled, terms)) if pooled else terms
        by_class.append(_by_class(votes, distances, level))
        num_paired, paired = num_paired + int(votes.size.sum()), paired | (votes.size > 0)
    num_items = int(np.count_nonzero(paired))
    agreement, alpha, kappa, ac1 = (terms.coefficient(num_items, level) for terms in pooled)
    return Coefficients(agreement, alpha, kappa, ac1, by_class, num_items, num_paired)


def _terms(votes: Votes, distances: Distances) -> list[_Terms]:
    """For observed agreement, alpha, kappa and AC1."""
    each = (votes.size > 0).astype(float)
    num_items, num_answers = each.sum(), votes.size.sum()
    by_answer = _chance_terms(votes, distances, votes.size)
    # Alpha draws its two answers without replacement.
    unbiased = num_answers / max(num_answers - 1, 1)
    by_answer = by_answer._replace(
        expected=by_answer.expected * unbiased, squares=by_answer.squares * unbiased**2
    )
    by_item = nominal = _chance_terms(votes, distances, each)
    if distances.matrix is not None:
        nominal = _chance_terms(votes, Distances(distances.num_classes), each)
    plain = _Terms(by_item.observed, each, num_items, num_items)
    expected = each - distances.gwet_factor * nominal.expected
    gwet = _Terms(by_item.observed, expected, num_items, expected.sum() ** 2 / max(num_items, 1))
    return [plain, by_answer, by_item, gwet]


def _chance_terms(votes: Votes, distances: Distances, weight: np.ndarray) -> _Terms:
    """Chance is two answers drawn from the classes' shares, where items count by `weight [I]`."""
    num_items, total = len(weight), weight.sum()
    of_answer = (weight / np.maximum(votes.size, 1))[votes.item]
    mass = votes.number * of_answer
    shares = np.bincount(votes.label, mass, distances.num_classes) / max(total, 1)
    to_others = distances.to_all(shares)
    chance = shares @ to_others
    slope = 2 * to_others - chance
    # Each disagreeing pair holds an answer outside the commonest class. With other distances, a
    # correlation of -1 is the limit.
    most = total * min(1, 2 * to_others.min() if distances.matrix is None else 2 * chance)
    return _Terms(
        np.bincount(votes.item, votes.observed * of_answer, num_items),
        np.bincount(votes.item, mass * slope[votes.label], num_items),
        most,
        weight @ weight * (shares @ slope**2),
    )


def _by_class(votes: Votes, distances: Distances, level: float) -> ClassCoefficients:
    size, num_items = votes.size[votes.item], max(votes.num_items, 1)

    def mean(values: np.ndarray) -> np.ndarray:
        return np.bincount(votes.label, values / size, distances.num_classes) / num_items

    shares = mean(votes.number)
    kappa = alpha(mean(votes.observed), shares * distances.to_all(shares))
    split = 2 * mean(votes.number * (size - votes.number) / (size - 1))
    # A class that nobody gave would have an AC1 of 1.
    ac1 = np.where(np.isnan(kappa), np.nan, alpha(split, 1 - 2 * shares * (1 - shares)))
    return ClassCoefficients(*_class_alpha(votes, distances, level), kappa, ac1)


def _class_alpha(votes: Votes, distances: Distances, level: float) -> Coefficient:
    def total(values: np.ndarray) -> np.ndarray:
        return np.bincount(votes.label, values, distances.num_classes).astype(float)

    size, num_answers = votes.size[votes.item], max(votes.size.sum(), 2)
    num_items, size_squares = votes.num_items, votes.size @ votes.size
    shares = total(votes.number) / num_answers
    to_others, unbiased = distances.to_all(shares), num_answers / (num_answers - 1)
    observed, expected = total(votes.observed), num_answers * shares * to_others * unbiased
    ratio = share(observed, expected)

    # Each item's linearised part in `expected`.
    own, apart = shares[votes.label], to_others[votes.label]
    part = unbiased * (votes.number * apart + own * (votes.distance - size * apart))
    residual = total((votes.observed - ratio[votes.label] * part) ** 2)
    # Items without the class have the rest of `expected`, each by its number of answers.
    rest = np.nan_to_num(share(expected - total(part), num_answers - total(size)))
    residual += (ratio * rest) ** 2 * (size_squares - total(size**2))
    residual *= num_items / max(num_items - 1, 1)

    # Kish's effective size for unanimous items: all of them at a share of a half, and for a rare
    # class those that have it.
    spread = shares * (1 - shares)
    effective = num_answers**2 / max(size_squares, 1) * spread / (1 - 3 * spread)
    most = num_answers * np.minimum(shares, 1 - shares)
    if distances.matrix is not None:
        most = 2 * expected
    return coefficient(
        observed, expected, most=most, residual=residual, num_items=effective, level=level
    )
