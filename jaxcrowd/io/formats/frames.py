"""The caller's frames and arrays, in and out.

pandas alone is converted by hand: narwhals and polars need pyarrow for its text, categorical and
nullable columns and for any output, and refuse a column of mixed types.
"""

import json
import sys
from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from jaxcrowd.errors import InputError
from jaxcrowd.io.table import Table, unique_names

_LISTS = (list, tuple, set, frozenset, dict, np.ndarray)


def is_pandas(source: object) -> bool:
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(source, pandas.DataFrame | pandas.Series)


def is_frame(source: object) -> bool:
    """Whether it is a frame that narwhals knows, eager or lazy, or any other Arrow stream."""
    from narwhals import dependencies  # Slow to import, and no file needs it.

    return (
        dependencies.is_into_dataframe(source)
        or dependencies.is_into_lazyframe(source)
        or (hasattr(source, "__arrow_c_stream__") and not isinstance(source, pl.Series))
        or is_pandas(source)
    )


def from_frame(source: Any, name: str) -> Table:
    if is_pandas(source):
        parts = _pandas_columns(source)
    else:
        parts = [(cells.name, cells) for cells in _as_polars(source)]
    columns, vectors = {}, {}
    for title, (_, column) in zip(unique_names(title for title, _ in parts), parts, strict=True):
        if (matrix := _vectors(column)) is not None:
            vectors[title] = matrix
            columns[title] = pl.repeat(None, len(column), dtype=pl.String, eager=True)
        else:
            columns[title] = _flat(column)
    return Table(pl.DataFrame(columns), name, vectors=vectors)


def _as_polars(source: Any) -> pl.DataFrame:
    if hasattr(source, "__arrow_c_stream__"):
        return pl.DataFrame(source)
    import narwhals

    return narwhals.from_native(source).lazy().collect().to_polars()


def _vectors(column: Any) -> np.ndarray | None:
    """A column of embeddings as a matrix; they are too large to pass through text."""
    if isinstance(column, pl.Series):
        if column.dtype not in (pl.List, pl.Array) or not column.dtype.inner.is_float():  # type: ignore[attr-defined]
            return None
    elif column.dtype != object or not isinstance(next(iter(column), None), list | np.ndarray):
        return None
    cells = column.to_numpy()
    try:
        matrix = cells if cells.ndim == 2 else np.stack(cells)
    except ValueError:
        return None
    is_real = matrix.ndim == 2 and matrix.dtype.kind == "f" and (matrix[:100] % 1 != 0).any()
    return matrix if is_real else None


def from_array(source: Any, name: str) -> Table:
    """Reads a matrix, or a vector as one column. Masked cells are empty."""
    if hasattr(source, "toarray"):
        raise InputError(
            f"{name}: a sparse matrix cannot tell class 0 from no answer; pass a table with the "
            "columns item, annotator and label"
        )
    if isinstance(source, pl.Series):
        return Table(pl.DataFrame({"0": _flat(source)}), name, is_matrix=True)
    array = np.array(source, object) if isinstance(source, list | tuple) else np.asanyarray(source)
    if array.ndim not in (1, 2) or not array.size:
        raise InputError(
            f"{name}: expected a path, a data frame, or a matrix with a row for each item; got "
            f"{type(source).__name__} of shape {array.shape}"
        )
    columns = {
        str(n): _from_numpy(cells) for n, cells in enumerate(array.reshape(len(array), -1).T)
    }
    return Table(pl.DataFrame(columns), name, is_matrix=True)


def series_of(values: Sequence[Any]) -> pl.Series:
    """Python values as one type: their own if they share one, otherwise text."""
    cells = [_scalar(value) for value in values]
    types = {type(cell) for cell in cells} - {type(None)}
    fits = types == {int} and all(cell is None or abs(cell) < 2**63 for cell in cells)
    if fits or types in ({bool}, {float}):
        return pl.Series(cells)
    return pl.Series([_text(cell) for cell in cells], dtype=pl.String)


def _scalar(value: Any) -> Any:
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, _LISTS):
        return json.dumps(value, ensure_ascii=False, default=_jsonable)
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
        return int(value)
    is_gap = (isinstance(value, float) and value != value) or type(value).__name__ == "NAType"
    return None if is_gap else value


def _jsonable(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    return sorted(value, key=str) if isinstance(value, set | frozenset) else str(value)


def _text(value: Any) -> str | None:
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    # JSON can spell half of a surrogate pair, which UTF-8 cannot.
    return None if value is None else str(value).encode(errors="backslashreplace").decode()


def _from_numpy(cells: np.ndarray) -> pl.Series:
    if isinstance(cells, np.ma.MaskedArray):
        return _from_numpy(cells.data).scatter(np.flatnonzero(cells.mask), None)
    if cells.dtype.kind in "iub":
        return pl.Series(np.ascontiguousarray(cells, cells.dtype.newbyteorder("=")))
    if cells.dtype.kind == "f":
        dtype = np.float32 if cells.dtype.itemsize <= 4 else np.float64
        return pl.Series(np.ascontiguousarray(cells, dtype), nan_to_null=True)
    return series_of(cells.tolist())


def _flat(column: Any) -> pl.Series:
    """A polars or pandas column as numbers, Booleans or text; lists become JSON text."""
    if not isinstance(column, pl.Series):
        return _from_pandas(column)
    if column.dtype.is_nested():
        wrapped = pl.when(pl.col("v").is_not_null()).then(pl.struct("v").struct.json_encode())
        text = column.to_frame("v").select(wrapped).to_series()
        return text.str.strip_prefix('{"v":').str.strip_suffix("}")
    if column.dtype in (pl.Object, pl.Binary, pl.Duration):
        return series_of(column.to_list())
    if column.dtype.is_float():
        return column.fill_nan(None)
    if column.dtype.is_integer() or column.dtype == pl.Boolean:
        return column
    return column.cast(pl.String)


def _pandas_columns(source: Any) -> list[tuple[Any, Any]]:
    """The index, unless it only counts the rows, and then the columns."""
    is_series = source.ndim == 1
    if is_series:
        source = source.to_frame("label" if source.name is None else source.name)
    index = source.index
    row_numbers = sys.modules["pandas"].RangeIndex(len(index))
    counts_rows = index.names == [None] and index.equals(row_numbers)
    levels = [] if counts_rows and not is_series else range(index.nlevels)
    parts = [(index.names[n], index.get_level_values(n)) for n in levels]
    parts = [part for part in parts if part[0] is None or part[0] not in source.columns]
    return parts + [(t[-1] if isinstance(t, tuple) else t, column) for t, column in source.items()]


def _from_pandas(column: Any) -> pl.Series:
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "iubf":
        return _from_numpy(column.to_numpy())
    if getattr(column.dtype, "storage", None) == "pyarrow" and column.dtype.kind in "OU":
        return _flat(pl.Series(column.array.__arrow_array__()))
    try:
        codes, distinct = column.factorize()
    except TypeError:  # Lists cannot be hashed.
        return series_of(column.tolist())
    cells = distinct.tolist()
    if set(map(type, cells)) == {str}:
        return pl.Series([*cells, None], dtype=pl.String).gather(codes)
    return series_of([*cells, None]).gather(codes)


def to_pandas(frame: pl.DataFrame) -> Any:
    import pandas

    def converted(column: pl.Series) -> Any:
        if column.dtype == pl.Enum:
            codes = column.to_physical().cast(pl.Int32).fill_null(-1).to_numpy()
            return pandas.Categorical.from_codes(codes, column.dtype.categories.to_list())  # type: ignore[attr-defined]
        if column.null_count() and (column.dtype.is_integer() or column.dtype == pl.Boolean):
            masked = pandas.arrays.IntegerArray
            masked = pandas.arrays.BooleanArray if column.dtype == pl.Boolean else masked
            values = column.fill_null(strategy="zero").to_numpy(writable=True)
            return masked(values, column.is_null().to_numpy(writable=True))
        return pandas.Series(column.to_list()) if column.dtype == pl.List else column.to_numpy()

    return pandas.DataFrame({column.name: converted(column) for column in frame.iter_columns()})
