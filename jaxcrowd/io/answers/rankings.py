"""A full ranking in one cell, best first, becomes all its pairs."""

import ast
import json
import re
from typing import Any

import numpy as np
import polars as pl

from jaxcrowd.io import names
from jaxcrowd.io.answers.classes import Spelling
from jaxcrowd.io.answers.numbers import ErrorFn, missing_flag
from jaxcrowd.io.notices import count, quoted

_FORMS = "Write it best first, as 'a > b = c' or as a JSON list"


def ranked_pairs(
    labels: pl.Series, spelling: Spelling, error_fn: ErrorFn, notices: list[str]
) -> pl.DataFrame:
    """Each pair's `position` among the labels, `left`, `right`, `outcome` and `weight`.

    A ranking of k items holds less than k(k-1)/2 independent answers would. The weight 3/(k+1)
    gives an item's wins in a random ranking the variance that they have in independent pairs.
    """
    codes, distinct = names.factorize(labels)
    text = names.tidy(names.as_text(distinct))
    is_gap = spelling.is_missing(text) | text.is_null().to_numpy()
    separator = next((mark for mark in ">|;," if text.str.contains(mark, literal=True).any()), ">")
    alone = text.str.extract_all(rf"[^{separator}]+").explode().str.strip_chars().drop_nulls()
    named = frozenset(alone.str.split(" = ").explode().str.strip_chars().unique())
    entries: list[tuple[int, int, str]] = []
    for code in np.flatnonzero(~is_gap).tolist():
        try:
            entries += [(code, *entry) for entry in _places(text[code], separator, named)]
        except ValueError as error:
            raise error_fn(
                f"the ranking {quoted(text[code])} {error}. {_FORMS}; if it means no answer, pass "
                f"{missing_flag(text[code])}",
                int((codes == code).argmax()),
            ) from None
    types = {"code": pl.Int32, "place": pl.Int32, "left": pl.String}
    ranked = pl.DataFrame(entries, pl.Schema(types), orient="row")
    ranked = ranked.with_columns(weight=(3 / (pl.len().over("code") + 1)).cast(pl.Float32))
    others = ranked.select("code", other="place", right="left")
    pairs = ranked.join(others, on="code").filter(pl.col("left") < pl.col("right"))
    outcome = ((pl.col("other") - pl.col("place")).sign() + 1) / 2
    pairs = pl.DataFrame({"code": codes}).with_row_index("position").join(pairs, on="code")
    is_given = ~np.append(is_gap, True)[codes]
    if is_given.any():
        notices.append(
            f"read {count(is_given.sum(), 'ranking')} such as {quoted(text.filter(~is_gap).min())}"
            f", best first, as {count(pairs.height, 'pair')}"
        )
    return pairs.select("position", "left", "right", "weight", outcome=outcome.cast(pl.Float32))


def _places(
    text: str, separator: str, named: frozenset[str] = frozenset()
) -> list[tuple[int, str]]:
    """Each item with its place, which tied items share. The `named` stand alone in some ranking.

    >>> _places("a > b = c", ">"), _places('[["a", "b"], "c"]', ",")
    ([(0, 'a'), (1, 'b'), (1, 'c')], [(0, 'a'), (0, 'b'), (1, 'c')])
    """
    groups = _listed(text)
    if groups is None:
        if "<" in text or ">=" in text or "->" in text:
            raise ValueError("has a sign other than > and =")
        parts = re.split(rf"[{separator}]+", text.strip("[]").rstrip(";,|"))
        # Among spaced signs, the = of `k=5` is part of a name, unless both sides are items.
        is_spaced = f" {separator} " in text
        groups = [
            part.split("=")
            if not is_spaced or named >= set(map(str.strip, part.split("=")))
            else part.split(" = ")
            for part in parts
        ]
    places = [(place, name.strip()) for place, group in enumerate(groups) for name in group]
    found = [name for _, name in places]
    if len(found) < 2 or not all(found):
        raise ValueError("has an empty place, or fewer than two items")
    if len(set(found)) < len(found):
        raise ValueError(f"has {quoted(max(found, key=found.count))} twice")
    return places


def _listed(text: str) -> list[list[str]] | None:
    if not text.startswith(("[", "{", "(")):
        return None
    for parse in (json.loads, ast.literal_eval):
        try:
            value: Any = parse(text)
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            continue
        # Label Studio writes [{"ranker": {"name": [...]}}].
        while isinstance(value, list | dict) and len(value) == 1:
            inner = next(iter(value.values() if isinstance(value, dict) else value))
            if not isinstance(inner, dict) and isinstance(value, list):
                break
            value = inner
        if not isinstance(value, list | tuple):
            raise ValueError("is not one list: buckets or named scores have no sure order")
        groups = [each if isinstance(each, list | tuple) else [each] for each in value]
        if not all(isinstance(name, str | int) for group in groups for name in group):
            raise ValueError("holds more than the items' names")
        return [[str(n).encode(errors="backslashreplace").decode() for n in g] for g in groups]
    return None
