"""What wide tables and surveys share: finding their key and their columns of answers."""

import dataclasses
from collections.abc import Sequence

import numpy as np
import polars as pl

from jaxcrowd.io import names, roles
from jaxcrowd.io.answers.classes import Spelling
from jaxcrowd.io.formats import nested
from jaxcrowd.io.layouts import columns, orientation, signs
from jaxcrowd.io.notices import Caution, listing
from jaxcrowd.io.schema import Schema
from jaxcrowd.io.table import Table

_SAMPLE_CELLS, _SAMPLE_ROWS, _MAX_PROBED = 200_000, 500, 200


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
    prose = [c for c in columns.candidates(table, "label") if signs.is_prose(table.frame[c])]
    label = columns.candidates(table, "label", [*given.item, *prose])
    if label and who:
        return True
    # Beside `rater 1` and `rater 2`, a `label` is what was made of their answers.
    numbered = [c for c in table.frame.columns if orientation.is_annotator(c)]
    is_sure = bool(label) and roles.rank(label[0], "label") == 0
    return is_sure and len(answer_columns(table, numbered, given)) < 2


def has_own_answers(table: Table, titles: Sequence[str], given: Schema) -> bool:
    """Whether some of these columns are annotators': by their names, or as they mostly agree."""
    head = dataclasses.replace(table, frame=table.frame.head(_SAMPLE_ROWS))
    plain = [c for c in titles[:_MAX_PROBED] if c not in table.paths and not roles.is_result(c)]
    plain = [c for c in plain if orientation.is_annotator(c) or roles.rank(c, "label") is None]
    plain = [c for c in plain if not roles.is_tally(c) and roles.rank(c, "item") is None]
    plain = [c for c in plain if not nested.samples(head.frame[c], r"^\s*[\[{]")]
    found = [c for c in answer_columns(head, plain, given) if not signs.is_prose(head.frame[c])]
    if len(found) < 2 or sum(map(orientation.is_annotator, found)) > 1:
        return len(found) > 1
    return signs.agreement_across(head.frame, found) > signs.SOME_AGREEMENT


def has_own_reading(table: Table, given: Schema) -> bool:
    """Whether a table with lists or objects in it is a long or a wide one without them."""
    titles = table.frame.columns
    holds = [c.name for c in table.frame if nested.samples(c, r"^\s*[\[{]")]
    if not holds and not table.paths:
        return False
    plain = [c for c in titles if c not in holds and c not in table.paths]
    who = [c for c in plain if roles.is_named(c, "annotator") and not roles.is_plural(c)]
    if who and any(roles.is_named(c, "label") for c in plain):
        return True
    return has_own_answers(table, plain, given)


def key_column(table: Table, rest: list[str], given: Schema) -> list[str]:
    """A column named like an item, or else a first column that does not hold answers."""
    found = columns.candidates(table, "item", set(table.frame.columns) - set(rest))
    is_shared = not any(signs.is_mostly_distinct(table.frame[c]) for c in found)
    if found and not given.annotator and is_shared:
        # Such as a `prompt_id` beside the `id` of each response.
        ids = [c for c in rest if roles.rank(c, "item") == 1 and table.frame[c].is_unique().all()]
        found = ids[:1] or found
    if found or not rest:
        return [max(found, key=lambda column: table.frame[column].n_unique())] if found else []
    first = next((c for c in rest if table.frame[c].null_count() < table.frame.height), rest[0])
    if given.annotator:
        return [first] if signs.is_mostly_distinct(table.frame[first]) else []
    counts_rows = table.frame[first].n_unique() == table.frame.height and all(
        table.frame[column].n_unique() < table.frame.height for column in rest if column != first
    )
    is_item = counts_rows or first not in answer_columns(table, rest, given)
    return [first] if is_item else []


def answer_columns(table: Table, candidates: list[str], given: Schema) -> list[str]:
    """The columns that draw on the same labels as another column."""
    candidates = [c for c in candidates if c and not _is_aside(c) and roles.rank(c, "gold") is None]
    samples = [signs.sample_of(table.frame[column]) for column in candidates]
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
    return [c for c in candidates if c in alike or orientation.is_numbered_annotator(c)]


def _is_aside(title: str) -> bool:
    """A question's whole text may have a word such as "time" in it."""
    return roles.is_aside(title) and len(roles.words_of(title)) < 5


def leaning(table: Table, key: Sequence[str], titles: Sequence[str]) -> orientation.Leaning:
    """Whether the rows, which `key` names, are annotators."""
    head = table.frame.head(max(_SAMPLE_CELLS // len(titles), 20))
    cells = {
        "row": np.tile(np.arange(head.height), len(titles)),
        "column": np.repeat(np.arange(len(titles)), head.height),
        "label": names.concatenated([head[title] for title in titles]),
    }
    rows = head[key[0]] if key else pl.Series([], dtype=pl.String)
    title = key[0] if key and not table.is_keyed else None
    return orientation.leaning(title, rows, pl.Series(titles), pl.DataFrame(cells))


def name_the_rest(table: Table, rest: list[str], used: Sequence[str], remedy: str) -> None:
    taken = set(used)
    if used and (others := [column for column in rest if column not in taken and column]):
        labels = set(names.as_text(table.frame[used[0]].unique())) - {None}
        expected = all(
            (roles.is_aside(column) or roles.rank(column, "item") is not None)
            and not labels & set(names.as_text(signs.sample_of(table.frame[column])))
            for column in others
        )
        notice = f"ignored the columns {listing(others)} ({remedy})"
        table.notices.append(notice if expected else Caution(notice))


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
