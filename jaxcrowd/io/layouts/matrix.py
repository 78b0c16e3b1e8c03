"""Matrices: wide tables in which no column is taken for the item, so that row i is item i."""

import dataclasses

from jaxcrowd.io.layouts import crossed
from jaxcrowd.io.layouts.wide import Wide
from jaxcrowd.io.notices import Caution
from jaxcrowd.io.schema import Schema
from jaxcrowd.io.table import Table


class Matrix(Wide):
    def propose(self, table: Table, given: Schema) -> Schema | None:
        is_bare = table.is_matrix and not given.annotator
        if not (given.layout or is_bare) or (schema := crossed.resolved(table, given)) is None:
            return None
        if not given.layout:
            _doubt_triples(table)
        return dataclasses.replace(schema, annotator=schema.annotator or tuple(schema.spare))


def _doubt_triples(table: Table) -> None:
    frame = table.frame
    if frame.width != 3 or frame.height < 4:
        return
    first, second, third = frame.columns
    # Two annotators would often give the same pair of answers, and share labels with a third.
    pairs_differ = frame.height >= 10 and frame.n_unique([first, second]) > 0.95 * frame.height
    if pairs_differ or not set(frame[first].unique()) & set(frame[third].unique()):
        table.notices.append(
            Caution(
                "the matrix was read as items by annotators, but looks like rows of item, "
                "annotator and label; if it is, pass item=0, annotator=1, label=2"
            )
        )
