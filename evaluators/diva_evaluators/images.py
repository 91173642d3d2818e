"""Reads pictures as a viewer shows them, and strip by strip, since a decoded page is some hundred megabytes."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pyvips
from numpy.typing import NDArray

from diva_evaluators import orientation, picture_structure
from diva_evaluators.errors import BadFile
from diva_evaluators.picture_formats import HEAD_BYTES, LOADERS, PILLOW_NAMES, described, format_by_signature
from diva_evaluators.tiff_pages import has_several_pages

# Labels are scored without Pillow, which is slow to import.
if TYPE_CHECKING:
    from PIL import Image

Pixels = NDArray[np.uint8]

# This is five times the size of a DIVA-HisDB page.
MAX_PIXELS = 160_000_000
MAX_SIDE = 65_535
_TIFF_COMPRESSION = 259
# None, three kinds of fax, LZW, JPEG, two of Deflate and PackBits.
_USUAL_COMPRESSIONS = {1, 2, 3, 4, 5, 7, 8, 32946, 32773}
# A strip of this size stays in the processor's cache.
_STRIP_PIXELS = 2**17

# libvips caches by file name, and would return the old content of a file that has changed.
pyvips.cache_set_max(0)


def open_image(path: Path) -> pyvips.Image:
    """A scan's first page as 8-bit RGB. It may be decoded only when used, once, from top to bottom."""
    file_format = _scan_format(path)
    with decoding(path):
        image = open_stored(path, file_format).colourspace("srgb")
        return _shown(image.flatten(background=255) if image.hasalpha() else image, path)


def open_stored(path: Path, file_format: str, max_pixels: int = MAX_PIXELS) -> pyvips.Image:
    """The first page in 8 bits, not turned. Call it within `decoding`."""
    from diva_evaluators import depths

    check_size = partial(_check_size, path, max_pixels)
    if depths.bits(path, file_format) > 8:
        return depths.in_8_bits(path, file_format, check_size)
    if file_format in LOADERS and not _rare_compression(path):
        image = getattr(pyvips.Image, LOADERS[file_format])(str(path), access="sequential", fail_on="error")
        check_size(image.width, image.height)
        return image
    # Pillow reads the other formats, and the TIFFs that libvips does not.
    with _opened(path, file_format, max_pixels) as opened:
        # Pillow turns a TIFF as it decodes it.
        tag = orientation.orientation_of(path) if file_format == "tif" else orientation.UPRIGHT
        pixels = np.asarray(on_white(opened).convert("L" if opened.mode in ("1", "L") else "RGB"))
    return _from_pixels(orientation.upright(pixels, orientation.inverse(tag)))


def read_grey(path: Path, max_pixels: int = MAX_PIXELS) -> Pixels:
    """A scan's first page, by row and column. For a bilevel page, this is several times faster than `open_image`."""
    from PIL import Image

    from diva_evaluators import depths

    file_format = _scan_format(path)
    with decoding(path):
        if depths.bits(path, file_format) > 8:
            deep = open_stored(path, file_format, max_pixels).colourspace("srgb")
            grey = Image.fromarray((deep.flatten(background=255) if deep.hasalpha() else deep).numpy()).convert("L")
            # A TIFF is always turned: stored datasets were scored through Pillow, which does so.
            is_turned = file_format == "tif" or not orientation.is_as_stored()
        else:
            with _opened(path, file_format, max_pixels) as opened:
                grey = on_white(opened).convert("L")
            is_turned = file_format != "tif" and not orientation.is_as_stored()
    return orientation.upright(np.asarray(grey), orientation.orientation_of(path) if is_turned else orientation.UPRIGHT)


def sizes_of(path: Path) -> list[tuple[int, int]]:
    """The width and height that `open_image` would give, from the header. Empty if that cannot be read.

    Where tags are ignored, the truth may still be for the page as it is shown, so that size follows.
    """
    try:
        file_format = _scan_format(path)
        with decoding(path):
            if file_format in LOADERS and not _rare_compression(path):
                image = getattr(pyvips.Image, LOADERS[file_format])(str(path), access="sequential")
                size = image.width, image.height
            else:
                with _opened(path, file_format, MAX_PIXELS) as opened:
                    # Pillow gives a TIFF's size as it is shown.
                    is_sideways = orientation.orientation_of(path) >= orientation.FIRST_SIDEWAYS
                    size = opened.size[::-1] if is_sideways else opened.size
    except BadFile:
        return []
    if orientation.orientation_of(path) < orientation.FIRST_SIDEWAYS:
        return [size]
    return [size, size[::-1]] if orientation.is_as_stored() else [size[::-1]]


def page_warnings(path: Path) -> list[str]:
    if has_several_pages(path):
        return [f"{path.name} is a TIFF of several pages, and only the first is used. Save each as a file of its own."]
    return []


def open_labels(path: Path) -> pyvips.Image:
    """A PNG whose values are labels, so nothing is converted. Its bands are grey, RGB or RGBA."""
    if (file_format := format_by_signature(head := _head(path))) != "png":
        found = f"{described(file_format)}, not a PNG file" if file_format else "not a PNG file" if head else "empty"
        found = "a JPEG file, whose compression alters labels" if file_format == "jpg" else found
        raise BadFile(path, f"It is {found}. Save the labels as an 8-bit RGB PNG.")
    with decoding(path):
        image = pyvips.Image.pngload(str(path), access="sequential", fail_on="error")
        _check_size(path, MAX_PIXELS, image.width, image.height)
        if image.format != "uchar" or image.bands == 2:
            kind = "16 bits per sample" if image.format != "uchar" else "greyscale with transparency"
            raise BadFile(path, f"It has {kind}, which would alter the labels. Save it as an 8-bit RGB PNG.")
        return image if orientation.tag_of(image) == orientation.UPRIGHT else _shown(image, path)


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
    """Blames the file for what libvips and Pillow cannot do."""
    try:
        yield
    except (pyvips.Error, OSError, EOFError, ValueError, SyntaxError):
        # libvips keeps one error text for all threads, so its words may be about another file.
        cause = "it is cut short or damaged."
        if compression := _rare_compression(path):
            cause = f"its TIFF compression ({compression}) is not supported. Save it as PNG, or as TIFF with LZW."
        raise BadFile(path, f"It cannot be decoded: {cause}") from None


def _shown(image: pyvips.Image, path: Path) -> pyvips.Image:
    tag = orientation.UPRIGHT if orientation.is_as_stored() else orientation.orientation_of(path)
    return orientation.turned(image, tag)


def _scan_format(path: Path) -> str:
    if (file_format := format_by_signature(head := _head(path))) in PILLOW_NAMES:
        return file_format
    found = f"{described(file_format)}, which" if file_format else "not an image, or in a format that"
    found = f"{found} cannot be read as a page" if head else "empty"
    raise BadFile(path, f"It is {found}. Give a JPEG, PNG, TIFF, JPEG 2000, BMP, GIF, WebP or PNM file.")


def _rare_compression(path: Path) -> int | None:
    try:
        tags = picture_structure.tiff_tags(path) if format_by_signature(_head(path)) == "tif" else {}
    except EOFError:
        return None
    return next((one for one in tags.get(_TIFF_COMPRESSION, ()) if one not in _USUAL_COMPRESSIONS), None)


@contextmanager
def _opened(path: Path, file_format: str, max_pixels: int) -> Iterator["Image.Image"]:
    from PIL import Image

    try:
        # Given a path, Pillow would map an uncompressed TIFF into memory, by another way than it decodes the rest.
        with path.open("rb") as file, Image.open(file, formats=[PILLOW_NAMES[file_format]]) as image:
            _check_size(path, max_pixels, *image.size)
            yield image
    except Image.DecompressionBombError:
        raise BadFile(path, f"It is too large. The limit is {max_pixels:,} pixels.") from None


def on_white(image: "Image.Image") -> "Image.Image":
    from PIL import Image

    if not image.has_transparency_data:
        return image
    colours = image.convert("RGBA")
    return Image.alpha_composite(Image.new("RGBA", colours.size, "white"), colours)


def _from_pixels(pixels: Pixels) -> pyvips.Image:
    return pyvips.Image.new_from_array(pixels, interpretation="srgb" if pixels.ndim > 2 else "b-w")


def _head(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(HEAD_BYTES)
    except OSError as error:
        raise BadFile(path, f"It cannot be read: {error.strerror}.") from None


def _check_size(path: Path, max_pixels: int, width: int, height: int) -> None:
    if width * height > max_pixels or max(width, height) > MAX_SIDE:
        limits = f"{max_pixels:,} pixels, and {MAX_SIDE:,} on a side"
        raise BadFile(path, f"It is too large, at {width}×{height}. The limit is {limits}.")
