"""Table 1 of the CRIA paper, on a quiz about the teams in a picture: five annotators an item.

python -m jaxcrowd.main --config=configs/cria_football_quiz_transductive.py
"""

from jaxcrowd.configs.cria_base import from_folder
from ml_collections import ConfigDict


def get_config() -> ConfigDict:
    return from_folder("transductive", "football_quiz", annotators_per_item=5)
