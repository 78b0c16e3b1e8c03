"""The verb `report`: how good the labels are, and whom to keep."""

import dataclasses
import functools
import html
import os
from pathlib import Path
from typing import Unpack

from jaxcrowd.api.evidence import with_evidence
from jaxcrowd.api.result import Origin, VerbResult, warn
from jaxcrowd.errors import InputError
from jaxcrowd.io import writing
from jaxcrowd.io.atomic import atomic_path
from jaxcrowd.io.formats import sources
from jaxcrowd.io.formats.sources import Source
from jaxcrowd.io.reading import ReadOptions
from jaxcrowd.kinds import check_method, kind_of, read_job
from jaxcrowd.reporting import page
from jaxcrowd.reporting.audit import TABLES, Audit, audit

Target = str | os.PathLike[str]


def _table(name: str, doc: str) -> property:
    return property(lambda self: self._origin.frame(self._audit.tables[name]), doc=doc)


@dataclasses.dataclass(frozen=True, repr=False, eq=False)
class Report(VerbResult):
    """What `report` found. Its `table` is that of the `annotators`, and `write` writes the page."""

    _audit: Audit
    _title: str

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
        return page.render(self._audit, title=self._title, notices=self.notices)

    def write(self, path: Target | None = None) -> None:
        """Writes the page to a file, or to standard output."""
        path = "-" if path is None else path
        _check_page(path, self._origin.paths)
        content = self.html.encode(errors="backslashreplace")
        if writing.is_standard_output(path):
            print(content.decode())
            return
        with atomic_path(path) as scratch:
            scratch.write_bytes(content)

    def write_tables(self, folder: Target) -> None:
        """Writes each table whole as `folder/NAME.csv`."""
        _check_folder(folder, self._origin.paths)
        try:
            Path(folder).mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"cannot write to {folder}: {error.strerror}") from error
        for name, table in self._audit.tables.items():
            writing.write_table(table, Path(folder, f"{name}.csv"))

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
    origin = Origin.of(annotations, features, options.get("gold"))
    if out is not None:
        _check_page(out, origin.paths)
    if tables is not None:
        _check_folder(tables, origin.paths)
    check_method(kind_of(options), method)
    job, evidence = with_evidence(read_job(annotations, **options), features)
    estimate = job.kind.estimate(job, method, evidence)
    warn(estimate.notices)
    files = filter(sources.is_path, sources.several(annotations))
    names = [Path(file).name for file in files if file != "-"]
    title = title or ", ".join(names[:3] + ["…"] * (len(names) > 3)) or "Annotations"
    found = audit(estimate)
    result = Report(estimate.notices, found.tables["annotators"], origin, found, title)
    if out is not None:
        result.write(out)
    if tables is not None:
        result.write_tables(tables)
    return result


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
