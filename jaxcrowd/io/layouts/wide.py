"""Tables with a cell for each item and annotator: wide tables, matrices and surveys."""

import dataclasses
import re
from collections.abc import Sequence

import numpy as np
import polars as pl

from jaxcrowd.io import names, roles
from jaxcrowd.io.answers.classes import Spelling
from jaxcrowd.io.answers.reader import AnswerRows
from jaxcrowd.io.layouts import columns
from jaxcrowd.io.layouts.base import Layout
from jaxcrowd.io.notices import Caution, count, listing
from jaxcrowd.io.schema import Schema
from jaxcrowd.io.table import Table

_SAMPLE_CELLS = 2000


class Wide(Layout):
    """A row for each item, and a column for each annotator."""

    def propose(self, table: Table, given: Schema) -> Schema | None:
        if (schema := _resolved(table, given)) is None:
            return None
        is_stated = given.layout or len(schema.annotator) > 1
        if not is_stated and (schema.annotator or _looks_long(table, schema)):
            return None
        item = list(schema.item) or _item_column(table, schema.spare, schema)
        layout = "wide" if item else "matrix"
        annotators = list(schema.annotator)
        if not annotators:
            rest = [column for column in schema.spare if column not in item]
            annotators = _answer_columns(table, rest, schema)
            if not is_stated and not _looks_wide(table, schema, item, annotators):
                return None
            annotators = annotators or columns.unused(table, item)
            key = listing(item) if any(item) else "the unnamed column"
            where = f"{key} names the items" if item else "items are the rows, numbered from 0"
            table.notices.append(
                f"read as a wide table: {where}, and {count(len(annotators), 'column')} "
                f"({listing(annotators, limit=4)}) are annotators"
            )
            remedy = "--annotator A,B,C lists the annotators' columns"
            _name_the_rest(table, rest, annotators, remedy)
        return dataclasses.replace(
            schema, layout=layout, item=tuple(item), annotator=tuple(annotators)
        )

    def read(self, table: Table, schema: Schema) -> AnswerRows:
        if schema.item:
            table.require_cells(schema.item)
        items = schema.kind.row_items(table, schema)
        cells = _unpivoted(table, items, schema.annotator)
        return AnswerRows(
            _with_every_item(cells.rename({"row": "item", "column": "annotator"}), items),
            item_columns=schema.item,
            gapless=cells.height == table.frame.height * len(schema.annotator),
            own=[(items, {title: table.frame[title] for title in schema.own})],
        )


class Matrix(Wide):
    """A wide table in which no column is taken for the item, so that row i is item i."""

    def propose(self, table: Table, given: Schema) -> Schema | None:
        is_bare = table.is_matrix and not given.annotator
        if not (given.layout or is_bare) or (schema := _resolved(table, given)) is None:
            return None
        if not given.layout:
            _doubt_triples(table)
        return dataclasses.replace(schema, annotator=schema.annotator or tuple(schema.spare))


class Survey(Layout):
    """A row for each annotator, and a column for each item."""

    def propose(self, table: Table, given: Schema) -> Schema | None:
        if (schema := _resolved(table, given)) is None:
            return None
        who = list(schema.annotator) or columns.candidates(table, "annotator", schema.item)
        if given.layout and not who:
            who = _item_column(table, schema.spare, schema)  # The key of the rows.
        rest = [column for column in schema.spare if column not in who]
        if not given.layout:
            if not (items := _survey_items(table, schema, who, rest)):
                return None
        elif not schema.annotator and len(who) != 1:
            raise columns.absent(table, "annotator", who or rest)
        else:
            items = _answer_columns(table, rest, schema) or columns.unused(table, who)
        if not schema.item:
            table.notices.append(
                f"read as a survey: {listing(who)} names the annotators, and "
                f"{count(len(items), 'column')} ({listing(items, limit=4)}) are items"
            )
            _name_the_rest(table, rest, items, "their values are not like the other columns'")
        return dataclasses.replace(schema, item=schema.item or tuple(items), annotator=tuple(who))

    def read(self, table: Table, schema: Schema) -> AnswerRows:
        cells = _unpivoted(table, columns.joined(table, schema.annotator), schema.item)
        answers = cells.rename({"row": "annotator", "column": "item"})
        return AnswerRows(_with_every_item(answers, names.narrowed(pl.Series(schema.item))))

    def gold_items(self, table: Table, schema: Schema) -> pl.Series:
        raise table.error(
            "a survey's rows are annotators, so no column is gold; give --gold a file"
        )


def _looks_wide(table: Table, given: Schema, item: list[str], annotators: list[str]) -> bool:
    who = columns.candidates(table, "annotator", given.item)
    return (
        len(annotators) > 1
        and {column for column in who if roles.rank(column, "annotator") != 2} <= set(annotators)
        and _mostly_distinct(columns.joined(table, item))
        and not given.kind.are_classes(table, annotators, given.spelling)
    )


def _item_column(table: Table, rest: list[str], given: Schema) -> list[str]:
    """A column named like an item, or else a first column that does not hold answers."""
    found = columns.candidates(table, "item", set(table.frame.columns) - set(rest))
    if found and not given.annotator and not any(_mostly_distinct(table.frame[c]) for c in found):
        # Such as a `prompt_id` beside the `id` of each response.
        ids = [c for c in rest if roles.rank(c, "item") == 1 and table.frame[c].is_unique().all()]
        found = ids[:1] or found
    if found or not rest:
        return [max(found, key=lambda column: table.frame[column].n_unique())] if found else []
    first = next((c for c in rest if table.frame[c].null_count() < table.frame.height), rest[0])
    if given.annotator:
        return [first] if _mostly_distinct(table.frame[first]) else []
    sizes = [table.frame[column].n_unique() for column in rest if column != first]
    counts_rows = table.frame[first].n_unique() == table.frame.height > max(sizes, default=0)
    is_item = counts_rows or first not in _answer_columns(table, rest, given)
    return [first] if is_item else []


def _doubt_triples(table: Table) -> None:
    frame = table.frame
    if frame.width != 3 or frame.height < 4:
        return
    first, second, third = frame.columns
    if any(names.tidy(frame[key]).dtype.is_float() for key in (first, second)):
        return  # Ids have no fractions.
    # Two annotators would often give the same pair of answers, and share labels with a third.
    pairs_differ = frame.height >= 10 and frame.n_unique([first, second]) > 0.95 * frame.height
    if pairs_differ or not set(frame[first].unique()) & set(frame[third].unique()):
        table.notices.append(
            Caution(
                "the matrix was read as items by annotators, but looks like rows of item, "
                "annotator and label; if it is, pass item=0, annotator=1, label=2"
            )
        )


def _survey_items(table: Table, given: Schema, who: list[str], rest: list[str]) -> list[str]:
    if (
        len(who) != 1
        or given.item
        or columns.candidates(table, "item")
        or _looks_long(table, given)
    ):
        return []
    items = _answer_columns(table, who + rest, given)
    if who[0] in items or len(items) < 2 or not _mostly_distinct(table.frame[who[0]]):
        return []
    return [] if given.kind.are_classes(table, items, given.spelling) else items


def _resolved(table: Table, given: Schema) -> Schema | None:
    """The columns that the flags name; None if they name a label, which has no column here."""
    if not given.label and not given.value:
        return columns.resolved_apart(table, given)
    if given.layout:
        raise table.error(
            f"--layout {given.layout} has a label in every cell; leave out --label and --value"
        )
    return None


def _looks_long(table: Table, given: Schema) -> bool:
    if not table.has_header and table.frame.width == 3:
        return True  # As likely item, annotator and label as three annotators.
    who = given.annotator or columns.candidates(table, "annotator", given.item)
    prose = [c for c in columns.candidates(table, "label") if columns.is_prose(table.frame[c])]
    label = columns.candidates(table, "label", [*given.item, *prose])
    return bool(label and (who or roles.rank(label[0], "label") == 0))


def _name_the_rest(table: Table, rest: list[str], used: Sequence[str], remedy: str) -> None:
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


def _mostly_distinct(values: pl.Series) -> bool:
    values = values.drop_nulls()
    return values.n_unique() >= 0.75 * len(values)


def _answer_columns(table: Table, candidates: list[str], given: Schema) -> list[str]:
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
    alike = given.kind.answer_columns(table, candidates, alike)
    return [c for c in candidates if c in alike or _is_numbered_annotator(c)]


def _is_numbered_annotator(title: str) -> bool:
    """Whether the name is like `rater 2` or `judge_b`."""
    stem = re.sub(r"[\W_]*\d+$|[\W_]+[a-zA-Z]$", "", title)
    return stem != title and roles.rank(stem, "annotator") is not None


def _unpivoted(table: Table, rows: pl.Series, titles: Sequence[str]) -> pl.DataFrame:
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


def _with_every_item(answers: pl.DataFrame, items: pl.Series) -> pl.DataFrame:
    """Lists every item, so that one without an answer keeps its row."""
    return pl.concat([answers, items.drop_nulls().to_frame("item")], how="diagonal")
