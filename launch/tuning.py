"""Choosing a method's settings on validation data, from the same grid for every method."""

import itertools
from collections.abc import Mapping
from typing import Any

import numpy as np
from ml_collections import ConfigDict

from jaxcrowd.experiments import recipes, unionnet
from jaxcrowd.learning import METHODS, Rates
from jaxcrowd.learning.methods.supervised import Supervised
from jaxcrowd.learning.methods.transition import TransitionMethod


def candidates(grid: Mapping[str, Any], method: str) -> list[dict[str, Any]]:
    """The product of the grid's axes, less the keys that the method does not use.

    An axis named `a+b` holds pairs, which vary together.

    >>> candidates({"start+weight_decay": [("identity", 0), ("confusion", 0)]}, "wdn")
    [{'weight_decay': 0}]
    """
    unused = set() if isinstance(METHODS[method], TransitionMethod) else {"start"}
    if isinstance(METHODS[method], Supervised):
        unused.add("crowd_learning_rate")
    keys = [key for axis in grid for key in axis.split("+")]
    found: list[dict[str, Any]] = []
    for point in itertools.product(*grid.values()):
        values = [v for entry in point for v in (entry if isinstance(entry, tuple) else [entry])]
        candidate = {k: v for k, v in zip(keys, values, strict=True) if k not in unused}
        if candidate not in found:
            found.append(candidate)
    return found


def search(config: ConfigDict, method: str) -> list[dict[str, Any]]:
    """Each candidate of `config.grid` with its mean validation accuracy, best first."""
    tried = candidates(config.grid.to_dict(), method)
    # Candidates that differ only in their rates share a compiled program.
    groups: dict[tuple[Any, ...], list[int]] = {}
    for index, candidate in enumerate(tried):
        fixed = tuple(entry for entry in candidate.items() if entry[0] not in Rates._fields)
        groups.setdefault(fixed, []).append(index)
    scores = np.zeros(len(tried))
    for repeat in range(config.grid_repeats):
        fold = {"split": "validation", "fold": repeat % config.num_folds}
        data = unionnet.load_data(_with(config, fold))
        for members in groups.values():
            size = unionnet.group_size(_with(config, tried[members[0]]), data, method)
            for batch in (members[i : i + size] for i in range(0, len(members), size)):
                own = [_with(config, tried[index]) for index in batch]
                each = [recipes.make_plan(c, method, data.num_classes)[1][:3] for c in own]
                seeds, rates = [config.seed + repeat] * len(batch), Rates(*np.array(each).T)
                trainer = unionnet.make_trainer(own[0], data, method, seeds, rates=rates)
                trained = trainer.run()
                predicted = trained.predict(trainer.features._replace(values=data.test.features))
                scores[batch] += (predicted.argmax(-1) == data.test.labels).mean(-1)
    return [
        {"settings": tried[index], "validation_accuracy": scores[index] / config.grid_repeats}
        for index in np.argsort(-scores, kind="stable")
    ]


def _with(config: ConfigDict, settings: Mapping[str, Any]) -> ConfigDict:
    return ConfigDict(config.to_dict() | dict(settings))
