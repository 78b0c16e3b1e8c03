"""The verb `suggest`: which answers to buy next."""

import dataclasses
import numbers
import os
from collections.abc import Iterable
from typing import Any, Unpack

import numpy as np
import polars as pl

from jaxcrowd.active.candidates import Candidates
from jaxcrowd.active.selection import Queries, most_informative
from jaxcrowd.annotations import MultiLabelAnnotations
from jaxcrowd.api.inference import check_method, infer_job, warn, with_features
from jaxcrowd.errors import InputError
from jaxcrowd.io import names
from jaxcrowd.io.formats import frames, sources
from jaxcrowd.io.formats.sources import Source
from jaxcrowd.io.jobs import Job
from jaxcrowd.io.layouts import columns
from jaxcrowd.io.notices import Caution, count, listing, prefixed
from jaxcrowd.io.reading import ReadOptions
from jaxcrowd.kinds import read_job
from jaxcrowd.quality.copying import copying_groups
from jaxcrowd.quality.questions import questions

STRATEGIES = ("auto", "cria")


def suggest(
    annotations: Source,
    *,
    budget: int,
    annotators: Iterable[object] | None = None,
    available: Source = None,
    max_per_annotator: int | None = None,
    strategy: str = "auto",
    method: str = "auto",
    features: Source = None,
    **options: Unpack[ReadOptions],
) -> Any:
    """Chooses the next answers to ask for, best first.

    Args:
        annotations: As for `aggregate`.
        budget: How many answers to ask for at most.
        annotators: The names of those who can be asked; everybody by default.
        available: A table of the (item, annotator) pairs, or annotators, that can be asked.
        max_per_annotator: How many of the answers one annotator may get at most.
        strategy: "auto", or for a multi-label job also "cria".
        method: The label model that says which items are in doubt.
        features: As for `aggregate`. Items that have only features can be suggested.
        **options: As for `aggregate`. Items with gold are never suggested.

    Returns:
        A frame of `item`, `annotator`, `label` if multi-label, and `gain`; pandas if the input
        was, and polars otherwise.

    Raises:
        InputError: If the input cannot be read as it stands; the message gives the remedy.
    """
    request = Request(budget, annotators, available, max_per_annotator, strategy, method, features)
    table, notices = plan(annotations, request, options)
    warn(notices)
    return frames.like(annotations, table)


@dataclasses.dataclass(frozen=True)
class Request:
    """The arguments of `suggest`."""

    budget: int
    annotators: Iterable[object] | None
    available: Source
    max_per_annotator: int | None
    strategy: str
    method: str
    features: Source


def plan(source: Source, request: Request, options: ReadOptions) -> tuple[pl.DataFrame, list[str]]:
    """The suggestions, and the notices that go with them."""
    _check(request, multilabel=options.get("multilabel", False))
    job, annotators, pairs = _limited(read_job(source, **options), request, options)
    job, values, has_features = with_features(job, request.features)
    candidates = Candidates(job.annotations, annotators=annotators, pairs=pairs)
    if request.strategy == "cria":
        queries, notices = _cria(job, candidates, request, values, has_features), job.notices
    else:
        inferred = infer_job(job, method=request.method, features=values, has_features=has_features)
        notices = inferred.notices
        queries = most_informative(
            questions(job.annotations, inferred.probabilities, job.gold),
            candidates,
            budget=request.budget,
            groups=copying_groups(job.annotations, gold=job.gold, consensus=inferred.result),
            max_per_annotator=request.max_per_annotator,
        )
    table = pl.DataFrame(
        {
            "item": job.items.gather(queries.item),
            "annotator": job.annotators.gather(queries.annotator),
            **({"label": job.classes.gather(queries.label)} if job.multilabel else {}),
            "gain": pl.Series(queries.gain.round(6), nan_to_null=True),
        }
    )
    return table, [*notices, _outcome(table, request)]


def _check(request: Request, *, multilabel: bool) -> None:
    limits = {"--budget": request.budget}
    if request.max_per_annotator is not None:
        limits["--max-per-annotator"] = request.max_per_annotator
    for flag, limit in limits.items():
        if not isinstance(limit, numbers.Integral) or isinstance(limit, bool) or limit < 1:
            raise InputError(f"{flag} is a whole number of answers, at least 1, not {limit!r}")
    if request.strategy not in STRATEGIES:
        raise InputError(f"--strategy is one of {listing(STRATEGIES)}, not {request.strategy!r}")
    if request.strategy == "cria" and not multilabel:
        raise InputError("--strategy cria is for multi-label answers; pass --multilabel too")
    if request.strategy == "cria" and (request.max_per_annotator or request.method != "auto"):
        raise InputError("--strategy cria takes neither --max-per-annotator nor --method")
    check_method(request.method, multilabel=multilabel)


def _limited(
    job: Job, request: Request, options: ReadOptions
) -> tuple[Job, np.ndarray | None, tuple[np.ndarray, np.ndarray] | None]:
    """The job with any newcomers added, who is available, and which pairs are."""
    rosters, pairs = [], None
    if request.available is not None:
        job, item, annotator = _read_available(job, request.available, options)
        rosters.append(annotator)
        pairs = None if item is None else (item, annotator)
    if request.annotators is not None:
        job, annotator = _coded(job, "annotators", _roster(job, request.annotators))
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
    table = sources.read_table(source, name="the available pairs")

    def column(role: Any, own: object) -> str | None:
        is_own = isinstance(own, str) and own in table.frame.columns
        return str(own) if is_own else columns.by_name(table, role)

    item, annotator = column("item", job.item_column), column("annotator", options.get("annotator"))
    if annotator is None or (item is None and table.frame.width > 1):
        raise table.error(
            "expected the columns 'item' and 'annotator', or 'annotator' alone; there are "
            + listing(table.frame.columns)
        )
    job = dataclasses.replace(job, notices=job.notices + prefixed(table.name, table.notices))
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
        job = dataclasses.replace(job, notices=[*job.notices, notice])
    return job, names.lookup(getattr(job, role), wanted)


def _cria(
    job: Job,
    candidates: Candidates,
    request: Request,
    features: np.ndarray | None,
    has_features: np.ndarray | None,
) -> Queries:
    from jaxcrowd.active import cria
    from jaxcrowd.multilabel.problem import pose

    assert isinstance(job.annotations, MultiLabelAnnotations)
    sizes = {
        "items": len(job.items),
        "classes": len(job.classes),
        "annotators": len(job.annotators),
    }
    # Before the table of allowed pairs is made, which is dense too.
    pose("the cria strategy", job.annotations, job.gold, None, None).require_room(**sizes)
    item, annotator, label = cria.suggest(
        job.annotations,
        budget=request.budget,
        allowed=candidates.dense(),
        gold=job.gold,
        features=features,
        has_features=has_features,
    )
    return Queries(item, annotator, label, np.full(len(item), np.nan))


def _outcome(table: pl.DataFrame, request: Request) -> str:
    if len(table) < request.budget:
        limit = ", gold, or past --max-per-annotator" if request.max_per_annotator else " or gold"
        return Caution(
            f"only {len(table):,} of the budget of {request.budget:,} can be spent: every other "
            f"available pair is answered{limit}. --annotators can name newcomers"
        )
    return (
        f"suggested {count(len(table), 'answer')} on {count(table['item'].n_unique(), 'item')} "
        f"from {count(table['annotator'].n_unique(), 'annotator')}"
    )
