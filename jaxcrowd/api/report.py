"""The verb `report`: how good the labels are, and whom to keep."""

import dataclasses
import functools
import html
import os
from pathlib import Path
from typing import Any, Unpack

from jaxcrowd.api import labels
from jaxcrowd.api.inference import Inferred, infer, infer_job, warn
from jaxcrowd.errors import InputError
from jaxcrowd.io import writing
from jaxcrowd.io.atomic import atomic_path
from jaxcrowd.io.formats import frames, sources
from jaxcrowd.io.formats.sources import Source
from jaxcrowd.io.reading import ReadOptions
from jaxcrowd.quality.copying import copying_groups
from jaxcrowd.reporting import page
from jaxcrowd.reporting.audit import TABLES, Audit, audit
from jaxcrowd.reporting.case import Case

Target = str | os.PathLike[str]


def _table(name: str, doc: str) -> property:
    return property(lambda self: self._frame(name), doc=doc)


@dataclasses.dataclass(frozen=True, repr=False, eq=False)
class Report:
    """What `report` found. Frames are pandas if the input was, and polars otherwise.

    Attributes:
        notices: What was read, left out, merged and chosen, in sentences.
    """

    notices: list[str]
    _case: Case
    _audit: Audit
    _title: str
    _pandas: bool
    _inputs: list[object]

    annotators = _table("annotators", "Each annotator's verdict and record, the flagged first.")
    confusion = _table("confusion", "The cells of every annotator's confusion matrix.")
    copiers = _table("copiers", "The members of each group that copies one another.")
    classes = _table("classes", "Each class's size, expected wrong labels and agreement.")
    confused = _table("confused", "The pairs of classes that get confused, the commonest first.")
    doubtful = _table("doubtful", "The labels with a confidence under 99%, the least sure first.")
    changed = _table("changed", "The labels that differ from the vote.")

    @property
    def alpha(self) -> float | None:
        """Krippendorff's alpha; None where it is undefined, and `summary` says why."""
        return self._audit.alpha

    @property
    def expected_wrong(self) -> float | None:
        """The expected number of wrong labels; None if no answer can be checked."""
        return self._audit.expected_wrong

    @property
    def summary(self) -> str:
        """The findings at the top of the page, as plain text."""
        return "\n".join("\n  ".join([f.title, *f.sentences]) for f in self._audit.findings)

    @functools.cached_property
    def html(self) -> str:
        """The whole page."""
        return page.render(self._case, self._audit, title=self._title, notices=self.notices)

    def write(self, path: Target) -> None:
        """Writes the page."""
        _check_page(path, self._inputs)
        content = self.html.encode(errors="backslashreplace")
        if writing.is_standard_output(path):
            print(content.decode())
            return
        with atomic_path(path) as scratch:
            scratch.write_bytes(content)

    def write_tables(self, folder: Target) -> None:
        """Writes each table whole as `folder/NAME.csv`."""
        _check_folder(folder, self._inputs)
        try:
            Path(folder).mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"cannot write to {folder}: {error.strerror}") from error
        for name, table in self._audit.tables.items():
            writing.write_table(table, Path(folder, f"{name}.csv"))

    def _frame(self, name: str) -> Any:
        table = self._audit.tables[name]
        return frames.to_pandas(table) if self._pandas else table

    def __repr__(self) -> str:
        return self.summary

    def _repr_html_(self) -> str:
        style = "width:100%;height:720px;border:0"
        source = html.escape(self.html)
        return f'<iframe sandbox="allow-scripts" style="{style}" srcdoc="{source}"></iframe>'


def report(
    annotations: Source,
    *,
    out: Target | None = None,
    tables: Target | None = None,
    method: str = "auto",
    features: Source = None,
    title: str | None = None,
    **options: Unpack[ReadOptions],
) -> Report:
    """Audits a labelling job: its labels, its annotators and its classes.

    Args:
        annotations: As for `aggregate`.
        out: Where to write the HTML page, if anywhere.
        tables: A folder for the tables as CSV files.
        method: The label model whose consensus everything is measured against.
        features: As for `aggregate`.
        title: The page's heading; by default the input's name.
        **options: As for `aggregate`; `gold` adds each annotator's accuracy on it.

    Raises:
        InputError: If the input cannot be read or an output cannot be written.
    """
    parts = sources.several(annotations)
    inputs = [s for s in (*parts, features, options.get("gold")) if sources.is_path(s)]
    if out is not None:
        _check_page(out, inputs)
    if tables is not None:
        _check_folder(tables, inputs)
    inferred = infer(annotations, method=method, features=features, **options)
    warn(inferred.notices)
    case = _case(inferred, method)
    names = [Path(part).name for part in parts if sources.is_path(part) and part != "-"]
    title = title or ", ".join(names[:3] + ["…"] * (len(names) > 3)) or "Annotations"
    result = Report(inferred.notices, case, audit(case), title, frames.is_pandas(parts[0]), inputs)
    if out is not None:
        result.write(out)
    if tables is not None:
        result.write_tables(tables)
    return result


def _case(inferred: Inferred, method: str) -> Case:
    job, without_gold = inferred.job, None
    if job.gold is not None:
        without_gold = infer_job(
            job.with_question(known=None),
            method=method,
            features=inferred.features,
            has_features=inferred.has_features,
        ).probabilities
    labelled = labels.label_sources(inferred) != labels.NOTHING
    groups = copying_groups(job.annotations, gold=job.gold, consensus=inferred.result)
    return Case(job, inferred.probabilities, labelled, groups, without_gold)


def _check_page(path: Target, inputs: list[object]) -> None:
    writing.check_target(path, inputs)
    if Path(path).suffix.lower() not in ("", ".html", ".htm"):
        raise InputError(
            f"cannot write {path}: the report is a web page, so name it .html; --tables FOLDER "
            "writes its tables as CSV"
        )


def _check_folder(folder: Target, inputs: list[object]) -> None:
    if os.path.isdir(folder):
        for name in TABLES:
            writing.check_target(Path(folder, f"{name}.csv"), inputs)
        return
    nearest = next(p for p in (Path(folder), *Path(folder).parents) if os.path.lexists(p))
    if not nearest.is_dir():
        raise InputError(f"cannot write tables to {folder}: {nearest} is not a folder")
    if not os.access(nearest, os.W_OK | os.X_OK):
        raise InputError(f"cannot write tables to {folder}: permission denied")
