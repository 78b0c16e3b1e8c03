"""Scores for a whole job: NumPy in and out."""

import numpy as np

from jaxcrowd.annotations import Ratings
from jaxcrowd.dependence.groups import Groups
from jaxcrowd.rating import hosting, likelihood
from jaxcrowd.rating.linear import figures
from jaxcrowd.rating.result import RatingModel, RatingResult
from jaxcrowd.rating.scores import Scores, clipped, level_probabilities

METHODS = ("auto", "mean", "median")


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
    """Scores every item."""
    units = np.array(likelihood.units(ratings.value)) if model is None else model.arrays["units"]
    groups = Groups.of(np.full(ratings.num_annotators, -1))
    fit = hosting.fit(ratings, units, np.arange(len(ratings.value)), model=model, update=update)
    count = np.bincount(ratings.item, minlength=ratings.num_items)
    blank = np.where(count > 0, 0, np.nan)
    belief = Scores(units[0] + units[1] * fit.mean + blank, units[1] * fit.variance**0.5 + blank)
    checked = np.bincount(ratings.annotator[count[ratings.item] > 1], minlength=len(groups.group))
    levels = ratings.levels
    ends = (levels[0], levels[-1]) if levels else (-np.inf, np.inf)
    score = clipped(belief, *ends) if levels else belief.score
    arrays = {name: getattr(fit.history, name) for name in ("record", "noise", "noise_answers")}
    arrays |= {"units": units, "crowd": np.array(fit.history.crowd), "checked": checked}
    saved = RatingModel(method, arrays | groups._asdict())
    if method != "auto":
        belief, saved = hosting.summarise(ratings, method, units), None
        score = belief.score
    held_out, held = score, level_probabilities(belief, levels) if levels else None
    if gold is not None:
        known = ~np.isnan(gold)
        score = np.where(known, gold, score)
        belief = Scores(np.where(known, gold, belief.score), np.where(known, 0, belief.sd))
    annotators = figures(fit, units[1], checked)
    return RatingResult(
        score,
        belief.sd,
        level_probabilities(belief, levels) if levels else None,
        held_out,
        held,
        annotators,
        groups,
        f"Scores by {method}.",
        [],
        saved,
        belief,
        ends,
        units[1] ** 2 * fit.own_variance,
        (annotators.slope / annotators.noise) ** 2,
    )
