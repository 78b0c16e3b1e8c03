"""A table of features: its item column is found, and its other columns are parsed as numbers."""

import numpy as np
import polars as pl

from jaxcrowd.io import names, roles
from jaxcrowd.io.layouts import columns
from jaxcrowd.io.notices import Caution, count, listing, quoted
from jaxcrowd.io.table import Table

_GAPS = ["", "na", "n/a", "#n/a", "<na>", "nan", "null", "none", "?", "-", "."]
_SUMMARIES = ("total", "totals", "grand total", "sum", "mean", "average")
_VECTOR = r"^\s*\[\s*-?\d[\d\s,.eE+-]*\]\s*$"


def numeric_table(table: Table, item: str | None) -> tuple[np.ndarray, pl.Series | None, list[str]]:
    """The values, the item of each row if a column names it, and the values' column names."""
    key = _key_column(table, item)
    table.require_cells(table.frame.columns)
    titles = [title for title in table.frame.columns if title != key]
    titles = [title for title in titles if title and not title.startswith("Unnamed: ")]
    if answers := [title for title in titles if _is_an_answer(title)]:
        table.notices.append(f"ignored {listing(answers)}: an answer must not be a feature")
    parsed = {title: _values(table, title) for title in titles if title not in answers}
    numeric = {title: part for title, part in parsed.items() if part is not None}
    if text := [title for title in parsed if title not in numeric]:
        table.notices.append(
            Caution(f"ignored the text columns {listing(text)}; to use them, make them numbers")
        )
    if not numeric:
        raise table.error(
            f"no column of numbers among {listing(table.frame.columns)}. Features are numbers: "
            "turn text into embeddings first"
        )
    values = np.column_stack(list(numeric.values()))
    titles = [
        title if part.ndim == 1 else f"{title}[{number}]"
        for title, part in numeric.items()
        for number in range(part[0].size)
    ]
    if key is None:
        return values, None, titles
    items, values = _one_row_each(table, key, values)
    if _ends_in_a_summary(items, values):
        table.notices.append(Caution(f"left out the last row, {quoted(items[-1])}, as a summary"))
        items, values = names.narrowed(items[:-1]), values[:-1]
    return values, items, titles


def _ends_in_a_summary(items: pl.Series, values: np.ndarray) -> bool:
    """Whether the last row is named like a total and is one: "total" may also be an item."""
    if len(items) < 3 or str(items[-1]).rstrip(":").casefold() not in _SUMMARIES:
        return False
    sums, filled = np.nansum(values[:-1], axis=0, dtype=float), ~np.isnan(values[-1])
    means = sums / np.maximum(np.count_nonzero(~np.isnan(values[:-1]), axis=0), 1)
    return any(np.allclose(values[-1][filled], each[filled], rtol=0.01) for each in (sums, means))


def _values(table: Table, title: str) -> np.ndarray | None:
    """A column of numbers as a vector, one of embeddings as a matrix, and None for text."""
    column = table.frame[title]
    if title in table.vectors:
        return table.vectors[title].astype(np.float32, copy=False)
    if column.dtype == pl.String and column.drop_nulls().head(1).str.contains(_VECTOR).any():
        return _parsed_vectors(table, title)
    numbers = _numbers(table, title)
    return None if numbers is None else numbers.to_numpy()


def _parsed_vectors(table: Table, title: str) -> np.ndarray:
    parts = table.frame[title].str.extract_all(r"[^\s,\[\]]+").drop_nulls()
    rows = table.frame[title].is_not_null().arg_true().to_numpy()
    numbers = parts.cast(pl.List(pl.Float32), strict=False)
    size = len(parts[0])
    odd = (parts.list.len() != size) | (numbers.list.drop_nulls().list.len() != size)
    if odd.any():
        raise table.error(
            f"the vector in the column {title!r} is not {size} numbers long, as the first is. "
            "Mend it, or leave the cell empty",
            int(rows[odd.arg_true()[0]]),
        )
    matrix = np.full((table.frame.height, size), np.nan, np.float32)
    matrix[rows] = numbers.list.to_array(size).to_numpy()
    return matrix


def _is_an_answer(title: str) -> bool:
    sure = roles.rank(title, "label") == 0 or roles.rank(title, "annotator") == 0
    return sure or roles.rank(title, "gold") is not None or title.casefold() == "class"


def _key_column(table: Table, item: str | None) -> str | None:
    frame = table.frame
    if item in frame.columns:
        return item
    found = columns.candidates(table, "item")
    if found and roles.rank(found[0], "item") == 0:
        return found[0]
    first = frame.columns[0]
    for title in [*found, first]:
        values = frame[title]
        is_id = values.dtype.is_integer() or (
            values.dtype == pl.String and values.str.contains(r"^[^\[]*[a-df-zA-DF-Z]").all()
        )
        is_named = title in found or not title
        likely = is_named or (is_id and not title.isdigit() and frame.height > 20)
        if (likely or _is_text(values)) and frame.width > 1 and values.is_unique().all():
            if not is_named:
                table.notices.append(f"took the first column, {title!r}, as the item")
            return title
    return found[0] if found and roles.rank(found[0], "item") == 1 else None


def _is_text(values: pl.Series) -> bool:
    is_filled_text = values.dtype == pl.String and not values.null_count()
    return is_filled_text and not values.str.contains(r"^\s*[-+\[]*\s*[\d.,]").any()


def _numbers(table: Table, title: str) -> pl.Series | None:
    """The column as numbers; None if it is text; an error if a few of its cells are not numbers."""
    column = table.frame[title]
    if column.dtype != pl.String:
        return column.cast(pl.Float32)
    numbers = column.cast(pl.Float32, strict=False)
    if numbers.null_count() == column.null_count():
        return numbers
    text = column.str.strip_chars().str.to_lowercase().replace(_GAPS, [None] * len(_GAPS))
    text = text.replace({"true": "1", "false": "0"}).str.replace("^\u2212", "-")
    numbers = _plain_digits(text).cast(pl.Float32, strict=False)
    bad = (numbers.is_null() & text.is_not_null()).arg_true()
    if 2 * len(bad) > len(text) - text.null_count():
        return None
    if len(bad):
        raise table.error(
            f"{quoted(column[int(bad[0])])} in the column {title!r} is not a number. Mend it, "
            "leave the cell empty, or remove the column",
            int(bad[0]),
        )
    return numbers


def _plain_digits(text: pl.Series) -> pl.Series:
    """With a decimal point and no grouping, where the column shows which mark is which.

    `0,5` can only be a half, while `1,500` alone may be either, and is left as it is.
    """
    text = text.str.normalize("NFKC").str.replace_all(r"(\d)[ ']+(\d{3})", "${1}${2}")
    for mark, grouping in ((",", "."), (".", ",")):
        whole = rf"[-+]?(\d+|\d{{1,3}}([{grouping}]\d{{3}})+)"
        sure = rf"^([-+]?0[{mark}]\d+|{whole}[{mark}](\d{{1,2}}|\d{{4,}}))(e[-+]?\d+)?$"
        if text.str.contains(sure).any():
            fits = text.str.contains(rf"^{whole}([{mark}]\d+)?(e[-+]?\d+)?$")
            plain = text.str.replace_all(grouping, "", literal=True).str.replace(",", ".")
            return plain.zip_with(fits.fill_null(False), text)
    return text


def _one_row_each(table: Table, key: str, values: np.ndarray) -> tuple[pl.Series, np.ndarray]:
    items = names.tidy(table.frame[key])
    if items.null_count():
        raise table.error(f"the item column {key!r} is empty", int(items.is_null().arg_true()[0]))
    is_first = items.is_first_distinct().to_numpy()
    if is_first.all():
        return items, values
    distinct, kept = items.filter(is_first), values[is_first]
    first = kept[names.lookup(distinct, items)]
    differs = ((first != values) & ~(np.isnan(first) & np.isnan(values))).any(axis=1)
    if differs.any():
        row = int(differs.argmax())
        raise table.error(
            f"a second, different row for the item {quoted(items[row])}; keep one for each", row
        )
    table.notices.append(f"dropped {count(len(items) - len(distinct), 'repeated row')}")
    return distinct, kept
