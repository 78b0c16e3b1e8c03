"""A fitted classifier: a weighted mean of calibrated networks and kernel models."""

import dataclasses
from collections.abc import Callable

import flax.linen as nn
import jax
import numpy as np

from jaxcrowd.autofit.task import Task
from jaxcrowd.autofit.views import View
from jaxcrowd.learning.method import Method
from jaxcrowd.learning.steps import Plan, Variables
from jaxcrowd.learning.trainer import Predictor
from jaxcrowd.numerics.kernel_ridge import KernelRidge

_CHUNK = 2048
_KERNEL_GAIN = 8.0


def single_run(
    network: nn.Module, method: Method, model: Variables, order: np.ndarray
) -> Predictor:
    """A predictor of one run, whose compiled program does not depend on how it was trained."""
    plan = Plan(network, method, num_epochs=1, batch_size=32)
    return Predictor(plan, *jax.tree.map(lambda array: array[None], (model, order)))


@dataclasses.dataclass(frozen=True)
class Member:
    """A kernel model, or runs to average; `sharpness` is its calibrated inverse temperature."""

    name: str
    view: View
    model: list[Predictor] | KernelRidge
    weight: float = 1.0
    sharpness: float = 1.0

    def logits(self, values: np.ndarray, link_fn: Callable) -> np.ndarray:
        """`[items, K]`, before calibration."""
        starts = range(0, len(values), _CHUNK)
        return np.concatenate([self._logits(values[n : n + _CHUNK], link_fn) for n in starts])

    def _logits(self, values: np.ndarray, link_fn: Callable) -> np.ndarray:
        if isinstance(self.model, KernelRidge):
            return _KERNEL_GAIN * (self.model.predict(self.view.table(values)) - 0.5)
        features = self.view.for_network(values)
        mean = np.mean([run.predict(features)[0] for run in self.model], axis=0, dtype=float)
        return link_fn(np.clip(mean, 1e-7, 1 - 1e-7))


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
