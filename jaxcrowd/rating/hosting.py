"""The compiled fits, for NumPy arrays of any size and scale."""

import dataclasses
from typing import NamedTuple

import jax
import numpy as np

from jaxcrowd.annotations import Ratings
from jaxcrowd.dependence.groups import Groups
from jaxcrowd.numerics.padding import bucket, pad_rows
from jaxcrowd.rating import likelihood, summaries
from jaxcrowd.rating.propagation import propagate
from jaxcrowd.rating.raters import Line, RaterPrior
from jaxcrowd.rating.result import RatingModel
from jaxcrowd.rating.scores import Scores
from jaxcrowd.rating.state import RaterHistory, RatingPosterior, blank_history

_propagate = jax.jit(propagate)
_SUMMARIES = {"mean": summaries.mean, "median": summaries.median}


class RatedBatch(NamedTuple):
    """Unpadded NumPy answers, and how they are to be fitted.

    Attributes:
        units: The centre and the spread that make them standard.
    """

    ratings: Ratings
    units: np.ndarray
    groups: Groups
    model: RatingModel | None
    update: bool

    def counted(self) -> np.ndarray:
        """`[N]`: the row that is counted in place of each."""
        item, annotator = np.asarray(self.ratings.item), np.asarray(self.ratings.annotator)
        return self.groups.representatives(item, annotator, np.zeros_like(item))

    def independent(self) -> Ratings:
        """The answers that count: one an item from each group."""
        return select(self.ratings, self.counted() == np.arange(len(self.ratings.value)))

    def fit(
        self, *, covariate: np.ndarray | None = None, anchor: np.ndarray | None = None
    ) -> RatingPosterior:
        """`propagate`, unpadded and in float64."""
        ratings, job = self.ratings, _padded(self.ratings)
        counted, none = pad_rows(self.counted(), len(job.value)), np.zeros(0)
        readings = likelihood.read(job, self.units[0], self.units[1], counted)
        history = blank_history(job.num_annotators)
        if self.model is not None and self.model.arrays["crowd"][-1] > 0:
            history = _history(self.model, job.num_annotators, self.update)
            # The few values of a small batch say little about how exact the answers are.
            readings = readings._replace(floor=np.minimum(readings.floor, history.noise.min()))
        covariate = pad_rows(none if covariate is None else covariate, job.num_items)
        anchor = pad_rows(none if anchor is None else anchor, job.num_items, np.nan)
        found = _propagate(
            readings._replace(floor=np.asarray(readings.floor)), history, covariate, anchor
        )
        found = jax.tree.map(lambda array: np.asarray(array, float), found)

        def first(size: int, *names: str, of: RatingPosterior | RaterHistory = found) -> dict:
            return {name: getattr(of, name)[:size] for name in names}

        own = first(ratings.num_annotators, "record", "noise", "noise_answers", of=found.history)
        return found._replace(
            **first(ratings.num_items, "mean", "variance", "own_variance"),
            **first(len(ratings.value), "expected", "kept"),
            history=found.history._replace(**own),
            line=Line(*(column[: ratings.num_annotators] for column in found.line)),
        )


def select(ratings: Ratings, rows: np.ndarray) -> Ratings:
    """These rows of the answers, as NumPy arrays."""
    item, annotator = (np.asarray(a, np.int32)[rows] for a in (ratings.item, ratings.annotator))
    value = np.asarray(ratings.value, float)[rows]
    return dataclasses.replace(ratings, item=item, annotator=annotator, value=value)


def summarise(ratings: Ratings, method: str) -> Scores:
    """The mean or the median in float64, so that equal ones stay equal."""
    with jax.enable_x64():
        found = _SUMMARIES[method](dataclasses.replace(_padded(ratings), levels=()))
    return Scores(*(np.array(column)[: ratings.num_items] for column in found))


def _padded(ratings: Ratings) -> Ratings:
    """With sizes that all small jobs share."""
    size = bucket(max(len(ratings.value), 1024))
    item, annotator = (pad_rows(codes, size) for codes in (ratings.item, ratings.annotator))
    sizes = bucket(max(ratings.num_items, 256)), bucket(max(ratings.num_annotators, 64))
    return Ratings(item, annotator, pad_rows(ratings.value, size, np.nan), *sizes, ratings.levels)


def _history(model: RatingModel, size: int, update: bool) -> RaterHistory:
    crowd = RaterPrior(*map(np.asarray, model.arrays["crowd"]))
    record, noise, answers = (
        pad_rows(model.arrays[name], size) for name in ("record", "noise", "noise_answers")
    )
    noise = np.where(answers > 0, noise, crowd.noise)
    return RaterHistory(crowd, record, noise, answers, update | (answers == 0))
