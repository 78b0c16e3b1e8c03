"""Music genres with the real MTurk answers, and a linear model.

python -m jaxcrowd.main --config=configs/mgc.py
"""

from typing import Any

from jaxcrowd.configs.base import make_config
from ml_collections import ConfigDict

_FAST: dict[str, Any] = {"learning_rate": 1e-2, "weight_decay": 1.0}


def get_config() -> ConfigDict:
    return make_config(
        dataset="mgc",
        network="linear",
        tuned={
            "num_epochs": 200,
            "batch_size": 100,
            "learning_rate": 3e-3,
            "crowd_learning_rate": 1e-2,
            "weight_decay": 0.3,
            # What `python -m launch.table4 --tune` chose.
            "by_method": {
                "majority_vote": {"weight_decay": 1.0},
                "crowd_layer": _FAST,
                "speelfc": _FAST | {"start": "confusion"},
                "union_a": _FAST,
            },
        },
        grid={
            "learning_rate": (3e-3, 1e-2),
            "weight_decay": (0.3, 1.0),
            "start+crowd_learning_rate": (
                ("log_identity", 1e-2),
                ("confusion", 1e-2),
                ("confusion", 1e-3),
            ),
        },
        grid_repeats=5,
        paper={"num_epochs": 5000, "batch_size": 100, "learning_rate": 1e-3, "start": "confusion"},
    )
