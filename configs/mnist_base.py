"""What the four MNIST settings share."""

from typing import Any

from jaxcrowd.configs.base import make_config
from ml_collections import ConfigDict

_TUNED: dict[str, dict[str, Any]] = {
    "h": {"num_epochs": 20, "learning_rate": 2e-3, "start": "sharpened", "input_dropout": 0.2},
    # Four answers in five are wrong here, and a longer run overfits them.
    "l": {"num_epochs": 8, "crowd_learning_rate": 1e-3, "start": "identity", "input_dropout": 0.3},
}


def mnist_config(crowd: str) -> ConfigDict:
    return make_config(
        dataset="mnist",
        crowd=crowd,
        num_folds=6,
        tuned={"hidden_size": 512, "weight_decay": 0.05} | _TUNED[crowd[-1]],
        # The paper does not give its MLP's width.
        paper={"num_epochs": 100, "batch_size": 64, "learning_rate": 1e-5, "hidden_size": 256},
    )
