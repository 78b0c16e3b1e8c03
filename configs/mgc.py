"""Music genres with the real MTurk answers, and a linear model.

python -m jaxcrowd.main --config=configs/mgc.py
"""

from jaxcrowd.configs.base import make_config
from ml_collections import ConfigDict


def get_config() -> ConfigDict:
    return make_config(
        dataset="mgc",
        network="linear",
        tuned={"num_epochs": 500, "batch_size": 100},
        paper={"num_epochs": 5000, "batch_size": 100, "learning_rate": 1e-3, "start": "confusion"},
    )
