"""Means over the job's own items, or some of them, from predictions and a sample of gold."""

from typing import Any, NamedTuple, Self

import jax
import numpy as np

from jaxcrowd.inference import means
from jaxcrowd.numerics.padding import bucket, pad_rows

_power_tuning, _resampled_means = jax.jit(means.power_tuning), jax.jit(means.resampled_means)


class Interval(NamedTuple):
    """Numbers, or arrays of one shape."""

    estimate: Any
    low: Any
    high: Any


class Posterior(NamedTuple):
    """An `estimate [V]`, draws `[R, V]` of its error, and the `bounds [2, V]` of the possible."""

    estimate: np.ndarray
    errors: np.ndarray
    bounds: np.ndarray

    def interval(self, level: float) -> Interval:
        low, high = np.quantile(self.errors, [(1 - level) / 2, (1 + level) / 2], axis=0)
        ends = self.estimate + np.array([0 * low, np.minimum(low, 0), np.maximum(high, 0)])
        # An estimate that was cut back to a bound keeps its room on the other side.
        excess = self.estimate - np.clip(self.estimate, *self.bounds)
        ends[1], ends[2] = ends[1] - np.maximum(excess, 0), ends[2] - np.minimum(excess, 0)
        return Interval(*np.clip(ends, *self.bounds))


class Influence(NamedTuple):
    """How far each of the rising `prompts [P]` moves a mean: `sums [P, V]`."""

    prompts: np.ndarray
    sums: np.ndarray


class Side(NamedTuple):
    """A group's `estimate [V]`, draws `[R, V]` of its error, and its `influence`."""

    estimate: np.ndarray
    errors: np.ndarray
    influence: Influence


def influence(values: np.ndarray, prompt: np.ndarray) -> Influence:
    """On the mean of `values [n, V]`."""
    distinct, slot = np.unique(prompt, return_inverse=True)
    sums = np.zeros((len(distinct), values.shape[1]))
    np.add.at(sums, slot, (values - values.mean(0)) / len(values))
    return Influence(distinct, sums)


def prompt_error(first: Influence, second: Influence) -> np.ndarray:
    """`[V]`: the standard error that the choice of prompts gives a difference."""
    _, a, b = np.intersect1d(first.prompts, second.prompts, True, return_indices=True)
    squares = (first.sums**2).sum(0) + (second.sums**2).sum(0)
    return np.sqrt(np.maximum(squares - 2 * (first.sums[a] * second.sums[b]).sum(0), 0))


def difference(first: Side, second: Side, *, span: float) -> Posterior:
    """The first mean minus the second, on more prompts like theirs. Values lie within `span`."""
    luck = np.random.RandomState(0).randn(len(first.errors), 1)
    luck = luck * prompt_error(first.influence, second.influence)
    errors, bounds = first.errors - second.errors + luck, np.array([[-span], [span]])
    return Posterior(first.estimate - second.estimate, errors, bounds)


class Population(NamedTuple):
    """The items, of which some are a random sample with known values.

    Attributes:
        predicted: `[I, V]`. A sampled item's row has not seen its own gold.
        known: `[I, V]`, where `is_known [I]`.
        weights: `[I]`, the inverse of a sampled item's chance, and 0 for the others.
        units: `[I]`, what each item was sampled with; its own number if it was drawn alone.
        scale: The least and the greatest value that an item can have.
        tuning: The intercepts and the slope that `tuned` has found for `predicted`.
    """

    predicted: np.ndarray
    known: np.ndarray
    is_known: np.ndarray
    weights: np.ndarray
    units: np.ndarray
    scale: tuple[float, float]
    tuning: tuple[np.ndarray | float, float] = (0.0, 1.0)

    def tuned(self) -> Self:
        rows = np.flatnonzero(self.weights)
        parts = (
            self.predicted[rows],
            self.known[rows],
            self.weights[rows] / self.weights[rows].mean(),
        )
        intercepts, slope = _power_tuning(*map(_padded, parts))
        return self._replace(tuning=(np.asarray(intercepts, float), float(slope)))

    def fitted(self, items: np.ndarray) -> np.ndarray:
        return self.tuning[0] + self.tuning[1] * self.predicted[items].astype(float)

    def residuals(self, items: np.ndarray) -> np.ndarray:
        """Those of the sampled ones among `items`."""
        rows = items[self.weights[items] > 0]
        return self.known[rows] - self.fitted(rows)

    def worth(self, items: np.ndarray) -> np.ndarray:
        """What the sampled ones count for: in proportion to the unchecked items they stand for.

        The sum is the effective size of the sample (Kish), so with equal chances each counts for 1.
        """
        others = np.maximum(self.weights[items[self.weights[items] > 0]] - 1, 1e-6)
        return others * others.sum() / (others @ others) if len(others) else others

    def mean(self, items: np.ndarray, *, is_uniform: bool = False) -> Posterior:
        """The mean over these very items, so only the unchecked ones are in doubt."""
        estimate, correction, bounds = self._point(items)
        draws = self.residual_draws(items, self.units, is_uniform=is_uniform)
        unchecked, sampled = np.sum(~self.is_known[items]), self.worth(items).sum()
        # The finite-population correction.
        spread = np.sqrt(unchecked * (unchecked + sampled)) / len(items)
        return Posterior(estimate, spread * (draws - correction), bounds)

    def side(self, items: np.ndarray, prompt: np.ndarray) -> Side:
        """These items as one side of a difference. Those of one `prompt [I]` go together."""
        estimate, correction, bounds = self._point(items)
        errors = self.residual_draws(items, prompt) - correction
        return Side(
            np.clip(estimate, *bounds), errors, influence(self.fitted(items), prompt[items])
        )

    def _point(self, items: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The estimate, the mean residual in it, and the bounds that the known items set."""
        rest, worth = items[~self.is_known[items]], self.worth(items)
        total = self.known[items[self.is_known[items]]].sum(0, dtype=float)
        bounds = (total + len(rest) * np.array(self.scale)[:, None]) / len(items)
        # The 1 keeps a group with very little gold near its predictions.
        correction = worth @ self.residuals(items) / (worth.sum() + 1)
        estimate = (total + self.fitted(rest).sum(0) + len(rest) * correction) / len(items)
        return estimate, correction, bounds

    def residual_draws(
        self, items: np.ndarray, units: np.ndarray, *, is_uniform: bool = False
    ) -> np.ndarray:
        """`[R, V]`: the mean residual of items like these."""
        fitted = np.clip(self.fitted(items), *self.scale)
        # The residual of an item at either end of the scale. Its size is weighted by itself,
        # since such a mistake can only happen where the prediction is far from that end.
        gaps = (end - fitted for end in self.scale)
        extremes = [(gap**2).sum(0) / np.where(gap.any(0), gap.sum(0), 1) for gap in gaps]
        rows, key = items[self.weights[items] > 0], jax.random.key(0)
        arrays = (
            _padded(self.residuals(items)),
            _padded(units[rows], -1),
            np.array(extremes, np.float32),
        )
        own_key = jax.random.key(int(items[0]) + 1)
        # Items that were drawn together err together, and a few clusters seldom show how much.
        num_clusters = min(len(np.unique(each[rows])) for each in (units, self.units))
        prior_size = (max(len(rows), 1) / max(num_clusters, 1) + 1) / 2
        worth = _padded(self.worth(items))
        draws = _resampled_means(key, *arrays, own_key, is_uniform, prior_size, worth)
        return np.asarray(draws, float)


def _padded(rows: np.ndarray, fill: int = 0) -> np.ndarray:
    typed = rows.astype(np.float32 if rows.dtype.kind in "fb" else np.int32)
    return pad_rows(typed, bucket(max(len(rows), means.CHUNK)), fill)
