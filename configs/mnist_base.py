"""What the four MNIST settings share."""

from typing import Any

from jaxcrowd.configs.base import make_config
from ml_collections import ConfigDict


def mnist_config(crowd: str, **tuned: Any) -> ConfigDict:
    return make_config(
        dataset="mnist",
        crowd=crowd,
        num_folds=6,
        tuned={"hidden_size": 512} | tuned,
        # The paper does not give its MLP's width.
        paper={"num_epochs": 100, "batch_size": 64, "learning_rate": 1e-5, "hidden_size": 256},
    )
