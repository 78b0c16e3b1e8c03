"""Multi-label answers by name become `MultiLabelAnnotations`."""

from typing import NamedTuple

import numpy as np
import polars as pl

from jaxcrowd.annotations import MultiLabelAnnotations
from jaxcrowd.errors import InputError
from jaxcrowd.io import names
from jaxcrowd.io.answers import cells, classes
from jaxcrowd.io.answers.classes import Spelling
from jaxcrowd.io.answers.keys import AnswerKeys, repeats_notice
from jaxcrowd.io.answers.reader import AnswerReader
from jaxcrowd.io.answers.rows import AnswerRows
from jaxcrowd.io.notices import Caution, count, listing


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


def encode_tags(
    answers: AnswerRows,
    pairs: AnswerKeys,
    spelling: Spelling,
    untagged: str | None,
    name: str,
    notices: list[str],
) -> tuple[MultiLabelAnnotations, pl.Series, pl.Series]:
    """The annotations, the annotators who answered, and the classes."""
    entries = read_entries(answers, spelling, notices)
    untagged_is_no = entries.complete if untagged is None else untagged == "no"
    answered = entries.answered & pairs.named
    if silent := np.count_nonzero(pairs.named & ~answered):
        what = "cell" if answers.form == "ticks" else "row"
        notices.append(f"{count(silent, what)} without a yes or a no counted as no answer")
    if entries.listed:
        rows = pairs.last_rows(answered, notices, answers.spare_columns)
    else:
        rows = np.flatnonzero(answered)
    keys, pair_of_kept = np.unique(pairs.keys(rows), return_inverse=True)
    if answers.form == "labels" and len(keys) < len(rows):
        notices.append(
            f"joined {len(rows):,} rows of one label each into {count(len(keys), 'answer')}"
        )
    pair_of_row = np.full(len(answered), -1)
    pair_of_row[rows] = pair_of_kept

    pair = pair_of_row[entries.row]
    kept = np.flatnonzero(pair >= 0)
    last = kept[names.last_of_each(pair[kept] * len(entries.classes) + entries.label[kept])]
    if len(last) < len(kept) and not entries.listed:
        notices.append(repeats_notice(len(kept) - len(last), "an item and class"))
    if not len(last):
        raise InputError(f"{name}: there are no labels: every answer is empty or left out")
    label, found = entries.label[last], entries.classes
    if answers.form != "ticks":
        label, found = names.compacted(label, found)
    _refuse_free_text(label, found, name)
    _say_untagged(untagged_is_no, (entries.value[last] < 0).any(), name, notices)

    item, annotator = (part.astype(np.int32) for part in np.divmod(keys, len(pairs.annotators)))
    annotator, annotators = names.compacted(annotator, pairs.annotators)
    arrays = item, annotator, pair[last].astype(np.int32), label, entries.value[last]
    sizes = len(pairs.items), len(annotators), len(found)
    return MultiLabelAnnotations(*arrays, *sizes, untagged_is_no), annotators, found


def read_entries(answers: AnswerRows, spelling: Spelling, notices: list[str]) -> Entries:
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


def _say_untagged(untagged_is_no: bool, has_noes: bool, name: str, notices: list[str]) -> None:
    if not untagged_is_no and not has_noes:
        raise InputError(
            f"{name}: every entry is a yes, and a label left out counts as unknown, so nothing can "
            "be learned about absence. If annotators saw the labels that they left out, pass "
            "--untagged no"
        )
    meaning, other = ("no", "unknown") if untagged_is_no else ("unknown", "no")
    notices.append(
        f"a label an annotator left out counts as '{meaning}' (--untagged {other} changes that)"
    )


class TagReader(AnswerReader):
    name = "tags"
