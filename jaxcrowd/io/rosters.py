"""Annotators as a user names them."""

import os
from collections.abc import Iterable

import polars as pl

from jaxcrowd.errors import InputError
from jaxcrowd.io import names
from jaxcrowd.io.formats import frames


def roster(known: pl.Series, given: object, *, flag: str, if_file: str) -> pl.Series:
    """Names, where text that is none of the `known` names is taken as a list with commas.

    Args:
        given: One name or several.
        flag: What messages call them.
        if_file: The remedy when a name is that of a file, `{}`.
    """
    wanted: list[object] = []
    for name in given if isinstance(given, Iterable) and not isinstance(given, str) else [given]:
        if isinstance(name, str | os.PathLike):
            name = os.fspath(name)
            if ("," in name or os.path.isfile(name)) and name not in names.as_text(known):
                if os.path.isfile(name):
                    raise InputError(f"{flag} takes names; {if_file.format(name)}")
                wanted += name.split(",")
                continue
        wanted.append(name)
    found = names.tidy(frames.series_of(wanted)).drop_nulls()
    if found.is_empty():
        raise InputError(f"{flag} names nobody")
    return found
