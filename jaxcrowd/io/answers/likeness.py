"""Signs that a file which nobody gave a `--kind` holds ratings or comparisons, not classes."""

import numpy as np
import polars as pl

from jaxcrowd.annotations import Annotations
from jaxcrowd.errors import InputError
from jaxcrowd.io import detection, names, roles
from jaxcrowd.io.answers import numbers, scales, sheets, sides, winners
from jaxcrowd.io.answers.classes import Spelling
from jaxcrowd.io.answers.pairs import PairReader
from jaxcrowd.io.jobs import Job
from jaxcrowd.io.notices import Caution, listing, quoted
from jaxcrowd.io.schema import Schema
from jaxcrowd.io.table import Table

_SAMPLE_ROWS, _SAMPLE_ANSWERS, _MAX_COLUMNS = 500, 100_000, 300
# With fewer classes, the pairs that get confused are neighbours by chance too often.
_MIN_LEVELS = 5


def sign_of_pairs(table: Table) -> str | None:
    """What makes the table look like comparisons, if anything does."""
    if table.frame.width > _MAX_COLUMNS or table.is_matrix:
        return None
    head = table.rows(slice(_SAMPLE_ROWS))
    try:
        schema = detection.propose(head, Schema(PairReader()))
    except InputError:
        return None
    if not schema.item:
        is_ranking = _are_rankings(head.frame[schema.label[0]], head.frame.columns)
        return f"{listing(schema.label)} seems to hold rankings" if is_ranking else None
    left, right = (names.as_text(names.tidy(head.frame[title])) for title in schema.item)
    if (left == right).sum() > len(left) / 4:
        return None  # Two annotators' answers, or two boxes to tick.
    # Two sentences and a label may as well be a question of entailment.
    is_vague = len(schema.label) == 1 and not sides.is_winner_name(schema.label[0])
    if is_vague and winners.share_read(head.frame[schema.label[0]], left, right, schema) <= 0.5:
        return None
    return f"{listing(schema.item)} seem to be two items that were compared"


def _are_rankings(cells: pl.Series, titles: list[str]) -> bool:
    """A list may be tags, and `a > b` a path in a taxonomy, but a path has only one order."""
    if sides.is_ranking_name(cells.name):
        return all(roles.rank(title, "label") != 0 for title in titles)
    parts = names.as_text(cells).str.split(">").list.eval(pl.element().str.strip_chars()).unique()
    return parts.list.sort().n_unique() < len(parts)


def doubt_classes(job: Job) -> list[str]:
    """A warning if a job of single choices looks like one of ratings."""
    if not (found := sign_of_ratings(job)):
        return []
    notice = (
        f"the labels were read as classes without an order, but look like ratings: {found[0]}. If "
        f"they are, pass {found[1]}; --kind choice says that they are not"
    )
    return [Caution(notice)]


def sign_of_ratings(job: Job) -> tuple[str, str] | None:
    """What makes single choices look like ratings, and the flags that would read them so."""
    found, titles = job.classes, job.schemas[0].label
    if not 2 < len(found) <= 10_000:
        return None
    is_named = len(titles) == 1 and roles.is_score(titles[0])
    text = names.as_text(found)
    text = text.filter(~Spelling().key(text).is_in(list(sheets.UNDECIDED)))
    try:
        read = numbers.read_numbers(text, Spelling(), lambda said, _: InputError(said), [])
    except InputError:
        return None
    flags, sign = "--kind rating", None
    if read.is_word.any():
        ordered = scales.likert_order(text) if len(text) <= scales.MAX_LEVELS else None
        if ordered and (len(ordered) > 3 or is_named or "agree" in ordered[-1].casefold()):
            flags, sign = f"{flags} {scales.scale_flag(ordered)}", "they are the words of a scale"
    elif (is_fraction := read.values % 1 != 0).any():
        sign = f"{quoted(text.filter(is_fraction)[0])} is among them"
    elif is_named and len(text) > 2:
        sign = f"the column is called {quoted(titles[0])}"
    elif len(text) >= _MIN_LEVELS and 2 <= (read.values < 0).sum() <= (read.values > 0).sum():
        sign = f"they run from {read.values.min():g} to {read.values.max():g}"
    elif read.unit or text.str.contains(r"\d ?stars$").any():
        sign = f"they are written like {quoted(text[0])}"
    elif len(text) == len(found) and _confuse_neighbours(job.annotations, read.values):
        sign = "annotators who disagree mostly choose neighbouring numbers"
    return (sign, flags) if sign else None


def _confuse_neighbours(annotations: Annotations, values: np.ndarray) -> bool:
    """Whether disagreements fall on close values more than by chance, all along the scale."""
    item, label = (np.asarray(a[:_SAMPLE_ANSWERS]) for a in (annotations.item, annotations.label))
    size, level = len(values), np.argsort(np.argsort(values))[label]
    is_pair = item[1:] == item[:-1]
    first, second = level[1:][is_pair], level[:-1][is_pair]
    if size < _MIN_LEVELS or np.count_nonzero(first != second) < 20:
        return False
    if size > 2 * scales.MAX_LEVELS:
        first, second = first[first != second], second[first != second]
        if not (first.std() and second.std()):
            return False
        return bool(np.corrcoef(first, second)[0, 1] > max(0.25, 4 / np.sqrt(len(first))))
    seen = np.bincount(first * size + second, minlength=size**2).reshape(size, size)
    seen = seen + seen.T
    chance = np.outer(seen.sum(0), seen.sum(0)) / seen.sum()
    near, near_chance = np.diag(seen, 1), np.diag(chance, 1)
    far, far_chance = np.triu(seen, 2).sum(), np.triu(chance, 2).sum()
    if not (far_chance and near_chance.any()):
        return False
    total, share = near.sum() + far, near_chance.sum() / (near_chance.sum() + far_chance)
    is_clear = near.sum() - total * share > 3.5 * np.sqrt(total * share * (1 - share))
    is_common = near_chance >= min(np.median(near_chance), 5)
    is_everywhere = (near > 1.2 * near_chance * far / far_chance)[is_common].all()
    return bool(is_clear and is_everywhere)
