"""Cross-validation of the candidates: each predicts held-out items, and is also fitted to all."""

import functools
import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import flax.linen as nn
import numpy as np

from jaxcrowd.autofit import candidates, views
from jaxcrowd.autofit.ensemble import Member
from jaxcrowd.autofit.task import Task
from jaxcrowd.autofit.views import View
from jaxcrowd.learning.crowd import Crowd
from jaxcrowd.learning.method import Method
from jaxcrowd.learning.methods.aggregate_mixup import AggregateMixup
from jaxcrowd.learning.methods.annot_mix import AnnotMix
from jaxcrowd.learning.methods.geo_crowd_net import GeoMixup
from jaxcrowd.learning.methods.supervised import MajorityVote, Supervised
from jaxcrowd.learning.steps import Plan, Rates
from jaxcrowd.numerics.kernel_ridge import GAUSSIAN, KernelSetting, fit_kernel, tune
from jaxcrowd.numerics.padding import bucket, pad_rows

_TUNING_ITEMS, _KERNEL_ITEMS = 1024, 4096
_NUM_FOLDS, _MAX_HELD_OUT = 4, 8192
_WEIGHT_DECAY = 0.01
# Learning rate, crowd learning rate and mixup strength.
_SETTINGS, _SLOW_NETWORK_SETTINGS = [(5e-3, 1e-2, 1.0), (2e-3, 3e-2, 0.3)], [(2e-3, 1e-2, 0.3)]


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
        self._order = self._rng.permutation(task.examples)
        part = min(-(-len(self._order) // 6), _MAX_HELD_OUT)
        self.folds = np.array_split(self._order, _NUM_FOLDS) if thorough else [self._order[:part]]
        self.held_out = np.concatenate(self.folds)
        self._num_seeds = 2 if thorough else 1
        # The last of these is the whole task.
        self._parts = [*map(task.without, self.folds), task]

    @functools.cached_property
    def views(self) -> list[tuple[KernelSetting, View]]:
        """The scalings of the features, best first by how well a kernel predicts the consensus."""
        sample = self._order[:_TUNING_ITEMS]
        values, targets = self.task.values[sample], self.task.consensus()[sample]
        fitted = [views.fit_view(name, self._example_values()) for name in views.TABLE_VIEWS]
        tuned = [(tune(GAUSSIAN, view.table(values), targets), view) for view in fitted]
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
    def consensus(self) -> np.ndarray:
        """`[items, K]` from all the answers and features."""
        return self.task.consensus(self._table)

    @functools.cached_property
    def _consensuses(self) -> list[np.ndarray]:
        # Aggregating anew for each fold keeps held-out answers out of their neighbours' targets.
        return [*(part.consensus(self._table) for part in self._parts[:-1]), self.consensus]

    def kernels(self) -> Iterator[Candidate]:
        """Kernel ridge regression on the consensus; on many items, with the best view alone."""
        for setting, view in self.views[: None if len(self._order) <= 2 * _TUNING_ITEMS else 1]:
            name = f"kernel ridge on {view.scaling} features"
            yield self._kernel(name, setting, view, lambda n, items: self._consensuses[n][items])

    def distilled_kernel(self, teachers: Sequence[Candidate]) -> Candidate:
        """Kernel ridge regression on the labels that latent candidates infer for their own items.

        Unlike the consensus, those are corrected for errors that the whole crowd makes.
        """

        def targets_fn(part: int, items: np.ndarray) -> np.ndarray:
            values = self.task.values[items]
            logits = [each.members[part].logits(values, self.task.link_fn) for each in teachers]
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
            members.append(Member(name, view, fit_kernel(GAUSSIAN, points, targets, setting)))
        return self._candidate(members, latent=False)

    def networks(
        self, name: str, method: Method, network: nn.Module, view: View, num_epochs: int | None
    ) -> Iterator[Candidate]:
        """A candidate for each setting of a method. One that diverges in a fold is left out."""
        slow = getattr(network, "convolutional", False)
        settings, batch_size = (_SLOW_NETWORK_SETTINGS, 32) if slow else (_SETTINGS, 128)
        crowds = self._crowds(method)
        if isinstance(method, MajorityVote) or method.needs_truth:
            # Their targets are ready, and mixup of strength zero is plain cross-entropy.
            method, settings = AggregateMixup(), [(*s[:2], 0.0) for s in settings]
        mixes = isinstance(method, AggregateMixup | AnnotMix | GeoMixup)
        method = self.task.adapted(method)
        num_rows, num_epochs = candidates.schedule(
            len(self._order), len(crowds[-1].item), batch_size=batch_size, num_epochs=num_epochs
        )
        plan = Plan(network, method, num_epochs=num_epochs, batch_size=batch_size)
        features = view.for_network(self.task.values)
        padded = pad_rows(np.asarray(features.values), crowds[0].num_items)
        crowds += crowds[-1:] * (self._num_seeds - 1)
        crowds = [candidates.repeat_rows(crowd, num_rows, self._rng) for crowd in crowds]
        rates = [
            Rates(own, crowd, _WEIGHT_DECAY, {"mixup": mixup}) for own, crowd, mixup in settings
        ]
        seeds = iter(self._rng.integers(2**31, size=len(rates) * len(crowds)))
        inputs = [(next(seeds), each, crowd) for each in rates for crowd in crowds]
        trained = candidates.train_runs(plan, features._replace(values=padded), inputs)
        for learning_rate, _, mixup in settings:
            runs = list(itertools.islice(trained, len(crowds)))
            if not all(runs[: len(self.folds)]):
                continue
            mixing = f", mixup {mixup:g}" if mixes and mixup else ""
            title = f"{name} (learning rate {learning_rate:g}{mixing})"
            finite = [run for run in runs if run]
            groups = [*([run] for run in finite[: len(self.folds)]), finite]
            yield self._candidate([Member(title, view, group) for group in groups], method.latent)

    def _crowds(self, method: Method) -> list[Crowd]:
        num_items = bucket(len(self.task.values))
        if not isinstance(method, Supervised):
            width = candidates.row_width(self.task)
            return [candidates.answer_rows(part, width, num_items) for part in self._parts]
        crowds = []
        for number, part in enumerate(self._parts):
            items = part.examples
            if method.needs_truth:
                items = items[part.has_gold[items]]
            if method.needs_truth or isinstance(method, MajorityVote):
                shares = part.consensus(method="majority_vote")[items]
                targets = part.hard_targets(shares, self._rng)
            else:
                targets = self._consensuses[number][items]
            crowds.append(candidates.target_rows(items, targets, num_items))
        return crowds

    def _candidate(self, members: list[Member], latent: bool) -> Candidate:
        pairs = zip(members, self.folds, strict=False)
        logits = [each.logits(self.task.values[fold], self.task.link_fn) for each, fold in pairs]
        return Candidate(members, np.concatenate(logits), latent)
