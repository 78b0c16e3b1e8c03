"""Surveys: a row for each annotator, and a column for each item."""

import dataclasses

import polars as pl

from jaxcrowd.io import names
from jaxcrowd.io.answers.rows import AnswerRows
from jaxcrowd.io.layouts import columns, crossed
from jaxcrowd.io.layouts.base import Layout
from jaxcrowd.io.notices import count, listing
from jaxcrowd.io.schema import Schema
from jaxcrowd.io.table import Table


class Survey(Layout):
    def propose(self, table: Table, given: Schema) -> Schema | None:
        if (schema := crossed.resolved(table, given)) is None:
            return None
        who = list(schema.annotator) or columns.candidates(table, "annotator", schema.item)
        rest = [column for column in schema.spare if column not in who]
        if not given.layout:
            items = _detected_items(table, schema, who, rest)
            if not items:
                return None
        elif not schema.annotator and len(who) != 1:
            raise columns.absent(table, "annotator", who or rest)
        else:
            items = crossed.answer_columns(table, rest, schema) or columns.unused(table, who)
        if not schema.item:
            table.notices.append(
                f"read as a wide table: {listing(who)} names the annotators, and "
                f"{count(len(items), 'column')} ({listing(items, limit=4)}) are items"
            )
            crossed.name_the_rest(
                table, rest, items, "their values are not like the other columns'"
            )
        return dataclasses.replace(schema, item=schema.item or tuple(items), annotator=tuple(who))

    def read(self, table: Table, schema: Schema) -> AnswerRows:
        cells = crossed.unpivoted(table, columns.joined(table, schema.annotator), schema.item)
        answers = cells.rename({"row": "annotator", "column": "item"})
        return AnswerRows(crossed.with_every_item(answers, names.narrowed(pl.Series(schema.item))))

    def gold_items(self, table: Table, schema: Schema) -> pl.Series:
        raise table.error(
            "a survey's rows are annotators, so no column is gold; give --gold a file"
        )


def _detected_items(table: Table, given: Schema, who: list[str], rest: list[str]) -> list[str]:
    if (
        len(who) != 1
        or given.item
        or columns.candidates(table, "item")
        or crossed.looks_long(table, given)
    ):
        return []
    items = crossed.answer_columns(table, who + rest, given)
    if who[0] in items or len(items) < 2 or not crossed.mostly_distinct(table.frame[who[0]]):
        return []
    return [] if given.kind.are_classes(table, items, given.spelling) else items
