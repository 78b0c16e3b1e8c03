"""A fitted classifier: a weighted mean of calibrated networks and kernel models."""

import dataclasses
import functools
from collections.abc import Callable, Iterator

import jax
import numpy as np

from jaxcrowd.autofit.task import Task
from jaxcrowd.autofit.views import View
from jaxcrowd.learning import steps
from jaxcrowd.learning.steps import Features, Plan, Variables
from jaxcrowd.numerics.kernel_ridge import KernelRidge

_CHUNK = 2048
_KERNEL_GAIN = 8.0


@dataclasses.dataclass(frozen=True)
class Networks:
    """Runs of one method and setting. `class_orders[run]` is as in `Trained`."""

    plan: Plan
    models: tuple[Variables, ...]
    class_orders: np.ndarray

    def predict(self, features: Features) -> np.ndarray:
        """`[items, K]`, the mean of the runs' probabilities."""
        total = np.zeros((len(features.values), self.class_orders.shape[1]))
        for model, order in zip(self.models, self.class_orders, strict=True):
            placed = jax.device_put(model)
            parts = [_predict(self.plan, placed, batch) for batch in _batches(features)]
            total += np.concatenate(parts)[: len(total), order]
        return total / len(self.models)


@functools.partial(jax.jit, static_argnums=0)
def _predict(plan: Plan, model: Variables, features: Features) -> jax.Array:
    return steps.predict(plan, model, features.scaled(features.values))


def _batches(features: Features) -> Iterator[Features]:
    """Batches of one size, so that one compiled program serves any number of items."""
    size = 256 if features.values.ndim == 2 else 32
    for first in range(0, len(features.values), size):
        part = features.values[first : first + size]
        padding = [(0, size - len(part))] + [(0, 0)] * (part.ndim - 1)
        yield features._replace(values=np.pad(part, padding))


@dataclasses.dataclass(frozen=True)
class Member:
    """One candidate's model. `sharpness` is the inverse temperature that calibrates it."""

    name: str
    view: View
    model: Networks | KernelRidge
    weight: float = 1.0
    sharpness: float = 1.0

    def logits(self, values: np.ndarray, link_fn: Callable) -> np.ndarray:
        """`[items, K]`, before calibration."""
        starts = range(0, len(values), _CHUNK)
        return np.concatenate([self._logits(values[n : n + _CHUNK], link_fn) for n in starts])

    def _logits(self, values: np.ndarray, link_fn: Callable) -> np.ndarray:
        if isinstance(self.model, KernelRidge):
            return _KERNEL_GAIN * (self.model.predict(self.view.table(values)) - 0.5)
        return link_fn(np.clip(self.model.predict(self.view.for_network(values)), 1e-7, 1 - 1e-7))


@dataclasses.dataclass(frozen=True)
class Ensemble:
    """The members' weights sum to one."""

    members: tuple[Member, ...]
    task_type: type[Task]

    @property
    def kind(self) -> str:
        return self.task_type.kind

    def predict(self, values: np.ndarray) -> np.ndarray:
        """`[items, K]`: a distribution over classes, or each class's chance of being present."""
        link_fn, inverse_fn = self.task_type.link_fn, self.task_type.inverse_link_fn
        each = (
            m.weight * inverse_fn(m.sharpness * m.logits(values, link_fn)) for m in self.members
        )
        return np.asarray(sum(each))
