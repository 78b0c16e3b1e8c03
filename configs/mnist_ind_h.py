"""MNIST with a simulated crowd: independent mistakes (H).

python -m jaxcrowd.main --config=configs/mnist_ind_h.py
"""

from jaxcrowd.configs.mnist_base import mnist_config
from ml_collections import ConfigDict


def get_config() -> ConfigDict:
    return mnist_config("ind_h")
