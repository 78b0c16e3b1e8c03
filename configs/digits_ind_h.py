"""scikit-learn's digits with a simulated crowd: independent mistakes (H). Needs no download.

python -m jaxcrowd.main --config=configs/digits_ind_h.py
"""

from jaxcrowd.configs.base import make_config
from ml_collections import ConfigDict


def get_config() -> ConfigDict:
    return make_config(
        dataset="digits",
        crowd="ind_h",
        methods="union_b,majority_vote",
        tuned={"num_epochs": 30, "batch_size": 64, "learning_rate": 3e-3, "start": "sharpened"},
        # The paper has no such experiment: this is its MNIST recipe.
        paper={"num_epochs": 100, "batch_size": 64, "learning_rate": 1e-5},
    )
