"""The verb `fit`: from annotations and features to a classifier, a regressor or a scorer."""

import numbers
from collections.abc import Callable
from typing import Unpack

import flax.linen as nn
import polars as pl

from jaxcrowd.api.grouping import ColumnNames
from jaxcrowd.api.jobs import read_jobs
from jaxcrowd.api.predict import Classifier
from jaxcrowd.api.result import Origin, warn
from jaxcrowd.autofit.base import Task
from jaxcrowd.autofit.selection import fit_ensemble
from jaxcrowd.autofit.validation import Validation
from jaxcrowd.errors import InputError
from jaxcrowd.features.model_inputs import read_task
from jaxcrowd.features.requests import FeatureRequest
from jaxcrowd.io.formats.sources import Source
from jaxcrowd.io.notices import Caution, count, listing
from jaxcrowd.io.options import ReadOptions
from jaxcrowd.kinds import kind_of
from jaxcrowd.learning.method import Method
from jaxcrowd.numerics.placement import split_cpu
from jaxcrowd.store.classifiers import Fitted


def fit(
    annotations: Source,
    features: Source = None,
    *,
    text: ColumnNames = None,
    encoder: str | None = None,
    method: str | Method = "auto",
    network: nn.Module | None = None,
    seed: int = 0,
    num_epochs: int | None = None,
    image_size: int = 32,
    progress_fn: Callable[[str], None] | None = None,
    **options: Unpack[ReadOptions],
) -> Classifier:
    """Trains a classifier on several annotators' answers. It needs no gold labels.

    From ratings it learns a regressor, and from comparisons a scorer (a reward model).

    Args:
        annotations: As for `aggregate`.
        features: A table keyed by item, an array or `.npy` file whose row i is item i, or a
            folder of images named after the items.
        text, encoder: As for `aggregate`. Without an encoder, a network learns from the pixels.
        method: "auto" tries several and keeps the mixture that best predicts held-out answers.
            Otherwise a name in `jaxcrowd.learning.METHODS` or `SCORE_METHODS`, or a `Method`.
        network: Your own Flax module, in place of the built-in models. It maps a batch of
            standardised features to logits or a score, and is passed `train` if it takes that.
        seed: The same seed and data give the same classifier.
        num_epochs: Passes over the items; by default chosen from their number.
        image_size: The side of the square that a folder's images are resized to. With an encoder,
            the default leaves that to it.
        progress_fn: Called with a few words as each stage starts.
        **options: How to read the annotations, as for `aggregate`.

    Raises:
        InputError: If the input cannot be used as it stands; the message gives the remedy.
    """
    if any(map(options.get, ("kind", "multilabel"))):  # Otherwise reading may detect the kind.
        kind_of(options).task_type().check_method(method)
    _check_at_least(seed=(seed, 0), image_size=(image_size, 16))
    if num_epochs is not None:
        _check_at_least(num_epochs=(num_epochs, 1))
    split_cpu()
    (job,) = read_jobs(annotations, options, takes_several=False)
    job.kind.task_type().check_method(method)
    task, schema, notices = read_task(
        job, FeatureRequest(features, text, encoder), image_size=image_size
    )
    task, cautions = task.settled()
    notices += map(Caution, cautions)
    warn(notices)
    ensemble, validation = fit_ensemble(
        task,
        method=method,
        network=network,
        num_epochs=num_epochs,
        seed=seed,
        progress_fn=progress_fn or (lambda _: None),
    )
    remarks = _remarks(validation, job.classes, task)
    warn(remarks)
    paths = Origin.of(annotations, features, options.get("gold"), options.get("items")).paths
    return Classifier(Fitted(ensemble, job.classes, schema, validation), notices + remarks, paths)


def _check_at_least(**bounds: tuple[object, int]) -> None:
    for name, (value, least) in bounds.items():
        if not isinstance(value, numbers.Integral) or int(value) < least:
            raise InputError(f"{name} must be a whole number of at least {least}, not {value!r}")


def _remarks(validation: Validation, classes: pl.Series, task: Task) -> list[str]:
    kept = [trial for trial in validation.trials if trial.weight]
    shares = "; ".join(f"{trial.weight:.0%} {trial.candidate}" for trial in kept)
    remarks = [f"kept {len(kept)} of {count(len(validation.trials), 'candidate')}: {shares}"]
    remarks += map(Caution, task.doubts(validation, listing(classes.gather(validation.vanished))))
    return [*remarks, task.summary(validation, count(validation.num_held_out, "held-out item"))]
