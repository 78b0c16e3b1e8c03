"""Annotators as a user names them."""

import os
from collections.abc import Iterable, Sequence

import numpy as np
import polars as pl

from jaxcrowd.errors import InputError
from jaxcrowd.io import names
from jaxcrowd.io.formats import frames
from jaxcrowd.io.layouts.columns import listed
from jaxcrowd.io.notices import count, listing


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


def spelled_out(known: pl.Series, given: Sequence[str]) -> list[str]:
    """The names in `--exclude`, where text that is none of the `known` is a list."""
    parts = ([text] if text in known else listed(text) for text in given)
    return [name.strip() for names_of in parts for name in names_of if name.strip()]


def without(
    answers: pl.DataFrame, excluded: Sequence[str], notices: list[str]
) -> tuple[pl.DataFrame, tuple[str, ...]]:
    """The answers of all other annotators, and which of the `excluded` had any."""
    if not excluded:
        return answers, ()
    codes, distinct = names.factorize(answers["annotator"])
    known = names.as_text(names.tidy(distinct))
    is_named = known.is_in(spelled_out(known, excluded)).fill_null(False)
    is_left_out = np.append(is_named.to_numpy(), False)[codes]
    if not (found := tuple(known.filter(is_named).unique().sort())):
        return answers, ()
    if not (~is_left_out & (codes >= 0)).any():
        raise InputError(f"--exclude leaves nobody: the annotators are {listing(found)}")
    notices.append(f"left out {count(is_left_out.sum(), 'answer')} by {listing(found, limit=20)}")
    # An item that only they answered keeps its row.
    items = [answers.filter(is_left_out).select("item").unique()] if "item" in answers else []
    return names.stacked([answers.filter(~is_left_out), *items]), found
