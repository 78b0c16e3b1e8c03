"""What wide tables, matrices and surveys share: a cell for each item and annotator."""

import re
from collections.abc import Sequence

import numpy as np
import polars as pl

from jaxcrowd.io import names, roles
from jaxcrowd.io.answers.classes import Spelling
from jaxcrowd.io.layouts import columns
from jaxcrowd.io.notices import Caution, listing
from jaxcrowd.io.schema import Schema
from jaxcrowd.io.table import Table

_SAMPLE_CELLS = 2000


def resolved(table: Table, given: Schema) -> Schema | None:
    """The columns that the flags name; None if they name a label, which has no column here."""
    if not given.label and not given.value:
        return columns.resolved_apart(table, given)
    if given.layout:
        raise table.error(
            f"--layout {given.layout} has a label in every cell; leave out --label and --value"
        )
    return None


def looks_long(table: Table, given: Schema) -> bool:
    if not table.has_header and table.frame.width == 3:
        return True  # As likely item, annotator and label as three annotators.
    who = given.annotator or columns.candidates(table, "annotator", given.item)
    prose = [c for c in columns.candidates(table, "label") if columns.is_prose(table.frame[c])]
    label = columns.candidates(table, "label", [*given.item, *prose])
    return bool(label and (who or roles.rank(label[0], "label") == 0))


def name_the_rest(table: Table, rest: list[str], used: Sequence[str], remedy: str) -> None:
    taken = set(used)
    if used and (others := [column for column in rest if column not in taken and column]):
        labels = set(names.as_text(table.frame[used[0]].unique())) - {None}
        expected = all(
            (roles.is_aside(column) or roles.rank(column, "item") is not None)
            and not labels & set(names.as_text(table.frame[column].head(_SAMPLE_CELLS)))
            for column in others
        )
        notice = f"ignored the columns {listing(others)} ({remedy})"
        table.notices.append(notice if expected else Caution(notice))


def mostly_distinct(values: pl.Series) -> bool:
    values = values.drop_nulls()
    return values.n_unique() >= 0.75 * len(values)


def answer_columns(table: Table, candidates: list[str], given: Schema) -> list[str]:
    """The columns that draw on the same labels as another column."""
    candidates = [
        c for c in candidates if c and not roles.is_aside(c) and roles.rank(c, "gold") is None
    ]
    samples = [table.frame[column].drop_nulls().head(_SAMPLE_CELLS) for column in candidates]
    if not any(len(sample) for sample in samples):
        return []
    owner = np.repeat(np.arange(len(samples)), [len(sample) for sample in samples])
    codes, distinct = names.factorize(names.concatenated(samples))
    words = Spelling().key(distinct)
    lists = given.kind.split(words)
    seen = pl.DataFrame({"owner": owner, "word": lists.gather(codes)}).explode("word")
    seen = seen.filter(pl.col("word") != "")
    shared = pl.col("owner").n_unique().over("word") > 1
    # In a few cells, one label in common is all the evidence that there can be.
    enough = (pl.col("shared").mean() >= 0.5) | (pl.col("shared").any() & (pl.len() <= 10))
    verdicts = seen.with_columns(shared=shared).group_by("owner").agg(alike=enough)
    alike = {candidates[number] for number in verdicts.filter("alike")["owner"]}
    return [c for c in candidates if c in alike or _is_numbered_annotator(c)]


def _is_numbered_annotator(title: str) -> bool:
    """Whether the name is like `rater 2` or `judge_b`."""
    stem = re.sub(r"[\W_]*\d+$|[\W_]+[a-zA-Z]$", "", title)
    return stem != title and roles.rank(stem, "annotator") is not None


def unpivoted(table: Table, rows: pl.Series, titles: Sequence[str]) -> pl.DataFrame:
    """The filled cells, each with the names of its `row` and its `column`."""
    filled = [table.frame[title].is_not_null().arg_true() for title in titles]
    if not any(map(len, filled)):
        raise table.error("there are no answers: every cell is empty")
    owner = np.repeat(np.arange(len(titles), dtype=np.int32), [len(part) for part in filled])
    return pl.DataFrame(
        {
            "row": rows.gather(pl.concat(filled)),
            "column": names.narrowed(pl.Series(titles)).gather(owner),
            "label": names.concatenated([table.frame[title].drop_nulls() for title in titles]),
        }
    )


def with_every_item(answers: pl.DataFrame, items: pl.Series) -> pl.DataFrame:
    """Lists every item, so that one without an answer keeps its row."""
    return pl.concat([answers, items.drop_nulls().to_frame("item")], how="diagonal")
