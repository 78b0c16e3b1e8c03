"""What a column's values say about its role, whatever it is called."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from jaxcrowd.io import names, roles
from jaxcrowd.io.answers.classes import Spelling

# Beyond this, agreement is no longer put down to chance.
SOME_AGREEMENT = 0.15
_SAMPLE = 2000
_DATE_AND_TIME = r"^\s*\d{1,4}[-/.] ?\d{1,2}[-/.] ?\d{1,4}\.?[ T,]+(\pL+ )?\d{1,2}[:.]\d\d"
# Numbers with more values than this are compared by size, and not for equality.
_MAX_LEVELS = 4
_MIN_COMPARED = 6


def sample_of(cells: pl.Series) -> pl.Series:
    return (cells.drop_nulls() if cells.null_count() else cells).head(_SAMPLE)


def some_items(frame: pl.DataFrame, key: Sequence[str]) -> pl.DataFrame:
    """All the rows of some of the items: enough to see how their answers differ."""
    step = frame.height // (10 * _SAMPLE)
    return frame.filter(frame[list(key)].hash_rows() % step == 0) if step > 1 and key else frame


def is_prose(cells: pl.Series) -> bool:
    """Whether a column holds sentences, such as the answer that judges were asked about."""
    if cells.dtype != pl.String or not len(sample := sample_of(cells)):
        return False
    is_long = sample.str.count_matches(" ") >= 3
    return 2 * is_long.sum() > len(sample) and sample.n_unique() > min(len(sample) / 10, 30)


def is_free_text(cells: pl.Series) -> bool:
    """Whether a column holds words that hardly ever come twice."""
    if cells.dtype != pl.String or len(sample := sample_of(cells)) < 2:
        return False
    if sample.str.contains(r"^\s*[\[{\-+\d]|[|;]").mean() > 0.5:  # type: ignore[operator]
        return False
    is_long = 2 * (sample.str.count_matches(" ") >= 2).sum() > len(sample)
    return sample.n_unique() > 0.7 * len(sample) and (is_long or len(sample) >= 20)


def is_timestamp(cells: pl.Series) -> bool:
    if cells.dtype != pl.String or not len(sample := sample_of(cells)):
        return False
    return sample.str.contains(_DATE_AND_TIME).sum() > 0.9 * len(sample)


def is_row_key(cells: pl.Series) -> bool:
    """Whether a column gives each row a number or a code of its own."""
    head = cells.head(_SAMPLE)
    if len(head) < 8 or head.null_count() or head.n_unique() < len(head):
        return False
    if head.dtype.is_integer():
        is_dense = np.ptp(head.to_numpy()) < 1.2 * len(head)
        return bool(is_dense) or head.is_sorted() or head.is_sorted(descending=True)
    if head.dtype != pl.String:
        return False
    return bool((head.str.contains(r"^\S*\d\S*$") & head.str.contains(r"[A-DF-Za-df-z]")).all())


def numbers_runs(cells: pl.Series) -> bool:
    """Whether a column is named like `run` or `seed`, and has the few values that those have."""
    return roles.is_run(cells.name) and cells.n_unique() <= min(len(cells) / 2, 100)


def is_mostly_distinct(cells: pl.Series) -> bool:
    cells = cells.drop_nulls()
    return cells.n_unique() >= 0.75 * len(cells)


def as_numbers(cells: pl.Series) -> np.ndarray | None:
    """The cells as floats with NaN for a gap, if all of them are plain numbers."""
    if cells.dtype == pl.Boolean:
        return None
    cells = cells.str.strip_chars() if cells.dtype == pl.String else cells
    numbers = cells.cast(pl.Float64, strict=False)
    is_all = numbers.null_count() == cells.null_count() < len(cells) and numbers.is_finite().all()
    return numbers.to_numpy() if is_all else None


def label_codes(cells: pl.Series) -> np.ndarray:
    """Equal for the spellings of one label, and -1 for a gap."""
    codes, distinct = names.factorize(cells)
    return names.recode(codes, names.factorize(Spelling().key(distinct).replace("", None))[0])


def varies(frame: pl.DataFrame, key: Sequence[str], title: str) -> bool:
    """Whether a column has two values for one `key`."""
    filled = frame[[*dict.fromkeys([*key, title])]].drop_nulls(title)
    return filled.n_unique() > filled.n_unique(list(key))


def is_personal(frame: pl.DataFrame, annotator: Sequence[str], title: str) -> bool:
    """Whether each annotator has one value in the column, as for their age, over several rows."""
    has_several = bool(annotator) and 2 * frame.n_unique(list(annotator)) <= frame.height - 2
    return has_several and not varies(frame, annotator, title)


def agreement(group: np.ndarray, cells: pl.Series) -> float:
    """How much more alike cells of one group are than any two: 1 at most, and 0 by chance.

    It is Fleiss' kappa, or for numbers the intraclass correlation; NaN if there is too little.
    """
    label = label_codes(cells)
    kept = (label >= 0) & (group >= 0)
    group, label, numbers = group[kept], label[kept], as_numbers(cells.filter(kept))
    size = np.bincount(group).astype(float)
    if len(group) - np.count_nonzero(size) < _MIN_COMPARED or (label == label[0]).all():
        return np.nan
    pairs = (size * (size - 1)).sum()
    if numbers is not None and len(np.unique(label)) > _MAX_LEVELS:
        rank = pl.Series(numbers).rank().to_numpy()  # One typo must not decide.
        rank = (rank - rank.mean()) / (rank.std() or 1)
        return float(((np.bincount(group, rank) ** 2).sum() - (rank**2).sum()) / pairs)
    _, same = np.unique(group.astype(np.int64) * (label.max() + 1) + label, return_counts=True)
    chance = ((np.bincount(label) / len(label)) ** 2).sum()
    return float(((same * (same - 1.0)).sum() / pairs - chance) / (1 - chance))


def agreement_within(frame: pl.DataFrame, key: Sequence[str], title: str) -> float:
    return agreement(names.factorize(frame[list(key)].hash_rows())[0], frame[title])


def agreement_across(frame: pl.DataFrame, titles: Sequence[str]) -> float:
    """That of the cells of one row in these columns."""
    head = frame.head(_SAMPLE)
    cells = names.concatenated([head[title] for title in titles])
    return agreement(np.tile(np.arange(head.height), len(titles)), cells)
