"""What `run` returns, and the part of it that is saved."""

import dataclasses
from typing import NamedTuple, Self

import numpy as np

from jaxcrowd.annotations import Array
from jaxcrowd.dependence.groups import Groups
from jaxcrowd.rating.scores import Scores, within

# A saved model's arrays. Those of the first table have a row for each annotator, of this shape and
# with this value for a newcomer.
_BY_ANNOTATOR: dict[str, tuple[tuple[int, ...], float]] = {
    "record": ((5,), 0),
    "noise": ((), 0),
    "noise_answers": ((), 0),
    "checked": ((), 0),
    "group": ((), -1),
    "standing": ((), 0),
    "corrections": ((2,), 0),
}
_SHARED = {
    "units": (2,),
    "crowd": (7,),
    "basis": (3,),
    "gold": (3,),
    "weights": (5,),
    "covariance": (5, 5),
    "error": (2,),
}


class RaterFigures(NamedTuple):
    """`[M]` each, on the scale of the answers; `_sd` is the sd of a figure's error.

    Attributes:
        offset: How far above the average annotator they rate an average item.
        slope: 1 is the average annotator, 0 ignores the item, and below 0 is reversed.
        noise: The sd of their residuals, stray answers aside.
        checked: Their answers that gold or an independent annotator can confirm.
    """

    offset: Array
    offset_sd: Array
    slope: Array
    slope_sd: Array
    noise: Array
    noise_sd: Array
    checked: Array


class RatingModel(NamedTuple):
    """The annotators' records, the crowd's prior and any calibration by gold."""

    method: str
    arrays: dict[str, np.ndarray]

    def reindex(self, annotators: np.ndarray) -> Self:
        """For a job whose annotator j is this one's `annotators[j]`, or a newcomer at -1."""
        arrays = dict(self.arrays)
        for name, (shape, blank) in _BY_ANNOTATOR.items():
            rows = np.full((1, *shape), blank, arrays[name].dtype)
            arrays[name] = np.concatenate([arrays[name], rows])[annotators]
        return self._replace(arrays=arrays)

    def check(self, *, num_annotators: int) -> None:
        """Raises ValueError unless the arrays are those of a model of this many annotators."""
        shapes = {name: (num_annotators, *shape) for name, (shape, _) in _BY_ANNOTATOR.items()}
        shapes["levels"] = (np.size(self.arrays.get("levels", ())),)
        for name, shape in (shapes | _SHARED).items():
            array = self.arrays.get(name)
            if array is None or array.shape != shape or not np.isfinite(array).all():
                raise ValueError(f"expected {name!r} to hold finite numbers of shape {shape}")
        arrays = self.arrays
        positive = [arrays["units"][1], arrays["basis"][1], arrays["crowd"][1:6]]
        positive += arrays["noise"][arrays["noise_answers"] > 0], np.diff(arrays["levels"])
        counts = (
            arrays["noise_answers"],
            arrays["record"][:, 0],
            arrays["error"],
            arrays["crowd"][6],
        )
        if (np.hstack(positive) <= 0).any() or (np.hstack(counts) < 0).any():
            raise ValueError("expected positive variances, counts and steps between levels")
        if arrays["group"].dtype.kind != "i" or (arrays["group"] < -1).any():
            raise ValueError("expected 'group' to hold codes of -1 or more")


@dataclasses.dataclass(frozen=True)
class RatingResult:
    """Scores `[I]` on the answers' scale, or on the gold's as far as gold shows it.

    Attributes:
        score: NaN for an item with no answers, features or gold; the gold where there is any.
        sd: Of the score's error; 0 for gold.
        probabilities: `[I, L]` over the levels, or None if there are none.
        held_out: `score`, but each gold item's as if its own gold were unknown.
        description: One sentence on how the scores were made.
        warnings: Sentences without a full stop.
        model: None for the mean and the median.
        belief: The normal belief behind the intervals, which may reach past `ends`.
        ends: Of the scale; infinite for a continuous one.
        softness: With which `within` takes `belief` to `score`.
        reducible: `[I]`, the variance that more answers would remove.
        precision: `[M]`, what one answer adds to the inverse of that variance.
    """

    score: np.ndarray
    sd: np.ndarray
    probabilities: np.ndarray | None
    held_out: np.ndarray
    held_out_probabilities: np.ndarray | None
    annotators: RaterFigures
    groups: Groups
    description: str
    warnings: list[str]
    model: RatingModel | None
    belief: Scores
    ends: tuple[float, float]
    softness: float
    reducible: np.ndarray
    precision: np.ndarray

    def interval(self, level: float = 0.95) -> tuple[np.ndarray, np.ndarray]:
        """`[I]` each: the bounds that hold the true score with probability `level`."""
        if not 0 < level < 1:
            raise ValueError(f"level must lie between 0 and 1, got {level}")
        bounds = self.belief.interval(level)
        low, high = (np.clip(bound, *self.ends) for bound in bounds)
        if self.softness:  # The mean answer lies further from an end than the item itself may.
            cut = [within(bound, *self.ends, self.softness * (self.sd > 0)) for bound in bounds]
            low, high = np.minimum(low, cut[0]), np.maximum(high, cut[1])
        return np.minimum(low, self.score), np.maximum(high, self.score)
