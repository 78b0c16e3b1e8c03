"""Wide tables: a row for each item and a column for each annotator, or the other way round."""

import re

import numpy as np
import polars as pl

from jaxcrowd.io import names, roles
from jaxcrowd.io.answers import cells
from jaxcrowd.io.answers.classes import Spelling
from jaxcrowd.io.answers.rows import AnswerRows, Reading
from jaxcrowd.io.layouts import columns
from jaxcrowd.io.notices import Caution, count, listing
from jaxcrowd.io.table import Table

_SAMPLE_CELLS = 2000


def read_wide(table: Table, reading: Reading) -> AnswerRows | None:
    """The table's answers if it is wide; None if it is not."""
    if reading.label is not None or reading.value is not None:
        return None
    item = columns.named(table, reading.item, "item")
    annotators = columns.named(table, reading.annotator, "annotator")
    if table.is_matrix and not annotators:
        _doubt_triples(table)
        return _unpivoted(table, item, [c for c in table.frame.columns if c not in item])
    if len(annotators) > 1:
        rest = [column for column in table.frame.columns if column not in annotators]
        return _unpivoted(table, item or _item_column(table, rest, reading), annotators)
    if not table.has_header and table.frame.width == 3:
        return None  # As likely item, annotator and label as three annotators.
    who = annotators or columns.candidates(table, "annotator", item)
    prose = [c for c in columns.candidates(table, "label") if columns.is_prose(table.frame[c])]
    label = columns.candidates(table, "label", item + prose)
    if label and (who or roles.rank(label[0], "label") == 0):
        return None
    itemless = not item and not columns.candidates(table, "item")
    if len(who) == 1 and itemless and (answers := _transposed(table, who[0], reading)):
        return answers
    return None if annotators else _detected(table, item, who, reading)


def _detected(table: Table, item: list[str], who: list[str], reading: Reading) -> AnswerRows | None:
    rest = [column for column in table.frame.columns if column not in item]
    item = item or _item_column(table, rest, reading)
    if item and not _mostly_distinct(columns.joined(table, item)):
        return None
    rest = [column for column in rest if column not in item]
    annotators = _answer_columns(table, rest, reading)
    sure = {column for column in who if roles.rank(column, "annotator") != 2}
    if len(annotators) < 2 or not sure <= set(annotators):
        return None
    if reading.multilabel and _are_boxes(table, annotators, reading):
        return None
    key = listing(item) if any(item) else "the unnamed column"
    where = f"{key} names the items" if item else "items are the rows, numbered from 0"
    table.notices.append(
        f"read as a wide table: {where}, and {count(len(annotators), 'column')} "
        f"({listing(annotators, limit=4)}) are annotators"
    )
    _name_the_rest(table, rest, annotators, "--annotator A,B,C lists the annotators' columns")
    return _unpivoted(table, item, annotators)


def _transposed(table: Table, annotator: str, reading: Reading) -> AnswerRows | None:
    """A survey form: a row for each annotator, and a column for each item."""
    rest = [column for column in table.frame.columns if column != annotator]
    items = _answer_columns(table, [annotator, *rest], reading)
    if annotator in items or len(items) < 2 or not _mostly_distinct(table.frame[annotator]):
        return None
    if reading.multilabel and _are_boxes(table, items, reading):
        return None
    table.notices.append(
        f"read as a wide table: {annotator!r} names the annotators, and "
        f"{count(len(items), 'column')} ({listing(items, limit=4)}) are items"
    )
    _name_the_rest(table, rest, items, "their values are not like the other columns'")
    frame = _cells(table, table.frame[annotator], items)
    titles = names.narrowed(pl.Series(items))
    return _as_answers(table, frame.rename({"row": "annotator", "column": "item"}), titles, [])


def _are_boxes(table: Table, titles: list[str], reading: Reading) -> bool:
    """Columns of yes and no in a multi-label table are classes, not annotators or items."""
    return all(cells.is_yes_no(table.frame[title], reading.spelling) for title in titles)


def _name_the_rest(table: Table, rest: list[str], used: list[str], remedy: str) -> None:
    taken = set(used)
    if others := [column for column in rest if column not in taken and column]:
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


def _item_column(table: Table, rest: list[str], reading: Reading) -> list[str]:
    """A column named like an item, or else a first column that does not hold answers."""
    found = columns.candidates(table, "item", set(table.frame.columns) - set(rest))
    if found or not rest:
        return [max(found, key=lambda column: table.frame[column].n_unique())] if found else []
    first = next((c for c in rest if table.frame[c].null_count() < table.frame.height), rest[0])
    if reading.annotator is not None:
        return [first] if _mostly_distinct(table.frame[first]) else []
    sizes = [table.frame[column].n_unique() for column in rest if column != first]
    counts_rows = table.frame[first].n_unique() == table.frame.height > max(sizes, default=0)
    is_item = counts_rows or first not in _answer_columns(table, rest, reading)
    return [first] if is_item else []


def _answer_columns(table: Table, candidates: list[str], reading: Reading) -> list[str]:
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
    lists = cells.split_lists(words)[0] if reading.multilabel else words.reshape((-1, 1))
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


def _cells(table: Table, rows: pl.Series, titles: list[str]) -> pl.DataFrame:
    """The filled cells, each with the names of its row and its column."""
    filled = [table.frame[title].is_not_null().arg_true() for title in titles]
    labels = [table.frame[title].drop_nulls() for title in titles]
    named = names.narrowed(pl.Series(titles))
    owner = np.repeat(np.arange(len(titles), dtype=np.int32), [len(part) for part in filled])
    return pl.DataFrame(
        {
            "row": rows.gather(pl.concat(filled)),
            "column": named.gather(owner),
            "label": names.concatenated(labels),
        }
    )


def _unpivoted(table: Table, item: list[str], annotators: list[str]) -> AnswerRows:
    if item:
        table.require_cells(item)
    rows = columns.joined(table, item)
    frame = _cells(table, rows, annotators)
    frame = frame.rename({"row": "item", "column": "annotator"})
    answers = _as_answers(table, frame, rows, item)
    answers.gapless = frame.height == table.frame.height * len(annotators)
    return answers


def _as_answers(
    table: Table, frame: pl.DataFrame, items: pl.Series, item_columns: list[str]
) -> AnswerRows:
    """Lists every item, so that one without an answer keeps its row."""
    if frame.is_empty():
        raise table.error("there are no answers: every cell is empty")
    listed = pl.concat([frame, items.drop_nulls().to_frame("item")], how="diagonal")
    return AnswerRows(listed.select("item", "annotator", "label"), item_columns=item_columns)


def _doubt_triples(table: Table) -> None:
    frame = table.frame
    if frame.width != 3 or frame.height < 4:
        return
    # Two annotators would often give the same pair of answers, and share labels with a third.
    pairs_differ = frame.height >= 10 and frame.n_unique(["0", "1"]) > 0.95 * frame.height
    if pairs_differ or not set(frame["0"].unique()) & set(frame["2"].unique()):
        table.notices.append(
            Caution(
                "the matrix was read as items by annotators, but looks like rows of item, "
                "annotator and label; if it is, pass item=0, annotator=1, label=2"
            )
        )
