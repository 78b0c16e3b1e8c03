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
