"""The figures of `estimate` as arrays: means over groups of items, and their differences."""

import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from jaxcrowd.inference import design, population
from jaxcrowd.inference.population import Interval, Posterior, Side
from jaxcrowd.kinds.checking import Check

# Without gold: real crowds' residuals have about this many times the variance that was expected.
_OVERCONFIDENCE = 2.0
# In a group's variance, that of the whole sample counts for this many items.
_POOLED_WORTH = 10


class Figure(NamedTuple):
    """An `interval` of `[V]` arrays, and what it rests on."""

    interval: Interval
    num_items: int
    num_gold: int
    verified: bool


def members(found: Check, code: np.ndarray) -> list[np.ndarray]:
    """The answered items of each group."""
    items = np.flatnonzero(found.answered)
    ends = np.bincount(code[items], minlength=code.max() + 1).cumsum()
    return np.split(items[np.argsort(code[items], kind="stable")], ends[:-1])


def group_means(found: Check, groups: Sequence[np.ndarray], level: float) -> list[Figure]:
    """The whole job's figure, then that of each of `groups`, which may be none or all of it."""
    parts = [found.population.mean(g) if _is_checked(found, g) else None for g in groups]
    everything, whole = np.flatnonzero(found.answered), None
    if found.drawing is not None and (all(parts) or not found.drawing.is_stratified):
        whole = found.population.mean(everything)
    pairs = zip([everything, *groups], [whole, *parts], strict=True)
    return [_figure(found, items, posterior, level) for items, posterior in pairs]


def _is_checked(found: Check, items: np.ndarray) -> bool:
    return found.verified and bool(found.sampled[items].any() or found.is_known[items].all())


def _figure(found: Check, items: np.ndarray, posterior: Posterior | None, level: float) -> Figure:
    if posterior is None:
        estimate, bias = _unverified(found, items)
        # No narrower than a plain count's interval, or a model that is sure would have none.
        noise = found.outcome.sampling_error(found.predicted[items].astype(float))
        margin = np.hypot(bias, design.normal_quantile(level) * noise)
        interval = Interval(*np.clip([estimate, estimate - margin, estimate + margin], 0, 1))
    else:
        interval = posterior.interval(level)
    if found.outcome.adds_up:  # Cutting an estimate back to what is possible can spoil the sum.
        estimate = interval.estimate / np.sum(interval.estimate)
        ends = np.minimum(interval.low, estimate), np.maximum(interval.high, estimate)
        interval = Interval(estimate, *ends)
    return Figure(interval, len(items), int(found.sampled[items].sum()), posterior is not None)


def _unverified(found: Check, items: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The model's mean, and how far it is off if all the errors that it expects fall one way."""
    predicted = found.predicted[items].astype(float)
    return predicted.mean(0), found.outcome.expected_error(predicted).mean(0)


def group_differences(
    found: Check, groups: Sequence[np.ndarray], prompt: np.ndarray | None, level: float
) -> Iterator[tuple[int, int, bool, Figure]]:
    """For each pair of groups: their places, whether they are paired, and their difference.

    Groups that share most of the smaller one's prompts are compared on those alone.
    """
    units, whole_sides = found.units, {}

    def side(place: int, items: np.ndarray, paired: bool) -> Side:
        together = prompt if paired and prompt is not None else units
        if len(items) < len(groups[place]):
            return found.population.side(items, together)
        if (place, paired) not in whole_sides:
            whole_sides[place, paired] = found.population.side(items, together)
        return whole_sides[place, paired]

    for a, b in itertools.combinations(range(len(groups)), 2):
        both, paired = [groups[a], groups[b]], False
        if prompt is not None:
            shared = np.intersect1d(prompt[groups[a]], prompt[groups[b]])
            on_shared = [items[np.isin(prompt[items], shared)] for items in both]
            if paired := 2 * min(map(len, on_shared)) >= min(map(len, both)):
                both = on_shared
        if verified := all(_is_checked(found, items) for items in both):
            sides = side(a, both[0], paired), side(b, both[1], paired)
            interval = population.difference(*sides, span=1).interval(level)
        else:
            together = prompt if paired and prompt is not None else units
            interval = _unverified_difference(found, both, together, level)
        items = np.concatenate(both)
        yield a, b, paired, Figure(interval, len(items), int(found.sampled[items].sum()), verified)


def _unverified_difference(
    found: Check, both: Sequence[np.ndarray], prompt: np.ndarray, level: float
) -> Interval:
    (first, first_bias), (second, second_bias) = (_unverified(found, items) for items in both)
    influences = (population.influence(found.predicted[items], prompt[items]) for items in both)
    noise = population.prompt_error(*influences)
    # One more item in each group could go either way.
    noise = np.hypot(noise, np.linalg.norm([1 / len(items) for items in both]))
    margin = np.hypot(np.hypot(first_bias, second_bias), design.normal_quantile(level) * noise)
    return Interval(*np.clip(first - second + np.array([0, -1, 1])[:, None] * margin, -1, 1))


def checks_for(
    found: Check, groups: Sequence[np.ndarray], margin: float, level: float
) -> np.ndarray:
    """For each group, the size of a proportional sample that gives its means about this margin."""
    items = np.flatnonzero(found.answered)
    if found.verified:
        pooled = _POOLED_WORTH * found.population.residuals(items).var(0)
        own = (found.population.residuals(each) for each in groups)
        variance = np.array([((r**2).sum(0) + pooled) / (len(r) + _POOLED_WORTH) for r in own])
    else:
        rows = [found.predicted[each].astype(float) for each in groups]
        mean = np.array([each.mean(0) for each in rows])
        expected = np.array([found.outcome.expected_variance(each).mean(0) for each in rows])
        variance = np.minimum(_OVERCONFIDENCE * expected, mean * (1 - mean))
    sizes = np.array([len(each) for each in groups])
    needed = design.size_for(margin / found.outcome.unit, variance.max(1), sizes, level)
    return np.ceil(needed * len(items) / sizes).astype(int)
