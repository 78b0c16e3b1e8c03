"""A fitted label model with the names of its annotators and classes, and its file."""

import dataclasses
import os
import zlib

import numpy as np
import polars as pl

from jaxcrowd.aggregation import METHODS, Model
from jaxcrowd.errors import InputError
from jaxcrowd.io import names
from jaxcrowd.io.answers.classes import Spelling
from jaxcrowd.io.jobs import Job
from jaxcrowd.io.notices import Caution, count, listing
from jaxcrowd.store import container

_CONTENT, _VERSION = "label model", 1


@dataclasses.dataclass(frozen=True, repr=False)
class LabelModel:
    """What `aggregate` learned about a crowd, to apply to a later batch or update with it."""

    state: Model
    annotators: pl.Series
    classes: pl.Series

    def __repr__(self) -> str:
        sizes = (
            count(len(self.annotators), "annotator"),
            count(len(self.classes), "class", "classes"),
        )
        return f"<LabelModel: {self.state.method}, {', '.join(sizes)}>"

    def save(self, path: str | os.PathLike[str]) -> None:
        info = {
            "method": self.state.method,
            "annotators": self.annotators.to_list(),
            "classes": self.classes.to_list(),
            "checksum": _checksum(self.state.arrays),
        }
        container.save(
            path, content=_CONTENT, version=_VERSION, arrays=self.state.arrays, info=info
        )


def _checksum(arrays: dict[str, np.ndarray]) -> int:
    total = 0
    for name in sorted(arrays):
        total = zlib.crc32(name.encode() + np.asarray(arrays[name]).tobytes(), total)
    return total


def load_label_model(path: str | os.PathLike[str]) -> LabelModel:
    stored = container.load(path, content=_CONTENT, version=_VERSION)
    try:
        if stored.info["checksum"] != _checksum(stored.arrays):
            raise ValueError("wrong checksum")
        method = stored.info["method"]
        annotators, classes = (pl.Series(stored.info[role]) for role in ("annotators", "classes"))
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(f"{path} is damaged ({error}); save the model again") from error
    if method not in METHODS:
        raise InputError(f"{path} uses the unknown method {method!r}: upgrade jaxcrowd")
    return LabelModel(Model(method, stored.arrays), annotators, classes)


def aligned(job: Job, model: LabelModel, spelling: Spelling) -> tuple[Job, Model]:
    """The job with the model's other annotators and classes added, and the state in its order."""
    annotator = names.lookup(model.annotators, job.annotators)
    label = spelling.find(model.classes, job.classes)
    if (label < 0).all():
        raise InputError(
            f"the model knows the classes {listing(model.classes)}, but these answers have "
            f"{listing(job.classes)}; it was fitted on another task"
        )
    notices: list[str] = []
    if (label < 0).any():
        notices.append(
            Caution(f"classes new to the model: {listing(job.classes.filter(label < 0))}")
        )
    if (annotator < 0).any():
        new = job.annotators.filter(annotator < 0)
        notices.append(
            f"{count(len(new), 'annotator')} new to the model ({listing(new, limit=3)}) started "
            "from the crowd's pooled prior"
        )
    # A class keeps the spelling that it had when the model was fitted.
    spellings = names.concatenated([model.classes, job.classes.filter(label < 0)])
    position = np.where(label >= 0, label, len(model.classes) + np.cumsum(label < 0) - 1)
    job = job.with_question(classes=spellings.gather(position)).with_notices(*notices)

    absent = np.setdiff1d(np.arange(len(model.annotators)), annotator)
    unused = np.setdiff1d(np.arange(len(model.classes)), label)
    job = job.extended(annotators=model.annotators.gather(absent), classes=spellings.gather(unused))
    return job, model.state.reindex(np.append(annotator, absent), np.append(label, unused))
