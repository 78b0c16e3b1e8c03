"""Table 1 of the CRIA paper, on emotions in a story: five annotators against all 39.

python -m jaxcrowd.main --config=configs/cria_duan_apple_transductive.py
"""

from jaxcrowd.configs.cria_base import from_folder
from ml_collections import ConfigDict


def get_config() -> ConfigDict:
    return from_folder("transductive", "duan_apple", gold="consensus.csv", annotators_per_item=5)
