"""Pads a job to bucketed shapes, or cuts it into tiles, and runs models on it."""

import dataclasses
import functools
from typing import Any

import jax
import numpy as np

from jaxcrowd.aggregation import tiles
from jaxcrowd.aggregation.aggregator import Aggregator
from jaxcrowd.annotations import Annotations
from jaxcrowd.numerics.padding import bucket, pad_rows
from jaxcrowd.numerics.placement import exclusive, jit_on

# Small jobs all share one program for each number of classes.
_LEAST_ANSWERS, _LEAST_ITEMS, _LEAST_ANNOTATORS = 1024, 256, 32


class PaddedJob:
    """A job on the devices. With `tiled`, a large one is cut for the models that take tiles."""

    def __init__(
        self, annotations: Annotations, gold: np.ndarray | None = None, *, tiled: bool = True
    ) -> None:
        self.annotations = a = annotations
        self.gold = np.full(a.num_items, -1) if gold is None else np.asarray(gold)
        # Each annotator has a confusion matrix, so use smaller padding steps.
        self.num_annotators = bucket(8 * max(a.num_annotators, _LEAST_ANNOTATORS)) // 8
        wider = dataclasses.replace(a, num_annotators=self.num_annotators)
        self._tiled = tiles.cut(wider) if tiled else None
        whole = bucket(max(a.num_items, _LEAST_ITEMS))
        self.num_items = self._tiled.num_items if self._tiled else whole

    @functools.cached_property
    def padded(self) -> Annotations:
        """In one piece, on one device."""
        a = self.annotations
        size = bucket(max(len(a.label), _LEAST_ANSWERS))
        item, annotator, label = (
            jax.device_put(pad_rows(np.asarray(column, np.int32), size, fill))
            for column, fill in ((a.item, 0), (a.annotator, 0), (a.label, -1))
        )
        sizes = self.num_items, self.num_annotators, a.num_classes
        return Annotations(item, annotator, label, *sizes)

    def fit(
        self,
        aggregator: Aggregator,
        *,
        use_gold: bool = True,
        log_prior: np.ndarray | None = None,
        history: dict[str, np.ndarray] | None = None,
        **options: Any,
    ) -> Any:
        """Runs the model. Returns NumPy arrays, still padded."""
        rows, gold = (aggregator.tiled and self._tiled) or self.padded, None
        if use_gold and self.gold.max(initial=-1) >= 0:
            gold = pad_rows(self.gold.astype(np.int32), rows.num_items, -1)
        if log_prior is not None:
            log_prior = pad_rows(log_prior.astype(np.float32), rows.num_items)
        if history is not None:
            size, axes = rows.num_annotators, aggregator.axes
            history = {n: pad_rows(a, size) if "m" in axes[n] else a for n, a in history.items()}
        static = frozenset(options) & {"learn", "max_iterations", *aggregator.static}
        mesh = getattr(rows, "mesh", None)
        compiled = jit_on(mesh, aggregator.model_fn, static_argnames=static)
        with exclusive(mesh):
            fit = compiled(rows, gold=gold, log_prior=log_prior, history=history, **options)
            return jax.tree.map(np.asarray, fit)

    def unpadded(self, aggregator: Aggregator, statistics: dict[str, Any]) -> dict[str, np.ndarray]:
        """`statistics` for the job's own annotators."""
        size, axes = self.annotations.num_annotators, aggregator.axes
        return {name: a[:size] if "m" in axes[name] else a for name, a in statistics.items()}
