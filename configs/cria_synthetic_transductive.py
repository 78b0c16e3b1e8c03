"""A small Table 1 of the CRIA paper on simulated items and annotators; it needs no files.

python -m jaxcrowd.main --config=configs/cria_synthetic_transductive.py
"""

from jaxcrowd.configs.cria_base import make_config
from ml_collections import ConfigDict


def get_config() -> ConfigDict:
    return make_config(
        "transductive",
        methods="majority_vote,dawid_skene,cria_s,cria_v,auto",
        num_seeds=3,
        observed=(1.0, 0.4, 0.2),
    )
