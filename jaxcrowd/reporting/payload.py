"""The data inside the page, packed small. `web/data.js` and `web/csv.js` read it back."""

import base64
import json
import zlib
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from jaxcrowd.io import writing
from jaxcrowd.io.names import as_text
from jaxcrowd.reporting.audit import NAME_COLUMNS, Audit

# A browser holds a text of about twice this length. What is longer is left out, and never cut.
MAX_BYTES = 250_000_000
# Some 400 sheets of paper. A browser takes minutes to lay out many more.
MAX_PRINTED = 20_000


class Payload(NamedTuple):
    """What the page's script needs.

    Attributes:
        job: A small description of the job, of its tables and of the blocks.
        blocks: Tables, arrays and lists, each compressed and in base 64.
        left_out: The tables that are longer than `MAX_BYTES`.
    """

    job: dict[str, Any]
    blocks: dict[str, str]
    left_out: list[str]


class Contents(NamedTuple):
    """What one style of report adds.

    Attributes:
        arrays, lists: Of whole numbers from 0, and of texts.
        views: How to draw the report's tables, and those that the page works out itself.
        described: More of the job's description.
    """

    arrays: dict[str, np.ndarray]
    lists: dict[str, list[Any]]
    views: dict[str, dict[str, Any]]
    described: dict[str, Any]


def payload(audit: Audit, contents_fn: Callable[[Audit, str | None], Contents]) -> Payload:
    job = audit.estimate.job
    own = _own_columns(job.item_data)
    no_columns = "Pass --items FILE to see each item's text, or other columns, here."
    if own.estimated_size() > MAX_BYTES:
        own, no_columns = pl.DataFrame(), "The items' own columns are too long for a web page."
    preview = _most_telling(own)
    arrays, lists, views, more = contents_fn(
        audit, None if preview is None else own.columns[preview]
    )
    arrays = {name: narrowed(array) for name, array in arrays.items()}
    lists = lists | {
        "itemNames": as_text(job.items).to_list(),
        "annotatorNames": as_text(job.annotators).to_list(),
        "itemColumns": [column.to_list() for column in own],
    }
    blocks = {name: _packed([array.tobytes()]) for name, array in arrays.items()}
    blocks |= {name: _packed([_json(values)]) for name, values in lists.items()}

    tables, left_out = [], []
    for name, table in audit.tables.items():
        # The bytes of `--tables`, so that a download needs no second writer.
        chunks = list(writing.text_chunks(audit.carried.get(name, table), ".csv"))
        if sum(map(len, chunks)) > MAX_BYTES and name in audit.carried:
            chunks = list(writing.text_chunks(table, ".csv"))
        if sum(map(len, chunks)) > MAX_BYTES and name != "annotators":
            left_out.append(name)
            continue
        blocks[name] = _packed(chunks)
        decimals = [c for c in NAME_COLUMNS if table.schema.get(c, pl.Null).is_float()]
        tables.append({"name": name, "decimalNames": decimals, **views.get(name, {})})
    described = more | {
        "classes": as_text(job.classes).to_list(),
        "longest": {
            role: as_text(names).str.len_chars().max()
            for role, names in (
                ("item", job.items),
                ("annotator", job.annotators),
                ("class", job.classes),
            )
        },
        "withheld": audit.ruling.withheld,
        "arrays": {name: array.itemsize for name, array in arrays.items()},
        "lists": list(lists),
        "itemColumns": own.columns,
        "noItemColumns": no_columns,
        "preview": preview,
        "tables": tables,
        "views": {name: view for name, view in views.items() if name not in audit.tables},
        "maxPrinted": MAX_PRINTED,
    }
    return Payload(described, blocks, left_out)


def _own_columns(item_data: pl.DataFrame) -> pl.DataFrame:
    def text(column: pl.Series) -> pl.Series:
        if column.dtype.is_nested() or column.dtype in (pl.Object, pl.Binary, pl.Duration):
            values = [None if value is None else str(value) for value in column.to_list()]
            return pl.Series(column.name, values, pl.String)
        return as_text(column)

    return pl.DataFrame([text(column) for column in item_data])


def _most_telling(own: pl.DataFrame) -> int | None:
    """The column whose distinct values hold the most text, such as the item's own wording."""
    lengths = [int(column.unique().str.len_bytes().sum()) for column in own]
    return int(np.argmax(lengths)) if any(lengths) else None


def narrowed(array: np.ndarray) -> np.ndarray:
    return array.astype(np.min_scalar_type(int(array.max(initial=0))).newbyteorder("<"))


def _json(values: object) -> bytes:
    return json.dumps(values, ensure_ascii=False, separators=(",", ":")).encode()


def _packed(chunks: Iterable[bytes]) -> str:
    packer = zlib.compressobj(level=4)
    return base64.b64encode(b"".join([*map(packer.compress, chunks), packer.flush()])).decode()
