"""What the settings of the three convolutional experiments share (Table II).

Their `tuned` recipes keep the paper's schedule and take the `start`, `crowd_learning_rate` and
cosine decay that work on MNIST; they have not been tuned on these sets.
"""

from typing import Any

from jaxcrowd.configs.base import make_config
from ml_collections import ConfigDict

_CNN = {"num_epochs": 20, "batch_size": 16, "learning_rate": 1e-4}
_START: dict[str, Any] = {"start": "sharpened"}


def cifar10_config(crowd: str) -> ConfigDict:
    schedule: dict[str, Any] = {"num_epochs": 50, "batch_size": 64, "learning_rate": 1e-3}
    return make_config(
        dataset="tfds:cifar10",
        crowd=crowd,
        network="vgg16",
        tuned=schedule | _START,
        paper=schedule | {"start": "confusion"},
    )


def dogs_vs_cats_config(crowd: str) -> ConfigDict:
    return _cnn_config("tfds:cats_vs_dogs", crowd, expertise="cat_dog", image_size=150)


def luna16_config(crowd: str) -> ConfigDict:
    return _cnn_config("luna16", crowd, expertise="benign_malignant", image_size=50)


def _cnn_config(dataset: str, crowd: str, **keys: Any) -> ConfigDict:
    return make_config(
        dataset=dataset, crowd=crowd, network="cnn", tuned=_CNN | _START, paper=_CNN, **keys
    )
