"""Multi-label crowds with true labels, read or simulated, and random parts of them."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from ml_collections import ConfigDict

from jaxcrowd.annotations import MultiLabelAnnotations
from jaxcrowd.errors import InputError
from jaxcrowd.features.tables import attach, read_features
from jaxcrowd.io.download import data_root
from jaxcrowd.kinds import read_job
from jaxcrowd.multilabel import to_tensor
from jaxcrowd.multilabel.features import standardised
from jaxcrowd.multilabel.problem import pose


class TagDataset(NamedTuple):
    """`answers [items, classes, annotators]`; `truth [items, classes]` is 1, -1 or 0 (unknown)."""

    answers: np.ndarray
    truth: np.ndarray
    features: np.ndarray | None

    @property
    def scored(self) -> np.ndarray:
        """The items whose labels are all known."""
        return np.flatnonzero(self.truth.all(axis=1))


def load(config: ConfigDict) -> TagDataset:
    """The crowd of a config's files, or else a simulated one. Features come standardised."""
    if not config.annotations:
        if config.gold or config.features:
            raise InputError("config keys 'gold' and 'features' need 'annotations' too")
        return simulated(np.random.default_rng(config.seed))
    if not config.gold:
        raise InputError("an experiment is scored on true labels: set the config key 'gold'")
    options: dict[str, Any] = {"untagged": config.untagged} if config.untagged else {}
    job = read_job(_find(config.annotations), multilabel=True, gold=_find(config.gold), **options)
    features = has_features = None
    if config.features:
        job, features, has_features = attach(
            job, read_features(_find(config.features), item=job.item_column)
        )
    a = job.annotations
    assert isinstance(a, MultiLabelAnnotations) and job.gold is not None
    problem = pose("this experiment", a, job.gold, features, has_features)
    problem.require_room(
        seeds=config.num_seeds,
        items=a.num_items,
        classes=a.num_classes,
        annotators=a.num_annotators,
    )
    kept = problem.answered
    crowd = TagDataset(
        to_tensor(a)[kept],
        job.gold[kept],
        None if problem.features is None else problem.features[kept],
    )
    if not len(crowd.scored):
        raise InputError(f"{config.gold} gives all the labels of no item that has answers")
    return crowd


def simulated(
    rng: np.random.Generator,
    *,
    num_items: int = 240,
    num_classes: int = 6,
    num_annotators: int = 12,
) -> TagDataset:
    """Labels that follow four hidden factors, as the features do; six annotators see each item,
    with an error in common and one each of their own."""
    factors = rng.normal(size=(num_items, 4))
    strength = factors @ rng.normal(size=(4, num_classes)) + rng.normal(
        size=(num_items, num_classes)
    )
    truth = np.where((strength > 1.5) | (strength == strength.max(axis=1, keepdims=True)), 1, -1)
    shape = (num_items, num_classes, num_annotators)
    own = rng.normal(
        rng.uniform(-0.4, 0, num_annotators), rng.uniform(0.4, 1.4, num_annotators), shape
    )
    answers = np.where((truth + rng.normal(0, 0.4, truth.shape))[..., None] + own > 0, 1, -1)
    features = factors @ rng.normal(size=(4, 20)) + rng.normal(size=(num_items, 20))
    return TagDataset(
        thinned(rng, answers.astype(np.int8), annotators_per_item=6),
        truth.astype(np.int8),
        standardised(features, np.ones(num_items, bool)),
    )


def thinned(
    rng: np.random.Generator,
    answers: np.ndarray,
    *,
    share: float = 1.0,
    annotators_per_item: int = 0,
) -> np.ndarray:
    """Keeps some of each item's annotators (0: all), then each of their entries by chance."""
    if annotators_per_item:
        lots = np.where(answers.any(axis=1), rng.random((len(answers), answers.shape[2])), 2)
        answers = answers * (lots.argsort(axis=1).argsort(axis=1) < annotators_per_item)[:, None]
    return answers * (rng.random(answers.shape) < share)


def repetitions(config: ConfigDict, answers: np.ndarray, share: float) -> np.ndarray:
    """`[seeds, ...]` thinned answers. Every method gets the same ones, so tests can be paired."""
    generators = (np.random.default_rng([config.seed + n, 1]) for n in range(config.num_seeds))
    return np.stack(
        [
            thinned(rng, answers, share=share, annotators_per_item=config.annotators_per_item)
            for rng in generators
        ]
    )


def _find(name: str) -> Path:
    for path in (Path(name).expanduser(), data_root() / name):
        if path.exists():
            return path
    raise InputError(
        f"cannot find {name} here or under {data_root()}: set JAXCROWD_DATA to the folder "
        "that holds it, or name your own files with --config.annotations, --config.gold "
        "and --config.features"
    )
