"""The verb `suggest`: which answers to buy next."""

from collections.abc import Iterable
from typing import Any, Unpack

import polars as pl

from jaxcrowd.active.candidates import Candidates
from jaxcrowd.active.selection import most_informative
from jaxcrowd.api.availability import limited
from jaxcrowd.api.evidence import with_evidence
from jaxcrowd.api.limits import check_count
from jaxcrowd.api.result import Origin, VerbResult, warn
from jaxcrowd.errors import InputError
from jaxcrowd.io.formats.sources import Source
from jaxcrowd.io.notices import Caution, count
from jaxcrowd.io.reading import ReadOptions
from jaxcrowd.kinds import check_method, check_offered, kind_of, read_job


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
    limits = budget, annotators, available, max_per_annotator
    result = suggestions(annotations, *limits, strategy, method, features, options)
    warn(result.notices)
    return result.table


def suggestions(
    annotations: Source,
    budget: int,
    annotators: Iterable[object] | None,
    available: Source,
    max_per_annotator: int | None,
    strategy: str,
    method: str,
    features: Source,
    options: ReadOptions,
) -> VerbResult:
    """The table of `suggest`, with its notices."""
    kind = kind_of(options)
    check_count("--budget", budget, "answers")
    if max_per_annotator is not None:
        check_count("--max-per-annotator", max_per_annotator, "answers")
    check_offered(kind, "strategy", strategy, lambda each: ("auto", *each.strategies))
    if strategy != "auto" and (max_per_annotator or method != "auto"):
        raise InputError(f"--strategy {strategy} takes neither --max-per-annotator nor --method")
    check_method(kind, method)

    job, roster, pairs = limited(read_job(annotations, **options), annotators, available, options)
    job, evidence = with_evidence(job, features)
    by_label = kind.asks_by_label(job.annotations)
    candidates = Candidates(job.annotations, annotators=roster, pairs=pairs, by_label=by_label)
    if strategy == "auto":
        estimate = kind.estimate(job, method, evidence)
        notices = estimate.notices
        queries = most_informative(
            estimate.subtasks(),
            candidates,
            budget=budget,
            groups=estimate.groups,
            max_per_annotator=max_per_annotator,
        )
    else:
        notices, queries = job.notices, kind.strategies[strategy](job, evidence, candidates, budget)
    table = pl.DataFrame(
        {
            "item": job.items.gather(queries.item),
            "annotator": job.annotators.gather(queries.annotator),
            **kind.subtask_columns(job.classes, queries.label),
            "gain": pl.Series(queries.gain.round(6), nan_to_null=True),
        }
    )
    origin = Origin.of(annotations, features, available, options.get("gold"), options.get("items"))
    return VerbResult([*notices, _outcome(table, budget, max_per_annotator)], table, origin)


def _outcome(table: pl.DataFrame, budget: int, max_per_annotator: int | None) -> str:
    if len(table) < budget:
        limit = ", gold, or past --max-per-annotator" if max_per_annotator else " or gold"
        return Caution(
            f"only {len(table):,} of the budget of {budget:,} can be spent: every other "
            f"available pair is answered{limit}. --annotators can name newcomers"
        )
    return (
        f"suggested {count(len(table), 'answer')} on {count(table['item'].n_unique(), 'item')} "
        f"from {count(table['annotator'].n_unique(), 'annotator')}"
    )
