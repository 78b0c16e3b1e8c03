"""The verb `aggregate`: from a table of annotations to labels."""

import dataclasses
import functools
import os
from typing import Any, Unpack

import numpy as np
import polars as pl

from jaxcrowd.api.evidence import with_evidence
from jaxcrowd.api.limits import check_level, check_share
from jaxcrowd.api.result import Origin, VerbResult, warn
from jaxcrowd.errors import InputError
from jaxcrowd.io import names
from jaxcrowd.io.formats.sources import Source
from jaxcrowd.io.notices import count
from jaxcrowd.io.reading import ReadOptions
from jaxcrowd.kinds import check_method, check_model, kind_named, kind_of, read_job
from jaxcrowd.kinds.base import Kind
from jaxcrowd.kinds.estimate import PREDICTED, Estimate, Evidence
from jaxcrowd.store.label_models import LabelModel, load_label_model


@dataclasses.dataclass(frozen=True, repr=False, eq=False)
class Aggregation(VerbResult):
    """What `aggregate` found. Its `table` is the one that the command writes.

    Attributes:
        model: The fitted label model, for `aggregate(later, model=...)`; None if the method
            has none.
    """

    model: LabelModel | None
    _estimate: Estimate

    @property
    def items(self) -> list[Any]:
        """The items, in the order of `labels` and of the rows of `probabilities`."""
        return self._estimate.kind.labels(self._table)["item"].to_list()

    @property
    def classes(self) -> list[Any]:
        """The classes, in the order of the columns of `probabilities`."""
        return self._estimate.job.classes.to_list()

    @property
    def probabilities(self) -> np.ndarray | None:
        """`[items, classes]`, unrounded; None for pairs, and for a scale without levels."""
        return getattr(self._estimate.result, "probabilities", None)

    @functools.cached_property
    def labels(self) -> Any:
        """Each item's label, list of labels or score, as a Series; in pandas, indexed by item."""
        table = self._origin.frame(self._estimate.kind.labels(self._table))
        return (table.set_index("item") if self._origin.pandas else table)["label"]

    @functools.cached_property
    def annotators(self) -> Any:
        """A frame with each annotator's number of answers and estimated reliability."""
        job, figures = self._estimate.job, self._estimate.kind.annotator_figures(self._estimate)
        answers = np.bincount(job.annotations.annotator, minlength=len(job.annotators))
        columns = {"annotator": job.annotators, "num_answers": answers} | figures
        return self._origin.frame(pl.DataFrame(columns))


def aggregate(
    annotations: Source,
    *,
    method: str | None = None,
    features: Source = None,
    model: LabelModel | str | os.PathLike[str] | None = None,
    update: bool = False,
    probabilities: bool = False,
    precision: float | None = None,
    level: float = 0.95,
    elo: bool = False,
    **options: Unpack[ReadOptions],
) -> Aggregation:
    """Infers each item's label, labels or score from several annotators' answers.

    Args:
        annotations: A path, a pandas or polars frame, a list of those, or a matrix with a row
            for each item and a column for each annotator, in which NaN or None is no answer.
        method: One of the `METHODS` of `aggregation`, `multilabel`, `rating` or `pairwise`, as the
            kind of answer is; by default "auto".
        features: A table keyed by item, or an array whose row i is item i. They count as
            evidence, and items that have only features get a predicted label.
        model: An earlier result's `model`, or the file that it was saved to.
        update: Whether `model` also learns from these answers.
        probabilities: Whether the table has a column `p_CLASS` for each class.
        precision: Adds the column `accepted`, 1 or 0. If `gold` is a random sample, then with 90%
            confidence at least this share of the accepted items is right.
        level: That of the intervals of scores, from ratings or pairs.
        elo: Whether scores from pairs are on the Elo scale, and not in log-odds.
        **options: The reading flags of the command, such as `kind`, `item` and `gold`.

    Raises:
        InputError: If the input cannot be read as it stands; the message gives the remedy.

    >>> answers = [["cat", "cat", "dog"], ["dog", None, "dog"]]
    >>> aggregate(answers, method="majority_vote").labels.to_list()
    ['cat', 'dog']
    """
    check_level(level)
    if precision is not None:
        check_share("--precision", precision)
    if model is not None:
        kind_of(options).check_saved_model("--model", method)
    if earlier := _earlier_model(model, update):
        if not (options.get("kind") or options.get("multilabel")):
            options["kind"] = kind_named(earlier.kind).implied_by_model
        _check_earlier(kind_of(options), earlier, method)
    job = read_job(annotations, earlier, **options)
    kind = job.kind
    method = method or (earlier.state.method if earlier else "auto")
    check_method(kind, method)
    asked = {"--probabilities": probabilities, "--precision": precision, "--elo": elo}
    for flag in filter(asked.get, asked):
        kind.check_table_flag(flag, job.classes)

    job, evidence = with_evidence(job, features)
    if features is not None:
        job, order = job.with_sorted_items()
        evidence = Evidence(*(np.asarray(part)[order] for part in evidence))
    if earlier is None:
        estimate = kind.estimate(job, method, evidence)
    else:
        exact = options.get("exact_labels", False)
        estimate = kind.estimate_later(job, evidence, earlier, update=update, exact_labels=exact)

    table = kind.table(estimate, probabilities=probabilities, level=level, elo=elo)
    notices = estimate.notices + kind.remarks(table)
    if predicted := np.count_nonzero(estimate.sources == PREDICTED):
        notices.append(
            f"{count(predicted, 'item')} without answers labelled from features alone, and "
            "marked as predicted in the column 'source'"
        )
    if precision is not None:
        table = _with_accepted(table, estimate, precision, notices)
    warn(notices)
    origin = Origin.of(annotations, features, options.get("gold"), options.get("items"), model)
    kept = earlier if earlier and not update else kind.label_model(estimate)
    if earlier and kept and update:
        kept = kept._updating(earlier)
    return Aggregation(notices, table, origin, kept, estimate)


def _with_accepted(
    table: pl.DataFrame, estimate: Estimate, precision: float, notices: list[str]
) -> pl.DataFrame:
    from jaxcrowd.kinds.checking import check  # Here, so that a plain run starts sooner.

    found = check(estimate, shares=True)
    accepted, notice = found.accept(precision)
    notices += [*found.notices, notice]
    item = names.lookup(estimate.job.items, table["item"])
    return table.with_columns(accepted=accepted[item].astype(np.int8))


def _earlier_model(
    model: LabelModel | str | os.PathLike[str] | None, update: bool
) -> LabelModel | None:
    if model is None and update:
        raise InputError("--update needs a model to update; name it with --model")
    return model if model is None or isinstance(model, LabelModel) else load_label_model(model)


def _check_earlier(kind: Kind, earlier: LabelModel, method: str | None) -> None:
    check_model(kind, earlier)
    if method not in (None, earlier.state.method):
        raise InputError(
            f"the model was fitted with {earlier.state.method}, not {method}; leave out --method"
        )
