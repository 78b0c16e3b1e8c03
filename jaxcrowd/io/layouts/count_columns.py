"""Which columns or cells hold counts of votes, and not each annotator's number.

Annotators' numbers rise and fall together. Counts are opposed: where one is high, others are low.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl

from jaxcrowd.io import names, roles
from jaxcrowd.io.formats import nested
from jaxcrowd.io.layouts import columns, crossed, orientation, signs
from jaxcrowd.io.notices import Caution, listing
from jaxcrowd.io.refusals import Ambiguity
from jaxcrowd.io.schema import Schema, spelled
from jaxcrowd.io.table import Table

_SAMPLE_ROWS, _MIN_ROWS, _MANY_ROWS, _MAX_TRIMMED, _MAX_CLASSES = 500, 4, 20, 4, 1000
_COUNT = r"(?i:counts?|n|num|number|votes?|tally|freq|frequency)"
_NAMED = (
    rf"{_COUNT}[\W_]+(?:(?:label|class)[\W_]+)?(?P<name>.+)",
    rf"(?P<name>.+?)[\W_]+{_COUNT}",
)
# No annotator is called so.
_CLASS = re.compile(
    r"(?i)yes|no|ja|nein|oui|non|true|false|pos(itive)?|neg(ative)?|neutral|pass|fail|unsure|maybe"
)
_TOTAL = re.compile(r"(?i)total|annotat|rater|worker|judge|^(count|n|num|sum|votes)$")


def classes_of(titles: Sequence[str]) -> list[str]:
    """`n_cat` and `n_dog` count `cat` and `dog`."""
    for pattern in _NAMED:
        found = [re.fullmatch(pattern, title) for title in titles]
        if all(found):
            return [match["name"] for match in found if match]
    return list(titles)


def names_annotators(table: Table) -> bool:
    who = (c for c in table.frame.columns if roles.is_named(c, "annotator"))
    return any(not roles.is_plural(c) and c not in table.paths for c in who)


def in_rows(table: Table) -> tuple[str, str] | None:
    """The class and the count, of a table with a row for each item and class."""
    frame = table.frame
    votes = [c for c in frame.columns if re.fullmatch(_COUNT, c) and frame[c].dtype.is_integer()]
    label = columns.candidates(table, "label", votes)
    item = columns.candidates(table, "item", [*label, *votes])[:1]
    if not len(votes) == len(label) == len(item) == 1:
        return None
    is_keyed = frame.n_unique(item) < frame.n_unique([*item, *label]) == frame.height
    return (label[0], votes[0]) if is_keyed else None


def in_columns(table: Table, schema: Schema) -> list[str]:
    """Neighbouring columns that share each row's votes."""
    head = table.frame.head(_SAMPLE_ROWS)
    titles = [c for c in schema.spare if c and roles.rank(c, "item") is None]
    if any(map(_CLASS.fullmatch, titles)):  # Beside `yes`, a `no` is not the item's number.
        titles = [c for c in schema.spare if c in titles or _CLASS.fullmatch(c)]
    numbers = {c: found for c in titles if (found := _numbers(head[c])) is not None}
    totals = [c for c in numbers if _TOTAL.search(c) and np.mean(numbers[c] == 0) < 0.1]
    parts = [c for c in numbers if c not in totals and not orientation.is_annotator(c)]
    parts = [c for c in parts if roles.words_of(c)[-1:] != ["id"]]
    doubtful: list[str] = []
    for run in _runs(parts):
        values = np.array([numbers[title] for title in run])
        is_whole = not (values % 1).any()
        others = [each for title, each in numbers.items() if title not in run]
        sign = _sign_of_counts(run, values, others) if is_whole else _sign_of_shares(values)
        if not sign or not (schema.layout or _is_all_there_is(table, schema, run)):
            continue
        if not is_whole:
            raise table.error(
                f"the columns {listing(run)} add up to 1, so they are shares of the votes. Without "
                "their number nothing says how sure a label is; save the counts"
            )
        if sign == "sure":
            if (values.sum(axis=0) == 100).all():
                notice = f"{listing(run, limit=3)} add up to 100; if they are percentages"
                table.notices.append(Caution(f"{notice} and not votes, labels look far too sure"))
            return run
        are_answers = any(_are_answers(head, each, schema) for each in (run, parts))
        if not doubtful and (schema.layout or not are_answers):
            doubtful = run
    if schema.layout:
        return doubtful or [c for c in parts if not signs.is_row_key(head[c]) and _is_plain(c)]
    if doubtful:
        raise Ambiguity(
            f"{table.name}: the columns {listing(doubtful)} may be annotators, but look like "
            "counts of votes. Say which, with --layout counts or --layout wide",
            {"layout": "counts", "label": spelled(doubtful)},
            {"layout": "wide", "annotator": spelled(doubtful)},
        )
    _refuse_one_class(table, schema, numbers, parts)
    return []


def _are_answers(head: pl.DataFrame, run: list[str], schema: Schema) -> bool:
    """An annotator's gap is no zero: the filled cells agree, or each row has as many of them."""
    filled = head.select(pl.sum_horizontal(head[c].is_not_null() for c in run)).to_series()
    is_rota = filled.n_unique() == 1 and 1 < filled[0] < len(run)
    is_scale = "scale" in schema.kind.own_flags
    return is_scale or is_rota or signs.agreement_across(head, run) > signs.SOME_AGREEMENT


def _is_plain(title: str) -> bool:
    return not roles.is_aside(title) and not roles.is_result(title)


def _numbers(cells: pl.Series) -> np.ndarray | None:
    """A column of numbers from 0 up. A stray word counts as 0 here, and is refused when read."""
    text = cells.str.strip_chars().replace("", None) if cells.dtype == pl.String else cells
    if cells.dtype == pl.Boolean or not text.count():
        return None
    values = text.cast(pl.Float64, strict=False).fill_nan(None)
    if values.count() < 0.9 * text.count():
        return None
    found = values.fill_null(0).to_numpy()
    return found if np.isfinite(found).all() and found.min() >= 0 else None


def _runs(titles: list[str]) -> Iterator[list[str]]:
    """The longest first: a few other numbers may stand at either end."""
    ends = range(_MAX_TRIMMED + 1)
    for start, trimmed in sorted(((a, b) for a in ends for b in ends), key=sum):
        if len(titles) - trimmed - start > 1:
            yield titles[start : len(titles) - trimmed]


def _spread_ratio(values: np.ndarray) -> float:
    """The variance of the totals over that of independent columns: 0 if every total is the same."""
    spread = values.var(axis=1).sum()
    return float(values.sum(axis=0).var() / spread) if spread else np.inf


def _sign_of_shares(values: np.ndarray) -> str | None:
    are_shares = values.shape[1] >= _MIN_ROWS and np.allclose(values.sum(axis=0), 1, atol=0.03)
    return "sure" if are_shares and np.ptp(values, axis=1).any() else None


def _sign_of_counts(run: list[str], values: np.ndarray, others: list[np.ndarray]) -> str | None:
    """One of "sure", "doubtful" and None. `values` is `[columns, rows]`."""
    total, ratio, size = values.sum(axis=0), _spread_ratio(values), values.shape[1]
    zeros, is_constant = np.mean(values == 0), np.ptp(values, axis=1) == 0
    classes = classes_of(run)
    if classes != run and not any(name.isdigit() for name in classes) and (zeros or ratio < 0.5):
        # A few small numbers under `ann_vote` are Ann's answers.
        words = roles.words_of(run[0])
        is_doubted = values.max() < (5 if "vote" in words else 2 if "votes" in words else 0)
        if is_doubted and total.max() > 1 and ratio > 0.6:
            return None
        return "sure" if ratio < 1.5 or size < _MIN_ROWS else None
    if values.max() > 1 and ratio < 1.5 and all(map(_CLASS.fullmatch, run)):
        return "sure"
    is_ranking = (np.diff(np.sort(values, axis=0), axis=0) == 1).all()
    if values.max() < 2 or is_ranking or (is_constant & (values[:, 0] > 0)).any():
        return None
    # A column of another kind at an end spoils the sum, and is trimmed off in a later run.
    has_total = any(np.mean(total == other) > 0.9 for other in others)
    is_fixed = np.mean(total == np.median(total)) > 0.95 and size >= _MIN_ROWS * (1 if zeros else 2)
    if is_fixed or (has_total and zeros and ratio < 0.5):
        return "sure"
    least = 1.2 if has_total else 0.7 if size >= _MANY_ROWS else 0.25
    is_sparse = zeros > 0.15 and np.mean(values > 1) > 0.2 and len(run) < size
    if not is_sparse:  # Then only columns that are opposed beyond chance.
        least = 1 - 2 / np.sqrt(size) if values.max() > 4 and len(run) < size else 0
    return "doubtful" if size >= 2 * _MIN_ROWS and ratio < least else None


def _is_all_there_is(table: Table, schema: Schema, run: list[str]) -> bool:
    """Beside the annotators' own answers, counts are tallies of them, or of something else."""
    rest = [title for title in schema.spare if title not in run]
    return not crossed.has_own_answers(table, rest, schema)


def _refuse_one_class(
    table: Table, schema: Schema, numbers: Mapping[str, np.ndarray], parts: list[str]
) -> None:
    named = [title for title in parts if classes_of([title]) != [title]]
    totals = [title for title in numbers if title not in parts and _TOTAL.search(title)]
    is_part = len(named) == 1 and totals and (numbers[named[0]] <= numbers[totals[0]]).all()
    if is_part and _is_all_there_is(table, schema, [*named, *totals]):
        raise table.error(
            f"{named[0]!r} counts the votes for one class, out of {totals[0]!r}. Add a column with "
            "the other votes, so that each class has its own"
        )


def in_cells(table: Table, *, is_stated: bool = False) -> tuple[str, list[dict[str, Any]]] | None:
    """A column of `{"cat": 3, "dog": 1}`, or else of `[3, 1]`, and its rows as such objects."""
    titles = [t for t in nested.object_titles(table) if is_stated or _may_hold_counts(t)]
    for title in titles:
        objects = nested.objects(table, title)
        if _are_counts(table, title, objects, is_stated):
            return title, objects
    for cells in table.frame:
        if (is_stated or _may_hold_counts(cells.name)) and nested.samples(cells, r"^\s*\[\s*\d"):
            lists = nested.values(table, cells.name, list)
            objects = [{str(n): votes for n, votes in enumerate(each)} for each in lists]
            is_even = len({len(each) for each in lists if each}) == 1
            if is_even and _are_counts(table, cells.name, objects, is_stated):
                return cells.name, objects
    return None


def _may_hold_counts(title: str) -> bool:
    return roles.is_tally(title) or roles.is_answers(title)


def _are_counts(table: Table, title: str, objects: list[dict[str, Any]], is_stated: bool) -> bool:
    objects = [each for each in objects if each][: 10 * _SAMPLE_ROWS]
    votes = [value for each in objects for value in each.values() if value is not None]
    if not votes or not all(type(value) is int and value >= 0 for value in votes):
        return False
    keys = sorted({key for each in objects for key in each}, key=str)
    if is_stated or re.search(r"(?i)count|tally|freq", title):
        return True
    if (
        max(votes) < 2
        or len(keys) > _MAX_CLASSES
        or any(map(orientation.is_annotator, map(str, keys)))
    ):
        return False
    values = np.array([[each.get(key) or 0 for each in objects] for key in keys], float)
    row = [n for n, each in enumerate(objects) for value in each.values() if value is not None]
    if len(objects) <= _MIN_ROWS or signs.agreement(np.array(row), pl.Series(votes)) > 0.1:
        return False
    labels = (
        names.as_text(table.frame[c]).drop_nulls() for c in columns.candidates(table, "label")
    )
    are_classes = any(len(each) and each.is_in(list(map(str, keys))).all() for each in labels)
    if (ratio := _spread_ratio(values)) == 0 or (are_classes and not str(keys[0]).isdigit()):
        return True
    if ratio > (0.7 if len(objects) >= _MANY_ROWS else 0.25):
        return False
    raise Ambiguity(
        f"{table.name}: {title!r} may hold the votes for each class, or each annotator's answer. "
        "Say --layout counts for the first, or else --layout packed",
        {"layout": "counts"},
        {"layout": "packed"},
    )
