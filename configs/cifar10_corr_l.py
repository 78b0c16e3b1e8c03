"""CIFAR-10 with a simulated crowd: correlated mistakes (L).

python -m jaxcrowd.main --config=configs/cifar10_corr_l.py
"""

from jaxcrowd.configs.images_base import cifar10_config
from ml_collections import ConfigDict


def get_config() -> ConfigDict:
    return cifar10_config("corr_l")
