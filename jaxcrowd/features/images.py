"""A folder of images as features: which file shows which item, and its pixels."""

import glob
import math
import os
import tempfile
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import polars as pl
from PIL import Image, ImageOps

from jaxcrowd.errors import InputError
from jaxcrowd.io import names
from jaxcrowd.io.notices import listing

SUFFIXES = (".jpg", ".jpeg", ".png", ".bmp", ".gif", ".tif", ".tiff", ".webp")
_MEMORY_BYTES = 2 << 30
# How an item's id may name its file, given the file's path within the folder.
NAMINGS: dict[str, Callable[[Path], str]] = {
    "path": lambda path: path.as_posix(),
    "name": lambda path: path.name,
    "stem": lambda path: path.stem,
    "path without extension": lambda path: path.with_suffix("").as_posix(),
    "number": lambda path: (path.stem.lstrip("0") or "0") if path.stem.isdigit() else path.stem,
}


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


def is_folder(source: object) -> bool:
    return isinstance(source, str | os.PathLike) and os.path.isdir(os.path.expanduser(source))


def list_images(folder: str | os.PathLike[str]) -> list[Path]:
    """The images in and under `folder`, sorted; hidden files are not images."""
    found = (Path(folder, name) for name in glob.iglob("**", root_dir=folder, recursive=True))
    return sorted(path for path in found if path.suffix.lower() in SUFFIXES and not path.is_dir())


def read_images(paths: Sequence[Path], size: int) -> np.ndarray:
    """`[N, size, size, 3]` uint8."""
    images = allocate((len(paths), size, size, 3))

    def read(index: int) -> None:
        try:
            with Image.open(paths[index]) as image:
                images[index] = resize(ImageOps.exif_transpose(image), size)
        except (OSError, ValueError, Image.DecompressionBombError) as error:
            raise InputError(f"{paths[index]} is not a readable image ({error})") from error

    with ThreadPoolExecutor() as pool:
        list(pool.map(read, range(len(paths))))
    return images


def resize(image: Image.Image, size: int) -> np.ndarray:
    """`[size, size, 3]` uint8."""
    if image.mode.startswith("I;16"):
        # Pillow would clip 16-bit values at 255, not scale them.
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    if image.mode in ("I", "F"):
        raise ValueError("32-bit pixels have no fixed range; save it with 8 or 16 bits")
    return np.asarray(image.convert("RGB").resize((size, size), Image.Resampling.BILINEAR))


def allocate(shape: tuple[int, ...]) -> np.ndarray:
    """An empty uint8 array; a large one is backed by a temporary file."""
    if math.prod(shape) <= _MEMORY_BYTES:
        return np.empty(shape, np.uint8)
    with tempfile.TemporaryFile() as file:
        return np.memmap(file, np.uint8, "w+", shape=shape)
