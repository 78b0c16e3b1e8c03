"""Image files as uint8 arrays."""

import glob
import math
import os
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from jaxcrowd.errors import InputError

SUFFIXES = (".jpg", ".jpeg", ".png", ".bmp", ".gif", ".tif", ".tiff", ".webp")
_MEMORY_BYTES = 2 << 30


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
