"""Probabilities become the table of labels that `aggregate` and `predict` give."""

import numpy as np
import polars as pl

from jaxcrowd.aggregation.consensus import TIE
from jaxcrowd.api.inference import Inferred
from jaxcrowd.io import names

_DECIMALS = 6
_WORDS = ["answers", "gold", "predicted"]
_SOURCES = pl.Series("source", [*_WORDS, None], pl.Enum(_WORDS))
ANSWERS, GOLD, PREDICTED, NOTHING = range(4)


def choose(probabilities: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each item's class, its probability, and whether it is tied. The first class wins a tie.

    >>> choose(np.array([[0.5, 0.5], [0.1, 0.9]]))
    (array([0, 1]), array([0.5, 0.9]), array([ True, False]))
    """
    confidence = probabilities.max(axis=1)
    best = probabilities >= confidence[:, None] - TIE
    return best.argmax(axis=1), confidence, np.count_nonzero(best, axis=1) > 1


def label_sources(inferred: Inferred) -> np.ndarray:
    """What each item's label rests on: `ANSWERS`, `GOLD`, `PREDICTED` or `NOTHING`."""
    source = np.where(inferred.job.num_answers > 0, ANSWERS, NOTHING)
    if inferred.has_features is not None:
        source[(source == NOTHING) & inferred.has_features] = PREDICTED
    if (gold := inferred.job.gold) is not None and gold.ndim == 1:
        source[gold >= 0] = GOLD
    elif gold is not None:
        source[(gold != 0).all(axis=1) | ((source == NOTHING) & gold.any(axis=1))] = GOLD
    return source


def label_table(inferred: Inferred, *, all_probabilities: bool = False) -> pl.DataFrame:
    """A row for each item, or for each item and class, in the order of the job's items."""
    job, source = inferred.job, label_sources(inferred)
    if job.multilabel:
        table = _tag_table(job.items, job.classes, inferred.probabilities, source)
        return table.drop("source") if inferred.features is None else table
    return _class_table(
        job.items, job.classes, inferred.probabilities, source, job.num_answers, all_probabilities
    )


def prediction_table(
    items: pl.Series,
    classes: pl.Series,
    probabilities: np.ndarray,
    *,
    multilabel: bool = False,
    all_probabilities: bool = False,
) -> pl.DataFrame:
    """The same columns for labels that rest on features alone."""
    source = np.full(len(items), PREDICTED)
    if multilabel:
        return _tag_table(items, classes, probabilities, source)
    answers = np.zeros(len(items), np.int64)
    return _class_table(items, classes, probabilities, source, answers, all_probabilities)


def _rounded(values: np.ndarray, blank: np.ndarray) -> pl.Series:
    return pl.Series(values.astype(np.float64).round(_DECIMALS)).scatter(blank, None)


def _class_table(
    items: pl.Series,
    classes: pl.Series,
    probabilities: np.ndarray,
    source: np.ndarray,
    num_answers: np.ndarray,
    all_probabilities: bool,
) -> pl.DataFrame:
    label, confidence, tied = choose(probabilities)
    blank = np.flatnonzero(source == NOTHING)
    table = {
        "item": items,
        "label": classes.gather(label).scatter(blank, None),
        "confidence": _rounded(confidence, blank),
        "tied": pl.Series(tied & (source != NOTHING)),
        "num_answers": pl.Series(num_answers),
        "source": _SOURCES.gather(source),
    }
    if all_probabilities:
        for name, column in zip(names.as_text(classes), probabilities.T, strict=True):
            table[f"p_{name}"] = _rounded(column, blank)
    return pl.DataFrame(table)


def _tag_table(
    items: pl.Series, classes: pl.Series, probabilities: np.ndarray, source: np.ndarray
) -> pl.DataFrame:
    item, label = np.divmod(np.arange(probabilities.size, dtype=np.uint32), len(classes))
    blank = np.flatnonzero(source[item] == NOTHING)
    flat = probabilities.reshape(-1)
    table = {
        "item": items.gather(item),
        "label": classes.gather(label),
        "present": pl.Series((flat > 0.5).astype(np.int8)).scatter(blank, None),
        "probability": _rounded(flat, blank),
        "source": _SOURCES.gather(source[item]),
    }
    return pl.DataFrame(table)
