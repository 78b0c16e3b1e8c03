"""Cross-validation of the candidates: each predicts held-out items, and is also fitted to all."""

import dataclasses
import functools
import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import flax.linen as nn
import numpy as np

from jaxcrowd.autofit import candidates, views
from jaxcrowd.autofit.base import Task
from jaxcrowd.autofit.ensemble import Member
from jaxcrowd.autofit.views import View
from jaxcrowd.learning.method import Method
from jaxcrowd.learning.steps import Plan
from jaxcrowd.numerics.kernel_ridge import KernelSetting
from jaxcrowd.numerics.padding import pad_rows

_TUNING_ITEMS, _KERNEL_ITEMS = 1024, 4096


class Candidate(NamedTuple):
    """A member for each fold and one for the whole task, and their `logits` on held-out items.

    `latent` says that it learned from the answers through a crowd model, not from their consensus.
    """

    members: list[Member]
    logits: np.ndarray
    latent: bool


class Search:
    """Splits a task into folds, and fits candidates to them.

    Args:
        thorough: Whether every item is held out once and two seeds learn from all; otherwise a
            part of the items is, and one seed does.
    """

    def __init__(self, task: Task, *, thorough: bool, seed: int) -> None:
        self.task, self._rng = task, np.random.default_rng(seed)
        self._order, self.folds = task.split(self._rng, thorough=thorough)
        self.held_out = task.validated(self.folds)
        self._num_seeds = 2 if thorough else 1
        # The last of these is the whole task.
        self._parts = [*map(task.without, self.folds), task]

    @functools.cached_property
    def views(self) -> list[tuple[KernelSetting, View]]:
        """The scalings of the features, best first by how well a kernel predicts the consensus."""
        sample = self._order[:_TUNING_ITEMS]
        values, targets = self.task.values[sample], self.task.consensus()[sample]
        fitted = [views.fit_view(name, self._example_values()) for name in views.TABLE_VIEWS]
        tuned = [(self.task.tune_kernel(view.table(values), targets), view) for view in fitted]
        return sorted(tuned, key=lambda pair: pair[0])

    def channels(self) -> View:
        return views.fit_view("channels", self._example_values())

    def _example_values(self) -> np.ndarray:
        everything = len(self._order) == len(self.task.values)
        return self.task.values if everything else self.task.values[self.task.examples]

    @functools.cached_property
    def _table(self) -> np.ndarray:
        return self.views[0][1].table(self.task.values)

    @functools.cached_property
    def consensus(self) -> Any:
        """From all the answers and features."""
        return self.task.consensus(self._table)

    @functools.cached_property
    def _consensuses(self) -> list[Any]:
        # Aggregating anew for each fold keeps held-out answers out of their neighbours' targets.
        return [*(part.consensus(self._table) for part in self._parts[:-1]), self.consensus]

    def kernels(self) -> Iterator[Candidate]:
        """Kernel ridge regression on the consensus; on many items, with the best view alone."""
        for setting, view in self.views[: None if len(self._order) <= 2 * _TUNING_ITEMS else 1]:
            name = f"kernel ridge on {view.scaling} features"
            yield self._kernel(name, setting, view, lambda n, items: self._consensuses[n][items])

    def regressions(self) -> Iterator[Candidate]:
        """The task's other regressions on the consensus, on standardised features."""
        for name, fit_fn in self.task.regressions().items():
            view = next(view for _, view in self.views if view.scaling == "standardised")
            members = []
            for part, consensus in zip(self._parts, self._consensuses, strict=True):
                model = fit_fn(view.table(part.values[part.examples]), consensus[part.examples])
                members.append(Member(name, view, model))
            yield self._candidate(members, latent=False)

    def distilled_kernel(self, teachers: Sequence[Candidate]) -> Candidate:
        """Kernel ridge regression on the labels that latent candidates infer for their own items.

        Unlike the consensus, those are corrected for errors that the whole crowd makes.
        """

        def targets_fn(part: int, items: np.ndarray) -> np.ndarray:
            values = self.task.values[items]
            logits = [each.members[part].logits(values, self.task) for each in teachers]
            return self.task.inverse_link_fn(np.array(logits)).mean(0)

        name = "kernel ridge on the crowd model's labels"
        return self._kernel(name, *self.views[0], targets_fn)._replace(latent=True)

    def _kernel(
        self, name: str, setting: KernelSetting, view: View, targets_fn: Callable
    ) -> Candidate:
        """`targets_fn(part, items)` gives what to regress on in each part."""
        members = []
        for number, part in enumerate(self._parts):
            items = self._order[part.has_features[self._order]][:_KERNEL_ITEMS]
            points, targets = view.table(part.values[items]), targets_fn(number, items)
            members.append(Member(name, view, self.task.fit_kernel(points, targets, setting)))
        return self._candidate(members, latent=False)

    def networks(
        self, name: str, method: Method, network: nn.Module, view: View, num_epochs: int | None
    ) -> Iterator[Candidate]:
        """A candidate for each setting of a method. One that diverges in a fold is left out."""
        slow = getattr(network, "convolutional", False)
        batch_size = 32 if slow else 128
        crowds = [
            self.task.crowd(method, part, functools.partial(self._consensus_of, n), self._rng)
            for n, part in enumerate(self._parts)
        ]
        method, rates = self.task.training(method, slow=slow)
        num_rows, num_epochs = candidates.schedule(
            len(self._order), len(crowds[-1].item), batch_size=batch_size, num_epochs=num_epochs
        )
        plan = Plan(network, method, num_epochs=num_epochs, batch_size=batch_size)
        features = view.for_network(self.task.values)
        padded = pad_rows(np.asarray(features.values), crowds[0].num_items)
        crowds += crowds[-1:] * (self._num_seeds - 1)
        crowds = [candidates.repeat_rows(crowd, num_rows, self._rng) for crowd in crowds]
        seeds = iter(self._rng.integers(2**31, size=len(rates) * len(crowds)))
        inputs = [(next(seeds), each, crowd) for each in rates.values() for crowd in crowds]
        trained = candidates.train_runs(plan, features._replace(values=padded), inputs)
        for setting in rates:
            runs = list(itertools.islice(trained, len(crowds)))
            if not all(runs[: len(self.folds)]):
                continue
            title = f"{name} ({setting})"
            finite = [run for run in runs if run]
            groups = [*([run] for run in finite[: len(self.folds)]), finite]
            yield self._candidate([Member(title, view, group) for group in groups], method.latent)

    def _consensus_of(self, part: int) -> Any:
        return self._consensuses[part]

    def _candidate(self, members: list[Member], latent: bool) -> Candidate:
        task = self.task
        centres = [task.centre(functools.partial(each.logits, task=task)) for each in members]
        members = [dataclasses.replace(m, centre=c) for m, c in zip(members, centres, strict=True)]
        # The last member predicts any validated items that are in no fold.
        parts = np.split(self.held_out, np.cumsum([len(fold) for fold in self.folds]))
        pairs = zip(members, parts, strict=True)
        logits = [each.logits(task.values[items], task) for each, items in pairs if len(items)]
        return Candidate(members, np.concatenate(logits), latent)
