"""The kinds of answer. Each joins its reading, its models, its result table and its report."""

import functools
import pkgutil
from collections.abc import Callable, Collection
from typing import Unpack

from jaxcrowd.errors import InputError
from jaxcrowd.io.formats.sources import Source
from jaxcrowd.io.jobs import Job
from jaxcrowd.io.notices import listing
from jaxcrowd.io.reading import ReadOptions, read
from jaxcrowd.kinds.base import Kind
from jaxcrowd.registry import KINDS
from jaxcrowd.store.label_models import LabelModel


@functools.cache
def kind_named(name: str) -> Kind:
    if name not in KINDS:
        raise InputError(f"--kind is one of {listing(KINDS)}, not {name!r}")
    return pkgutil.resolve_name(KINDS[name][0])()


def kind_of(options: ReadOptions) -> Kind:
    """The kind that the options `kind` and `multilabel` ask for."""
    name = options.get("kind")
    if options.get("multilabel"):
        if name not in (None, "tags"):
            raise InputError(f"--multilabel means --kind tags, not --kind {name}; leave one out")
        name = "tags"
    return kind_named("choice" if name is None else name)


def check_offered(
    kind: Kind, what: str, name: str, offered_fn: Callable[[Kind], Collection[str]]
) -> None:
    """Refuses a method or strategy that `kind` lacks, and names the flag of a kind that has it."""
    if name not in offered_fn(kind):
        others = [each.flag for each in map(kind_named, KINDS) if name in offered_fn(each)]
        listed = ", ".join(offered_fn(kind))
        raise InputError(
            f"{name!r} is not a {kind.title} {what}: --{what} is one of {listed}"
            + "".join(f"; or pass {flag}" for flag in others)
        )


def check_method(kind: Kind, method: str) -> None:
    check_offered(kind, "method", method, lambda each: each.methods)


def check_model(kind: Kind, model: LabelModel) -> None:
    """Refuses a saved model of another kind."""
    if model.kind != kind.name:
        other = kind_named(model.kind)
        raise InputError(
            f"the model is for {other.title} answers, but these are read as {kind.title}; read "
            f"them with --kind {other.name}, or leave out --model"
        )


def read_job(
    source: Source, model: LabelModel | None = None, /, **options: Unpack[ReadOptions]
) -> Job[Kind]:
    """Reads a path, a frame or a matrix, or a list of paths or frames, perhaps for a `model`."""
    return read(source, kind_of(options), options, model_classes=model.classes if model else None)
