"""Wide tables: a row for each item, and a column for each annotator."""

import dataclasses

from jaxcrowd.io import roles
from jaxcrowd.io.answers.rows import AnswerRows, own_columns
from jaxcrowd.io.layouts import columns, crossed
from jaxcrowd.io.layouts.base import Layout
from jaxcrowd.io.notices import count, listing
from jaxcrowd.io.schema import Schema
from jaxcrowd.io.table import Table


class Wide(Layout):
    def propose(self, table: Table, given: Schema) -> Schema | None:
        if (schema := crossed.resolved(table, given)) is None:
            return None
        is_stated = given.layout or len(schema.annotator) > 1
        if not is_stated and (schema.annotator or crossed.looks_long(table, schema)):
            return None
        item = list(schema.item) or _item_column(table, schema.spare, schema)
        layout = "wide" if item else "matrix"
        annotators = list(schema.annotator)
        if not annotators:
            rest = [column for column in schema.spare if column not in item]
            annotators = crossed.answer_columns(table, rest, schema)
            if not is_stated and not _is_likely(table, schema, item, annotators):
                return None
            annotators = annotators or columns.unused(table, item)
            key = listing(item) if any(item) else "the unnamed column"
            where = f"{key} names the items" if item else "items are the rows, numbered from 0"
            table.notices.append(
                f"read as a wide table: {where}, and {count(len(annotators), 'column')} "
                f"({listing(annotators, limit=4)}) are annotators"
            )
            remedy = "--annotator A,B,C lists the annotators' columns"
            crossed.name_the_rest(table, rest, annotators, remedy)
        return dataclasses.replace(
            schema, layout=layout, item=tuple(item), annotator=tuple(annotators)
        )

    def read(self, table: Table, schema: Schema) -> AnswerRows:
        if schema.item:
            table.require_cells(schema.item)
        items = columns.joined(table, schema.item)
        cells = crossed.unpivoted(table, items, schema.annotator)
        return AnswerRows(
            crossed.with_every_item(cells.rename({"row": "item", "column": "annotator"}), items),
            item_columns=schema.item,
            gapless=cells.height == table.frame.height * len(schema.annotator),
            own=own_columns(table, items, schema.spare),
        )


def _is_likely(table: Table, given: Schema, item: list[str], annotators: list[str]) -> bool:
    who = columns.candidates(table, "annotator", given.item)
    return (
        len(annotators) > 1
        and {column for column in who if roles.rank(column, "annotator") != 2} <= set(annotators)
        and crossed.mostly_distinct(columns.joined(table, item))
        and not given.kind.are_classes(table, annotators, given.spelling)
    )


def _item_column(table: Table, rest: list[str], given: Schema) -> list[str]:
    """A column named like an item, or else a first column that does not hold answers."""
    found = columns.candidates(table, "item", set(table.frame.columns) - set(rest))
    if found or not rest:
        return [max(found, key=lambda column: table.frame[column].n_unique())] if found else []
    first = next((c for c in rest if table.frame[c].null_count() < table.frame.height), rest[0])
    if given.annotator:
        return [first] if crossed.mostly_distinct(table.frame[first]) else []
    sizes = [table.frame[column].n_unique() for column in rest if column != first]
    counts_rows = table.frame[first].n_unique() == table.frame.height > max(sizes, default=0)
    is_item = counts_rows or first not in crossed.answer_columns(table, rest, given)
    return [first] if is_item else []
