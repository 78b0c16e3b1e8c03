"""Dogs vs Cats with a simulated crowd: independent mistakes (L).

python -m jaxcrowd.main --config=configs/dogs_vs_cats_ind_l.py
"""

from jaxcrowd.configs.images_base import dogs_vs_cats_config
from ml_collections import ConfigDict


def get_config() -> ConfigDict:
    return dogs_vs_cats_config("ind_l")
