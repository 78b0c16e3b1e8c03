"""Single-label answers by name become `Annotations`."""

import dataclasses
from collections.abc import Sequence

import numpy as np
import polars as pl

from jaxcrowd.annotations import Annotations
from jaxcrowd.errors import InputError
from jaxcrowd.io import names
from jaxcrowd.io.answers import cells, classes
from jaxcrowd.io.answers.classes import Spelling
from jaxcrowd.io.answers.keys import AnswerKeys
from jaxcrowd.io.answers.reader import (
    AnswerReader,
    AnswerRows,
    EncodedAnswers,
    EncodedGold,
    GoldRows,
)
from jaxcrowd.io.layouts import columns
from jaxcrowd.io.notices import ListLike, Misfit, count, listing, quoted
from jaxcrowd.io.refusals import Ambiguity, SeveralTags
from jaxcrowd.io.schema import Names, Schema, spelled
from jaxcrowd.io.table import Table

_HINT = "If an item can have several labels, pass --multilabel"
_MANY_ANSWERS = 10


class ChoiceReader(AnswerReader):
    name = "choice"

    def label_columns(self, table: Table, schema: Schema) -> Names:
        """The column named like a label, or else a yes-or-no column for each class."""
        if columns.candidates(table, "label", schema.used):
            return super().label_columns(table, schema)
        boxes = cells.yes_no_columns(table, columns.unused(table, schema.used), schema.spelling)
        return boxes if len(boxes) > 1 else ()

    def with_value_column(self, table: Table, schema: Schema, *, is_label_given: bool) -> Schema:
        if schema.value is None and len(schema.label) == 1 and not is_label_given:
            found = columns.candidates(table, "value", schema.used)
            if boxes := cells.yes_no_columns(table, found, schema.spelling):
                raise Ambiguity(
                    f"{table.name}: {boxes[0]!r} says yes or no to each row's {schema.label[0]!r}, "
                    "so an item can have several labels: pass --multilabel. To read one column as "
                    "the label, name it with --label",
                    {"kind": "tags"},
                )
        return super().with_value_column(table, schema, is_label_given=is_label_given)

    def is_one_answer(self, table: Table, titles: Sequence[str], spelling: Spelling) -> bool:
        return all(cells.is_yes_no(table.frame[title], spelling) for title in titles)

    def rows(self, table: Table, schema: Schema, keys: pl.DataFrame, titles: Names) -> AnswerRows:
        if len(schema.label) == 1:
            return super().rows(table, schema, keys, titles)
        ticked = np.stack([cells.says_yes(table.frame[column]) for column in schema.label], axis=1)
        if (several := ticked.sum(axis=1) > 1).any():
            raise Ambiguity(
                f"{table.where(int(several.argmax()))}: several of the columns "
                f"{listing(schema.label)} are ticked. {_HINT}; if each is a question of its own, "
                "list them with --question",
                {"kind": "tags"},
                {"question": spelled(schema.label)},
            )
        label = names.narrowed(pl.Series(titles)).gather(ticked.argmax(axis=1))
        blank = np.flatnonzero(~ticked.any(axis=1))
        return AnswerRows(keys.with_columns(label=label.scatter(blank, None)))

    def pooled(self, answers: AnswerRows, schema: Schema) -> pl.DataFrame:
        frame = answers.frame.with_columns(label=_unwrapped(answers.frame["label"], "the runs"))
        return super().pooled(dataclasses.replace(answers, frame=frame), schema)

    def encode(
        self, answers: AnswerRows, schema: Schema, name: str, notices: list[str]
    ) -> EncodedAnswers:
        keys, spelling = AnswerKeys.of(answers.frame, name, notices), schema.spelling
        labels = _unwrapped(answers.frame["label"], name)
        label, found = classes.encode_labels(labels, spelling, notices)
        if empty := names.tidy(labels.filter(keys.named & (label < 0))).null_count():
            notices.append(f"{count(empty, 'row')} without a label counted as no answer")
        rows = keys.last_rows(label >= 0, notices, answers.spare_columns, label=label)
        if not len(rows):
            raise InputError(f"{name}: there are no answers: every label is empty or left out")
        item = keys.item[rows]
        annotator, annotators = names.compacted(keys.annotator[rows], keys.annotators)
        label, found = names.compacted(label[rows], found)
        classes.refuse_free_text(item, label, found, name, notices)
        _hint_at_lists(answers, found, name, notices)
        if answers.gapless and not spelling.missing:
            classes.doubt_minus_one(found, notices)
        classes.doubt_gap_words(found, spelling, notices)
        if len(found) == 1 and len(label) >= _MANY_ANSWERS and schema.model_classes is None:
            notices.append(
                Misfit(
                    f"every answer is {listing(found)}; if that is a status and not the label, "
                    "`jaxcrowd inspect` shows the other columns"
                )
            )
        annotations = Annotations(
            item, annotator, label, len(keys.items), len(annotators), len(found)
        )
        return EncodedAnswers(annotations, keys.items, annotators, found)

    def encode_gold(self, gold: GoldRows, notices: list[str]) -> EncodedGold:
        answers, item, found, spelling, strict = gold
        labels = _unwrapped(_one_choice(answers.frame["label"], strict, notices), "gold")
        label, own = classes.encode_labels(labels, spelling, notices)
        code, found = classes.with_gold_classes(found, own, spelling, notices, strict=strict)
        table = np.full(item.max(initial=-1) + 1, -1, np.int32)
        item, label = item[label >= 0], code[label[label >= 0]]
        table[item] = label
        return EncodedGold(table, table >= 0, np.unique(item[table[item] != label]), found)


def _unwrapped(labels: pl.Series, name: str) -> pl.Series:
    """Labels without the list around them that some tools write even for one choice."""
    if labels.dtype != pl.String or not any(labels.str.starts_with(c).any() for c in "[{"):
        return labels
    codes, distinct = names.factorize(labels)
    cells.refuse_records(distinct, name)
    parsed = cells.structured_cells(distinct)
    lists = {row: chosen for row, chosen in parsed.items() if len(set(chosen)) > 1}
    if votes := [row for row, chosen in lists.items() if len(set(chosen)) < len(chosen)]:
        raise InputError(
            f"{name}: the answer {quoted(distinct[votes[0]])} looks like a list of votes, "
            "but stands beside one annotator. Give each answer a row, or the annotators a list"
        )
    if lists:
        raise SeveralTags(
            f"{name}: an answer lists several: {quoted(distinct[min(lists)])}. {_HINT}"
        )
    single = pl.Series([next(iter(chosen), None) for chosen in parsed.values()], dtype=pl.String)
    distinct = distinct.scatter(list(parsed), single) if parsed else distinct
    return distinct.extend_constant(None, 1).gather(codes)


def _hint_at_lists(answers: AnswerRows, found: pl.Series, name: str, notices: list[str]) -> None:
    example = cells.example_of_a_list(found)
    if example is None:
        return
    if answers.guessed_label:
        raise SeveralTags(
            f"{name}: the column {listing(answers.guessed_label)} has answers such as "
            f"{quoted(example)}. {_HINT}; to read each as one class, name the column with --label"
        )
    notices.append(
        ListLike(f"{quoted(example)} looks like a list, but was read as one class. {_HINT}")
    )


def _one_choice(labels: pl.Series, strict: bool, notices: list[str]) -> pl.Series:
    """Without control answers that accept any of several choices, which fix no label."""
    if strict or labels.dtype != pl.String:
        return labels
    several = labels.str.strip_chars().str.contains("\n").fill_null(False).to_numpy(writable=True)
    for row, chosen in cells.structured_cells(labels).items():
        several[row] = len(chosen) > 1
    if several.any():
        notices.append(f"ignored {count(several.sum(), 'control row')} with several right answers")
    return labels.clone().scatter(np.flatnonzero(several), None)
