"""Rewrites a picture as a plain one: upright, without an orientation tag, in 8-bit grey or RGB."""

import threading
from pathlib import Path
from typing import Any

import numpy as np
import pyvips
from PIL import Image

from diva_evaluators import depths
from diva_evaluators.images import on_white
from diva_evaluators.orientation import FIRST_SIDEWAYS, TAGGED_FORMATS, UPRIGHT, upright
from diva_evaluators.tiff_pages import has_several_pages
from diva_platform.files import formats
from diva_platform.manifests.compatibility import PICTURE_FORMATS

_LABEL_MODES = ("1", "L", "LA", "P", "RGB", "RGBA")
_ALTERS_LABELS = "it is not 8-bit grey or RGB, so its labels would change"
_ORIENTATION_TAG = 274
_MODES = {"b-w": "L", "srgb": "RGB", "cmyk": "CMYK"}
# Readers report 1 or 72 dpi for a file that states none. Tesseract's own estimate is better than either.
_UNSTATED_DPI, _MAX_DPI = (1, 25, 72), 65535
# A conversion holds the whole picture in memory, so only two threads may convert at once.
CONVERTING = threading.Semaphore(2)


class SeveralPages(ValueError):
    def __init__(self) -> None:
        super().__init__("it holds several pages")


def convert(path: Path, source_format: str, target: Path, orientation: int, *, labels: bool, as_stored: bool) -> None:
    """The target's suffix gives its format. A ValueError gives the cause.

    With `as_stored`, 16-bit grey is refused, and the tag is passed on where the target can hold one.
    """
    try:
        with CONVERTING:
            is_checked = source_format == "tif" and not as_stored
            if is_checked and has_several_pages(path):
                raise SeveralPages
            is_deep = depths.bits(path, source_format) > 8
            if is_deep and labels:
                raise ValueError(_ALTERS_LABELS)
            if is_deep and not as_stored:
                image, dpi = _scaled(path, source_format)
            else:
                # A camera's JPEG may hold a second picture, such as a depth map, which viewers do not show.
                is_one_page = is_checked or source_format == "jpg"
                image, dpi = _decoded(path, source_format, labels=labels, is_one_page=is_one_page)
            # Pillow turns a TIFF itself, as it decodes it.
            is_turned = source_format == "tif" and (as_stored or not is_deep)
            if as_stored and not is_turned and target.suffix[1:] in TAGGED_FORMATS:
                _save(image, target, dpi, orientation)
                return
            if orientation != UPRIGHT and not is_turned:
                image = Image.fromarray(upright(np.asarray(image), orientation))
            _save(image, target, dpi[::-1] if orientation >= FIRST_SIDEWAYS else dpi)
    except pyvips.Error:
        # libvips keeps one error text for all threads, so its words may be about another file.
        raise ValueError("it is damaged, or of a kind that cannot be decoded") from None
    except (OSError, EOFError, SyntaxError, Image.DecompressionBombError) as error:
        raise ValueError(str(error).replace(str(path), "").replace(str(target), "")) from None


def _decoded(
    path: Path, source_format: str, *, labels: bool, is_one_page: bool
) -> tuple[Image.Image, tuple[float, ...]]:
    # Given a path, Pillow would map an uncompressed TIFF into memory, by another way than it decodes the rest.
    with path.open("rb") as file, Image.open(file, formats=[PICTURE_FORMATS[source_format]]) as image:
        formats.check_pixel_count(*image.size)
        if not is_one_page and getattr(image, "is_animated", False):
            width = image.width
            image.seek(1)
            # Smaller frames are thumbnails, or the levels of a pyramid.
            if image.width > 0.6 * width:
                raise SeveralPages
            image.seek(0)
        if image.mode.startswith(("I", "F")):
            raise ValueError("it has more than 8 bits of grey")
        if labels and image.mode not in _LABEL_MODES:
            raise ValueError(_ALTERS_LABELS)
        return _grey_or_rgb(image if labels else on_white(image)), image.info.get("dpi", ())


def _scaled(path: Path, source_format: str) -> tuple[Image.Image, tuple[float, ...]]:
    scaled = depths.in_8_bits(path, source_format, formats.check_pixel_count)
    dpi = (scaled.xres * depths.MILLIMETRES_IN_INCH, scaled.yres * depths.MILLIMETRES_IN_INCH)
    scaled = scaled.flatten(background=0 if scaled.interpretation == "cmyk" else 255) if scaled.hasalpha() else scaled
    image = Image.frombytes(_MODES[scaled.interpretation], (scaled.width, scaled.height), scaled.write_to_memory())
    return _grey_or_rgb(image), dpi


def _save(image: Image.Image, target: Path, dpi: tuple[float, ...], orientation: int = UPRIGHT) -> None:
    options: dict[str, Any] = {"quality": 95, "subsampling": 0} if target.suffix == ".jpg" else {"lossless": True}
    if dpi and all(1 <= one <= _MAX_DPI and round(float(one)) not in _UNSTATED_DPI for one in dpi):
        options["dpi"] = tuple(map(float, dpi))
    if orientation != UPRIGHT:
        options["exif"] = Image.Exif()
        options["exif"][_ORIENTATION_TAG] = orientation
    # Some writers copy the source's Exif or XMP, which would turn the picture again.
    image.info = {key: value for key, value in image.info.items() if key == "icc_profile"}
    image.save(target, **options)


def _grey_or_rgb(image: Image.Image) -> Image.Image:
    """A label is a pixel's blue or grey value, so a program is not given a palette's indices in its place."""
    plain = image.convert("L" if image.mode in ("1", "L") else "RGB")
    if image.mode == "CMYK":
        plain.info.pop("icc_profile", None)
    return plain
