"""Multi-label answers by name become `MultiLabelAnnotations`."""

import dataclasses
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from jaxcrowd.annotations import MultiLabelAnnotations
from jaxcrowd.errors import InputError
from jaxcrowd.io import names, roles
from jaxcrowd.io.answers import cells, classes, runs
from jaxcrowd.io.answers.classes import Spelling
from jaxcrowd.io.answers.keys import AnswerKeys, repeats_notice
from jaxcrowd.io.answers.reader import (
    AnswerReader,
    AnswerRows,
    EncodedAnswers,
    EncodedGold,
    GoldRows,
)
from jaxcrowd.io.formats import frames
from jaxcrowd.io.layouts import columns
from jaxcrowd.io.notices import Caution, count, listing
from jaxcrowd.io.refusals import Ambiguity
from jaxcrowd.io.schema import Names, Schema
from jaxcrowd.io.table import Table
from jaxcrowd.numerics.codes import unused


class Entries(NamedTuple):
    """Row `row[e]` says `value[e]`, 1 or -1, about class `label[e]`.

    Attributes:
        answered: For each row, whether it is an answer, if only "none of these".
        complete: Whether the form suggests that a class left out is a no.
        listed: Whether a row holds a whole answer, so that a later row replaces it.
    """

    row: np.ndarray
    label: np.ndarray
    value: np.ndarray
    classes: pl.Series
    answered: np.ndarray
    complete: bool
    listed: bool


class TagReader(AnswerReader):
    name = "tags"
    unknown = 0
    blank_is_answer = True
    optional_roles = ("gold", "value")
    own_flags = ("untagged",)

    def check_flags(self, given: Schema) -> None:
        """Every flag applies."""

    def label_columns(self, table: Table, schema: Schema) -> Names:
        """The column named like a label, or a yes-or-no column for each class."""
        taken, rest = schema.used, columns.unused(table, schema.used)
        found = columns.candidates(table, "label", taken)
        if len(found) != 1 or roles.rank(found[0], "label") != 0:
            boxes = cells.yes_no_columns(table, rest, schema.spelling)
            if len(boxes) > 1 and set(found) <= set(boxes):
                return boxes
        if len(rest) > 1:
            values = [column for column in found if roles.rank(column, "value") is not None]
            taken += cells.yes_no_columns(table, values, schema.spelling)
        label = columns.by_name(table, "label", taken)
        return (label,) if label else ()

    def with_value_column(self, table: Table, schema: Schema, *, is_label_given: bool) -> Schema:
        if schema.value and len(schema.value + schema.label) > 2:
            raise table.error("--value names one column, beside one --label")
        if schema.value is not None or len(schema.label) > 1:
            return schema
        named = columns.candidates(table, "value", schema.used)
        found = cells.yes_no_columns(table, named, schema.spelling)
        found = found or tuple(column for column in named if roles.rank(column, "value") == 0)
        if len(found) > 1:
            raise columns.ambiguous(table, "value", found)
        if not found and not is_label_given:
            _refuse_unnamed_values(table, schema)
        return dataclasses.replace(schema, value=found or None)

    def split(self, text: pl.Series) -> pl.Series:
        return cells.split_lists(text)[0]

    def are_classes(self, table: Table, titles: Sequence[str], spelling: Spelling) -> bool:
        return all(cells.is_yes_no(table.frame[title], spelling) for title in titles)

    is_one_answer = are_classes

    def rows(self, table: Table, schema: Schema, keys: pl.DataFrame, titles: Names) -> AnswerRows:
        if len(schema.label) > 1:
            label = names.narrowed(pl.Series(titles))
            parts = [
                keys.with_columns(label=label.gather(np.full(keys.height, n)), value=table.frame[c])
                for n, c in enumerate(schema.label)
            ]
            return AnswerRows(names.stacked(parts), "ticks")
        answers = super().rows(table, schema, keys, titles)
        if not schema.value:
            return answers
        _refuse_other_values(table, schema.value[0], schema.spelling)
        return AnswerRows(answers.frame.with_columns(value=table.frame[schema.value[0]]), "values")

    def pooled(self, answers: AnswerRows, schema: Schema) -> pl.DataFrame:
        """A class holds if most of the runs that answered say so."""
        frame, pair = answers.frame, ["item", "annotator"]
        if answers.form != "labels":
            if (
                answers.form == "ticks"
                and not _signs(frame["value"], schema.spelling, [])[0].min() < 0
            ):
                frame = frame.with_columns(names.as_text(frame["value"]).fill_null("0"))
            return runs.commonest(frame, [*pair, "label"], "value", schema.spelling)
        entries = _from_lists(frame["label"], schema.spelling, [])
        asked = frame.filter(entries.answered).group_by(pair).agg(runs=pl.col("run").n_unique())
        ticked = frame[entries.row].with_columns(label=entries.classes.gather(entries.label))
        ticked = ticked.group_by(*pair, "label").agg(votes=pl.col("run").n_unique())
        ticked = ticked.join(asked, pair).filter(2 * pl.col("votes") > pl.col("runs"))
        lists = asked.join(ticked.group_by(pair).agg(pl.col("label").sort()), pair, how="left")
        spelled = frames.series_of([each or [] for each in lists["label"].to_list()])
        return lists.select(pair).with_columns(label=spelled)

    def encode(
        self, answers: AnswerRows, schema: Schema, name: str, notices: list[str]
    ) -> EncodedAnswers:
        keys, spelling = AnswerKeys.of(answers.frame, name, notices), schema.spelling
        cells.refuse_records(answers.frame["label"].head(100_000).unique(), name)
        entries = _read_entries(answers, spelling, notices)
        untagged_is_no = entries.complete if schema.untagged is None else schema.untagged == "no"
        answered = entries.answered & keys.named
        if silent := np.count_nonzero(keys.named & ~answered):
            what = "cell" if answers.form == "ticks" else "row"
            notices.append(f"{count(silent, what)} without a yes or a no counted as no answer")
        if entries.listed:
            rows = keys.last_rows(answered, notices, answers.spare_columns)
        else:
            rows = np.flatnonzero(answered)
        pairs, pair_of_kept = np.unique(keys.keys(rows), return_inverse=True)
        if answers.form == "labels" and len(pairs) < len(rows):
            notices.append(
                f"joined {len(rows):,} rows of one label each into {count(len(pairs), 'answer')}"
            )
        pair_of_row = np.full(len(answered), -1)
        pair_of_row[rows] = pair_of_kept

        pair = pair_of_row[entries.row]
        kept = np.flatnonzero(pair >= 0)
        last = kept[names.last_of_each(pair[kept] * len(entries.classes) + entries.label[kept])]
        if len(last) < len(kept) and not entries.listed:
            notices.append(repeats_notice(len(kept) - len(last), "an item and class"))
        is_later = schema.model_classes is not None
        if not len(last) and not (is_later and untagged_is_no and len(pairs)):
            raise InputError(f"{name}: there are no labels: every answer is empty or left out")
        label, found = entries.label[last], entries.classes
        if answers.form != "ticks":
            label, found = names.compacted(label, found)
        if not is_later or len(found) > classes.MAX_CLASSES:  # A small batch uses most tags once.
            _refuse_free_text(label, found, name)
        _say_untagged(untagged_is_no, is_later or (entries.value[last] < 0).any(), name, notices)
        classes.doubt_gap_words(found, spelling, notices)
        if schema.model_classes is not None:
            # Added before the gold is read, whose lists say no to these classes too.
            unused = _unused(schema.model_classes, found, spelling)
            if len(unused) and answers.form == "ticks" and untagged_is_no:
                notices.append(
                    Caution(
                        f"the model's classes {listing(unused)} have no column, and count as no"
                    )
                )
            found = names.concatenated([found, unused])

        item, annotator = (part.astype(np.int32) for part in np.divmod(pairs, len(keys.annotators)))
        annotator, annotators = names.compacted(annotator, keys.annotators)
        arrays = item, annotator, pair[last].astype(np.int32), label, entries.value[last]
        sizes = len(keys.items), len(annotators), len(found)
        annotations = MultiLabelAnnotations(*arrays, *sizes, untagged_is_no)
        return EncodedAnswers(annotations, keys.items, annotators, found)

    def encode_gold(self, gold: GoldRows, notices: list[str]) -> EncodedGold:
        answers, item, found, spelling, strict = gold
        entries = _read_entries(answers, spelling, notices)
        code, found = classes.with_gold_classes(
            found, entries.classes, spelling, notices, strict=strict
        )
        table = np.zeros((item.max(initial=-1) + 1, len(found)), np.int8)
        if entries.complete:
            table[item[entries.answered]] = -1
        item, label = item[entries.row], code[entries.label]
        table[item, label] = entries.value
        clashes = np.unique(item[table[item, label] != entries.value])
        return EncodedGold(table, np.count_nonzero(table, axis=1) > 0, clashes, found)

    def spelled(self, annotations: MultiLabelAnnotations, found: pl.Series, answer: int) -> object:
        ticked = (annotations.pair == answer) & (annotations.value > 0)
        return found.gather(np.asarray(annotations.label[ticked])).to_list()


def _unused(known: pl.Series, found: pl.Series, spelling: Spelling) -> pl.Series:
    code = classes.find_in_model(known, found, spelling)
    return known.gather(unused(code, len(known)))


def _refuse_unnamed_values(table: Table, schema: Schema) -> None:
    """Refuses to read every row as a yes while another column may be saying no."""
    rest = columns.unused(table, schema.used)
    boxes = cells.yes_no_columns(table, [*schema.label, *rest], schema.spelling)
    boxes = tuple(column for column in boxes if table.frame[column].n_unique() > 1)
    who = [*schema.item, *schema.annotator]
    if rest and boxes and table.frame.n_unique(who) < 0.75 * table.frame.height:
        raise Ambiguity(
            f"{table.name}: {listing(boxes)} may say yes or no to each row's class. If so, name "
            "both with --label and --value; if every row is a yes, confirm the column with --label",
            *({"label": c, "value": boxes[0]} for c in [*schema.label, *rest] if c not in boxes),
        )


def _refuse_other_values(table: Table, column: str, spelling: Spelling) -> None:
    values = table.frame[column]
    if not cells.is_yes_no(values, spelling):
        row = int(cells.not_yes_no(values, spelling).argmax())
        raise table.error(
            f"{column!r} is {listing(names.as_text(values[row : row + 1]))}, but must be 1 or -1, "
            "1 or 0, yes or no, or true or false. If that means no answer, name it with --missing",
            row,
        )


def _read_entries(answers: AnswerRows, spelling: Spelling, notices: list[str]) -> Entries:
    if answers.form == "labels":
        return _from_lists(answers.frame["label"], spelling, notices)
    label, found = classes.encode_labels(answers.frame["label"], spelling, notices)
    value, withheld = _signs(answers.frame["value"], spelling, notices)
    row = np.flatnonzero((label >= 0) & (value != 0))
    # Columns with ticks and blanks alone are check boxes, where a blank is a no.
    boxes = answers.form == "ticks" and not (value < 0).any()
    answered = (label >= 0) & (~withheld if boxes else value != 0)
    return Entries(row, label[row], value[row], found, answered, complete=boxes, listed=False)


def _from_lists(labels: pl.Series, spelling: Spelling, notices: list[str]) -> Entries:
    codes, distinct = names.factorize(labels)
    text = names.as_text(distinct)
    lists, listed = cells.split_lists(text)
    sizes = np.append(lists.list.len().to_numpy(), 0).astype(np.int64)
    parts = lists.filter(sizes[:-1] > 0).explode().cast(pl.String)
    size_of_row, starts = sizes[codes], np.cumsum(sizes) - sizes
    row = np.repeat(np.arange(len(codes)), size_of_row)
    part = np.arange(len(row)) + (starts[codes] - (np.cumsum(size_of_row) - size_of_row))[row]
    label, found = classes.encode_labels(names.narrowed(parts).gather(part), spelling, notices)

    if not listed:
        _doubt_spaces(found, notices)

    # A cell that holds only words for "no answer" is none. An empty cell is "none of these",
    # unless the file has `[]` to say that.
    answered = (size_of_row == 0) | (np.bincount(row[label >= 0], minlength=len(codes)) > 0)
    if text.str.contains(r"^\s*\[\s*\]\s*$").any():
        answered &= codes >= 0
    row, label = row[label >= 0], label[label >= 0]
    return Entries(row, label, np.ones(len(row), np.int8), found, answered, True, listed)


def _doubt_spaces(found: pl.Series, notices: list[str]) -> None:
    spelled = set(names.as_text(found))
    if joined := sorted(name for name in spelled if " " in name and set(name.split()) <= spelled):
        notices.append(
            Caution(f"{listing(joined)} read as one class each; to list several, join them with |")
        )


def _signs(
    values: pl.Series, spelling: Spelling, notices: list[str]
) -> tuple[np.ndarray, np.ndarray]:
    """1, -1 or 0 for each value, and whether it is one of the user's words for no answer."""
    codes, distinct = names.factorize(values)
    missing = spelling.is_missing(distinct)
    words = Spelling().key(distinct).scatter(np.flatnonzero(missing), "")
    sign = words.is_in(cells.YES).cast(pl.Int8) - words.is_in(cells.NO).cast(pl.Int8)
    if {"-1", "0"} <= set(words):
        sign = sign.scatter((words == "0").arg_true(), 0)
        notices.append(
            Caution(
                "the values have both -1 and 0: -1 was read as no, and 0 as not asked "
                "(--missing=-1 reads them the other way round)"
            )
        )
    signs = np.append(sign.fill_null(0).to_numpy(), 0).astype(np.int8)
    return signs[codes], np.append(missing, False)[codes]


def _refuse_free_text(label: np.ndarray, found: pl.Series, name: str) -> None:
    used_once = np.count_nonzero(np.bincount(label) == 1)
    limit = classes.MANY_CLASSES if used_once > 0.8 * len(found) else classes.MAX_CLASSES
    if len(found) > limit:
        raise classes.too_many_classes(found, name)


def _say_untagged(untagged_is_no: bool, knows_noes: bool, name: str, notices: list[str]) -> None:
    if not untagged_is_no and not knows_noes:
        raise InputError(
            f"{name}: every entry is a yes, and a label left out counts as unknown, so nothing can "
            "be learned about absence. If annotators saw the labels that they left out, pass "
            "--untagged no"
        )
    meaning, other = ("no", "unknown") if untagged_is_no else ("unknown", "no")
    notices.append(
        f"a label an annotator left out counts as '{meaning}' (--untagged {other} changes that)"
    )
