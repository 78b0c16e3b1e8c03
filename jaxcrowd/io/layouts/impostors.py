"""Columns of a wide table that look like an annotator's, but are tallies, results or covariates."""

import re
from collections.abc import Sequence

import numpy as np
import polars as pl

from jaxcrowd.io import names, roles
from jaxcrowd.io.layouts import orientation, signs
from jaxcrowd.io.notices import Caution, listing
from jaxcrowd.io.table import Table

_SAMPLE_ROWS, _MIN_ROWS, _MAX_COLUMNS, _MAX_CLASSES = 1000, 10, 60, 30
_MANY_ROWS = 40
REMEDY = "--annotator A,B,C lists the annotators' columns"
_COVARIATE = re.compile(
    r"\b(difficulty|length|level|age|year|month|week|day|group|condition|version|round|wave|fold|"
    r"page|position|order|size|priority|block|session|set|type|words|chars|turn|site)\b"
)
_DERIVED = re.compile(
    r"(overall|orig(inal)?|dataset|existing|given)( (label|class|score|rating))?|"
    r"((all|is|has|full) )?((dis)?agree(d|ment)?|conflict|disputed|tied?)"
)


def annotators_among(table: Table, titles: list[str]) -> list[str]:
    """Without the columns that names or values show to be no annotator's."""
    head = table.frame.head(_SAMPLE_ROWS)

    def without(found: list[str], dropped: list[str]) -> list[str]:
        kept = [title for title in found if title not in set(dropped)] if dropped else found
        return kept if len(kept) > 1 else found

    has_numbered = sum(map(orientation.is_annotator, titles)) > 1
    titles = without(titles, [t for t in titles if _is_named_result(head[t], has_numbered)])
    if not 1 < len(titles) <= _MAX_COLUMNS or head.height < 4:
        return titles
    # Joining two tables leaves the text there twice.
    titles = without(
        titles, [t for t in titles if signs.is_free_text(head[t]) and signs.is_prose(head[t])]
    )
    titles = without(titles, _numbers_among_words(head, titles))
    if head.height < _MIN_ROWS:
        return titles
    titles = without(titles, _tallies(head, titles))
    titles = without(titles, _majorities(head, titles))
    strangers = [t for t in _strangers(head, titles) if not orientation.is_annotator(t)]
    titles = without(
        titles, [t for t in strangers if _COVARIATE.search(" ".join(roles.words_of(t)))]
    )
    is_named = any(map(orientation.is_annotator, titles))
    alike = np.nan if is_named else signs.agreement_across(head, titles)
    # Columns of two or three labels are opposed by an annotator who swaps them, and not by counts.
    may_count = all(head[t].dtype.is_integer() and head[t].n_unique() > 3 for t in titles)
    is_doubted = (head.height >= _MANY_ROWS and abs(alike) < 0.1) or (may_count and alike < -0.1)
    if is_doubted:
        table.notices.append(
            Caution(
                f"took {listing(titles, limit=4)} for annotators, but they hardly agree. If they "
                "are one annotator's questions, give each annotator a file, or add their names"
                + "; if they count votes, pass --layout counts"
                * may_count
            )
        )
    if doubted := [title for title in strangers if title in titles]:
        table.notices.append(
            Caution(
                f"took {listing(doubted)} for an annotator, but it agrees with the others no more "
                f"than by chance. If it describes the items instead, leave it out: {REMEDY}"
            )
        )
    return titles


def _is_named_result(cells: pl.Series, has_numbered: bool) -> bool:
    title = cells.name
    is_plain_label = has_numbered and roles.is_named(title, "label")
    is_tally = roles.is_tally(title) and cells.cast(pl.Float64, strict=False).is_not_null().any()
    has_result_word = has_numbered and any(map(roles.is_result, roles.words_of(title)))
    is_result = roles.is_result(title) or bool(_DERIVED.fullmatch(" ".join(roles.words_of(title))))
    is_derived = is_plain_label or is_tally or has_result_word or is_result
    return is_derived and not orientation.is_numbered_annotator(title)


def _numbers_among_words(head: pl.DataFrame, titles: list[str]) -> list[str]:
    """Columns of numbers that share no label with the columns of words."""
    numeric = [title for title in titles if signs.as_numbers(head[title]) is not None]
    worded = [title for title in titles if title not in numeric and head[title].count()]
    if not numeric or not worded:
        return []
    words = names.concatenated([head[title] for title in worded]).cast(pl.String)
    if words.str.contains(r"^\s*[-+]?\d").any():
        return []
    are_named = [any(map(orientation.is_annotator, group)) for group in (numeric, worded)]
    return worded if are_named == [True, False] else numeric


def _codes(head: pl.DataFrame, titles: list[str]) -> np.ndarray:
    """`[columns, rows]`"""
    cells = names.concatenated([head[title] for title in titles])
    return signs.label_codes(cells).reshape(len(titles), head.height)


def _tallies(head: pl.DataFrame, titles: list[str]) -> list[str]:
    """Columns that count or add up the answers in a run of three or more other columns."""
    numbers = [signs.as_numbers(head[title]) for title in titles]
    if any(each is None for each in numbers):
        return []
    values, found = np.array(numbers), []
    levels = np.unique(values[~np.isnan(values)])[:_MAX_CLASSES]
    counted = np.array([np.nan_to_num(values), ~np.isnan(values), *(values == v for v in levels)])
    before = np.concatenate([np.zeros_like(counted[:, :1]), counted.cumsum(axis=1)], axis=1)
    for number, title in enumerate(titles):
        if not np.nanmax(values[number]) > 1 or np.nanstd(values[number]) == 0:
            continue
        # Tallies stand together at one end, so the answers reach nearly to the other.
        runs = [(start, end) for start in range(3) for end in range(start + 3, number + 1)]
        runs += [(start, len(titles)) for start in range(number + 1, len(titles) - 2)]
        for start, end in runs:
            sums = before[:, end] - before[:, start]
            is_mean = np.allclose(sums[0] / sums[1].clip(1), values[number], atol=0.051)
            is_between = not np.isin(values[number], values[start:end]).all()
            if (sums == values[number]).all(axis=1).any() or (is_mean and is_between):
                found.append(title)
                break
    return found


def _majorities(head: pl.DataFrame, titles: list[str]) -> list[str]:
    """A first or last column that never differs from the others' vote, as no annotator would."""
    codes, found = _codes(head, titles), []
    if len(titles) < 4 or codes.max() >= _MAX_CLASSES or codes.max() < 0:
        return []
    for number in (0, len(titles) - 1):
        others = np.delete(codes, number, axis=0)
        votes = np.array([(others == code).sum(axis=0) for code in range(codes.max() + 1)])
        is_clear = (votes == votes.max(axis=0)).sum(axis=0) == 1
        winner, answered = votes.argmax(axis=0), (others >= 0) & is_clear
        fewest_misses = ((others != winner) & answered).sum(axis=1) / answered.sum(axis=1).clip(1)
        # The chance that one as good as the best annotator would always be with the vote.
        is_unlikely = (1 - fewest_misses.min()) ** is_clear.sum() < 0.05
        if is_unlikely and (codes[number] == winner)[is_clear].all():
            found += [titles[number]] * (not orientation.is_annotator(titles[number]))
    return found


def doubt_files(table: Table, item: Sequence[str], label: str) -> list[str]:
    """A warning about the one among the annotators' files that holds the others' vote."""
    if not 3 < len(table.parts) <= _MAX_COLUMNS:
        return []
    frame = signs.some_items(table.frame.with_columns(table.stems), item)
    cells = frame.select(roles.FILE, key=pl.struct(item).hash(), label=names.as_text(frame[label]))
    wide = cells.pivot(roles.FILE, index="key", aggregate_function="last")[:_SAMPLE_ROWS, 1:]
    return [
        Caution(
            f"took {name!r} for an annotator, but it always equals the others' vote. If it was "
            f"made from them, pass --exclude {name}"
        )
        for name in _majorities(wide, wide.columns)
    ]


def _strangers(head: pl.DataFrame, titles: list[str]) -> list[str]:
    """The columns that agree with no other, where others do agree."""
    if len(titles) < 3:
        return []
    codes = _codes(head, titles)
    numbers = [signs.as_numbers(head[title]) for title in titles]
    is_scale = all(each is not None for each in numbers) and codes.max() > 10
    total, pairs = np.zeros((2, len(titles)))
    for first in range(len(titles)):
        for second in range(first):
            both = (codes[first] >= 0) & (codes[second] >= 0)
            pair = [(numbers if is_scale else codes)[n][both] for n in (first, second)]  # type: ignore[index]
            if both.sum() >= _MIN_ROWS and all(np.ptp(each) for each in pair):
                alike = abs(np.corrcoef(*pair)[0, 1]) if is_scale else _kappa(*pair)
                total[[first, second]] += alike
                pairs[[first, second]] += 1
    mean = total / pairs.clip(1)
    is_strange = (pairs > 0) & (mean < min(0.15, mean.max() / 2)) & (mean.max() > 0.2)
    return np.compress(is_strange, titles).tolist()


def _kappa(first: np.ndarray, second: np.ndarray) -> float:
    size = max(first.max(), second.max()) + 1
    chance = np.bincount(first, minlength=size) @ np.bincount(second, minlength=size)
    chance = chance / len(first) ** 2
    return float((np.mean(first == second) - chance) / (1 - chance))
