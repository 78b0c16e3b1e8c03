"""The data inside the page, packed small. `web/data.js` and `web/csv.js` read it back."""

import base64
import json
import zlib
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from jaxcrowd.io import writing
from jaxcrowd.io.names import as_text
from jaxcrowd.kinds.estimate import Estimate
from jaxcrowd.reporting import columns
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


def payload(audit: Audit) -> Payload:
    job, sections = audit.estimate.job, audit.estimate.kind.sections
    usual, arrays = _answers(audit.estimate)
    arrays = {name: _narrowed(array) for name, array in (arrays | _matrices(audit)).items()}
    own = _own_columns(job.item_data)
    no_columns = "Pass --items FILE to see each item's text, or other columns, here."
    if own.estimated_size() > MAX_BYTES:
        own, no_columns = pl.DataFrame(), "The items' own columns are too long for a web page."
    lists = {
        "itemNames": as_text(job.items).to_list(),
        "annotatorNames": as_text(job.annotators).to_list(),
        "itemColumns": [column.to_list() for column in own],
    }
    blocks = {name: _packed([array.tobytes()]) for name, array in arrays.items()}
    blocks |= {name: _packed([_json(values)]) for name, values in lists.items()}

    preview = _most_telling(own)
    views = columns.views(audit, preview=None if preview is None else own.columns[preview])
    tables, left_out = [], []
    for name, table in audit.tables.items():
        # The bytes of `--tables`, so that a download needs no second writer.
        chunks = list(writing.text_chunks(table, ".csv"))
        if sum(map(len, chunks)) > MAX_BYTES and name != "annotators":
            left_out.append(name)
            continue
        blocks[name] = _packed(chunks)
        decimals = [c for c in NAME_COLUMNS if table.schema.get(c, pl.Null).is_float()]
        tables.append({"name": name, "decimalNames": decimals, **views.get(name, {})})
    described = {
        "layout": sections.matrix,
        "spelled": dict(sections.spelled),
        "tones": columns.TONES,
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
        "usual": usual,
        "arrays": {name: array.itemsize for name, array in arrays.items()},
        "lists": list(lists),
        "itemColumns": own.columns,
        "noItemColumns": no_columns,
        "preview": preview,
        "tables": tables,
        "views": {name: views[name] for name in ("answers", "disagreements")},
        "maxPrinted": MAX_PRINTED,
    }
    return Payload(described, blocks, left_out)


def _answers(estimate: Estimate) -> tuple[list[int], dict[str, np.ndarray]]:
    """Each subtask's usual answer, and the exceptions to it: with many tags they are few.

    An answer of -1 is none. The arrays hold it as 0, and every other answer one higher.
    """
    job = estimate.job
    size = len(job.annotations.item)
    usual, consensus, exceptions = [], [], []
    for number, subtask in enumerate(estimate.subtasks()):
        given = np.zeros(size, np.int32)
        given[subtask.pair] = subtask.label + 1
        commonest = int(np.bincount(given).argmax())
        rare = np.flatnonzero(given != commonest)
        usual.append(commonest - 1)
        consensus.append(_narrowed(subtask.consensus()))
        exceptions.append(np.stack([rare, np.full(len(rare), number), given[rare]]))
    answer, subtasks, value = np.concatenate(exceptions, axis=1)
    order = np.argsort(answer, kind="stable")
    return usual, {
        "answersOfItem": job.num_answers,
        "annotator": np.asarray(job.annotations.annotator),
        "exceptionsOfAnswer": np.bincount(answer, minlength=size),
        "exceptionSubtask": subtasks[order],
        "exceptionValue": value[order],
        "consensus": np.stack(consensus, axis=1),
    }


def _matrices(audit: Audit) -> dict[str, np.ndarray]:
    """The cells of each annotator's confusion matrix, and then of everybody's."""
    job = audit.estimate.job
    row, column = job.kind.sections.matrix_axes
    cells = audit.cells.select(row.alias("row"), column.alias("column"), "answers")
    pooled = cells.group_by("row", "column").agg(pl.sum("answers")).sort("row", "column")
    sizes = np.bincount(audit.cells["annotator"], minlength=len(job.annotators))
    flat = np.concatenate([cells.to_numpy(), pooled.to_numpy()])
    named = zip(("cellRow", "cellColumn", "cellAnswers"), flat.T, strict=True)
    return {"cellsOfMatrix": np.append(sizes, len(pooled)), **dict(named)}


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


def _narrowed(array: np.ndarray) -> np.ndarray:
    return array.astype(np.min_scalar_type(int(array.max(initial=0))).newbyteorder("<"))


def _json(values: object) -> bytes:
    return json.dumps(values, ensure_ascii=False, separators=(",", ":")).encode()


def _packed(chunks: Iterable[bytes]) -> str:
    packer = zlib.compressobj(level=4)
    return base64.b64encode(b"".join([*map(packer.compress, chunks), packer.flush()])).decode()
