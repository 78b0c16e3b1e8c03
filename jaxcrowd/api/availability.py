"""Who can be asked about what: `suggest`'s `annotators` and `available`."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import polars as pl

from jaxcrowd.io import names
from jaxcrowd.io.formats import sources
from jaxcrowd.io.formats.sources import Source
from jaxcrowd.io.jobs import Job
from jaxcrowd.io.layouts import columns
from jaxcrowd.io.notices import Caution, count, listing, prefixed
from jaxcrowd.io.options import ReadOptions
from jaxcrowd.io.rosters import roster


def limited(
    job: Job, annotators: Iterable[object] | None, available: Source, options: ReadOptions
) -> tuple[Job, np.ndarray | None, tuple[np.ndarray, np.ndarray] | None]:
    """The job with any newcomers added, who is available, and which pairs are."""
    job = job.kind.with_room(job)
    rosters, pairs = [], None
    if available is not None:
        job, item, annotator = _read_available(job, available, options)
        rosters.append(annotator)
        pairs = None if item is None else (item, annotator)
    if annotators is not None:
        remedy = "pass the file {} as --available"
        named = roster(job.annotators, annotators, flag="--annotators", if_file=remedy)
        job, annotator = _coded(job, "annotators", named)
        rosters.append(annotator)
    masks = [np.bincount(codes, minlength=len(job.annotators)) > 0 for codes in rosters]
    if job.excluded:  # A list of those available may name them again.
        masks.append(~names.as_text(job.annotators).is_in(job.excluded).to_numpy())
    return job, np.logical_and.reduce(masks) if masks else None, pairs


def _read_available(
    job: Job, source: Source, options: ReadOptions
) -> tuple[Job, np.ndarray | None, np.ndarray]:
    title = "the available pairs"
    table = sources.read_table(
        sources.companion(source, title, job.encoding, job.limits), name=title
    )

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
    if len(new) and role == "annotators" and names.as_text(new).is_in(job.excluded).all():
        job = job.extended(annotators=names.narrowed(new) if known.dtype.is_integer() else new)
    elif len(new):
        notice = Caution(
            f"{count(len(new), 'available ' + role[:-1])} with no answers yet "
            f"({listing(new, limit=3)}): taken as new"
        )
        job = job.extended(**{role: names.narrowed(new) if known.dtype.is_integer() else new})
        job = job.with_notices(notice)
    return job, names.lookup(getattr(job, role), wanted)
