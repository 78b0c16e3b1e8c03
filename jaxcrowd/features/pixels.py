"""An image of any depth and transparency as 8-bit RGB."""

import re
import sys
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL import Image, ImageOps

GREY = 128  # Both black and white drawings show on it.
_BIT_DEPTHS = (8, 10, 12, 14, 16)
_OTHER_BYTE_ORDER = {"B": "L", "L": "B", "N": "B" if sys.byteorder == "little" else "L"}


class PixelFormat(NamedTuple):
    """How images are read: the same for all that a classifier sees.

    Attributes:
        bit_depth: How many bits of a 16-bit image hold data; None, if unknown, reads all 16.
        background: The grey level behind transparent pixels; None ignores transparency.
    """

    bit_depth: int | None = None
    background: int | None = GREY


def bit_depth_of(peak: int) -> int:
    """The least of the usual depths that holds the value."""
    return next(depth for depth in _BIT_DEPTHS if peak < 1 << depth)


def peak(path: Path) -> int:
    """The highest visible value of a 16-bit image; -1 for any other."""
    samples = _deep_samples(path)
    return -1 if samples is None else int(samples[samples[..., 3] > 0, :3].max(initial=0))


def is_transparent(path: Path) -> bool:
    with Image.open(path) as image:
        return image.has_transparency_data and np.array(image.convert("RGBA"))[..., 3].min() < 255


def read(path: Path, form: PixelFormat) -> Image.Image:
    """The image upright, in RGB."""
    if (samples := _deep_samples(path)) is not None:
        return flattened(_shallow(samples, form.bit_depth or 16), form.background)
    with Image.open(path) as image:
        # Pillow scales 2- and 4-bit greys up to 255, but not the one that is transparent.
        step = {"L;2": 85, "L;4": 17}.get(_raw_mode(image), 0)
        if step and image.info.get("transparency", 255) * step <= 255:
            image.info["transparency"] *= step
        return flattened(ImageOps.exif_transpose(image), form.background)


def flattened(image: Image.Image, background: int | None = GREY) -> Image.Image:
    """The image in RGB, laid over the background."""
    if image.mode.startswith("I;16"):  # Pillow would clip the values at 255, not scale them.
        image = _shallow(_with_alpha(np.asarray(image), image.info.get("transparency")), 16)
    if image.mode in ("I", "F"):
        raise ValueError("32-bit pixels have no fixed range; save it with 8 or 16 bits")
    if not image.has_transparency_data:
        return image.convert("RGB")
    image = image.convert("RGBA")
    if background is None:
        return image.convert("RGB")
    values = np.asarray(image)
    visible = values[values[..., 3] > 0, :3]
    if visible.size and background - 16 < visible.min() and visible.max() < background + 16:
        background = 255  # A drawing in the background's own grey would vanish.
    behind = Image.new("RGBA", image.size, (background, background, background, 255))
    return Image.alpha_composite(behind, image).convert("RGB")


def _shallow(samples: np.ndarray, bit_depth: int) -> Image.Image:
    """16-bit RGBA as 8-bit, with values beyond the depth clipped."""
    # Alpha should fill 16 bits, but some writers give it the depth of the colours.
    alpha_depth = 16 if int(samples[..., 3].max()) >> bit_depth else bit_depth
    shifts = np.array([bit_depth] * 3 + [alpha_depth], np.uint16) - 8
    return Image.fromarray(np.minimum(samples >> shifts, 255).astype(np.uint8))


def _deep_samples(path: Path) -> np.ndarray | None:
    """A 16-bit image as upright `[height, width, 4]` uint16 RGBA; None for any other."""
    with Image.open(path) as image:
        mode, key = _raw_mode(image), image.info.get("transparency")
        if image.mode.startswith("I;16"):
            return _with_alpha(np.asarray(ImageOps.exif_transpose(image)), key)
    # Pillow keeps only the high bytes of these, so it is told of another layout for the rest.
    if mode == "LA;16B":
        return _decoded(path, "RGBA").view(">u2")[..., [0, 0, 0, 1]].astype(np.uint16)
    if re.fullmatch("RGB[AX]?;16[BLN]", mode):
        high, low = _decoded(path, mode), _decoded(path, mode[:-1] + _OTHER_BYTE_ORDER[mode[-1]])
        samples = high.astype(np.uint16) << 8 | low
        return samples if mode.startswith("RGBA") else _with_alpha(samples[..., :3], key)
    return None


def _with_alpha(colours: np.ndarray, transparent: int | tuple[int, ...] | None) -> np.ndarray:
    """Grey or RGB as RGBA, in which only the colour `transparent` is."""
    samples = np.full((*colours.shape[:2], 4), 65535, np.uint16)
    samples[..., :3] = np.atleast_3d(colours)
    if transparent is not None:
        samples[(samples[..., :3] == transparent).all(axis=-1), 3] = 0
    return samples


def _raw_mode(image: Any) -> str:
    """Pillow's name for the layout of the bytes in a PNG or TIFF file that is not yet decoded."""
    if image.format not in ("PNG", "TIFF") or not image.tile:
        return ""
    arguments = image.tile[0][3]
    return arguments if isinstance(arguments, str) else arguments[0]


def _decoded(path: Path, raw_mode: str) -> np.ndarray:
    image: Any
    with Image.open(path) as image:
        for number, tile in enumerate(image.tile):
            arguments = raw_mode if isinstance(tile[3], str) else (raw_mode, *tile[3][1:])
            image.tile[number] = tile._replace(args=arguments)
        return np.asarray(ImageOps.exif_transpose(image))
