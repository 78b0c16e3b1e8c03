"""Checks of the numbers that users pass to the verbs."""

import numbers

from jaxcrowd.errors import InputError


def check_count(flag: str, value: object, noun: str) -> None:
    if not isinstance(value, numbers.Integral) or isinstance(value, bool) or int(value) < 1:
        raise InputError(f"{flag} is a whole number of {noun}, at least 1, not {value!r}")


def check_share(flag: str, value: object) -> None:
    if not isinstance(value, numbers.Real) or not 0 < float(value) < 1:
        is_percent = isinstance(value, numbers.Real) and 1 < float(value) < 100
        hint = f"; for {value:g}% write {float(value) / 100:g}" if is_percent else ""  # type: ignore
        raise InputError(f"{flag} is a share above 0 and below 1, not {value!r}{hint}")


def check_level(level: float) -> None:
    """The ends of a higher level's interval would rest on a resample or two."""
    check_share("--level", level)
    if not 0.5 <= level <= 0.995:
        raise InputError(f"--level lies between 0.5 and 0.995, such as 0.95; it is {level!r}")
