"""Scores for a whole job: NumPy in and out."""

import dataclasses

import numpy as np

from jaxcrowd.annotations import Ratings
from jaxcrowd.dependence import residuals
from jaxcrowd.dependence.groups import Groups
from jaxcrowd.numerics.precision import full_precision
from jaxcrowd.rating import cautions, consensus, likelihood, teaching
from jaxcrowd.rating.consensus import CrowdView
from jaxcrowd.rating.hosting import RatedBatch, select
from jaxcrowd.rating.linear import figures
from jaxcrowd.rating.result import RaterFigures, RatingModel, RatingResult
from jaxcrowd.rating.scores import Scores, level_probabilities, within
from jaxcrowd.rating.teaching import GoldLesson, TaughtScores, teach, visible_variance
from jaxcrowd.registry import RATING_METHODS

METHODS = RATING_METHODS


@full_precision
def run(
    ratings: Ratings,
    *,
    method: str = "auto",
    gold: np.ndarray | None = None,
    features: np.ndarray | None = None,
    has_features: np.ndarray | None = None,
    model: RatingModel | None = None,
    update: bool = False,
) -> RatingResult:
    """Scores every item, with an interval, and describes every annotator.

    Args:
        method: "auto" is `linear_raters` with near-copies counted once, and learns from gold,
            features and a model. "mean" and "median" are plain, and only keep the gold.
        gold: `[I]`, NaN where unknown. It may be on another scale than the answers.
        features: `[I, D]`, for the items that `has_features [I]` marks; by default all.
        model: Of earlier batches, for the same annotator codes.
        update: Whether this batch is added to the returned model, or that stays as it is.

    >>> answers = Ratings.from_matrix([[1, 2, 1], [2, 3, 2], [3, 4, 3], [4, 5, 4], [2, 3, 3]])
    >>> run(answers).score.round().tolist()
    [1.0, 2.0, 3.0, 4.0, 3.0]
    """
    gold = np.full(ratings.num_items, np.nan) if gold is None else np.asarray(gold, float)
    _check(ratings, method, gold, features, model)
    batch, twins = _batch(ratings, model, update)
    has_features = np.ones(len(gold), bool) if has_features is None else np.asarray(has_features)
    batch, fit = batch.assigned()
    view = consensus.view(batch, fit, twins, features if method == "auto" else None, has_features)
    levels, known = batch.ratings.levels, ~np.isnan(gold)
    if method == "auto":
        taught = teach(batch, view, gold)
    else:
        taught = TaughtScores(
            GoldLesson.before_gold(batch, view), consensus.plain(batch, method), []
        )
    lesson, belief = taught.lesson, taught.belief
    warnings = cautions.about_answers(batch, view, twins) + taught.warnings

    ends, softness, held_out = (-np.inf, np.inf), 0.0, np.asarray(belief.score)
    if len(levels) > 1 and lesson.stays_within(levels):
        ends = levels[0], levels[-1]
        # Calibrated scores already allow for the ends, and plain ones lie within them.
        softness = 0.2 * np.nanmedian(belief.sd) if lesson.gold[0] else lesson.basis[2]
        softness = float(softness) * (method == "auto")
        held_out = np.asarray(
            within(held_out, *ends, softness) if softness else held_out.clip(*ends)
        )
    final = Scores(np.where(known, gold, belief.score), np.where(known, 0, belief.sd))
    probabilities = held_out_probabilities = None
    if ratings.levels:
        # Levels mean nothing on another scale, so there they remain the crowd's.
        is_same_scale = lesson.stays_within(
            ratings.levels if len(levels) < 2 else levels, margin=_step(batch)
        )
        beliefs = (final, belief) if is_same_scale else (view.belief, view.belief)
        probabilities, held_out_probabilities = (
            np.asarray(level_probabilities(each, ratings.levels)) for each in beliefs
        )

    annotators = _annotators(batch, view, gold, lesson)
    if lesson.calibration.slope < 0:
        warnings.append(
            "The gold runs against the annotators, so their scale was reversed; check that both "
            "use the same end of the scale for the best"
        )
    if method != "auto":
        warnings += _plain_warnings(batch, method, gold, features)
    elif (batch.groups.group >= 0).any():
        warnings.append(batch.groups.sentence)
    if view.ignores_features:
        warnings.append(
            f"The features were not used: that takes {consensus.LEAST_FOR_FEATURES} items with "
            "both answers and features"
        )
    gain = max(abs(lesson.calibration.slope), 1e-30) ** 2
    noise = (
        annotators.noise**2 + annotators.offset_sd**2 + (len(levels) > 1) * _step(batch) ** 2 / 12
    )
    reducible = visible_variance(view, levels) if method == "auto" else np.asarray(belief.sd**2)
    return RatingResult(
        score=np.where(known, gold, held_out),
        sd=np.asarray(final.sd),
        probabilities=probabilities,
        held_out=held_out,
        held_out_probabilities=held_out_probabilities,
        annotators=annotators,
        groups=batch.groups,
        description=_description(method, batch, view, lesson),
        warnings=warnings,
        model=_model(batch, view, lesson, annotators) if method == "auto" else None,
        belief=final,
        ends=ends,
        softness=softness,
        reducible=gain * reducible,
        precision=np.asarray(annotators.slope**2 / noise / gain),
    )


def _check(
    ratings: Ratings,
    method: str,
    gold: np.ndarray,
    features: np.ndarray | None,
    model: RatingModel | None,
) -> None:
    if method not in METHODS:
        raise ValueError(f"method must be one of {', '.join(METHODS)}; got {method!r}")
    if np.isinf(ratings.value).any():
        raise ValueError("ratings must be finite")
    if gold.shape != (ratings.num_items,) or np.isinf(gold).any():
        raise ValueError(f"expected gold [{ratings.num_items}], finite or NaN; got {gold.shape}")
    if features is not None and (features.ndim != 2 or len(features) != ratings.num_items):
        raise ValueError(f"expected features [{ratings.num_items}, D], got {features.shape}")
    if model is not None:
        if method != "auto":
            raise ValueError(f"the {method} keeps no model")
        model.check(num_annotators=ratings.num_annotators)


def _batch(
    ratings: Ratings, model: RatingModel | None, update: bool
) -> tuple[RatedBatch, np.ndarray]:
    """The answers on the scale that they are fitted on, with their groups; and the twins."""
    ratings = select(ratings, ~np.isnan(ratings.value))
    step = float(likelihood.resolution(ratings.value))
    groups, twins = residuals.search(ratings, step=step)
    units = np.array(likelihood.units(ratings.value) if len(ratings.value) else (0.0, 1.0))
    if model is not None:
        saved = model.arrays
        groups = Groups(saved["group"], saved["standing"]).joined(groups)
        if saved["crowd"][-1] > 0 or saved["gold"][0] > 0:
            # The records were made on the first batch's scale, whatever part of it this one shows.
            units, levels = saved["units"], saved["levels"]
            if len(levels) and not np.isin(ratings.value, levels).all():
                levels = np.union1d(levels, ratings.levels) if ratings.levels else np.zeros(0)
            ratings = dataclasses.replace(ratings, levels=tuple(levels.tolist()))
    if len(ratings.levels) == 1:
        ratings = dataclasses.replace(ratings, levels=())
    return RatedBatch(ratings, units, groups, model, update), twins


def _step(batch: RatedBatch) -> float:
    return float(np.diff(batch.ratings.levels).min()) if batch.ratings.levels else 0.0


def _annotators(
    batch: RatedBatch, view: CrowdView, gold: np.ndarray, lesson: GoldLesson
) -> RaterFigures:
    ratings, fit = batch.ratings, view.fit
    sign = -1 if lesson.calibration.slope < 0 else 1
    known = ~np.isnan(gold + view.belief.score)
    if known.sum() >= teaching.ENOUGH_GOLD and np.ptp(gold[known]):
        # The gold, on the scale of the average annotator.
        sd = np.sqrt(fit.mean[known].var() + fit.own_variance[known].mean())
        z = sign * (gold - gold[known].mean()) / gold[known].std()
        fit = batch.fit(anchor=fit.mean[known].mean() + sd * z)
    voices = np.bincount(batch.independent().item, minlength=len(gold)) + ~np.isnan(gold)
    checked = np.bincount(ratings.annotator[voices[ratings.item] > 1], None, ratings.num_annotators)
    if batch.model is not None:
        checked += batch.model.arrays["checked"].astype(int)
    found = figures(fit, batch.units[1], checked)
    return found._replace(slope=sign * found.slope)


def _model(
    batch: RatedBatch, view: CrowdView, lesson: GoldLesson, annotators: RaterFigures
) -> RatingModel:
    if batch.model is not None and not batch.update:
        return batch.model
    history = view.fit.history
    arrays = {name: getattr(history, name) for name in ("record", "noise", "noise_answers")}
    arrays |= {"units": batch.units, "crowd": np.array(history.crowd)}
    arrays |= {"levels": np.array(batch.ratings.levels, float), "checked": annotators.checked}
    return RatingModel("auto", arrays | batch.groups._asdict() | lesson.arrays)


def _plain_warnings(
    batch: RatedBatch, method: str, gold: np.ndarray, features: np.ndarray | None
) -> list[str]:
    found = []
    if (batch.groups.group >= 0).any():
        found.append(
            f"{np.sum(batch.groups.group >= 0):,} annotators copy one another or share their "
            f"errors, and the {method} counts each in full; the default method counts a group once"
        )
    if features is not None:
        found.append(f"The {method} does not use features; the default method does")
    if teaching.is_off_scale(gold, batch):
        found.append(
            f"The gold lies on another scale than the answers, and the {method} is not calibrated "
            "by it; the default method is"
        )
    return found


def _description(method: str, batch: RatedBatch, view: CrowdView, lesson: GoldLesson) -> str:
    if method != "auto":
        return f"Each score is the {method} of the item's answers."
    parts = ["Scores allow for each annotator's offset, slope and noise"]
    if view.fit.history.crowd.size == 0:
        parts = ["Scores follow the answers, as nothing shows the annotators' habits"]
    elif batch.ratings.levels:
        parts[0] += f" on a scale of {len(batch.ratings.levels)} levels"
    if batch.assignment is not None:
        parts.append("annotators were given unlike items, so only those they share compare them")
    if view.explained > 0.01:
        parts.append(f"features predict {view.explained:.0%} of their variance")
    if count := int(lesson.gold[0]):
        parts.append(f"they are calibrated by {count:,} gold value{'s' * (count > 1)}")
    else:
        parts.append("without gold, the intervals leave out errors that the annotators share")
    return "; ".join(parts) + "."
