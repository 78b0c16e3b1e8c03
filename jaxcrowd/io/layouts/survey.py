"""Tables with a row for each annotator and a column for each item."""

import dataclasses
import re

import numpy as np
import polars as pl

from jaxcrowd.io import names, roles
from jaxcrowd.io.answers.reader import AnswerRows
from jaxcrowd.io.layouts import columns, crossed, orientation, signs
from jaxcrowd.io.layouts.base import Layout
from jaxcrowd.io.notices import Caution, count, listing
from jaxcrowd.io.refusals import Ambiguity
from jaxcrowd.io.schema import Schema
from jaxcrowd.io.table import Table

# Among more, someone would have given that label to another item too.
_FEW_ANNOTATORS = 5


class Survey(Layout):
    def propose(self, table: Table, given: Schema) -> Schema | None:
        if (schema := crossed.resolved(table, given)) is None:
            return None
        if not given.layout and (schema.item or len(schema.annotator) > 1):
            return None
        if not given.layout and crossed.looks_long(table, schema):
            return None
        who = list(schema.annotator) or _key(table, schema)
        rest = [column for column in schema.spare if column not in who]
        items = crossed.answer_columns(table, rest, schema)
        if not given.layout and not _rows_are_annotators(table, schema, who, items):
            return None
        if len(who) > 1 and not schema.annotator:
            raise columns.absent(table, "annotator", who)
        if who and not schema.annotator and signs.is_timestamp(table.frame[who[0]]):
            who = []  # Two people may answer in one second.
        items = with_series(table, items, rest) or columns.unused(table, who)
        return described(table, dataclasses.replace(schema, annotator=tuple(who)), items, rest)

    def read(self, table: Table, schema: Schema) -> AnswerRows:
        cells = crossed.unpivoted(table, self.respondents(table, schema), schema.item)
        answers = cells.rename({"row": "annotator", "column": "item"})
        items = names.narrowed(pl.Series(schema.item))
        return AnswerRows(crossed.with_every_item(answers, items))

    def respondents(self, table: Table, schema: Schema) -> pl.Series:
        """Each row's annotator. One without a name is called after the row."""
        start = 0 if table.part is None else np.searchsorted(table.part, table.part)
        number = pl.Series(np.arange(1, table.frame.height + 1) - start).cast(pl.String)
        numbered = "respondent " + number
        if table.has_siblings:
            numbered = names.as_text(table.stems) + " " + numbered
        if not schema.annotator:
            return numbered
        named = names.tidy(columns.joined(table, schema.annotator))
        return names.as_text(named).fill_null(numbered) if named.null_count() else named

    def gold_items(self, table: Table, schema: Schema) -> pl.Series:
        raise table.error(
            "a survey's rows are annotators, so no column is gold; give --gold a file"
        )


def described(
    table: Table, schema: Schema, items: list[str], rest: list[str], form: str = "a survey"
) -> Schema:
    """The schema with `items`, which a notice names, unless the user has listed others."""
    if schema.item:
        return schema
    who = f"{listing(schema.annotator)} names the annotators" if schema.annotator else ""
    table.notices.append(
        f"read as {form}: {who or 'each row is an annotator'}, and "
        f"{count(len(items), 'column')} ({listing(items, limit=4)}) are items"
    )
    crossed.name_the_rest(table, rest, items, "--item A,B,C lists the items' columns")
    return dataclasses.replace(schema, item=tuple(items))


def with_series(table: Table, items: list[str], rest: list[str]) -> list[str]:
    """With `Q7` beside `Q1` and `Q2`, though no other item got its label.

    Times and questions about the respondent are left out, though they may share the items' numbers.
    So is a column without a number, where nearly all the others have one.
    """
    numbered = [title for title in items if re.search(r"\d", title)]
    series = {re.sub(r"\d+", "0", title) for title in numbered}
    is_one_series = len(series) == 1 and len(numbered) >= max(4, 0.75 * len(items))
    # The first of several equal titles has no number.
    known = {*numbered, *(t.rpartition(" (")[0] for t in numbered)} if is_one_series else set(items)

    def is_item(title: str) -> bool:
        if roles.is_personal(title) or roles.is_personal(table.captions.get(title, "")):
            return False
        if signs.is_timestamp(table.frame[title].head(10)):
            return False
        is_alike = re.sub(r"\d+", "0", title) in series and table.frame[title].n_unique() <= 2
        return title in known or (is_alike and table.frame[title].count() <= _FEW_ANNOTATORS)

    return list(filter(is_item, rest)) if items else []


def _key(table: Table, schema: Schema) -> list[str]:
    named = columns.candidates(table, "annotator", schema.item)
    # Among columns of answers, one called `expert` is an annotator's, and no key.
    answers = crossed.answer_columns(table, schema.spare, schema) if named else []
    named = [column for column in named if column not in answers]
    if len(named) > 1:
        named = [c for c in named if signs.is_mostly_distinct(table.frame[c])][:1] or named
    found = named or crossed.key_column(table, schema.spare, schema)
    heads = (table.frame[c].head(3) for c in schema.spare if table.frame[c].dtype == pl.String)
    return found or [c.name for c in heads if all(orientation.is_annotator(str(v)) for v in c)][:1]


def _rows_are_annotators(table: Table, schema: Schema, who: list[str], items: list[str]) -> bool:
    if len(items) < 2 or len(who) > 1 or schema.kind.are_classes(table, items, schema.spelling):
        return False
    if who and not signs.is_mostly_distinct(table.frame[who[0]]):
        return False
    others = columns.candidates(table, "item", [*who, *items])
    if others and (
        roles.rank(others[0], "item") != 1 or not table.frame[others[0]].is_unique().all()
    ):
        return False
    if schema.annotator:
        return True
    found = crossed.leaning(table, who, items)
    rows, cells = (
        f"its rows ({listing(columns.joined(table, who), limit=2)})",
        listing(items, limit=2),
    )
    if found.is_unclear:
        raise Ambiguity(
            f"{table.name}: cannot tell whether {rows} are the annotators, or its columns "
            f"({cells}); say --layout survey if the rows are, and --layout wide otherwise",
            {"layout": "survey"},
            {"layout": "wide"},
        )
    if found.is_disputed:
        taken, other = ("annotators", "wide") if found.lead > 0 else ("items", "survey")
        table.notices.append(
            Caution(
                f"took {rows} for the {taken}, but the names and the pattern of agreement do not "
                f"both say so; --layout {other} reads it the other way round"
            )
        )
    return found.lead > 0
