"""Reads images strip by strip, since a decoded page is some hundred megabytes."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pyvips
from numpy.typing import NDArray

from diva_evaluators.errors import BadFile

Pixels = NDArray[np.uint8]

# This is five times the size of a DIVA-HisDB page.
MAX_PIXELS = 160_000_000
MAX_SIDE = 65_535
_PNG_SIGNATURE = b"\x89PNG\r\n\x1a\n"
# In Exif, the orientations from this one on swap width and height.
_FIRST_TURNED_ORIENTATION = 5
# A strip of this size stays in the processor's cache.
_STRIP_PIXELS = 2**17

# libvips caches by file name, and would return the old content of a file that has changed.
pyvips.cache_set_max(0)


def open_image(path: Path) -> pyvips.Image:
    """A scan in any usual format, as 8-bit RGB. It is decoded when used, once, from top to bottom."""
    _head(path)
    with decoding(path):
        source = pyvips.Source.new_from_file(str(path))
        image = _within_limits(path, pyvips.Image.new_from_source(source, "", access="sequential", fail_on="error"))
        image = image.colourspace("srgb")
        return image.flatten(background=255) if image.hasalpha() else image


def sizes_of(path: Path) -> list[tuple[int, int]]:
    """A scan's width and height as stored and, if it is tagged as turned, as shown. Empty if it cannot be read."""
    try:
        image = pyvips.Image.new_from_source(pyvips.Source.new_from_file(str(path)), "", access="sequential")
    except pyvips.Error:
        return []
    is_turned = image.get_typeof("orientation") and image.get("orientation") >= _FIRST_TURNED_ORIENTATION
    return [(image.width, image.height), *[(image.height, image.width)] * bool(is_turned)]


def open_labels(path: Path) -> pyvips.Image:
    """A PNG whose values are labels, so nothing is converted. Its bands are grey, RGB or RGBA."""
    if (head := _head(path)) != _PNG_SIGNATURE:
        found = "a JPEG file, whose compression alters labels" if head.startswith(b"\xff\xd8") else "not a PNG file"
        raise BadFile(path, f"It is {found if head else 'empty'}. Save the labels as an 8-bit RGB PNG.")
    with decoding(path):
        image = _within_limits(path, pyvips.Image.pngload(str(path), access="sequential", fail_on="error"))
    if image.format != "uchar" or image.bands == 2:
        kind = "16 bits per sample" if image.format != "uchar" else "greyscale with transparency"
        raise BadFile(path, f"It has {kind}, which would alter the labels. Save it as an 8-bit RGB PNG.")
    return image


def strips(image: pyvips.Image, path: Path) -> Iterator[tuple[slice, Pixels]]:
    """Each strip's rows, and its pixels by row, column and band."""
    width, height, bands = image.width, image.height, image.bands
    step = _STRIP_PIXELS // width
    region = pyvips.Region.new(image)
    with decoding(path):
        for top in range(0, height, step):
            rows = min(step, height - top)
            pixels = np.frombuffer(region.fetch(0, top, width, rows), np.uint8)
            yield slice(top, top + rows), pixels.reshape(rows, width, bands)


@contextmanager
def decoding(path: Path) -> Iterator[None]:
    """Blames the file for what libvips cannot do."""
    try:
        yield
    except pyvips.Error:
        # libvips keeps one error text for all threads, so its words may be about another file.
        raise BadFile(path, "It cannot be decoded: it is cut short, damaged or not an image.") from None


def _head(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(len(_PNG_SIGNATURE))
    except OSError as error:
        raise BadFile(path, f"It cannot be read: {error.strerror}.") from None


def _within_limits(path: Path, image: pyvips.Image) -> pyvips.Image:
    if image.width * image.height > MAX_PIXELS or max(image.width, image.height) > MAX_SIDE:
        limits = f"{MAX_PIXELS:,} pixels, and {MAX_SIDE:,} on a side"
        raise BadFile(path, f"It is too large, at {image.width}×{image.height}. The limit is {limits}.")
    return image
