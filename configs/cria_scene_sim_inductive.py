"""Table 2 of the CRIA paper, on scene images with a simulated crowd.

python -m jaxcrowd.main --config=configs/cria_scene_sim_inductive.py
"""

from jaxcrowd.configs.cria_base import from_folder
from ml_collections import ConfigDict


def get_config() -> ConfigDict:
    return from_folder("inductive", "scene_sim", features="features.npy")
