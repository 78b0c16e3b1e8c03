"""How large an input may grow when it is unpacked, and how deeply its JSON may nest."""

import numbers
import re
from typing import NamedTuple, Self

import numpy as np

from jaxcrowd.errors import InputError

_UNITS = {"": 1, "k": 10**3, "m": 10**6, "g": 10**9, "t": 10**12}
_MAX_SIZE, _USUAL_RATIO = 2 * 10**9, 10
# Python's own parser gives up a little beyond this.
_DEEPEST = 900
_NOT_STRUCTURE = bytes(set(range(256)) - set(b'"[]{}\n'))


class Limits(NamedTuple):
    """`size` is in bytes; None stands for the default, which grows with the packed file."""

    size: int | None = None
    depth: int = 32

    @classmethod
    def of(cls, max_size: object = None, max_depth: object = None) -> Self:
        """From the user's flags.

        >>> Limits.of("1.5 GB").size
        1500000000
        """
        limits = cls(None if max_size is None else _num_bytes(max_size))
        if max_depth is None:
            return limits
        if not isinstance(max_depth, numbers.Integral) or not 1 <= int(max_depth) <= _DEEPEST:
            raise InputError(f"--max-depth lies between 1 and {_DEEPEST}, not {max_depth!r}")
        return limits._replace(depth=int(max_depth))

    def allowed(self, packed: int) -> int:
        return self.size or max(_MAX_SIZE, _USUAL_RATIO * packed)

    def check_size(self, unpacked: int, packed: int, name: str) -> None:
        if unpacked > (allowed := self.allowed(packed)):
            raise InputError(
                f"{name} unpacks to more than the limit of {_spelled(allowed)}, and is read into "
                f"memory whole. If there is room, raise the limit: --max-size "
                f"{_spelled(5 * max(allowed, unpacked // 4))}"
            )

    def check_depth(self, text: bytes, name: str) -> None:
        """Refuses JSON that nests too deeply, before any parser sees it."""
        if b"\\" in text:
            text = text.replace(b"\\\\", b"").replace(b'\\"', b"")
        byte = np.frombuffer(text.translate(None, _NOT_STRUCTURE).replace(b'""', b""), np.uint8)
        in_string, is_end = np.logical_xor.accumulate(byte == ord('"')), byte == ord("\n")
        opens = (byte == ord("[")) | (byte == ord("{"))
        closes = (byte == ord("]")) | (byte == ord("}"))
        is_deep = (
            np.cumsum((opens.view(np.int8) - closes) * ~in_string, dtype=np.int32) > self.depth
        )
        if is_deep.any():
            before = slice(int(is_deep.argmax()))
            if (in_string & is_end)[before].any():
                return  # A quote never closes, which the parser will say.
            raise InputError(
                f"{name}, line {is_end[before].sum() + 1}: the JSON is nested deeper than the "
                f"limit of {self.depth} levels. If that is meant, raise it with --max-depth N"
            )


def _num_bytes(size: object) -> int:
    found = re.fullmatch(r"(\d+\.?\d*(?:e\+?\d)?) ?([kmgt]?)i?b?", str(size).strip().lower())
    if not found or not (number := int(float(found[1]) * _UNITS[found[2]])):
        raise InputError(f"--max-size is a size such as 500MB or 8GB, not {size!r}")
    return number


def _spelled(size: int) -> str:
    prefix = max((unit for unit in _UNITS if _UNITS[unit] <= size), key=_UNITS.__getitem__)
    return f"{float(f'{size / _UNITS[prefix]:.2g}'):g}{prefix.upper()}B"
