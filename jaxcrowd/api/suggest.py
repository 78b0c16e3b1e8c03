"""The verb `suggest`: which answers to buy next."""

from collections.abc import Iterable
from typing import Any, Unpack

import polars as pl

from jaxcrowd.api.availability import limited
from jaxcrowd.api.evidence import with_evidence
from jaxcrowd.api.limits import check_count
from jaxcrowd.api.result import Origin, VerbResult, warn
from jaxcrowd.errors import InputError
from jaxcrowd.io.formats.sources import Source
from jaxcrowd.io.notices import Caution, count
from jaxcrowd.io.reading import ReadOptions
from jaxcrowd.kinds import check_method, check_offered, kind_of, read_job
from jaxcrowd.kinds.base import Request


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
        **options: As for `aggregate`. Except in pairs, items with gold are never suggested.

    Returns:
        A frame of `item` (for pairs `left` and `right`), `annotator`, `label` if multi-label, and
        `gain`; pandas if the input was, and polars otherwise.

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
    check_count("--budget", budget, "answers")
    if max_per_annotator is not None:
        check_count("--max-per-annotator", max_per_annotator, "answers")
    check_offered(kind_of(options), "strategy", strategy, lambda each: ("auto", *each.strategies))
    if strategy != "auto" and (max_per_annotator or method != "auto"):
        raise InputError(f"--strategy {strategy} takes neither --max-per-annotator nor --method")

    job = read_job(annotations, **options)
    kind = job.kind
    check_method(kind, method)
    job, roster, pairs = limited(job, annotators, available, options)
    job, evidence = with_evidence(job, features)
    request = Request(budget, roster, pairs, max_per_annotator)
    if strategy == "auto":
        estimate = kind.estimate(job, method, evidence)
        notices, table = estimate.notices, kind.next_answers(estimate, request)
    else:
        queries = kind.strategies[strategy](job, evidence, kind.candidates(job, request), budget)
        notices, table = job.notices, kind.query_table(job, queries)
    origin = Origin.of(annotations, features, available, options.get("gold"), options.get("items"))
    return VerbResult([*notices, _outcome(table, budget, max_per_annotator)], table, origin)


def _outcome(table: pl.DataFrame, budget: int, max_per_annotator: int | None) -> str:
    if len(table) < budget:
        limit = ", gold, or past --max-per-annotator" if max_per_annotator else " or gold"
        return Caution(
            f"only {len(table):,} of the budget of {budget:,} can be spent: every other "
            f"available pair is answered{limit}. --annotators can name newcomers"
        )
    items = pl.concat(table[:, : table.get_column_index("annotator")].get_columns())
    asked = table["annotator"].drop_nulls().n_unique()
    who = f" from {count(asked, 'annotator')}" * (asked > 0)
    return f"suggested {count(len(table), 'answer')} on {count(items.n_unique(), 'item')}{who}"
