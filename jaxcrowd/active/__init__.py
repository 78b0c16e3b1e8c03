"""What to ask next."""

from jaxcrowd.active.cria import choose
from jaxcrowd.active.cria_replay import STRATEGIES, replay

__all__ = ["STRATEGIES", "choose", "replay"]
