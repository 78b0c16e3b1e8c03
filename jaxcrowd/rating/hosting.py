"""The compiled fits, for NumPy arrays of any size and scale."""

import dataclasses
from typing import NamedTuple, Self

import jax
import numpy as np
import scipy.sparse

from jaxcrowd.annotations import Ratings
from jaxcrowd.dependence.groups import Groups
from jaxcrowd.numerics.padding import bucket, pad_rows
from jaxcrowd.rating import likelihood, summaries
from jaxcrowd.rating.assignment import Assignment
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
        assignment: None if the items look dealt to the annotators at random.
    """

    ratings: Ratings
    units: np.ndarray
    groups: Groups
    model: RatingModel | None
    update: bool
    assignment: Assignment | None = None

    def counted(self) -> np.ndarray:
        """`[N]`: the row that is counted in place of each."""
        item, annotator = np.asarray(self.ratings.item), np.asarray(self.ratings.annotator)
        return self.groups.representatives(item, annotator, np.zeros_like(item))

    def is_independent(self) -> np.ndarray:
        """`[N]` bool: the answers that count, one an item from each group."""
        return self.counted() == np.arange(len(self.ratings.value))

    def independent(self) -> Ratings:
        return select(self.ratings, self.is_independent())

    def assigned(self) -> tuple[Self, RatingPosterior]:
        """The batch with its `assignment`, and its fit."""
        batch, fit, ratings = self, self.fit(), self.ratings
        if fit.history.crowd.size == 0 or not len(ratings.value):
            return batch, fit
        # That fit may have blamed the annotators, so the search starts from the bare answers.
        answers = (np.asarray(ratings.value) - self.units[0]) / self.units[1]
        low, high = np.quantile(answers, [0.05, 0.95], method="nearest")
        answers, noise = answers.clip(2 * low - high - 1, 2 * high - low + 1), None
        for _ in range(2):
            if (found := self._assignment(fit, answers, noise)) is None:
                break
            batch = self._replace(assignment=found)
            fit = batch.fit()
            # To a model of offsets alone, a slope of one's own is noise.
            noise = np.asarray(fit.history.noise + (fit.line.slope - fit.history.crowd.slope) ** 2)
            answers = np.asarray(fit.unrounded)
        return batch, fit

    def fit(
        self, *, covariate: np.ndarray | None = None, anchor: np.ndarray | None = None
    ) -> RatingPosterior:
        """`propagate`, unpadded and in float64."""
        ratings, job = self.ratings, _padded(self.ratings)
        counted, none = pad_rows(self.counted(), len(job.value)), np.zeros(0)
        readings = likelihood.read(job, self.units[0], self.units[1], counted)
        history = self._history(job.num_annotators)
        if history.crowd.size > 0:
            # The few values of a small batch say little about how exact the answers are.
            readings = readings._replace(floor=np.minimum(readings.floor, history.noise.min()))
        covariate = np.zeros(ratings.num_items) if covariate is None else covariate
        shift = none if self.assignment is None else self.assignment.prior_mean(covariate)
        covariate, shift = (pad_rows(each, job.num_items) for each in (covariate, shift))
        anchor = pad_rows(none if anchor is None else anchor, job.num_items, np.nan)
        found = _propagate(
            readings._replace(floor=np.asarray(readings.floor)), history, covariate, shift, anchor
        )
        found = jax.tree.map(lambda array: np.asarray(array, float), found)

        def first(size: int, *names: str, of: RatingPosterior | RaterHistory = found) -> dict:
            return {name: getattr(of, name)[:size] for name in names}

        own = first(ratings.num_annotators, "record", "noise", "noise_answers", of=found.history)
        found = found._replace(
            **first(ratings.num_items, "mean", "variance", "own_variance"),
            **first(len(ratings.value), "expected", "unrounded", "kept"),
            history=found.history._replace(**own),
            line=Line(*(column[: ratings.num_annotators] for column in found.line)),
        )
        if self.assignment is None:
            return found
        # Messages leave out that the offsets of a team err together.
        doubt, line = self.assignment.doubt, found.line
        offset_variance = np.maximum(line.offset_variance, self.assignment.offset_variance)
        return found._replace(
            variance=found.variance + doubt,
            own_variance=found.own_variance + doubt,
            line=line._replace(offset_variance=offset_variance),
        )

    def _assignment(
        self, fit: RatingPosterior, values: np.ndarray, noise: np.ndarray | None
    ) -> Assignment | None:
        ratings, crowd, known = self.ratings, fit.history.crowd, None
        rows = self.is_independent()
        codes = np.asarray(ratings.item)[rows], np.asarray(ratings.annotator)[rows]
        shape = ratings.num_items, ratings.num_annotators
        answers = scipy.sparse.coo_array((values[rows], codes), shape=shape)
        if (history := self._history(shape[1])).crowd.size > 0:
            count, x, _, y, _ = history.record.T
            variance = 1 / (count + 1 / crowd.offset_variance)
            known = variance * (y - count * crowd.offset - x * fit.line.slope), variance
        return Assignment.find(answers, noise, known)

    def _history(self, size: int) -> RaterHistory:
        if self.model is None or self.model.arrays["crowd"][-1] <= 0:
            return blank_history(size)
        saved = self.model.arrays
        crowd = RaterPrior(*map(np.asarray, saved["crowd"]))
        record, noise, answers = (
            pad_rows(saved[name], size) for name in ("record", "noise", "noise_answers")
        )
        noise = np.where(answers > 0, noise, crowd.noise)
        return RaterHistory(crowd, record, noise, answers, self.update | (answers == 0))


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
