"""A judge that was asked several times about an item still counts once: its runs are pooled."""

import collections
import re
from collections.abc import Sequence

import polars as pl

from jaxcrowd.io import names, roles
from jaxcrowd.io.answers.classes import Spelling

_NUMBERED = re.compile(rf"(?i)(.*[^\W_])[\W_]+{roles.RUN}[\W_]*(\d+)\)?")


def from_names(frame: pl.DataFrame) -> pl.DataFrame:
    """Annotators such as `gpt_run1` and `gpt_run2` become one, with a `run`."""
    who = frame["annotator"]
    if who.dtype != pl.String:
        return frame
    distinct = who.unique()
    numbered = distinct.filter(distinct.str.contains(f"(?i){roles.RUN}"))
    found = {name: match for name in numbered if (match := _NUMBERED.fullmatch(name))}
    uses = collections.Counter(match[1] for match in found.values())
    if not (found := {name: match for name, match in found.items() if uses[match[1]] > 1}):
        return frame
    numbers = {name: match[2] for name, match in found.items()}
    return frame.with_columns(
        annotator=who.replace({name: match[1] for name, match in found.items()}),
        run=names.narrowed(who.replace_strict(numbers, default=None, return_dtype=pl.String)),
    )


def commonest(
    frame: pl.DataFrame, key: Sequence[str], title: str, spelling: Spelling
) -> pl.DataFrame:
    """A row for each `key`, with its commonest answer; of several, that of the earliest run."""
    codes, distinct = names.factorize(frame[title])
    words = spelling.key(distinct).replace("", None)
    words = words.scatter(spelling.is_missing(distinct).nonzero()[0], None)
    counted = frame.with_columns(word=words.extend_constant(None, 1).gather(codes))
    counted = counted.with_columns(votes=pl.col("word").count().over(*key, "word"))
    ranked = counted.sort("votes", "run", "word", descending=[True, False, False])
    return ranked.unique(list(key), keep="first").drop("word", "votes", "run")
