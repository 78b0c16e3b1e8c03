"""Numerical building blocks that know nothing of crowds."""

from jaxcrowd.numerics.loop import Solution, iterate

__all__ = ["Solution", "iterate"]
