"""LUNA16 with a simulated crowd: correlated mistakes (L).

python -m jaxcrowd.main --config=configs/luna16_corr_l.py
"""

from jaxcrowd.configs.images_base import luna16_config
from ml_collections import ConfigDict


def get_config() -> ConfigDict:
    return luna16_config("corr_l")
