"""What a multi-label method keeps from earlier batches, by annotator and class."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from jaxcrowd.multilabel.answer_model import NUM_LEVELS

Shapes = dict[str, tuple[int | str, ...]]
# The axes: "m" annotators, "k" classes, "l" links, "p" predictors. Zeros mean nothing known.
_COMMON: Shapes = {"counts": ("m", 2, 2)}
_AUTO: Shapes = {
    "votes": (2, "k"),
    "copiers.group": ("m",),  # Counted from 1.
    "copiers.standing": ("m",),
    "copiers.num_counted": ("m",),
    "agreement.products": (2, "m"),
    "agreement.perfect": (2, "m"),
    "agreement.noise": (2, "m"),
    "agreement.compared": (2, "m"),
    "agreement.num_items": (),
    "links.annotator": ("l",),
    "links.class": ("l",),
    "answers.distances": (NUM_LEVELS,),
    "answers.counts": (2, NUM_LEVELS, "l"),
    "answers.annotator_exposure": (NUM_LEVELS, "m"),
    "answers.class_exposure": (NUM_LEVELS, "k"),
    "correlations.num_items": ("k",),
    "correlations.means": (2, "k"),
    "correlations.slot": ("k",),
    "correlations.scatter": ("p", "p"),
    "correlations.cross": ("p", "k"),
    "prior.num_items": (2, "k"),
    "prior.means": (2, "k"),
    "prior.weights": (2,),
    "prior.information": (2, 2),
    "prior.shift": ("k",),
    "prior.curvature": ("k",),
}
_SHAPES = {"auto": _COMMON | _AUTO, "majority_vote": _COMMON}
SAVED_METHODS = tuple(_SHAPES)
# The arrays that hold codes, and the axis that each points along.
_CODES = {"links.annotator": "m", "links.class": "k"}


class TagModel(NamedTuple):
    """A fitted state: sums over the answers seen so far. It holds no items."""

    method: str
    arrays: dict[str, np.ndarray]

    def reindex(self, annotators: ArrayLike, classes: ArrayLike) -> Self:
        """For a job whose annotator j is this model's `annotators[j]`, or -1 if new; likewise
        classes. Nothing is known of a new annotator, who therefore gets the crowd's prior."""
        codes = {"m": np.asarray(annotators, np.intp), "k": np.asarray(classes, np.intp)}
        arrays, sizes = dict(self.arrays), self._sizes()
        for name in _CODES.keys() & arrays.keys():
            old = codes[_CODES[name]]
            new = np.full(sizes[_CODES[name]] + 1, -1, np.int32)
            new[old] = np.arange(len(old))
            arrays[name] = new[arrays[name]]
        if "l" in sizes:
            codes["l"] = np.flatnonzero(np.all([arrays[name] >= 0 for name in _CODES], axis=0))
        for name, shape in _SHAPES[self.method].items():
            for axis, letter in enumerate(shape):
                if isinstance(letter, str) and letter in codes:
                    # Code -1 takes the zeros appended here.
                    widths = [(0, int(each == axis)) for each in range(len(shape))]
                    arrays[name] = np.pad(arrays[name], widths).take(codes[letter], axis)
        return self._replace(arrays=arrays)

    def check(self, *, num_annotators: int, num_classes: int) -> None:
        """Raises a `ValueError` unless this is a whole state of these sizes."""
        sizes = self._sizes(m=num_annotators, k=num_classes)
        limits = {name: sizes[letter] for name, letter in _CODES.items()}
        limits["correlations.slot"] = sizes.get("p", 0) + 1
        for name, array in self.arrays.items():
            if not np.isfinite(array).all():
                raise ValueError(f"{name} is not finite")
            if name in limits and (
                array.dtype.kind != "i" or ((array < 0) | (array >= limits[name])).any()
            ):
                raise ValueError(f"{name} holds codes that are out of range")

    def _sizes(self, **sizes: int) -> dict[str, int]:
        """The length of each named axis, on which the arrays and `sizes` must agree."""
        if self.method not in _SHAPES:
            raise ValueError(f"{self.method} has no saved state")
        shapes = _SHAPES[self.method]
        if odd := shapes.keys() ^ self.arrays.keys():
            raise ValueError(f"missing or unknown arrays: {', '.join(sorted(odd))}")
        for name, shape in shapes.items():
            found = self.arrays[name].shape
            wanted = tuple(
                sizes.setdefault(axis, size) if isinstance(axis, str) else axis
                for axis, size in zip(shape, found, strict=False)
            )
            if found != wanted or len(found) != len(shape):
                raise ValueError(f"{name} has the shape {found}, which does not fit")
        return sizes
