"""The jobs that a verb works on, without the annotators that `--exclude flagged` stands for."""

from collections.abc import Sequence

import polars as pl

from jaxcrowd.errors import InputError
from jaxcrowd.io import names, rosters
from jaxcrowd.io.formats.sources import Source
from jaxcrowd.io.jobs import Job
from jaxcrowd.io.notices import count, listing
from jaxcrowd.io.options import ReadOptions
from jaxcrowd.kinds import check_method
from jaxcrowd.kinds.base import Kind
from jaxcrowd.kinds.estimate import Evidence
from jaxcrowd.kinds.reading import Opened
from jaxcrowd.store.label_models import LabelModel

FLAGGED = "flagged"


def read_jobs(
    source: Source,
    options: ReadOptions,
    model: LabelModel | None = None,
    *,
    takes_several: bool = True,
) -> list[Job[Kind]]:
    """One for each question."""
    return jobs_in(Opened(source, options, model, takes_several=takes_several))


def jobs_in(opened: Opened) -> list[Job[Kind]]:
    wanted = opened.given.exclude
    if FLAGGED not in rosters.spelled_out(pl.Series(dtype=pl.String), wanted):
        return opened.jobs()
    jobs = opened.jobs(exclude=None)
    known = names.concatenated([names.as_text(job.annotators) for job in jobs])
    if FLAGGED in known:
        raise InputError(f"an annotator is called {FLAGGED!r}; list the names to exclude instead")
    flagged = list(dict.fromkeys(name for job in jobs for name in _flagged(job)))
    named = [name for name in rosters.spelled_out(known, wanted) if name != FLAGGED]
    if flagged or named:
        jobs = opened.jobs(exclude=[*named, *flagged])
    shown = f"{count(len(flagged), 'annotator')} ({listing(flagged, limit=20)})"
    return [job.with_notices(f"the report flags {shown if flagged else 'nobody'}") for job in jobs]


def _flagged(job: Job) -> list[str]:
    """As `report` does by default. Reading it through the report keeps the two from differing."""
    from jaxcrowd.reporting.next_steps import Invocation
    from jaxcrowd.reporting.ruling import Goal
    from jaxcrowd.reporting.styles import style_of

    estimate = job.kind.estimate(job, "auto", Evidence())
    audit = style_of(estimate).audit_fn(estimate, Goal(0.9, 0.95, 0.1), Invocation(), None)
    return names.as_text(audit.tables["annotators"].filter("flagged")["annotator"]).to_list()


def with_methods(jobs: Sequence[Job[Kind]], method: str) -> list[tuple[Job[Kind], str]]:
    """Each job with its label model. Among several, a kind without `method` has its own."""
    if not any(method in job.kind.methods for job in jobs):
        check_method(jobs[0].kind, method)
    is_plain = any(method == job.kind.plain_method for job in jobs)
    found = []
    for job in jobs:
        own = (
            method if method in job.kind.methods else job.kind.plain_method if is_plain else "auto"
        )
        notice = f"{job.kind.title} answers have no method {method}, so {own} was used"
        found.append((job.with_notices(*[notice] * (own != method)), own))
    return found
