"""Kinds by name, and what each offers."""

import functools
import pkgutil
from collections.abc import Callable, Collection

from jaxcrowd.errors import InputError
from jaxcrowd.io.notices import listing
from jaxcrowd.io.options import ReadOptions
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
