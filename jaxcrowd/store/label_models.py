"""A fitted label model with the names of its annotators and classes, and its file."""

import dataclasses
import os
import zlib
from typing import TYPE_CHECKING, TypeAlias

import numpy as np
import polars as pl

from jaxcrowd.aggregation import METHODS, Model, format_1
from jaxcrowd.errors import InputError
from jaxcrowd.io import names
from jaxcrowd.io.answers.classes import Spelling, find_in_model
from jaxcrowd.io.jobs import Job
from jaxcrowd.io.notices import Caution, count, listing
from jaxcrowd.store import container

if TYPE_CHECKING:
    from jaxcrowd.multilabel.state import TagModel

State: TypeAlias = "Model | TagModel"

_CONTENT, _VERSION = "label model", 2


@dataclasses.dataclass(frozen=True, repr=False)
class LabelModel:
    """What `aggregate` learned about a crowd, to apply to a later batch or update with it.

    Attributes:
        kind: The kind of answer that it takes, as `--kind` names it.
    """

    state: State
    annotators: pl.Series
    classes: pl.Series
    kind: str = "choice"

    def __repr__(self) -> str:
        sizes = (
            count(len(self.annotators), "annotator"),
            count(len(self.classes), "class", "classes"),
        )
        return f"<LabelModel: {self.state.method}, {', '.join(sizes)}>"

    def save(self, path: str | os.PathLike[str]) -> None:
        info = {
            "kind": self.kind,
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


def _choice_state(stored: container.Stored) -> Model | None:
    method = stored.info["method"]
    if method == "auto" and stored.version == 1:
        return Model(method, format_1.migrated(stored.arrays))
    return Model(method, stored.arrays) if method in METHODS else None


def _tag_state(stored: container.Stored) -> "TagModel | None":
    # Here, as single-label jobs start sooner without the multi-label methods.
    from jaxcrowd.multilabel.state import SAVED_METHODS, TagModel

    if stored.info["method"] not in SAVED_METHODS:
        return None
    state, info = TagModel(stored.info["method"], stored.arrays), stored.info
    state.check(num_annotators=len(info["annotators"]), num_classes=len(info["classes"]))
    return state


# For each kind, its state from a file; or None if the file's method is unknown.
_STATE_FNS = {"choice": _choice_state, "tags": _tag_state}


def load_label_model(path: str | os.PathLike[str]) -> LabelModel:
    stored = container.load(path, content=_CONTENT, version=_VERSION)
    try:
        if stored.info["checksum"] != _checksum(stored.arrays):
            raise ValueError("wrong checksum")
        kind = "choice" if stored.version == 1 else stored.info["kind"]
        method = stored.info["method"]
        annotators, classes = (pl.Series(stored.info[role]) for role in ("annotators", "classes"))
        state = _STATE_FNS[kind](stored) if kind in _STATE_FNS else None
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(f"{path} is damaged ({error}); save the model again") from error
    if state is None:
        unknown = f"method {method!r}" if kind in _STATE_FNS else f"kind {kind!r}"
        raise InputError(f"{path} uses the unknown {unknown}: upgrade jaxcrowd")
    return LabelModel(state, annotators, classes, kind)


def aligned(job: Job, model: LabelModel, spelling: Spelling) -> tuple[Job, State]:
    """The job with the model's other annotators and classes added, and the state in its order."""
    annotator = names.lookup(model.annotators, job.annotators)
    label = find_in_model(model.classes, job.classes, spelling)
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
