"""The verb `aggregate`: from a table of annotations to labels."""

import dataclasses
import functools
import os
from typing import Any, Unpack

import numpy as np
import polars as pl

from jaxcrowd.api import labels
from jaxcrowd.api.inference import Inferred, check_method, infer_job, warn, with_features
from jaxcrowd.errors import InputError
from jaxcrowd.io import writing
from jaxcrowd.io.answers.classes import Spelling
from jaxcrowd.io.formats import frames, sources
from jaxcrowd.io.formats.sources import Source
from jaxcrowd.io.notices import count
from jaxcrowd.io.reading import ReadOptions
from jaxcrowd.kinds import read_job
from jaxcrowd.store.label_models import LabelModel, aligned, load_label_model


@dataclasses.dataclass(frozen=True, repr=False, eq=False)
class Aggregation:
    """What `aggregate` found. Frames are pandas if the input was, and polars otherwise.

    Attributes:
        notices: What was read, left out, merged and chosen, in sentences.
        model: The fitted label model, for `aggregate(later, model=...)`; None if multi-label.
    """

    notices: list[str]
    model: LabelModel | None
    _inferred: Inferred
    _table: pl.DataFrame
    _pandas: bool
    _inputs: list[object]

    @functools.cached_property
    def table(self) -> Any:
        """The table that the command writes."""
        return self.to_pandas() if self._pandas else self._table

    @property
    def items(self) -> list[Any]:
        """The items, in the order of `labels` and of the rows of `probabilities`."""
        return self._inferred.job.items.to_list()

    @property
    def classes(self) -> list[Any]:
        """The classes, in the order of the columns of `probabilities`."""
        return self._inferred.job.classes.to_list()

    @property
    def probabilities(self) -> np.ndarray:
        """`[items, classes]`, unrounded."""
        return self._inferred.probabilities

    @functools.cached_property
    def labels(self) -> Any:
        """Each item's label, or list of labels, as a Series; in pandas it is indexed by item."""
        table = self._table.select("item", "label")
        if self._inferred.job.multilabel:
            present = pl.col("label").filter(pl.col("present") == 1)
            groups = self._table.group_by("item", maintain_order=True)
            table = groups.agg(present, known=pl.col("present").is_not_null().any())
            table = table.select("item", label=pl.when("known").then("label"))
        return (
            frames.to_pandas(table).set_index("item")["label"] if self._pandas else table["label"]
        )

    @functools.cached_property
    def annotators(self) -> Any:
        """A frame with each annotator's number of answers and estimated reliability."""
        job, result = self._inferred.job, self._inferred.result
        measures = ("sensitivity", "specificity") if job.multilabel else ("accuracy",)
        answers = np.bincount(job.annotations.annotator, minlength=len(job.annotators))
        table = pl.DataFrame(
            {"annotator": job.annotators, "num_answers": answers}
            | {name: np.asarray(getattr(result, name)) for name in measures}
        )
        return frames.to_pandas(table) if self._pandas else table

    def to_pandas(self) -> Any:
        return frames.to_pandas(self._table)

    def to_polars(self) -> pl.DataFrame:
        return self._table

    def write(self, path: str | os.PathLike[str] | None = None) -> None:
        """Writes `table` in the format of the extension, or as CSV to standard output."""
        writing.check_target(path, self._inputs, table=True)
        writing.write_table(self._table, path)

    def __repr__(self) -> str:
        return "\n".join([*self.notices, str(self.table)])


def aggregate(
    annotations: Source,
    *,
    method: str | None = None,
    features: Source = None,
    model: LabelModel | str | os.PathLike[str] | None = None,
    update: bool = False,
    probabilities: bool = False,
    **options: Unpack[ReadOptions],
) -> Aggregation:
    """Infers each item's label, or labels, from several annotators' answers.

    Args:
        annotations: A path, a pandas or polars frame, a list of those, or a matrix with a row
            for each item and a column for each annotator, in which NaN or None is no answer.
        method: One of `aggregation.METHODS` or `multilabel.METHODS`; by default "auto".
        features: A table keyed by item, or an array whose row i is item i. They count as
            evidence, and items that have only features get a predicted label.
        model: An earlier result's `model`, or the file that it was saved to.
        update: Whether `model` also learns from these answers.
        probabilities: Whether the table has a column `p_CLASS` for each class.
        **options: `item`, `annotator`, `label`, `value`, `missing`, `exact_labels`,
            `multilabel`, `untagged`, `gold`, `sheet` and `encoding`, as on the command line.

    Raises:
        InputError: If the input cannot be read as it stands; the message gives the remedy.

    >>> answers = [["cat", "cat", "dog"], ["dog", None, "dog"]]
    >>> aggregate(answers, method="majority_vote").labels.to_list()
    ['cat', 'dog']
    """
    multilabel = options.get("multilabel", False)
    inputs = [*sources.several(annotations), features, options.get("gold"), model]
    earlier = _earlier_model(model, method, update, multilabel)
    method = method or (earlier.state.method if earlier else "auto")
    check_method(method, multilabel=multilabel)

    job, values, has_features = with_features(read_job(annotations, **options), features)
    if values is not None and has_features is not None:
        job, order = job.with_sorted_items()
        values, has_features = values[order], has_features[order]
    later = {}
    if earlier is not None:
        job, state = aligned(job, earlier, Spelling(options.get("exact_labels", False)))
        later = {"model": state, "update": update}
    inferred = infer_job(job, method=method, features=values, has_features=has_features, **later)

    table = labels.label_table(inferred, all_probabilities=probabilities)
    notices = inferred.notices + _remarks(inferred, table)
    warn(notices)
    fitted = None if multilabel else LabelModel(inferred.result.model, job.annotators, job.classes)
    paths = [source for source in inputs if sources.is_path(source)]
    return Aggregation(notices, fitted, inferred, table, frames.is_pandas(inputs[0]), paths)


def _earlier_model(
    model: LabelModel | str | os.PathLike[str] | None,
    method: str | None,
    update: bool,
    multilabel: bool,
) -> LabelModel | None:
    if model is None:
        if update:
            raise InputError("--update needs a model to update; name it with --model")
        return None
    if multilabel:
        raise InputError("saved label models are for single-label answers; leave out --model")
    earlier = model if isinstance(model, LabelModel) else load_label_model(model)
    if method not in (None, earlier.state.method):
        raise InputError(
            f"the model was fitted with {earlier.state.method}, not {method}; leave out --method"
        )
    return earlier


def _remarks(inferred: Inferred, table: pl.DataFrame) -> list[str]:
    remarks = []
    if inferred.job.multilabel:
        if even := int((table["probability"] == 0.5).sum()):
            remarks.append(f"{count(even, 'label')} tied at probability 0.5, and written as absent")
    elif tied := int(table["tied"].sum()):
        remarks.append(f"{count(tied, 'item')} tied between classes; see the column 'tied'")
    if predicted := np.count_nonzero(labels.label_sources(inferred) == labels.PREDICTED):
        remarks.append(
            f"{count(predicted, 'item')} without answers labelled from features alone, and "
            "marked as predicted in the column 'source'"
        )
    return remarks
