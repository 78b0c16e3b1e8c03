"""A fitted label model with the names of its annotators and classes, and its file."""

import dataclasses
import os
import zlib
from typing import TYPE_CHECKING, Any, NamedTuple, Self, TypeAlias

import numpy as np
import polars as pl

from jaxcrowd.aggregation import METHODS, Model, format_1
from jaxcrowd.errors import InputError
from jaxcrowd.io import names
from jaxcrowd.io.answers.classes import Spelling, find_in_model
from jaxcrowd.io.jobs import Job
from jaxcrowd.io.notices import Caution, count, listing
from jaxcrowd.numerics.codes import unused
from jaxcrowd.store import container
from jaxcrowd.store.locks import locked

if TYPE_CHECKING:
    from jaxcrowd.multilabel.state import TagModel
    from jaxcrowd.pairwise import PairwiseModel
    from jaxcrowd.rating import RatingModel

State: TypeAlias = "Model | TagModel | RatingModel | PairwiseModel"

_CONTENT, _VERSION = "label model", 2


class _Lineage(NamedTuple):
    """The real path that a model was loaded from, and the fingerprints of those it builds on."""

    path: str
    fingerprints: frozenset[int]


@dataclasses.dataclass(frozen=True, repr=False)
class LabelModel:
    """What `aggregate` learned about a crowd, to apply to a later batch or update with it.

    Attributes:
        kind: The kind of answer that it takes, as `--kind` names it.
        items: The names of the items that it ranks, if it carries their scores along.
    """

    state: State
    annotators: pl.Series
    classes: pl.Series
    kind: str = "choice"
    items: pl.Series | None = None
    _lineage: _Lineage | None = dataclasses.field(default=None, compare=False)

    def __repr__(self) -> str:
        sizes = [count(len(self.annotators), "annotator")]
        sizes += [count(len(self.classes), "class", "classes")] * (len(self.classes) > 0)
        sizes += [] if self.items is None else [count(len(self.items), "item")]
        return f"<LabelModel: {self.state.method}, {', '.join(sizes)}>"

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes one safetensors file, whole or not at all.

        Raises:
            InputError: If this model, or one that it is an update of, was loaded from that file,
                and another has been saved there since.
        """
        info = {
            "kind": self.kind,
            "method": self.state.method,
            "annotators": self.annotators.to_list(),
            "classes": self.classes.to_list(),
            "checksum": _checksum(self.state.arrays),
        }
        if self.items is not None:
            info["items"] = self.items.to_list()
        with locked(path):
            if _would_lose_a_batch(self._lineage, path):
                raise InputError(
                    f"{path} has changed since this model was loaded from it, and saving would "
                    "lose that change. Update from the file again, or save under another name"
                )
            container.save(
                path, content=_CONTENT, version=_VERSION, arrays=self.state.arrays, info=info
            )

    def _updating(self, earlier: "LabelModel") -> Self:
        """This model, marked as an update of `earlier`, whose file it may then replace."""
        if earlier._lineage is None:
            return self
        path, known = earlier._lineage
        return dataclasses.replace(self, _lineage=_Lineage(path, known | {_fingerprint(self)}))


def _would_lose_a_batch(lineage: _Lineage | None, path: str | os.PathLike[str]) -> bool:
    if lineage is None or lineage.path != os.path.realpath(path) or not os.path.isfile(path):
        return False
    try:
        return _fingerprint(load_label_model(path)) not in lineage.fingerprints
    except InputError:  # It may be a later release's model.
        return True


def _fingerprint(model: LabelModel) -> int:
    named = [part.to_list() for part in (model.annotators, model.classes)]
    return zlib.crc32(ascii(named).encode(), _checksum(model.state.arrays))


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


def _rating_state(stored: container.Stored) -> "RatingModel | None":
    from jaxcrowd.rating import METHODS, RatingModel

    if stored.info["method"] not in METHODS:
        return None
    state = RatingModel(stored.info["method"], stored.arrays)
    state.check(num_annotators=len(stored.info["annotators"]))
    return state


def _pair_state(stored: container.Stored) -> "PairwiseModel | None":
    from jaxcrowd.pairwise import METHODS, PairwiseModel

    if stored.info["method"] not in METHODS:
        return None
    state, info = PairwiseModel(stored.info["method"], stored.arrays), stored.info
    state.check(num_annotators=len(info["annotators"]), num_items=len(info["items"]))
    return state


# For each kind, its state from a file; or None if the file's method is unknown.
_STATE_FNS = {
    "choice": _choice_state,
    "tags": _tag_state,
    "rating": _rating_state,
    "pairs": _pair_state,
}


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
    items = pl.Series(stored.info["items"]) if "items" in stored.info else None
    model = LabelModel(state, annotators, classes, kind, items)
    lineage = _Lineage(os.path.realpath(path), frozenset([_fingerprint(model)]))
    return dataclasses.replace(model, _lineage=lineage)


def with_names_of(job: Job, role: str, known: pl.Series) -> tuple[Job, np.ndarray]:
    """The job with the model's other `annotators` or `items` added, and their codes there or -1."""
    code = names.lookup(known, getattr(job, role))
    if (code < 0).all() and known.dtype == pl.String:
        # An earlier release put the name of a JSON object before its keys: `votes.ann`.
        bare = known.str.strip_prefix(f"{job.question.name}.")
        code = names.lookup(bare, getattr(job, role)) if bare.is_unique().all() else code
    if len(new := getattr(job, role).filter(code < 0)):
        job = job.with_notices(
            f"{count(len(new), role[:-1])} new to the model ({listing(new, limit=3)}) started "
            "from the crowd's pooled prior"
        )
    absent = unused(code, len(known))
    return job.extended(**{role: known.gather(absent)}), np.append(code, absent)


def aligned(job: Job, model: LabelModel, spelling: Spelling) -> tuple[Job, Any]:
    """The job with the model's other annotators and classes added, and the state in its order."""
    label = find_in_model(model.classes, job.classes, spelling)
    if (label < 0).any():
        job = job.with_notices(
            Caution(f"classes new to the model: {listing(job.classes.filter(label < 0))}")
        )
    job, annotator = with_names_of(job, "annotators", model.annotators)
    # A class keeps the spelling that it had when the model was fitted.
    spellings = names.concatenated([model.classes, job.classes.filter(label < 0)])
    position = np.where(label >= 0, label, len(model.classes) + np.cumsum(label < 0) - 1)
    lacking = unused(label, len(model.classes))
    job = job.with_question(classes=spellings.gather(position))
    state: Any = model.state
    job = job.extended(classes=spellings.gather(lacking))
    return job, state.reindex(annotator, np.append(label, lacking))
