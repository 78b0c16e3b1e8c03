"""From a user's annotations to class probabilities: the step that every verb starts with."""

import dataclasses
import os
import warnings
from collections.abc import Iterable
from typing import Any, Unpack

import numpy as np

from jaxcrowd.errors import CrowdWarning, InputError
from jaxcrowd.features.tables import attach, read_features, usable
from jaxcrowd.io.formats.sources import Source
from jaxcrowd.io.jobs import Job
from jaxcrowd.io.notices import Caution
from jaxcrowd.io.reading import ReadOptions
from jaxcrowd.kinds import read_job


@dataclasses.dataclass(frozen=True)
class Inferred:
    """A job and what a label model made of it.

    Attributes:
        result: What `aggregation.run` or `multilabel.run` returned.
        features: `[items, columns]`, zero where `has_features` is false; None without features.
    """

    job: Job
    result: Any
    features: np.ndarray | None
    has_features: np.ndarray | None

    @property
    def probabilities(self) -> np.ndarray:
        return self.result.probabilities

    @property
    def description(self) -> str:
        return self.result.description

    @property
    def notices(self) -> list[str]:
        return [*self.job.notices, self.description.rstrip(".")]


def infer(
    source: Source, *, method: str = "auto", features: Source = None, **options: Unpack[ReadOptions]
) -> Inferred:
    """Reads annotations and features, and runs a label model on them."""
    check_method(method, multilabel=options.get("multilabel", False))
    job, values, has_features = with_features(read_job(source, **options), features)
    return infer_job(job, method=method, features=values, has_features=has_features)


def with_features(job: Job, features: Source) -> tuple[Job, np.ndarray | None, np.ndarray | None]:
    """The job with the items that have only features, the values, and which items have any."""
    if features is None:
        return job, None, None
    if isinstance(features, str | os.PathLike) and os.path.isdir(features):
        raise InputError(
            f"{features} is a folder. Only `fit` learns from images; here, pass their embeddings "
            "as a table or an .npy file"
        )
    return attach(job, usable(read_features(features, item=job.item_column)))


def infer_job(
    job: Job,
    *,
    method: str = "auto",
    features: np.ndarray | None = None,
    has_features: np.ndarray | None = None,
    **options: Any,
) -> Inferred:
    """Runs a label model on a job that has been read; `options` go to the model's `run`."""
    result = _family(job.multilabel).run(
        job.annotations,
        method=method,
        gold=job.gold,
        features=features,
        has_features=has_features,
        **options,
    )
    return Inferred(job, result, features, has_features)


def _family(multilabel: bool) -> Any:
    # Imported when needed, as a command's start-up time is mostly imports.
    if multilabel:
        import jaxcrowd.multilabel

        return jaxcrowd.multilabel
    import jaxcrowd.aggregation

    return jaxcrowd.aggregation


def check_method(method: str, *, multilabel: bool) -> None:
    if method not in (methods := _family(multilabel).METHODS):
        kind = "multi-label" if multilabel else "single-label"
        fits_other = not multilabel and method in _family(True).METHODS
        raise InputError(
            f"{method!r} is not a {kind} method; choose among {', '.join(methods)}"
            + ", or pass --multilabel" * fits_other
        )


def warn(notices: Iterable[str]) -> None:
    """Raises the cautions among `notices` as warnings, at the line that called the verb."""
    for notice in notices:
        if isinstance(notice, Caution):
            warnings.warn(notice, CrowdWarning, stacklevel=3)
