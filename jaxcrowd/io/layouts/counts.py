"""Tables of vote counts: a column for each class, or a row for each item and class."""

import dataclasses

import numpy as np
import polars as pl

from jaxcrowd.io import names
from jaxcrowd.io.answers.reader import AnswerRows
from jaxcrowd.io.formats import nested
from jaxcrowd.io.layouts import columns, count_columns, crossed, item_keys, signs
from jaxcrowd.io.layouts.base import Layout
from jaxcrowd.io.notices import listing
from jaxcrowd.io.schema import Names, Schema
from jaxcrowd.io.table import Table

_MAX_VOTES = 50_000_000


class Counts(Layout):
    """`label` lists the classes' columns; or is one column, beside the counts in `value`."""

    def unpack(self, table: Table, given: Schema) -> Table | None:
        """Counts in one cell get a column for each class."""
        is_stated = bool(given.layout)
        if not is_stated and (given.annotator or crossed.has_own_reading(table, given)):
            return None
        if (found := count_columns.in_cells(table, is_stated=is_stated)) is None:
            return None
        title, objects = found
        rows = [{f"n_{key}": votes for key, votes in each.items()} for each in objects]
        spread = nested.spread(table, rows, [title, *nested.fields_of(table, title)])
        spread.packed = tuple(c for c in spread.frame.columns if c not in table.frame)
        return spread

    def propose(self, table: Table, given: Schema) -> Schema | None:
        is_flagged = given.annotator or given.label or given.value
        if not given.layout and (
            table.is_matrix or is_flagged or count_columns.names_annotators(table)
        ):
            return None
        schema = columns.resolved_apart(table, given)
        if schema.annotator:
            raise table.error("counts do not say who voted; leave out --annotator")
        if not schema.label and not table.packed and (found := count_columns.in_rows(table)):
            schema = dataclasses.replace(schema, label=found[:1], value=found[1:])
        label = schema.label or table.packed or tuple(count_columns.in_columns(table, schema))
        if not label and not given.layout:
            return None
        if len(label) < 2 and not (label and (schema.value or table.packed)):
            raise table.error("list the classes' columns with --label, or name the counts' --value")
        schema = dataclasses.replace(schema, label=label)
        schema = dataclasses.replace(schema, item=schema.item or _item(table, schema))
        table.notices.append(
            f"read as counts of votes, in {listing(schema.value or schema.label)}, on the items "
            + (f"in {listing(schema.item)}" if any(schema.item) else "of the rows")
        )
        return schema

    def is_one_answer(self, table: Table, schema: Schema) -> bool:
        return True

    def read(self, table: Table, schema: Schema) -> AnswerRows:
        table.require_cells(schema.used)
        items, titles = schema.kind.row_items(table, schema), schema.value or schema.label
        votes = np.stack([_votes(table, title) for title in titles], axis=1).reshape(-1)
        if (total := votes.sum()) > _MAX_VOTES:
            raise table.error(f"there are {total:,.0f} votes, and the limit is {_MAX_VOTES:,}")
        row, column = np.divmod(np.repeat(np.arange(len(votes)), votes.astype(int)), len(titles))
        if schema.value:
            label = table.frame[schema.label[0]].gather(row)
        else:
            classes = count_columns.classes_of([table.paths.get(t, [t])[-1] for t in titles])
            label = names.narrowed(pl.Series(classes)).gather(column)
        answers = pl.DataFrame({"item": items.gather(row), "label": label})
        return AnswerRows(
            crossed.with_every_item(answers, items).with_columns(annotator=None),
            item_columns=schema.item,
            own=[(items, {title: table.frame[title] for title in schema.own})],
            is_unnamed=True,
        )


def _item(table: Table, schema: Schema) -> Names:
    if schema.value:
        return tuple(columns.candidates(table, "item", schema.used)[:1])
    first = tuple(c for c in schema.spare[:1] if signs.is_mostly_distinct(table.frame[c]))
    return item_keys.of_records(table, schema.used) or first


def _votes(table: Table, title: str) -> np.ndarray:
    cells = names.tidy(table.frame[title])
    votes = cells.cast(pl.Float64, strict=False).fill_null(-1).to_numpy()
    votes = np.where(cells.is_null(), 0, votes)
    if (is_odd := ~np.isfinite(votes) | (votes < 0) | (np.floor(votes) != votes)).any():
        row = int(is_odd.argmax())
        raise table.error(f"{title!r} is {listing(cells[row : row + 1])}, which is no count", row)
    return votes
