"""The compiled fits, for NumPy arrays of any size and scale."""

import dataclasses

import jax
import numpy as np

from jaxcrowd.annotations import Ratings
from jaxcrowd.numerics.padding import bucket, pad_rows
from jaxcrowd.rating import likelihood, summaries
from jaxcrowd.rating.propagation import History, Posterior, blank_history, propagate
from jaxcrowd.rating.raters import Crowd, Line
from jaxcrowd.rating.result import RatingModel
from jaxcrowd.rating.scores import Scores

_propagate = jax.jit(propagate)
_SUMMARIES = {"mean": jax.jit(summaries.mean), "median": jax.jit(summaries.median)}


def padded(ratings: Ratings) -> Ratings:
    """With sizes that small jobs share."""
    size = bucket(max(len(ratings.value), 1024))
    item, annotator = (
        pad_rows(a, size).astype(np.int32) for a in (ratings.item, ratings.annotator)
    )
    sizes = bucket(max(ratings.num_items, 256)), bucket(max(ratings.num_annotators, 64))
    return Ratings(item, annotator, pad_rows(ratings.value, size, np.nan), *sizes, ratings.levels)


def summarise(ratings: Ratings, method: str, units: np.ndarray) -> Scores:
    job = padded(ratings)
    job = dataclasses.replace(job, value=(job.value - units[0]) / units[1], levels=())
    score, sd = (np.asarray(a, float)[: ratings.num_items] for a in _SUMMARIES[method](job))
    return Scores(units[0] + units[1] * score, units[1] * sd)


def fit(
    ratings: Ratings,
    units: np.ndarray,
    counted: np.ndarray,
    *,
    covariate: np.ndarray | None = None,
    model: RatingModel | None = None,
    update: bool = False,
) -> Posterior:
    """`propagate`, unpadded and in float64; `units` are the centre and the spread."""
    job = padded(ratings)
    readings = likelihood.read(job, units[0], units[1], pad_rows(counted, len(job.value)))
    history = jax.tree.map(np.asarray, blank_history(job.num_annotators))
    if model is not None:
        history = _history(model, job.num_annotators, update)
    covariate = pad_rows(np.zeros(0) if covariate is None else covariate, job.num_items)
    found = jax.tree.map(lambda a: np.asarray(a, float), _propagate(readings, history, covariate))

    def first(size: int, *names: str, of: Posterior | History = found) -> dict:
        return {name: getattr(of, name)[:size] for name in names}

    kept = first(ratings.num_annotators, "record", "noise", "noise_answers", of=found.history)
    return found._replace(
        **first(ratings.num_items, "mean", "variance", "own_variance"),
        **first(len(ratings.value), "weight", "implied", "kept"),
        history=found.history._replace(**kept),
        line=Line(*(column[: ratings.num_annotators] for column in found.line)),
    )


def _history(model: RatingModel, size: int, update: bool) -> History:
    crowd = Crowd(*map(np.asarray, model.arrays["crowd"]))
    record, noise, answers = (
        pad_rows(model.arrays[name], size) for name in ("record", "noise", "noise_answers")
    )
    noise = np.where(answers > 0, noise, crowd.noise)
    return History(crowd, record, noise, answers, update | (answers == 0), np.asarray(True))
