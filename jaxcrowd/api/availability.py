"""Who can be asked about what: `suggest`'s `annotators` and `available`."""

import os
from collections.abc import Iterable
from typing import Any

import numpy as np
import polars as pl

from jaxcrowd.errors import InputError
from jaxcrowd.io import names
from jaxcrowd.io.formats import frames, sources
from jaxcrowd.io.formats.sources import Source
from jaxcrowd.io.jobs import Job
from jaxcrowd.io.layouts import columns
from jaxcrowd.io.notices import Caution, count, listing, prefixed
from jaxcrowd.io.reading import ReadOptions


def limited(
    job: Job, annotators: Iterable[object] | None, available: Source, options: ReadOptions
) -> tuple[Job, np.ndarray | None, tuple[np.ndarray, np.ndarray] | None]:
    """The job with any newcomers added, who is available, and which pairs are."""
    rosters, pairs = [], None
    if available is not None:
        job, item, annotator = _read_available(job, available, options)
        rosters.append(annotator)
        pairs = None if item is None else (item, annotator)
    if annotators is not None:
        job, annotator = _coded(job, "annotators", _roster(job, annotators))
        rosters.append(annotator)
    masks = [np.bincount(codes, minlength=len(job.annotators)) > 0 for codes in rosters]
    return job, np.logical_and.reduce(masks) if masks else None, pairs


def _roster(job: Job, given: Iterable[object]) -> pl.Series:
    """Names, where text that is nobody's name is taken as a list with commas."""
    wanted: list[object] = []
    for name in [given] if isinstance(given, str | os.PathLike) else given:
        if isinstance(name, str | os.PathLike):
            name = os.fspath(name)
            if ("," in name or os.path.isfile(name)) and name not in names.as_text(job.annotators):
                if os.path.isfile(name):
                    raise InputError(
                        f"--annotators takes names; pass the file {name} as --available"
                    )
                wanted += name.split(",")
                continue
        wanted.append(name)
    roster = names.tidy(frames.series_of(wanted)).drop_nulls()
    if roster.is_empty():
        raise InputError("--annotators names nobody")
    return roster


def _read_available(
    job: Job, source: Source, options: ReadOptions
) -> tuple[Job, np.ndarray | None, np.ndarray]:
    title = "the available pairs"
    table = sources.read_table(sources.companion(source, title, job.encoding), name=title)

    def column(role: Any, own: object) -> str | None:
        is_own = isinstance(own, str) and own in table.frame.columns
        return str(own) if is_own else columns.by_name(table, role)

    item, annotator = column("item", job.item_column), column("annotator", options.get("annotator"))
    if annotator is None or (item is None and table.frame.width > 1):
        raise table.error(
            "expected the columns 'item' and 'annotator', or 'annotator' alone; there are "
            + listing(table.frame.columns)
        )
    job = job.with_notices(*prefixed(table.name, table.notices))
    codes = {}
    for role, name in (("items", item), ("annotators", annotator)):
        if name is not None:
            values = names.tidy(table.frame[name])
            if values.null_count():
                raise table.error(f"{name!r} is empty", values.is_null().arg_max())
            job, codes[role] = _coded(job, role, values)
    return job, codes.get("items"), codes["annotators"]


def _coded(job: Job, role: str, wanted: pl.Series) -> tuple[Job, np.ndarray]:
    """The codes of some `items` or `annotators`, with those that the job lacks added to it."""
    known = getattr(job, role)
    _, new = names.encode(wanted.filter(names.lookup(known, wanted) < 0))
    if len(new):
        notice = Caution(
            f"{count(len(new), 'available ' + role[:-1])} with no answers yet "
            f"({listing(new, limit=3)}): taken as new"
        )
        job = job.extended(**{role: names.narrowed(new) if known.dtype.is_integer() else new})
        job = job.with_notices(notice)
    return job, names.lookup(getattr(job, role), wanted)
