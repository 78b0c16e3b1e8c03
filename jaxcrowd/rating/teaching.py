"""Applying gold to the crowd's view, in this batch and in later ones."""

from typing import NamedTuple, Self

import numpy as np

from jaxcrowd.rating import likelihood
from jaxcrowd.rating.calibration import GoldCalibration, Predictors, calibrate
from jaxcrowd.rating.consensus import CrowdView
from jaxcrowd.rating.hosting import RatedBatch
from jaxcrowd.rating.scores import Scores, within

_TYPO = 10.0  # Gold this many spreads further out than its item's score is not learned from.
ENOUGH_GOLD = 10  # To show a scale, and to check the annotators against.
_FEW = 5  # Up to this much gold, each value shapes the priors, so leaving one out takes a refit.


class GoldLesson(NamedTuple):
    """All that gold has taught.

    Attributes:
        basis: The centre and the unit in which `calibration` works, and the scores' softness.
        gold: How many values it has seen, the lowest and the highest.
    """

    basis: np.ndarray
    gold: np.ndarray
    calibration: GoldCalibration

    @classmethod
    def before_gold(cls, batch: RatedBatch, view: CrowdView) -> Self:
        """The saved one; or that the crowd is right, within its doubt about its average."""
        if batch.model is not None and (saved := batch.model.arrays)["gold"][0] > 0:
            calibration = GoldCalibration(*(saved[name] for name in GoldCalibration._fields))
            return cls(saved["basis"], saved["gold"], calibration)
        score, (centre, unit) = view.score(batch.ratings.levels), batch.units
        if (scored := ~np.isnan(score)).any():
            centre = score[scored].mean()
            unit = np.sqrt(score[scored].var() + np.median(view.own_variance[scored]))
        crowd = view.fit.history.crowd
        offset, slope = crowd.doubts()
        doubt = np.diag([offset * (batch.units[1] / unit) ** 2, slope / crowd.slope**2, 0, 0, 0])
        none = np.zeros((batch.ratings.num_annotators, 2))
        calibration = GoldCalibration(np.eye(len(doubt))[1], doubt, none, np.array([1.0, 0]))
        return cls(np.array([centre, unit, view.softness]), np.zeros(3), calibration)

    @property
    def arrays(self) -> dict[str, np.ndarray]:
        return {"basis": self.basis, "gold": self.gold, **self.calibration._asdict()}

    def stays_within(self, levels: tuple[float, ...], *, margin: float = 0.0) -> bool:
        """Whether all gold lay on the scale of `levels`."""
        count, low, high = self.gold
        return not count or (levels[0] - margin <= low and high <= levels[-1] + margin)


class TaughtScores(NamedTuple):
    """`belief` is `[I]` on the gold's scale; no item's has seen its own gold."""

    lesson: GoldLesson
    belief: Scores
    warnings: list[str]


def teach(batch: RatedBatch, view: CrowdView, gold: np.ndarray) -> TaughtScores:
    lesson, warnings = GoldLesson.before_gold(batch, view), list[str]()
    known = np.flatnonzero(~np.isnan(gold + view.belief.score))
    if not len(known) and not lesson.gold[0]:
        return TaughtScores(lesson, view.belief, warnings)
    centre, unit, softness = lesson.basis
    crowd = _predictors(batch, view._replace(softness=softness), centre, unit)
    held_out = Scores(np.zeros(0), np.zeros(0))
    if len(known) > _FEW and (typos := _typos(gold[known], crowd.score[known])).any():
        warnings.append(
            f"{typos.sum():,} of the gold values, such as {gold[known][typos][0]:g}, lie far from "
            "the rest and from the answers, so nothing was learned from them; check them for typos"
        )
        known = known[~typos]
    if len(known):
        target = np.full(len(gold), np.nan)
        target[known] = (gold[known] - centre) / unit
        is_narrow = _is_narrow(target[known], crowd.score[known], crowd.score)
        if is_narrow and len(known) > _FEW:
            warnings.append(
                "The gold covers little of the scale, so it corrects only the scores' level; gold "
                "for a random sample of the items would calibrate the rest"
            )
        before = lesson.calibration
        after, held_out = calibrate(before, crowd, target, is_narrow=is_narrow)
        if len(known) <= _FEW:
            held_out = Scores(
                *np.transpose([_without(i, before, crowd, target) for i in known.tolist()])
            )
        seen = np.append(gold[known], lesson.gold[1:] if lesson.gold[0] else [])
        tally = np.array([lesson.gold[0] + len(known), seen.min(), seen.max()])
        lesson = GoldLesson(lesson.basis, tally, after)
        if tally[0] < ENOUGH_GOLD and is_off_scale(gold, batch):
            warnings.append(
                "The gold lies on another scale than the answers, and is too little to show that "
                f"scale; give {ENOUGH_GOLD} values or more, from low to high"
            )
    score, sd = map(np.array, lesson.calibration.predict(crowd))
    score[known], sd[known] = held_out
    return TaughtScores(lesson, Scores(centre + unit * score, unit * sd), warnings)


def is_off_scale(gold: np.ndarray, batch: RatedBatch) -> bool:
    """Whether any gold lies a fifth of the answers' range outside it."""
    value = np.append(batch.ratings.value, batch.ratings.levels)
    middle = (value.min() + value.max()) / 2 if len(value) else np.nan
    return bool(len(value) and (np.abs(gold - middle) > 0.7 * np.ptp(value)).any())


def _predictors(batch: RatedBatch, view: CrowdView, centre: float, unit: float) -> Predictors:
    ratings, fit, levels = batch.ratings, view.fit, batch.ratings.levels
    ends = (levels[0], levels[-1]) if levels else (-np.inf, np.inf)
    score = view.score(levels)
    rows = batch.is_independent()
    item, annotator = np.asarray(ratings.item)[rows], np.asarray(ratings.annotator)[rows]
    voices = np.bincount(item)[item]
    residual = ratings.value - np.clip(batch.units[0] + batch.units[1] * fit.expected, *ends)
    residual = np.clip((residual * fit.kept)[rows] / unit, -4, 4)
    terms = np.stack([1 / voices, residual / np.sqrt(voices)], axis=1)
    if levels:  # Past an end, a correction moves the score no more than another answer would.
        width = view.softness + 1e-9 * unit
        above, below = (
            within(view.belief.score + s * width, *ends, view.softness) for s in (1, -1)
        )
        terms *= ((above - below) / (2 * width))[item, None]
    variance = np.maximum(visible_variance(view, levels) / unit**2, 1e-6)
    overshoot = np.asarray(view.belief.score - score) / unit
    return Predictors((score - centre) / unit, variance, overshoot, item, annotator, terms)


def visible_variance(view: CrowdView, levels: tuple[float, ...]) -> np.ndarray:
    """`[I]`: the items' own variance, less what lies past the ends of the scale."""
    if len(levels) < 2:
        return view.own_variance
    score, reach = view.score(levels), 2 * np.sqrt(view.own_variance)
    ends = levels[0], levels[-1], view.softness
    low, high = (within(view.belief.score + s * reach, *ends) for s in (-1, 1))
    return np.maximum(np.maximum(score - low, high - score) / 2, np.median(reach) / 8) ** 2


def _typos(gold: np.ndarray, score: np.ndarray) -> np.ndarray:
    centre, spread = likelihood.units(gold)
    return np.asarray(np.abs(gold - centre) / spread > _TYPO * np.maximum(np.abs(score), 1))


def _is_narrow(gold: np.ndarray, score: np.ndarray, all_scores: np.ndarray) -> bool:
    """Control items are often chosen for their gold, and then a regression on them is flat."""
    is_bunched = len(gold) > _FEW and score.std() < 0.5 * np.nanstd(all_scores)
    return bool(is_bunched or (len(gold) > 1 and not np.ptp(gold)))


def _without(
    item: int, before: GoldCalibration, crowd: Predictors, gold: np.ndarray
) -> list[float]:
    others = np.where(np.arange(len(gold)) == item, np.nan, gold)
    if (known := ~np.isnan(others)).any():
        is_narrow = _is_narrow(others[known], crowd.score[known], crowd.score)
        before = calibrate(before, crowd, others, is_narrow=is_narrow)[0]
    return [float(column[item]) for column in before.predict(crowd)]
