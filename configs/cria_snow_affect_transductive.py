"""Table 1 of the CRIA paper, on emotions in headlines: five annotators an item.

python -m jaxcrowd.main --config=configs/cria_snow_affect_transductive.py
"""

from jaxcrowd.configs.cria_base import from_folder
from ml_collections import ConfigDict


def get_config() -> ConfigDict:
    return from_folder("transductive", "snow_affect", annotators_per_item=5)
