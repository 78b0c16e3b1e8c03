"""The report as one HTML page that needs nothing else."""

import base64
import hashlib
import importlib.resources
from collections.abc import Sequence
from typing import Any, NamedTuple

import jinja2
import numpy as np
import polars as pl

from jaxcrowd.io.names import as_text
from jaxcrowd.quality.verdicts import LEVEL, MIN_ANSWERS
from jaxcrowd.reporting.audit import NAME_COLUMNS, Audit
from jaxcrowd.reporting.label_tables import SURE

# What the page holds at most, to stay quick; the CSV files and DataFrames are whole.
_MAX_ROWS = {"annotators": 10_000, "classes": 2_000, "copiers": 2_000}
_MAX_OTHER_ROWS = 500
_MAX_CELLS = 500_000


class _Table(NamedTuple):
    name: str
    rows: list[dict[str, Any]]
    total: int


def render(audit: Audit, *, title: str, notices: Sequence[str]) -> str:
    """Users' text reaches the page only through Jinja's escaping, or as `textContent`."""
    job, files = audit.estimate.job, importlib.resources.files("jaxcrowd.reporting")
    template, style, script = (
        files.joinpath(f"report.{suffix}").read_text("utf-8") for suffix in ("html", "css", "js")
    )
    environment = jinja2.Environment(
        autoescape=True, trim_blocks=True, lstrip_blocks=True, undefined=jinja2.StrictUndefined
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    tables = {name: _shown(name, t) for name, t in audit.tables.items() if name != "confusion"}
    return environment.from_string(template).render(
        title=title,
        notices=notices,
        kind=job.kind.title,
        sections=job.kind.sections,
        columns=audit.tables["annotators"].columns,
        sizes={
            "answers": len(job.annotations.item),
            "items": len(job.items),
            "annotators": tables["annotators"].total,
            "classes": len(job.classes),
        },
        findings=audit.findings,
        alpha=audit.alpha,
        has_gold=audit.tables["annotators"]["gold_answers"].sum() > 0,
        tables=tables,
        matrices=_matrices(audit),
        level=LEVEL,
        min_answers=MIN_ANSWERS,
        sure=SURE,
        style=style,
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _shown(name: str, table: pl.DataFrame) -> _Table:
    head = table.head(_MAX_ROWS.get(name, _MAX_OTHER_ROWS))
    head = head.with_columns(as_text(head[c]).alias(c) for c in NAME_COLUMNS if c in head.columns)
    return _Table(name, head.to_dicts(), len(table))


def _matrices(audit: Audit) -> dict[str, Any]:
    """Confusion matrices as flat lists of (row, column, answers), in the annotators' order."""
    job = audit.estimate.job
    row, column = job.kind.sections.matrix_axes
    cells = audit.cells.select(row.alias("row"), column.alias("column"), "answers")
    pooled = cells.group_by("row", "column").agg(pl.col("answers").sum()).sort("row", "column")
    starts = np.searchsorted(
        audit.cells["annotator"].to_numpy(), np.arange(len(job.annotators) + 1)
    )
    codes = np.array(audit.codes[: _MAX_ROWS["annotators"]], int)
    codes = codes[np.cumsum(np.diff(starts)[codes]) <= _MAX_CELLS]
    flat = cells.to_numpy()
    return {
        "layout": job.kind.sections.matrix,
        "classes": as_text(job.classes).to_list(),
        "pooled": pooled.to_numpy().ravel().tolist(),
        "annotators": [flat[starts[code] : starts[code + 1]].ravel().tolist() for code in codes],
    }
