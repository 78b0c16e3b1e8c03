"""The saved model: every batch so far, as weighted counts."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from jaxcrowd.dependence.groups import Groups
from jaxcrowd.pairwise.counts import EXPERT, PairCounts

METHODS = ("auto", "bradley_terry", "win_rate")
_KINDS = dict(zip((*PairCounts._fields, "gold", "group", "batches"), "iiifbfffii", strict=True))


class PairwiseModel(NamedTuple):
    """The columns of `PairCounts`; `gold [I]`; each annotator's `group [M]` of near-copies; and a
    fingerprint of each of the `batches`."""

    method: str
    arrays: dict[str, np.ndarray]

    @classmethod
    def of(
        cls, method: str, counts: PairCounts, gold: np.ndarray, groups: Groups, batches: np.ndarray
    ) -> Self:
        rest = {"gold": gold, "group": groups.group.astype(np.int32), "batches": batches}
        return cls(method, counts._asdict() | rest)

    @property
    def counts(self) -> PairCounts:
        return PairCounts._make(self.arrays[name] for name in PairCounts._fields)

    def reindex(self, annotators: ArrayLike, items: ArrayLike) -> Self:
        """For a job whose annotator j is this model's `annotators[j]`, or -1 if new; likewise
        items. Every old code must be present."""
        arrays = dict(self.arrays)
        for codes, name, fill, columns in (
            (np.asarray(annotators, np.intp), "group", -1, ("annotator",)),
            (np.asarray(items, np.intp), "gold", np.nan, ("left", "right")),
        ):
            size = len(arrays[name])
            if not np.array_equal(np.sort(codes[codes >= 0]), np.arange(size)):
                raise ValueError(f"expected each of the model's {size} codes once")
            new = np.full(size + 1, EXPERT, np.int32)  # The expert's code finds the last.
            new[codes[codes >= 0]] = np.flatnonzero(codes >= 0)
            arrays |= {column: new[arrays[column]] for column in columns}
            arrays[name] = np.append(arrays[name], fill).astype(arrays[name].dtype)[codes]
        return self._replace(arrays=arrays)

    def check(self, *, num_annotators: int, num_items: int) -> None:
        """Raises ValueError if the arrays are not those of a model of these sizes."""
        if self.method not in METHODS:
            raise ValueError(f"it has an unknown method {self.method!r}")
        if set(self.arrays) != set(_KINDS):
            raise ValueError(f"its arrays should be {', '.join(_KINDS)}")
        c = self.counts
        sizes = dict.fromkeys(c._fields, c.left.size) | {"gold": num_items, "group": num_annotators}
        for name, array in self.arrays.items():
            if array.dtype.kind != _KINDS[name] or array.shape != (sizes.get(name, array.size),):
                raise ValueError(f"its array {name!r} is {array.dtype} {array.shape}")
        group = self.arrays["group"]
        valid = {
            "left": (c.left >= 0) & (c.left < num_items),
            "right": (c.right >= 0) & (c.right < num_items) & (c.right != c.left),
            "annotator": (c.annotator >= EXPERT) & (c.annotator < num_annotators),
            "outcome": np.isin(c.outcome, (0, 0.5, 1)),
            "weight": np.isfinite(c.weight) & (c.weight > 0),
            "counted": np.isfinite(c.counted) & (c.counted > 0),
            "gold": ~np.isinf(self.arrays["gold"]),
            "group": (group >= -1) & (group < num_annotators),
        }
        for name, is_valid in valid.items():
            if not is_valid.all():
                raise ValueError(f"its array {name!r} has impossible values")
