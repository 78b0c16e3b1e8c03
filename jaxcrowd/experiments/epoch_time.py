"""Timing an epoch of each of a config's methods."""

import statistics
import time

import jax
from ml_collections import ConfigDict

from jaxcrowd.experiments import unionnet
from jaxcrowd.experiments.config import method_names
from jaxcrowd.learning import METHODS


def epoch_seconds(config: ConfigDict, *, epochs: int = 10, repeats: int = 9) -> dict[str, float]:
    """The median after compilation; methods take turns, so that drift hits them alike."""
    config = ConfigDict(config.to_dict() | {"num_epochs": epochs})
    data, seeds = unionnet.load_data(config), list(range(config.num_seeds))
    names = method_names(config, METHODS)
    trainers = {name: unionnet.make_trainer(config, data, name, seeds) for name in names}
    seconds: dict[str, list[float]] = {name: [] for name in names}
    for _ in range(1 + repeats):
        for name, trainer in trainers.items():
            state = jax.block_until_ready(trainer.init())
            start = time.perf_counter()
            jax.block_until_ready(trainer.advance(state, 0, epochs))
            seconds[name].append((time.perf_counter() - start) / epochs)
    return {name: statistics.median(values[1:]) for name, values in seconds.items()}
