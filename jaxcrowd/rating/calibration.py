"""What gold teaches: a Bayesian regression of the gold on the crowd's scores.

It averages over hypotheses, by their evidence: that the crowd is right, that it is shifted, or
that it is on another scale or reversed; that the scale bends, and that some annotators deserve
more weight; and that the errors are larger than the crowd knows. A little gold leaves most of the
weight on the first. Everything is in closed form, each item's leave-one-out prediction too.
"""

import itertools
from typing import NamedTuple

import numpy as np

from jaxcrowd.rating.scores import Scores

# The error's variance, as a multiple of the crowd's own plus a squared share of the scores' sd;
# and the prior probability of each.
_ERRORS = (
    (1.0, 0.0, 0.84),
    *((factor, 0.0, 0.02) for factor in (0.5, 2.0)),
    *((1.0, share, 0.015) for share in (0.15, 0.25, 0.4, 0.6, 0.9, 1.4)),
    *((0.2, share, 0.005) for share in (0.15, 0.25, 0.4, 0.6, 0.9, 1.4)),
)
# The prior sds of the two bends and of the overshoot; and of each annotator's two terms. The last
# of each is its probability.
_BENDS = ((0.0, 0.0, 0.6), (0.3, 0.0, 0.2), (0.3, 0.3, 0.2))
_OWN = ((0.0, 0.97), (0.1, 0.025), (0.4, 0.005))
_MAX_ANNOTATORS = 60  # Those with the most answers on gold items get terms of their own.
_SHARED = 5  # Terms: 1, the score, two bends and the overshoot.


class Predictors(NamedTuple):
    """The crowd's view of `I` items, by their `N` counted answers.

    Attributes:
        score: `[I]`, centred and scaled to about unit variance; `variance [I]` is its error's.
        overshoot: `[I]`, how far past an end of the scale the answers put the item.
        terms: `[N, 2]`, an answer's share in its item, and its residual.
    """

    score: np.ndarray
    variance: np.ndarray
    overshoot: np.ndarray
    item: np.ndarray
    annotator: np.ndarray
    terms: np.ndarray


class GoldCalibration(NamedTuple):
    """Gold is normal around a weighted sum of `Predictors`.

    Attributes:
        weights: `[5]`, of the shared terms, and `covariance [5, 5]`, their doubt.
        corrections: `[M, 2]`, the weights of each annotator's terms.
        error: `[2]`, the factor on the crowd's own variance, and a variance to add.
    """

    weights: np.ndarray
    covariance: np.ndarray
    corrections: np.ndarray
    error: np.ndarray

    @property
    def slope(self) -> float:
        """The mean rise of the gold for one of the score, between -1 and 1."""
        return float(self.weights[1] + np.tanh(1.5) * self.weights[3])

    def predict(self, crowd: Predictors) -> Scores:
        shared = _shared(crowd.score, crowd.overshoot)
        own = np.sum(crowd.terms * self.corrections[crowd.annotator], axis=1)
        mean = shared @ self.weights + np.bincount(crowd.item, own, len(shared))
        doubt = np.sum(shared @ self.covariance * shared, axis=1).clip(0)
        return Scores(mean, np.sqrt(doubt + self.error[0] * crowd.variance + self.error[1]))


class _Fit(NamedTuple):
    """One hypothesis. The gold is `gain * before + shift + design @ root @ weights`."""

    log_evidence: float
    gain: float
    shift: float
    error: np.ndarray
    root: np.ndarray
    weights: np.ndarray
    covariance: np.ndarray


def calibrate(
    before: GoldCalibration, crowd: Predictors, gold: np.ndarray, *, is_narrow: bool = False
) -> tuple[GoldCalibration, Scores]:
    """`before`, taught by `gold [I]`; and `[G]` each gold item's prediction from the others.

    Gold that `is_narrow` covers too little of the scale to show its slope or its shape.
    """
    known = np.flatnonzero(~np.isnan(gold))
    design, taught = _design(crowd, known, len(before.corrections))
    design[:, 1:] *= not is_narrow
    base = np.asarray(before.predict(crowd).score)[known]
    target, variance = gold[known], crowd.variance[known]
    fits = _hypotheses(before, design, base, target, variance, is_narrow)
    best = max(fit.log_evidence for fit in fits)
    # Leaving out one of many gold values does not revive a hypothesis this far behind.
    fits = [fit for fit in fits if len(known) <= 30 or fit.log_evidence > best - 15]
    share = _softmax(np.array([fit.log_evidence for fit in fits]))

    start = np.append(before.weights, np.zeros(design.shape[1] - _SHARED))
    means = np.array([fit.gain * start + fit.root @ fit.weights for fit in fits])
    means[:, 0] += [fit.shift for fit in fits]
    mean = share @ means
    covariance = (share * (means - mean).T) @ (means - mean)
    for weight, fit in zip(share, fits, strict=True):
        covariance += weight * fit.root @ fit.covariance @ fit.root.T
    corrections = before.corrections * (share @ [fit.gain for fit in fits])
    corrections[taught] += mean[_SHARED:].reshape(-1, 2)
    # Only the shared terms keep their covariance. The annotators' terms are projected on them, and
    # the rest of their doubt is spread over all items.
    projection = np.eye(_SHARED, design.shape[1])
    gram = design[:, :_SHARED].T @ design
    projection[:, _SHARED:] = np.linalg.solve(
        gram[:, :_SHARED] + np.eye(_SHARED), gram[:, _SHARED:]
    )
    rest = design - design[:, :_SHARED] @ projection
    error = share @ np.array([fit.error for fit in fits])
    error[1] += np.mean(np.sum(rest @ covariance * rest, axis=1))
    held_out = _leave_one_out(fits, design, base, target, variance)
    if len(known) > 30:
        # Real errors have heavier tails than normal ones: widen until 95% of the gold is covered.
        misses = np.abs(target - held_out.score) / held_out.sd
        stretch = np.clip(np.quantile(misses, 0.95, method="weibull") / 1.96, 1, 1.5)
        error, held_out = stretch**2 * error, held_out._replace(sd=stretch * held_out.sd)
    after = GoldCalibration(
        mean[:_SHARED], projection @ covariance @ projection.T, corrections, error
    )
    return after, held_out


def _design(crowd: Predictors, known: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
    """`[G, 5 + 2 A]`, and the `A` annotators who have columns."""
    row = np.full(len(crowd.score), -1)
    row[known] = np.arange(len(known))
    on_gold = row[crowd.item] >= 0
    count = np.bincount(crowd.annotator[on_gold], minlength=size)
    # Annotators who tie at the limit are all left out, so that their order does not matter.
    least = np.sort(count)[-_MAX_ANNOTATORS - 1] if size > _MAX_ANNOTATORS else 0
    taught = np.flatnonzero(count > max(least, 2))
    use = on_gold & np.isin(crowd.annotator, taught)
    own = np.zeros((len(known), len(taught), 2))
    own[row[crowd.item[use]], np.searchsorted(taught, crowd.annotator[use])] = crowd.terms[use]
    return np.hstack(
        [_shared(crowd.score, crowd.overshoot)[known], own.reshape(len(known), -1)]
    ), taught


def _hypotheses(
    before: GoldCalibration,
    design: np.ndarray,
    base: np.ndarray,
    target: np.ndarray,
    variance: np.ndarray,
    is_narrow: bool,
) -> list[_Fit]:
    unit = max(abs(before.slope), np.sqrt(before.error[1]))
    values, vectors = np.linalg.eigh(before.covariance)
    doubt = np.pad(vectors * np.sqrt(values.clip(0)), ((0, design.shape[1] - _SHARED), (0, 0)))
    errors = []
    for factor, share, chance in _ERRORS:
        error = factor * before.error + [0, (share * unit) ** 2]
        precision = 1 / (error[0] * variance + error[1])
        errors.append((error, precision, (precision * design.T) @ design, chance))

    def fits(
        line: tuple[float, ...], bends: tuple[float, ...], own: tuple[float, ...]
    ) -> list[_Fit]:
        gain, offset, slope, odds = line
        sds = np.full(design.shape[1], own[0])
        sds[:_SHARED] = offset, slope * (not is_narrow), bends[0], bends[0], bends[1]
        root = abs(gain) * np.hstack([doubt, np.diag(unit * sds)[:, sds > 0]])
        # Another scale may lie anywhere, so its wide prior is centred on the gold.
        shift = np.mean(target - gain * base) if offset > 1 else 0.0
        gap, found = target - gain * base - shift, []
        for error, precision, gram, chance in errors:
            inverse = np.eye(root.shape[1]) + root.T @ gram @ root / gain**2
            covariance, pull = np.linalg.inv(inverse), precision * gap @ design @ root / gain**2
            weights = covariance @ pull
            misfit = precision @ gap**2 / gain**2 - pull @ weights
            volume = np.linalg.slogdet(inverse)[1] - np.log(precision / gain**2).sum()
            log_evidence = np.log(chance * odds * bends[-1] * own[-1]) - (misfit + volume) / 2
            if not bends[0] or _keeps_order(gain * before.weights + root[:_SHARED] @ weights):
                fit = _Fit(log_evidence, gain, shift, gain**2 * error, root, weights, covariance)
                found.append(fit)
        return found

    lines = _lines(base, target, unit, is_narrow)
    plain = [fits(line, _BENDS[0], _OWN[0]) for line in lines]
    best = [max(fit.log_evidence for fit in each) for each in plain]
    extras = [] if is_narrow else list(itertools.product(_BENDS, _OWN))[1:]
    likely = [line for line, own in zip(lines, best, strict=True) if own > max(best) - 6]
    return list(itertools.chain(*plain, *(fits(line, *more) for line in likely for more in extras)))


def _lines(
    base: np.ndarray, target: np.ndarray, unit: float, is_narrow: bool
) -> list[tuple[float, ...]]:
    """For each, a gain on the scores, the prior sds of an offset and a slope, and a probability."""
    lines: list[tuple[float, ...]] = [(1.0, 0.0, 0.0, 0.83), (1.0, 0.5, 0.3, 0.15)]
    if is_narrow and np.abs(target - base).mean() < 2 * unit:
        return lines
    gains = [1.0, np.sqrt(np.mean(target**2) / (np.mean(base**2) + unit**2))]
    if np.ptp(target):
        gains.append(target.std() / np.sqrt(base.var() + unit**2 / len(base)))
    for gain in filter(None, gains):
        lines += [(gain, 30.0, 0.5, 0.005), (-gain, 30.0, 0.5, 0.002)]
    return [line for line in lines if line[0] > 0 or not is_narrow]


def _keeps_order(weights: np.ndarray) -> bool:
    """Whether the shared terms rise throughout, or fall throughout."""
    grid = np.linspace(-2.5, 2.5, 21)
    steps = np.append(np.diff(_shared(grid, 0 * grid) @ weights), weights[-1])
    return bool((steps >= 0).all() or (steps <= 0).all())


def _shared(score: np.ndarray, overshoot: np.ndarray) -> np.ndarray:
    """`[I, 5]`. The bends level off, so that they say nothing wild about extreme items."""
    z = np.clip(score, -2.5, 2.5)
    bends = np.hypot(z, 1) - 1.35, np.tanh(1.5 * z), np.arcsinh(overshoot)
    return np.stack([np.ones_like(z), score, *bends], axis=1)


def _leave_one_out(
    fits: list[_Fit], design: np.ndarray, base: np.ndarray, target: np.ndarray, variance: np.ndarray
) -> Scores:
    means, variances, evidence = np.zeros((3, len(fits), len(target)))
    for index, fit in enumerate(fits):
        columns, noise = design @ fit.root, fit.error[0] * variance + fit.error[1]
        left = (1 - np.sum(columns @ fit.covariance * columns, axis=1) / noise).clip(1e-9)
        miss = (target - fit.gain * base - fit.shift - columns @ fit.weights) / left
        means[index], variances[index] = target - miss, noise / left
        evidence[index] = fit.log_evidence + (miss**2 * left / noise + np.log(noise / left)) / 2
    share = _softmax(evidence)
    mean = np.sum(share * means, axis=0)
    return Scores(mean, np.sqrt(np.sum(share * (variances + (means - mean) ** 2), axis=0)))


def _softmax(logs: np.ndarray) -> np.ndarray:
    share = np.exp(logs - logs.max(axis=0))
    return share / share.sum(axis=0)
