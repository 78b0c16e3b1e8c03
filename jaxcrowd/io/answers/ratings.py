"""Numbers, or the words of an ordered scale, become `Ratings`."""

import dataclasses
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from jaxcrowd.annotations import Ratings
from jaxcrowd.errors import InputError
from jaxcrowd.io import names
from jaxcrowd.io.answers import numbers, scales, sheets
from jaxcrowd.io.answers.classes import Spelling
from jaxcrowd.io.answers.keys import AnswerKeys
from jaxcrowd.io.answers.numbers import ErrorFn, Numbers, missing_flag
from jaxcrowd.io.answers.rating_columns import is_numeric, on_one_scale, score_column
from jaxcrowd.io.answers.reader import (
    AnswerReader,
    AnswerRows,
    EncodedAnswers,
    EncodedGold,
    GoldRows,
)
from jaxcrowd.io.answers.scales import AnswerScale
from jaxcrowd.io.notices import Caution, count, listing, prefixed, quoted
from jaxcrowd.io.schema import Names, Schema
from jaxcrowd.io.table import Table

if TYPE_CHECKING:
    from jaxcrowd.io.jobs import Job

_MAX_WORDS = 20
_SUMMARY_ROW = r"(?i)^(mean|average|(grand )?total|sum):?$"


class RatingReader(AnswerReader):
    name = "rating"
    unknown = np.nan
    own_flags = ("scale",)

    def check_flags(self, given: Schema) -> None:
        super().check_flags(given)
        if given.scale:
            AnswerScale.of(given.scale).check(given.spelling)

    def label_columns(self, table: Table, schema: Schema) -> Names:
        return score_column(table, schema.used) or super().label_columns(table, schema)

    def answer_columns(self, table: Table, candidates: list[str], alike: set[str]) -> set[str]:
        return on_one_scale(table, candidates, alike)

    def parsed(self, answers: AnswerRows, table: Table, schema: Schema) -> AnswerRows:
        labels = answers.frame["label"]

        def error_fn(message: str, position: int) -> InputError:
            if schema.label:
                return table.error(message, position % table.frame.height)
            titles = schema.item if schema.layout == "survey" else schema.annotator
            return table.error(message, table.find(labels[position], titles))

        read = _answers(labels, schema, error_fn, table.notices)
        scale = _scale(schema)
        gold, control = answers.gold, answers.control
        if gold is not None:
            said: list[str] = []
            values = gold_values(gold["label"], scale, schema.spelling, table.error, said)
            table.notices += prefixed("gold", said)
            gold = gold.with_columns(label=values)
        if control is not None:
            control = control.with_columns(label=_control(control["label"], scale, table, schema))
        frame = answers.frame.with_columns(label=pl.Series(read.values, nan_to_null=True))
        return dataclasses.replace(answers, frame=frame, gold=gold, control=control, unit=read.unit)

    def pooled(self, answers: AnswerRows, schema: Schema) -> pl.DataFrame:
        """The mean; or on a scale that was given, the level in the middle."""
        label = pl.col("label")
        middle = label.mean() if _scale(schema) is None else label.quantile(0.5, "lower")
        return answers.frame.group_by("item", "annotator").agg(middle)

    def encode(
        self, answers: AnswerRows, schema: Schema, name: str, notices: list[str]
    ) -> EncodedAnswers:
        keys, values = (
            AnswerKeys.of(answers.frame, name, notices),
            answers.frame["label"].to_numpy(),
        )
        answered = ~np.isnan(values)
        if empty := np.count_nonzero(keys.named & ~answered):
            notices.append(f"{count(empty, 'row')} without a rating counted as no answer")
        rows = keys.last_rows(answered, notices, answers.spare_columns)
        if not len(rows):
            raise InputError(f"{name}: there are no answers: every rating is empty or left out")
        annotator, annotators = names.compacted(keys.annotator[rows], keys.annotators)
        values = values[rows] + 0.0  # No negative zero.
        distinct, uses = np.unique(values, return_counts=True)
        scale = _scale(schema)
        if scale is None or not np.isin(distinct, scale.values).all():
            scales.doubt_strays(distinct, uses, notices)
            scale = AnswerScale.of(scales.even_grid(distinct, len(values)).tolist())
        levels = tuple(scale.values.tolist())
        sizes = len(keys.items), len(annotators)
        ratings = Ratings(keys.item[rows], annotator, values, *sizes, levels)
        return EncodedAnswers(ratings, keys.items, annotators, scale.names)

    def are_gold_labels(self, cells: pl.Series, found: pl.Series, spelling: Spelling) -> bool:
        return is_numeric(cells) or super().are_gold_labels(cells, found, spelling)

    def gold_labels(
        self, table: Table, column: str, found: pl.Series, schema: Schema
    ) -> tuple[pl.Series, np.ndarray]:
        scale = AnswerScale.of(found) if len(found) else None
        values = gold_values(
            table.frame[column], scale, schema.spelling, table.error, table.notices
        )
        return values, np.zeros(len(values), bool)

    def encode_gold(self, gold: GoldRows, notices: list[str]) -> EncodedGold:
        return encode_scores(gold)

    def doubts(self, job: "Job") -> list[str]:
        notices = super().doubts(job)
        if job.items.dtype == pl.String and len(
            sums := job.items.filter(job.items.str.contains(_SUMMARY_ROW))
        ):
            notices.append(
                Caution(f"{listing(sums)} counted as an item; if it sums up the others, remove it")
            )
        if job.gold is None or not len(gold := job.gold[~np.isnan(job.gold)]):
            return notices
        seen = job.annotations.levels or job.annotations.value
        low, high = np.min(seen), np.max(seen)
        is_far = np.abs(gold - (low + high) / 2) > high - low
        is_share = len(gold) >= 5 and high >= 20 and 0 <= gold.min() < gold.max() <= 1
        if low < high and (is_far.any() or is_share):
            notices.append(
                Caution(
                    f"gold runs from {gold.min():g} to {gold.max():g}, but the answers from "
                    f"{low:g} to {high:g}, and scores follow the gold. If it is on another scale, "
                    "convert it; if a value means 'not known', name it with --missing"
                )
            )
        return notices

    def range_of_answers(self, job: "Job") -> str:
        if len(job.classes):
            return f"on a scale of {count(len(job.classes), 'level')}"
        return (
            f"with values from {job.annotations.value.min():g} to {job.annotations.value.max():g}"
        )

    def spelled(self, annotations: Ratings, found: pl.Series, answer: int) -> object:
        value = float(annotations.value[answer])
        return found[annotations.levels.index(value)] if annotations.levels else value


def _scale(schema: Schema) -> AnswerScale | None:
    """The user's scale, or else a saved model's."""
    levels = schema.scale or schema.model_classes
    return None if levels is None or not len(levels) else AnswerScale.of(levels)


def _levels(
    labels: pl.Series, scale: AnswerScale, spelling: Spelling, notices: list[str]
) -> Numbers:
    """The value of each of the scale's words. Any other cell is left as a word."""
    codes, distinct = names.factorize(labels)
    text = numbers.without_gaps(distinct, codes, spelling, notices)
    level = spelling.find(scale.names, text)
    is_other = np.append((level < 0) & text.is_not_null().to_numpy(), False)
    return Numbers(np.append(scale.values, np.nan)[np.append(level, -1)][codes], is_other[codes])


def _answers(labels: pl.Series, schema: Schema, error_fn: ErrorFn, notices: list[str]) -> Numbers:
    scale, spelling = _scale(schema), schema.spelling
    if scale and scale.is_worded and (schema.scale or not is_numeric(labels)):
        read = _levels(labels, scale, spelling, notices)
    else:
        is_small = scale is not None and np.abs(scale.values).max() < 1000
        read = numbers.read_numbers(labels, spelling, error_fn, notices, is_small=is_small)
    is_outside = read.is_word
    if scale and schema.scale:
        is_outside = is_outside | ~(np.isin(read.values, scale.values) | np.isnan(read.values))
    if not is_outside.any():
        return read
    row = int(is_outside.argmax())
    word = numbers.unwrapped(names.as_text(labels[row : row + 1]))[0]
    gap = f"if it means no answer, pass {missing_flag(word)}"
    if scale and (schema.scale or scale.is_worded):
        whose = "--scale" if schema.scale else "the model's scale"
        raise error_fn(
            f"{quoted(word)} is not a level of {whose} ({listing(scale.names, limit=12)}). Mend "
            f"it, or list it in --scale; {gap}",
            row,
        )
    if np.count_nonzero(~np.isnan(read.values)) >= np.count_nonzero(is_outside):
        raise error_fn(
            f"{quoted(word)} is not a number. Mend it; {gap}; if it is a level, list them all "
            "from lowest to highest with --scale",
            row,
        )
    raise error_fn(f"{quoted(word)} is not a number. {_advice_on_words(labels, spelling)}", row)


def _advice_on_words(labels: pl.Series, spelling: Spelling) -> str:
    codes, distinct = names.factorize(labels)
    text = numbers.without_gaps(distinct, codes, spelling, []).drop_nulls().sort()
    words = text.filter(spelling.key(text).is_first_distinct())
    if len(words) > _MAX_WORDS:
        return (
            f"There are {len(words):,} different answers, too many for --scale; name the column "
            "of ratings with --label, and what means no answer with --missing"
        )
    is_gap = Spelling().key(words).is_in(list(sheets.UNDECIDED))
    gaps = "".join(f" {missing_flag(word)}" for word in words.filter(is_gap))
    if ordered := scales.likert_order(words.filter(~is_gap)):
        flags = scales.scale_flag(ordered) + gaps
        return f"If these are the levels from lowest to highest, pass {flags}"
    return (
        "Put the levels in order from lowest to highest, and pass them (--missing names any "
        f"that means no answer): {scales.scale_flag(words.filter(~is_gap).to_list())}{gaps}"
    )


def gold_values(
    labels: pl.Series,
    scale: AnswerScale | None,
    spelling: Spelling,
    error_fn: ErrorFn,
    notices: list[str],
) -> pl.Series:
    """Known scores: numbers or the scale's words, and null where there is none."""
    known = np.full(len(labels), np.nan)
    if scale and scale.is_worded:
        known = _levels(labels, scale, spelling, []).values
        labels = labels.clone().scatter(np.flatnonzero(~np.isnan(known)), None)
    is_small = scale is not None and np.abs(scale.values).max() < 1000
    read = numbers.read_numbers(labels, spelling, error_fn, notices, is_small=is_small)
    is_unsure = sheets.undecided_rows(labels, read.is_word, notices)
    if (is_wrong := read.is_word & ~is_unsure).any():
        row = int(is_wrong.argmax())
        levels = f", nor one of {listing(scale.names)}" if scale and scale.is_worded else ""
        raise error_fn(
            f"the gold {quoted(labels[row])} is not a number{levels}. Mend it, or clear the cell; "
            f"if it means 'not known', pass {missing_flag(labels[row])}",
            row,
        )
    return pl.Series(np.where(np.isnan(known), read.values, known), nan_to_null=True)


def _control(
    labels: pl.Series, scale: AnswerScale | None, table: Table, schema: Schema
) -> pl.Series:
    """An export's control answers, which may accept a range, and are not the user's to mend."""
    if scale and scale.is_worded:
        read = _levels(labels, scale, schema.spelling, [])
    else:
        read = numbers.read_numbers(labels, schema.spelling, lambda m, _: table.error(m), [])
    if others := np.count_nonzero(read.is_word):
        table.notices.append(f"ignored {count(others, 'control row')} without one right rating")
    return pl.Series(read.values, nan_to_null=True)


def encode_scores(gold: GoldRows) -> EncodedGold:
    values = gold.answers.frame["label"].cast(pl.Float64).to_numpy()
    table = np.full(gold.item.max(initial=-1) + 1, np.nan)
    item, values = gold.item[~np.isnan(values)], values[~np.isnan(values)]
    table[item] = values
    return EncodedGold(
        table, ~np.isnan(table), np.unique(item[table[item] != values]), gold.classes
    )
