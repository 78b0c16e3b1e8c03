"""The kinds of answer. Each joins its reading, its models, its result table and its report."""

import functools
import pkgutil
from typing import Unpack

from jaxcrowd.errors import InputError
from jaxcrowd.io.formats.sources import Source
from jaxcrowd.io.jobs import Job
from jaxcrowd.io.notices import listing
from jaxcrowd.io.reading import ReadOptions, read
from jaxcrowd.kinds.base import Kind
from jaxcrowd.registry import KINDS


@functools.cache
def kind_named(name: str) -> Kind:
    if name not in KINDS:
        raise InputError(f"--kind is one of {listing(KINDS)}, not {name!r}")
    return pkgutil.resolve_name(KINDS[name])()


def kind_of(options: ReadOptions) -> Kind:
    """The kind that the options `kind` and `multilabel` ask for."""
    name = options.get("kind")
    if options.get("multilabel"):
        if name not in (None, "tags"):
            raise InputError(f"--multilabel means --kind tags, not --kind {name}; leave one out")
        name = "tags"
    return kind_named("choice" if name is None else name)


def read_job(source: Source, **options: Unpack[ReadOptions]) -> Job[Kind]:
    """Reads a path, a frame or a matrix, or a list of paths or frames."""
    return read(source, kind_of(options), options)
