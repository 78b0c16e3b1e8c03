"""A fitted model: a weighted mean of calibrated networks and ridge regressions."""

import dataclasses

import flax.linen as nn
import jax
import numpy as np

from jaxcrowd.autofit.base import Task
from jaxcrowd.autofit.ridge import LinearRidge
from jaxcrowd.autofit.validation import ScoreScale
from jaxcrowd.autofit.views import View
from jaxcrowd.learning.method import Method
from jaxcrowd.learning.steps import Plan, Variables
from jaxcrowd.learning.trainer import Predictor
from jaxcrowd.numerics.kernel_ridge import KernelRidge

_CHUNK = 2048


def single_run(
    network: nn.Module, method: Method, model: Variables, order: np.ndarray
) -> Predictor:
    """A predictor of one run, whose compiled program does not depend on how it was trained."""
    plan = Plan(network, method, num_epochs=1, batch_size=32)
    return Predictor(plan, *jax.tree.map(lambda array: array[None], (model, order)))


@dataclasses.dataclass(frozen=True)
class Member:
    """A regression, or runs to average.

    `centre` is taken from its logits, and `sharpness` is the calibrated factor on the rest.
    """

    name: str
    view: View
    model: list[Predictor] | KernelRidge | LinearRidge
    weight: float = 1.0
    sharpness: float = 1.0
    centre: float = 0.0

    def logits(self, values: np.ndarray, task: Task | type[Task]) -> np.ndarray:
        """`[items, K]`, before calibration."""
        parts = [self._logits(values[n : n + _CHUNK], task) for n in range(0, len(values), _CHUNK)]
        return np.concatenate(parts) - self.centre

    def _logits(self, values: np.ndarray, task: Task | type[Task]) -> np.ndarray:
        if not isinstance(self.model, list):
            return task.regression_logits(self.model.predict(self.view.table(values)))
        features = self.view.for_network(values)
        runs = [run.predict(features)[0] for run in self.model]
        return task.network_logits(np.mean(runs, axis=0, dtype=float))


@dataclasses.dataclass(frozen=True)
class Ensemble:
    """The members' weights sum to one."""

    members: tuple[Member, ...]
    task_type: type[Task]
    scale: ScoreScale | None = None

    @property
    def kind(self) -> str:
        return self.task_type.kind

    def predict(self, values: np.ndarray) -> np.ndarray:
        """`[items, K]`: a distribution over classes, or each class's chance of being present.

        With a `scale`, `[items, 2]`: the score, and the sd of its error against the true score.
        """
        task, inverse_fn = self.task_type, self.task_type.inverse_link_fn
        each = (m.weight * inverse_fn(m.sharpness * m.logits(values, task)) for m in self.members)
        mixed = np.asarray(sum(each))
        return mixed if self.scale is None else self.scale.outputs(mixed)
