"""A folder of images as features: which file shows which item."""

import os
from collections.abc import Callable
from pathlib import Path

import numpy as np
import polars as pl

from jaxcrowd.errors import InputError
from jaxcrowd.features.images import SUFFIXES, list_images
from jaxcrowd.io import names
from jaxcrowd.io.notices import listing

# How an item's id may name its file, given the file's path within the folder.
NAMINGS: dict[str, Callable[[Path], str]] = {
    "path": lambda path: path.as_posix(),
    "name": lambda path: path.name,
    "stem": lambda path: path.stem,
    "path without extension": lambda path: path.with_suffix("").as_posix(),
    "number": lambda path: (path.stem.lstrip("0") or "0") if path.stem.isdigit() else path.stem,
}


def is_folder(source: object) -> bool:
    return isinstance(source, str | os.PathLike) and os.path.isdir(os.path.expanduser(source))


class ImageFolder:
    """The images in and under a folder."""

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self._root = Path(folder).expanduser()
        self.paths = list_images(self._root)
        if not self.paths:
            raise InputError(f"there are no images ({', '.join(SUFFIXES)}) in {folder}")

    def ids(self, naming: str) -> pl.Series | None:
        """Each image's id under a naming; None if two images would share one."""
        ids = pl.Series([NAMINGS[naming](path.relative_to(self._root)) for path in self.paths])
        return ids if ids.is_unique().all() else None

    def find(self, items: pl.Series) -> tuple[np.ndarray, str]:
        """Each item's position among `paths` or -1, and the naming that finds the most.

        An id that is an address or a longer path is matched by its last part.
        """
        text = names.as_text(items)
        last = text.str.replace(r"\?.*$", "").str.replace(r"^.*[/\\]", "")
        spellings = [text, last] if last.is_unique().all() else [text]
        known = {naming: ids for naming in NAMINGS if (ids := self.ids(naming)) is not None}
        found = [(names.lookup(known[n], wanted), n) for wanted in spellings for n in known]
        position, naming = max(found, key=lambda match: np.count_nonzero(match[0] >= 0))
        if (position < 0).all():
            raise InputError(
                f"no image in {self._root} ({listing(known['path'], limit=3)}) is named after an "
                f"annotated item ({listing(items, limit=3)}). An item's id must be its file's "
                "path in the folder or, if no other file shares it, its name; the extension may "
                "be left out"
            )
        return position, naming
