"""The schema of a table of comparisons, in each layout that can hold them."""

import dataclasses

from jaxcrowd.io import names, roles
from jaxcrowd.io.answers import sides, winners
from jaxcrowd.io.exports.base import Export, present, varying
from jaxcrowd.io.layouts import columns, item_keys
from jaxcrowd.io.layouts.base import Layout
from jaxcrowd.io.layouts.long import Long
from jaxcrowd.io.layouts.wide import Wide
from jaxcrowd.io.notices import count, listing
from jaxcrowd.io.schema import Schema
from jaxcrowd.io.table import Table

# A column with more other values than the items' names is not one of outcomes.
_MAX_WORDS = 30


def propose(layout: Layout, table: Table, given: Schema) -> Schema | None:
    """As `Layout.propose`."""
    if isinstance(layout, Export):
        return _export(layout, table, given) if given.layout or layout.recognises(table) else None
    if type(layout) is Wide:
        return _wide(table, given)
    if isinstance(layout, Long) and (given.layout or type(layout) is Long):
        return _long(table, given)
    if given.layout:
        raise table.error(f"comparisons have no --layout {given.layout}; use long or wide")
    return None


def _with_items(table: Table, given: Schema) -> Schema:
    schema = sides.with_items(table, columns.resolved(table, given), table.frame.columns)
    if schema.prompt is None:
        schema = dataclasses.replace(schema, prompt=sides.prompt_columns(schema.spare) or None)
    return schema


def _long(table: Table, given: Schema) -> Schema:
    schema = _with_items(table, given)
    if not schema.annotator:
        schema = dataclasses.replace(schema, annotator=sides.annotator_column(table, schema))
    if not schema.annotator and table.has_siblings and not table.is_unnamed:
        schema = dataclasses.replace(schema, annotator=table.add_stems())
    if schema.run is None and schema.annotator and schema.item:
        schema = dataclasses.replace(schema, run=item_keys.run_column(table, schema))
    if not schema.item and schema.prompt is None:  # The rankings' `item` is what they are about.
        about = [title for title in schema.spare if roles.rank(title, "item") == 0]
        schema = dataclasses.replace(schema, prompt=tuple(about[:1]) or None)
    if schema.label or sides.is_decided(schema.item):
        return schema
    label = sides.winner_columns(table, schema)
    if not label and len(label := _outcome_columns(table, schema)) == 1:
        table.notices.append(f"took {listing(label)} for the outcome (--label names another)")
    if not label or (len(label) > 1 and not sides.one_hot(label)):
        first = schema.item[0]
        advice = f". If {first!r} always holds the winner, pass --label {first}"
        raise columns.absent(table, "label", schema.spare, advice)
    return dataclasses.replace(schema, label=label)


def _wide(table: Table, given: Schema) -> Schema | None:
    """A row for each pair, and a column for each annotator."""
    if given.label and given.layout:
        raise table.error("--layout wide has a label in every cell; leave out --label")
    if given.label:
        return None
    schema = _with_items(table, given)
    if given.layout or len(schema.annotator) > 1:
        if not given.layout and sides.winner_columns(table, schema):
            return None  # The annotator has a joint key.
        judges = schema.annotator or (schema.item and _outcome_columns(table, schema))
        if not judges or not schema.item:
            raise columns.absent(table, "annotator", schema.spare)
        return dataclasses.replace(schema, annotator=judges)
    if schema.annotator or schema.label or sides.is_decided(schema.item):
        return None
    judges = _outcome_columns(table, schema)
    is_named = any(sides.is_winner_name(t) or roles.rank(t, "label") == 0 for t in judges)
    if len(judges) < 2 or is_named or sides.one_hot(schema.spare):
        return None
    table.notices.append(
        f"read as a wide table: {listing(schema.item)} are the items, and "
        f"{count(len(judges), 'column')} ({listing(judges, limit=4)}) are annotators"
    )
    return dataclasses.replace(schema, annotator=judges)


def _outcome_columns(table: Table, schema: Schema) -> tuple[str, ...]:
    """The spare columns in which most cells name a winner."""
    head, found = table.frame.head(2000), []
    left, right = (names.tidy(head[title]) for title in schema.item)
    known = set(names.as_text(names.concatenated([left, right])))
    for title in columns.unused(table, schema.used):
        if len(set(map(str, head[title].head(200))) - known) > _MAX_WORDS:
            continue
        if roles.rank(title, "gold") is None and head[title].is_not_null().any():
            found += [title] * (winners.share_read(head[title], left, right, schema) > 0.8)
    return tuple(found)


def _export(layout: Export, table: Table, given: Schema) -> Schema | None:
    data, task = layout.data_columns(table), present(table, layout.item_id)
    is_whole = all(columns.matches(given.columns, t, layout.label_prefix) for t in given.label)
    if given.item and not is_whole and (found := layout.propose(table, given)) and found.slots:
        return found  # Several pairs in a row, which the flags name by their stems.
    schema = columns.resolved(table, given, layout.item_prefix, layout.label_prefix)
    schema = sides.with_items(table, schema, data)
    spare = [title for title in data if title not in schema.used]
    if schema.prompt is None:
        prompt = sides.prompt_columns(spare)
        # The tool's own id tells apart tasks that compare the same items on something unnamed.
        if not prompt and task and (not schema.item or varying(table, schema.item, task)):
            prompt = tuple(task)
        schema = dataclasses.replace(schema, prompt=prompt or None)
    keyed = dataclasses.replace(schema, item=schema.item or tuple(task) or schema.label)
    found = layout.propose(table, keyed)
    return found and dataclasses.replace(found, item=schema.item)
