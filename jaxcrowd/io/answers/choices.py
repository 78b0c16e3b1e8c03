"""Single-label answers by name become `Annotations`."""

import polars as pl

from jaxcrowd.annotations import Annotations
from jaxcrowd.errors import InputError
from jaxcrowd.io import names
from jaxcrowd.io.answers import cells, classes
from jaxcrowd.io.answers.classes import Spelling
from jaxcrowd.io.answers.keys import AnswerKeys
from jaxcrowd.io.answers.reader import AnswerReader
from jaxcrowd.io.answers.rows import AnswerRows
from jaxcrowd.io.notices import Caution, count, listing, quoted

_HINT = "If an item can have several labels, pass --multilabel"


def encode_singles(
    answers: AnswerRows, keys: AnswerKeys, spelling: Spelling, name: str, notices: list[str]
) -> tuple[Annotations, pl.Series, pl.Series]:
    """The annotations, the annotators who answered, and the classes."""
    labels = unwrapped(answers.frame["label"], name)
    label, found = classes.encode_labels(labels, spelling, notices)
    if empty := names.tidy(labels.filter(keys.named & (label < 0))).null_count():
        notices.append(f"{count(empty, 'row')} without a label counted as no answer")
    rows = keys.last_rows(label >= 0, notices, answers.spare_columns)
    if not len(rows):
        raise InputError(f"{name}: there are no answers: every label is empty or left out")
    item = keys.item[rows]
    annotator, annotators = names.compacted(keys.annotator[rows], keys.annotators)
    label, found = names.compacted(label[rows], found)
    classes.refuse_free_text(item, label, found, name, notices)
    _hint_at_lists(answers, found, name, notices)
    if answers.gapless and not spelling.missing:
        classes.doubt_minus_one(found, notices)
    sizes = len(keys.items), len(annotators), len(found)
    return Annotations(item, annotator, label, *sizes), annotators, found


def unwrapped(labels: pl.Series, name: str) -> pl.Series:
    """Labels without the list around them that some tools write even for one choice."""
    if labels.dtype != pl.String or not any(labels.str.starts_with(c).any() for c in "[{"):
        return labels
    codes, distinct = names.factorize(labels)
    parsed = cells.structured_cells(distinct)
    for row, chosen in parsed.items():
        if len(set(chosen)) > 1:
            raise InputError(f"{name}: an answer lists several: {quoted(distinct[row])}. {_HINT}")
    single = pl.Series([next(iter(chosen), None) for chosen in parsed.values()], dtype=pl.String)
    distinct = distinct.scatter(list(parsed), single) if parsed else distinct
    return distinct.extend_constant(None, 1).gather(codes)


def _hint_at_lists(answers: AnswerRows, found: pl.Series, name: str, notices: list[str]) -> None:
    example = cells.example_of_a_list(found)
    if example is None:
        return
    if answers.guessed_label:
        raise InputError(
            f"{name}: the column {listing(answers.guessed_label)} has answers such as "
            f"{quoted(example)}. {_HINT}; to read each as one class, name the column with --label"
        )
    notices.append(
        Caution(f"{quoted(example)} looks like a list, but was read as one class. {_HINT}")
    )


class ChoiceReader(AnswerReader):
    name = "choice"
