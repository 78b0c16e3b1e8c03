"""Tables with a row for each item and a column for each annotator."""

import dataclasses

import numpy as np

from jaxcrowd.io import names, roles
from jaxcrowd.io.answers.cells import is_yes_no
from jaxcrowd.io.answers.classes import Spelling
from jaxcrowd.io.answers.reader import AnswerRows
from jaxcrowd.io.layouts import columns, crossed, impostors, item_keys, orientation, signs
from jaxcrowd.io.layouts.base import Layout
from jaxcrowd.io.notices import Caution, count, listing
from jaxcrowd.io.refusals import Ambiguity
from jaxcrowd.io.schema import Schema, spelled
from jaxcrowd.io.table import Table


class Wide(Layout):
    """A row for each item, and a column for each annotator."""

    def propose(self, table: Table, given: Schema) -> Schema | None:
        if (schema := crossed.resolved(table, given)) is None:
            return None
        is_stated = given.layout or len(schema.annotator) > 1
        if not is_stated and (schema.annotator or crossed.looks_long(table, schema)):
            return None
        item = list(schema.item) or crossed.key_column(table, schema.spare, schema)
        layout = "wide" if item else "matrix"
        annotators = list(schema.annotator)
        if not annotators:
            rest = [column for column in schema.spare if column not in item]
            annotators = crossed.answer_columns(table, rest, schema)
            trial = table.rows()
            if len(annotators) > 1 and item and not schema.item and table.part is None:
                item = list(item_keys.of_records(trial, annotators, item))
                rest = [column for column in rest if column not in item]
            if not is_stated and not _looks_wide(table, schema, item, annotators):
                return None
            table.notices = trial.notices
            annotators = impostors.annotators_among(table, annotators)
            annotators = annotators or columns.unused(table, item)
            key = listing(item) if any(item) else "the unnamed column"
            where = f"{key} names the items" if item else "items are the rows, numbered from 0"
            table.notices.append(
                f"read as a wide table: {where}, and {count(len(annotators), 'column')} "
                f"({listing(annotators, limit=4)}) are annotators"
            )
            crossed.name_the_rest(table, rest, annotators, impostors.REMEDY)
        return dataclasses.replace(
            schema, layout=layout, item=tuple(item), annotator=tuple(annotators)
        )

    def read(self, table: Table, schema: Schema) -> AnswerRows:
        table.require_cells(schema.item)
        items = schema.kind.row_items(table, schema)
        if table.part is not None and not schema.item:  # Each file's rows count from 0.
            items = items - np.searchsorted(table.part, table.part)
        cells = crossed.unpivoted(table, items, schema.annotator)
        return AnswerRows(
            crossed.with_every_item(cells.rename({"row": "item", "column": "annotator"}), items),
            item_columns=schema.item,
            gapless=cells.height == table.frame.height * len(schema.annotator),
            own=[(items, {title: table.frame[title] for title in schema.own})],
        )


class Matrix(Wide):
    """A wide table in which no column is taken for the item, so that row i is item i."""

    def propose(self, table: Table, given: Schema) -> Schema | None:
        is_bare = table.is_matrix and not given.annotator
        if not (given.layout or is_bare) or (schema := crossed.resolved(table, given)) is None:
            return None
        if not given.layout:
            table.notices += map(Caution, _doubts(table))
        return dataclasses.replace(schema, annotator=schema.annotator or tuple(schema.spare))


def _looks_wide(table: Table, given: Schema, item: list[str], annotators: list[str]) -> bool:
    who = columns.candidates(table, "annotator", [*given.item, *item])
    who = [column for column in who if roles.rank(column, "annotator") != 2]
    if len(annotators) < 2 or not set(who) <= set(annotators):
        return False
    if given.kind.are_classes(table, annotators, given.spelling):
        return False
    key = columns.joined(table, item)
    if table.part is not None and item and not signs.is_mostly_distinct(key):
        return _are_wide_files(table, item, annotators)
    return signs.is_mostly_distinct(key)


def _are_wide_files(table: Table, item: list[str], titles: list[str]) -> bool:
    """Files about the same items: are their columns annotators, or one annotator's questions?"""
    cells = crossed.unpivoted(table, columns.joined(table, item), titles)
    if cells.n_unique(["row", "column"]) > 0.75 * cells.height:
        return True  # Each fills other cells.
    in_rows = signs.agreement_across(table.frame, titles)
    in_files = np.fmax.reduce([signs.agreement_within(table.frame, item, t) for t in titles[:20]])
    are_named = all(map(orientation.is_annotator, titles))
    if in_files > in_rows + 0.2 and not are_named:
        return False
    # A later file that agrees with an earlier one corrects it.
    if (
        table.format != "workbook"
        and not in_files < in_rows / 2
        and (are_named or in_rows > in_files - 0.05)
    ):
        return True
    readings = [{"question_column": roles.FILE}, {"item": spelled([*item, roles.FILE])}]
    if not are_named and not in_files < in_rows / 2:
        readings.insert(0, {"annotator": roles.FILE, "question": spelled(titles)})
    if all(is_yes_no(table.frame[title], Spelling()) for title in titles):
        readings.insert(0, {"annotator": roles.FILE})  # A box to tick for each class.
    raise Ambiguity(
        f"{table.name}: {listing(part.stem for part in table.parts)} are about the same items. "
        f"They may be annotators, with the questions {listing(titles)}; or questions, or systems, "
        "with those annotators",
        *readings,
    )


def _doubts(table: Table) -> list[str]:
    """Other things that a bare array may be."""
    frame, read = table.frame, "the matrix was read as items by annotators, but"
    if frame.width > frame.height > 1 and crossed.leaning(table, [], frame.columns).lead > 0:
        return [f"{read} its columns agree, not its rows; if a row is an annotator, transpose it"]
    if frame.width != 3 or frame.height < 4:
        return []
    first, second, third = frame.columns
    if any(names.tidy(frame[key]).dtype.is_float() for key in (first, second)):
        return []  # Ids have no fractions.
    # Two annotators would often give the same pair of answers, and share labels with a third.
    pairs_differ = frame.height >= 10 and frame.n_unique([first, second]) > 0.95 * frame.height
    if pairs_differ or not set(frame[first].unique()) & set(frame[third].unique()):
        return [
            f"{read} looks like rows of item, annotator and label; if it is, pass item=0, "
            "annotator=1, label=2"
        ]
    return []
