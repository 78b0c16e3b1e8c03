"""Multi-label crowds with true labels, read or simulated, and random parts of them."""

from pathlib import Path
from typing import Any, NamedTuple, cast

import numpy as np
from ml_collections import ConfigDict

from jaxcrowd.annotations import MultiLabelAnnotations
from jaxcrowd.errors import InputError
from jaxcrowd.features.tables import attach, read_features
from jaxcrowd.io.download import data_root
from jaxcrowd.kinds import read_job
from jaxcrowd.multilabel import to_tensor
from jaxcrowd.multilabel.problem import pose
from jaxcrowd.numerics.scaling import standardiser


class TagDataset(NamedTuple):
    """`answers [items, classes, annotators]`; `truth [items, classes]` is 1, -1 or 0 (unknown)."""

    answers: np.ndarray
    truth: np.ndarray
    features: np.ndarray | None

    @property
    def scored(self) -> np.ndarray:
        """The items whose labels are all known."""
        return np.flatnonzero(self.truth.all(axis=1))


def load_crowd(config: ConfigDict) -> TagDataset:
    """The crowd of a config's files, or else a simulated one. Features come standardised."""
    if not config.annotations:
        if config.gold or config.features:
            raise InputError("config keys 'gold' and 'features' need 'annotations' too")
        return simulated(np.random.default_rng(config.seed))
    if not config.gold:
        raise InputError("an experiment is scored on true labels: set the config key 'gold'")
    options: dict[str, Any] = {"untagged": config.untagged} if config.untagged else {}
    job = read_job(_find(config.annotations), kind="tags", gold=_find(config.gold), **options)
    features = has_features = None
    if config.features:
        table = read_features(_find(config.features), item=job.item_column)
        job, features, has_features = attach(job, table)
    annotations = cast(MultiLabelAnnotations, job.annotations)
    problem = pose("this experiment", annotations, job.gold, features, has_features)
    sizes = {"items": annotations.num_items, "classes": annotations.num_classes}
    problem.require_room(seeds=config.num_seeds, **sizes, annotators=annotations.num_annotators)
    kept = problem.answered
    features = None if problem.features is None else problem.features[kept]
    crowd = TagDataset(to_tensor(annotations)[kept], np.asarray(job.gold)[kept], features)
    if not len(crowd.scored):
        raise InputError(f"{config.gold} gives all the labels of no item that has answers")
    return crowd


def simulated(rng: np.random.Generator) -> TagDataset:
    """Labels and features from four latent factors; six annotators see each item, with noise that
    they share and noise of their own."""
    num_items, num_classes, num_annotators = 240, 6, 12
    factors = rng.normal(size=(num_items, 4))
    strength = factors @ rng.normal(size=(4, num_classes))
    strength += rng.normal(size=strength.shape)
    truth = np.where((strength > 1.5) | (strength == strength.max(axis=1, keepdims=True)), 1, -1)
    bias, noise = rng.uniform(-0.4, 0, num_annotators), rng.uniform(0.4, 1.4, num_annotators)
    own = rng.normal(bias, noise, (*truth.shape, num_annotators))
    answers = np.where((truth + rng.normal(0, 0.4, truth.shape))[..., None] + own > 0, 1, -1)
    features = factors @ rng.normal(size=(4, 20)) + rng.normal(size=(num_items, 20))
    answers = subsample(rng, answers.astype(np.int8), per_item=6)
    features = standardiser(features)(features).astype(np.float32)
    return TagDataset(answers, truth.astype(np.int8), features)


def subsample(
    rng: np.random.Generator, answers: np.ndarray, *, share: float = 1.0, per_item: int = 0
) -> np.ndarray:
    """Keeps `per_item` of each item's annotators (0: all), then each entry with chance `share`."""
    if per_item:
        priority = np.where(answers.any(axis=1), rng.random((len(answers), answers.shape[2])), 2)
        answers = answers * (priority.argsort(axis=1).argsort(axis=1) < per_item)[:, None]
    return answers * (rng.random(answers.shape) < share)


def repetitions(config: ConfigDict, answers: np.ndarray, share: float) -> np.ndarray:
    """One subsample for each seed. Every method gets the same ones, so tests can be paired."""
    rngs = (np.random.default_rng([config.seed + n, 1]) for n in range(config.num_seeds))
    per_item = config.annotators_per_item
    return np.stack([subsample(rng, answers, share=share, per_item=per_item) for rng in rngs])


def _find(name: str) -> Path:
    for path in (Path(name).expanduser(), data_root() / name):
        if path.exists():
            return path
    raise InputError(
        f"cannot find {name} here or under {data_root()}: set JAXCROWD_DATA to the folder "
        "that holds it, or name your own files with --config.annotations, --config.gold "
        "and --config.features"
    )
