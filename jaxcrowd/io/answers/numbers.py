"""Cells become numbers, however people write them: `3,5`, `4/5`, `80%` or `4 - Agree`."""

import json
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import polars as pl

from jaxcrowd.errors import InputError
from jaxcrowd.io import names
from jaxcrowd.io.answers import cells
from jaxcrowd.io.answers.classes import Spelling
from jaxcrowd.io.answers.sheets import UNDECIDED
from jaxcrowd.io.notices import count, listing, quoted

# Makes the error for a position among the cells, with its file and line.
ErrorFn = Callable[[str, int], InputError]

_NUMBER = r"[+-]?(?:\d{1,3}(?:[ ']\d{3})+(?:[.,]\d+)?|[.,]?\d+(?:[.,]\d+)*)(?:e[+-]?\d+)?"
_PARTS = rf"^(?<sign>[$€£]?) ?(?<number>{_NUMBER})(?<rest>.*)$"
_OUT_OF = r"^ ?(?:/|out of|of) ?(\d+)(?: stars?)?$"
_UNIT = r"^(/\d+|[%$€£★*]|\pL+)?$"
# A spreadsheet turns 4/5 into 4-May.
_MONTH = r"^\W*(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)$"
_CAPTION = r"^(?: ?[-:=.)(] ?| )(\pL\D*?)\)?$"


class Numbers(NamedTuple):
    """A value for each cell, NaN for none; the cells that hold words; and the unit, such as `%`."""

    values: np.ndarray
    is_word: np.ndarray
    unit: str = ""


def read_numbers(
    labels: pl.Series,
    spelling: Spelling,
    error_fn: ErrorFn,
    notices: list[str],
    *,
    is_small: bool = False,
) -> Numbers:
    """Reads a column. `is_small` says that no value can be in the thousands."""
    if labels.dtype == pl.Boolean:
        labels = names.as_text(labels)
    elif labels.dtype == pl.Float32:  # So that 0.1 stays 0.1.
        labels = names.tidy(labels)
    plain = labels.cast(pl.Float64, strict=False)
    if plain.null_count() == labels.null_count():
        values = plain.to_numpy(writable=True)
        read = Numbers(values, np.zeros(len(values), bool))
    else:
        codes, distinct = names.factorize(labels)
        read = _from_text(
            without_gaps(distinct, codes, spelling, notices),
            lambda message, place: error_fn(message, int((codes == place).argmax())),
            notices,
            is_small=is_small,
        )
        values = np.append(read.values, np.nan)[codes]
        read = Numbers(values, np.append(read.is_word, False)[codes], read.unit)
    gaps = pl.Series([str(word) for word in spelling.missing], dtype=pl.String)
    gaps = _tidy(gaps).str.replace(",", ".").cast(pl.Float64, strict=False).drop_nulls()
    if len(gaps) and (is_gap := np.isin(values, gaps.to_numpy())).any():
        spelled = listing(names.as_text(pl.Series(np.unique(values[is_gap]))))
        notices.append(f"{count(is_gap.sum(), 'label')} spelled {spelled} read as no answer")
        values[is_gap] = np.nan
    if (is_infinite := np.isinf(values)).any():
        row = int(is_infinite.argmax())
        raise error_fn(
            f"{quoted(labels[row])} is not a finite number. Mend it; or if it means no answer, "
            f"pass {missing_flag(labels[row])}",
            row,
        )
    return read


def missing_flag(word: object) -> str:
    text = str(word).strip()
    return f"--missing={text}" if text.startswith("-") else f"--missing {quoted(text)}"


def without_gaps(
    distinct: pl.Series, codes: np.ndarray, spelling: Spelling, notices: list[str]
) -> pl.Series:
    """The `distinct` cells as bare text, and null for those that mean no answer."""
    text = names.tidy(unwrapped(names.as_text(distinct)))
    if (is_gap := spelling.is_missing(text)).any():
        uses = np.append(is_gap, False)[codes].sum()
        spelled = listing(text.filter(is_gap).unique().sort())
        notices.append(f"{count(uses, 'label')} spelled {spelled} read as no answer")
    return text.scatter(np.flatnonzero(is_gap), None)


def unwrapped(text: pl.Series) -> pl.Series:
    """Without the list or object that some tools write around one answer."""
    single = {row: found for row, found in cells.structured_cells(text).items() if len(found) < 2}
    for row in text.str.contains(r'^\s*\[?\s*\{.*"(rating|number|selected)"').arg_true():
        try:
            parsed = json.loads(text[row])
            (record,) = parsed if isinstance(parsed, list) else [parsed]
            (value,) = (record[key] for key in ("rating", "number", "selected") if key in record)
            single[row] = [] if value is None else [str(value)]
        except (ValueError, TypeError, RecursionError):
            continue
    rows = sorted(single)
    inner = pl.Series([next(iter(single[row]), None) for row in rows], dtype=pl.String)
    return text.clone().scatter(rows, inner) if rows else text


def _tidy(text: pl.Series) -> pl.Series:
    text = text.str.replace_all("([\u00bc-\u00be\u00b2\u00b3\u00b9])", "#$1")  # 4½ is not 41/2.
    text = text.str.normalize("NFKC").str.to_lowercase().str.replace_all("[\u200b\ufeff]", "")
    text = text.str.replace_all("[\u2212\u2010-\u2014]", "-").str.replace_all("\u2019", "'")
    text = text.str.replace_all(r"\s+", " ").str.strip_chars().str.strip_prefix("'")
    return text.str.replace(r"(\d)\.$", "$1")


def _from_text(
    text: pl.Series, error_fn: ErrorFn, notices: list[str], *, is_small: bool
) -> Numbers:
    tidy = _tidy(text).str.replace(rf"^(\pL\D*?) ?\(({_NUMBER})\)$", "$2 ($1)")  # Agree (4)
    stars = tidy.str.count_matches("[★⭐]").cast(pl.String) + " stars"
    tidy = stars.zip_with(tidy.str.contains("^[★⭐\ufe0f]+☆*$").fill_null(False), tidy)
    rest = pl.col("rest")
    parts = tidy.str.extract_groups(_PARTS).struct.unnest()
    parts = parts.with_columns(
        unit=pl.col("sign")
        + rest.str.replace(_OUT_OF, "/$1").str.strip_chars().str.replace(r"(\pL)s$", "$1"),
        caption=rest.str.extract(_CAPTION),
    )
    is_unit = pl.col("unit").str.contains(_UNIT)
    is_caption = pl.col("caption").is_not_null() & ~rest.str.contains(_MONTH)
    is_number = parts.select((is_unit | is_caption).fill_null(False))
    digits = parts["number"].zip_with(is_number.to_series(), text.clear(len(text)))
    values = _decimals(digits, error_fn, notices, is_small=is_small)
    is_infinite = tidy.str.contains(r"^[+-]?(inf|infinity|∞)$").fill_null(False).to_numpy()
    parts = parts.with_columns(text=text, value=values).with_row_index("place")
    unit = _unit(parts.filter(pl.col("value").is_not_nan()), error_fn, notices)
    values = np.where(is_infinite, np.inf, values)
    return Numbers(values, np.isnan(values) & text.is_not_null().to_numpy(), unit)


def _decimals(
    digits: pl.Series, error_fn: ErrorFn, notices: list[str], *, is_small: bool
) -> np.ndarray:
    """A mark before three digits may group thousands; the other values must say which it does."""
    digits = digits.str.replace_all("[ ']", "")

    def like(pattern: str) -> pl.Series:
        return digits.str.contains(rf"^[+-]?(?:{pattern})(?:e[+-]?\d+)?$").fill_null(False)

    lead = r"[1-9]\d{0,2}"
    unclear = {mark: like(rf"{lead}[{mark}]\d{{3}}") for mark in ",."}
    decimal = {mark: like(rf"\d*[{mark}]\d+") & ~unclear[mark] for mark in ",."}
    grouped = {
        mark: like(rf"{lead}([{mark}]\d{{3}})+([{other}]\d+)?") & ~unclear[mark]
        for mark, other in (",.", ".,")
    }
    has_comma = decimal[","].any() or grouped["."].any()
    has_point = decimal["."].any() or grouped[","].any()
    has_hundreds = (digits.filter(~unclear["."]).cast(pl.Float64, strict=False).abs() >= 100).any()
    doubtful = unclear[","].clear(len(digits)).fill_null(False)
    if is_small:
        pass
    elif has_point and not has_comma and (has_hundreds or grouped[","].any()):
        grouped[","] |= unclear[","]
    elif grouped["."].any() and not has_point:
        grouped["."] |= unclear["."]
    else:
        doubtful = unclear["."] & has_comma | unclear[","] & (has_point or not has_comma)
    if doubtful.any():
        place = int(doubtful.arg_true()[0])
        found = digits[place]
        raise error_fn(
            f"{quoted(found)} could be {found.replace(',', '').replace('.', '')} or "
            f"{float(found.replace(',', '.')):g}, and the other values do not settle it. Write "
            "the numbers with a decimal point, and no mark between thousands",
            place,
        )
    for mark, rows in grouped.items():
        digits = digits.str.replace_all(mark, "", literal=True).zip_with(rows, digits)
    if len(commas := digits.filter(like(r"\d*,\d+"))):
        notices.append(
            f"read the comma in numbers such as {quoted(commas.min())} as a decimal mark"
        )
    return digits.str.replace(",", ".").cast(pl.Float64, strict=False).to_numpy()


def _unit(parts: pl.DataFrame, error_fn: ErrorFn, notices: list[str]) -> str:
    """The unit that all numbers share. Words that each go with one number are captions instead."""
    if (parts["unit"] == "").all():
        return ""
    marked = parts.filter(pl.col("unit") != "")
    is_shared = parts["unit"].n_unique() == 1 and parts["unit"].str.contains(_UNIT).all()
    if not is_shared:
        caption = pl.col("caption")
        is_odd = (caption.is_null() & (pl.col("unit") != "")) | caption.is_not_null() & (
            (pl.col("value").n_unique().over("caption") > 1)
            | (caption.n_unique().over("value") > 1)
        )
        # "2 hours" beside "30 minutes" is no level with its name, as "4 agree" is.
        values = parts["value"].to_numpy()
        if np.ptp(values) > 10 or (values % 1).any():
            is_odd |= pl.col("text").str.contains(r"\d\s*\pL")
        if (odd := parts.filter(is_odd)).height:
            odd = parts if parts["unit"].n_unique() == 2 else odd
            first = odd.sort(pl.len().over("unit"), pl.col("unit") == "", "place").row(
                0, named=True
            )
            other = parts.filter(pl.col("place") != first["place"])
            other = other.sort(pl.col("unit") == first["unit"], "place")["text"][0]
            raise error_fn(
                f"{quoted(first['text'])} does not fit {quoted(other)}, so they may not be "
                "on one scale. Write every number in the same way; or if it means no answer, pass "
                f"{missing_flag(first['text'])}",
                first["place"],
            )
    is_gap = pl.col("caption").is_in([*UNDECIDED, "not applicable", "no opinion", "no answer"])
    for gap in marked.filter(is_gap & ~pl.col("value").is_between(*_inner(parts))).to_dicts():
        raise error_fn(
            f"{quoted(gap['text'])} seems to be no rating. If so, pass "
            f"{missing_flag(gap['text'])}; if it is one, list the answers as written in --scale",
            gap["place"],
        )
    text, value = marked.sort("text").select("text", "value").row(0)
    notices.append(f"read answers such as {quoted(text)} as the number {value:g}")
    return marked["unit"][0] if is_shared and not marked["caption"].is_not_null().all() else ""


def _inner(parts: pl.DataFrame) -> tuple[float, float]:
    """The range between the ends of a scale, where "not sure" is a level like any other."""
    values = parts["value"].to_numpy()
    return np.nextafter(values.min(), np.inf), np.nextafter(values.max(), -np.inf)
