"""Pads a job to bucketed shapes, spreads its answers over the local devices, and runs models."""

import functools
from typing import Any

import jax
import numpy as np

from jaxcrowd.aggregation.aggregator import Aggregator
from jaxcrowd.annotations import Annotations
from jaxcrowd.numerics.padding import bucket, pad_rows
from jaxcrowd.numerics.placement import make_mesh, place

# Small jobs all share one program for each number of classes.
_LEAST_ANSWERS, _LEAST_ITEMS, _LEAST_ANNOTATORS = 1024, 256, 32
_jit = functools.cache(jax.jit)


class PaddedJob:
    """A job on the devices. The answers are sharded; item and annotator tables are replicated."""

    def __init__(self, annotations: Annotations, gold: np.ndarray | None = None) -> None:
        self.annotations = annotations
        self.gold = np.full(annotations.num_items, -1) if gold is None else np.asarray(gold)
        devices = jax.local_devices()
        self._mesh = make_mesh(devices, {"answers": len(devices)})
        num_rows = bucket(max(len(annotations.label), _LEAST_ANSWERS))
        self._num_rows = num_rows + -num_rows % len(devices)
        self.padded = Annotations(
            self._put(annotations.item, 0),
            self._put(annotations.annotator, 0),
            self._put(annotations.label, -1),
            bucket(max(annotations.num_items, _LEAST_ITEMS)),
            # Each annotator has a confusion matrix, so use smaller padding steps.
            bucket(8 * max(annotations.num_annotators, _LEAST_ANNOTATORS)) // 8,
            annotations.num_classes,
        )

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
        rows, gold = self.padded, None
        if use_gold and self.gold.max(initial=-1) >= 0:
            gold = pad_rows(self.gold.astype(np.int32), rows.num_items, -1)
        if log_prior is not None:
            log_prior = pad_rows(log_prior.astype(np.float32), rows.num_items)
        if history is not None:
            size, axes = rows.num_annotators, aggregator.axes
            history = {n: pad_rows(a, size) if "m" in axes[n] else a for n, a in history.items()}
        static = frozenset(options) & {"learn", "max_iterations", *aggregator.static}
        compiled = _jit(aggregator.model_fn, static_argnames=static)
        fit = compiled(rows, gold=gold, log_prior=log_prior, history=history, **options)
        return jax.tree.map(np.asarray, fit)

    def unpadded(self, aggregator: Aggregator, statistics: dict[str, Any]) -> dict[str, np.ndarray]:
        """`statistics` for the job's own annotators."""
        size, axes = self.annotations.num_annotators, aggregator.axes
        return {name: a[:size] if "m" in axes[name] else a for name, a in statistics.items()}

    def _put(self, column: Any, fill: int) -> jax.Array:
        padded = pad_rows(np.asarray(column, np.int32), self._num_rows, fill)
        sharded = self._mesh.size > 1
        return place(padded, self._mesh, "answers") if sharded else jax.device_put(padded)
