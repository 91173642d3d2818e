"""Scales pictures of more than 8 bits a sample down to 8. Pillow would clip them, or turn their white to black."""

import mmap
import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pyvips
from PIL import Image

from diva_evaluators import picture_structure
from diva_evaluators.picture_formats import PILLOW_NAMES

MILLIMETRES_IN_INCH = 25.4
# Scanners put 10 or 12 bits into 16 without saying so. Floating-point samples mostly end at 1.
_USUAL_WHITES = (1, 255, 1023, 4095, 65535, 2**32 - 1)
_TIFF_BITS, _TIFF_COLOURS, _TIFF_MAX_SAMPLE, _WHITE_IS_ZERO = 258, 262, 281, 0
_TIFF_PACKED_BITS = 12
_PNG_DEPTH_AT = 24
_JPEG_2000_HEADER, _JPEG_2000_DEPTH_AT = b"\xff\x4f\xff\x51", 42
_LARGEST = {"ushort": 2**16 - 1, "uint": 2**32 - 1}
# CMYK with alpha has five.
_MAX_BANDS = 5


def bits(path: Path, file_format: str | None) -> int:
    """How many bits a sample has, from the header. Formats that cannot have more than 8 give 8."""
    if file_format == "tif":
        return max(picture_structure.tiff_tags(path).get(_TIFF_BITS) or (1,))
    if file_format == "pnm":
        # Pillow stretches any greater maximum than 255 to 16 bits, and gives colours in 8.
        with Image.open(path, formats=["PPM"]) as image:
            return 16 if image.mode == "I" else 8
    if file_format not in ("png", "jp2"):
        return 8
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        if file_format == "png":
            return int.from_bytes(content[_PNG_DEPTH_AT : _PNG_DEPTH_AT + 1])
        if (start := content.find(_JPEG_2000_HEADER)) < 0:
            return 8
        return int.from_bytes(content[start + _JPEG_2000_DEPTH_AT : start + _JPEG_2000_DEPTH_AT + 1]) % 128 + 1


def in_8_bits(path: Path, file_format: str, check_size: Callable[[int, int], None]) -> pyvips.Image:
    """The first page, as it is stored: grey, RGB or CMYK, perhaps with alpha. Raises ValueError or pyvips.Error.

    `check_size` is given the width and height before any pixel is decoded.
    """
    tags = picture_structure.tiff_tags(path) if file_format == "tif" else {}
    depth = bits(path, file_format)
    stated = max(tags.get(_TIFF_MAX_SAMPLE) or (0,)) if depth == 16 else 2**depth - 1 if depth < 16 else 0
    is_negative = tags.get(_TIFF_COLOURS) == (_WHITE_IS_ZERO,)
    if file_format in ("jp2", "pnm") or depth == _TIFF_PACKED_BITS:
        first = image = _decoded_whole(path, file_format, check_size)
    else:
        # A file that is streamed can be read only once, and the range must be known first.
        load = pyvips.Image.tiffload if file_format == "tif" else pyvips.Image.pngload
        first, image = (load(str(path), access="sequential", fail_on="error", revalidate=True) for _ in range(2))
        check_size(image.width, image.height)
        if is_negative and image.format in _LARGEST:
            # libvips has inverted these within the whole type, of which they may use only a part.
            first, image = (_LARGEST[image.format] - one[0] for one in (first, image))
    if image.bands > _MAX_BANDS:
        raise ValueError(f"it has {image.bands} channels")
    if image.interpretation in ("lab", "labs"):
        return image.colourspace("srgb")
    space, colours = ("cmyk", 4) if image.interpretation == "cmyk" else ("srgb", 3) if image.bands > 2 else ("b-w", 1)
    # The first row is about all bands, and each further one has a band's least and greatest value.
    ranges = _finite(first).stats().numpy()[1:, :2]
    black = float(min(ranges[:colours, 0].min(), 0))
    scaled = (_finite(image)[:colours] - black) * (255 / _white(ranges[:colours, 1].max() - black, stated))
    scaled = 255 - scaled if is_negative else scaled
    # A further channel that is empty throughout is no alpha, since it would hide the page.
    if image.bands > colours and (opaque := ranges[colours, 1]) > 0:
        scaled = scaled.bandjoin(image[colours] * (255 / _white(opaque, stated)))
    return (scaled + 0.5).cast("uchar").copy(interpretation=space)


def _white(peak: float, stated: int) -> float:
    """The value that stands for white: the stated one, else the least usual one that clips nothing."""
    if stated >= max(peak, 1) and stated != _LARGEST["ushort"]:
        return stated
    usual = next((white for white in _USUAL_WHITES if white >= peak), peak)
    return float(peak if 1 < peak < usual / 16 else usual)


def _finite(image: pyvips.Image) -> pyvips.Image:
    is_float = image.format in ("float", "double")
    return (abs(image) <= sys.float_info.max).ifthenelse(image, 0) if is_float else image


def _decoded_whole(path: Path, file_format: str, check_size: Callable[[int, int], None]) -> pyvips.Image:
    """For the files that libvips cannot read. Pillow turns such a TIFF upright, and libvips finds no tag in it."""
    with path.open("rb") as file, Image.open(file, formats=[PILLOW_NAMES[file_format]]) as opened:
        check_size(*opened.size)
        image = _jpeg_2000(path) if file_format == "jp2" else pyvips.Image.new_from_array(np.asarray(opened))
        across, down = (float(one) / MILLIMETRES_IN_INCH for one in opened.info.get("dpi", (1, 1)))
    return image.copy(xres=across, yres=down) if 0 < across < 2**16 and 0 < down < 2**16 else image


def _jpeg_2000(path: Path) -> pyvips.Image:
    # OpenCV is slow to import, and only these rare files need it.
    import cv2

    if (pixels := cv2.imread(str(path), cv2.IMREAD_UNCHANGED)) is None:
        raise ValueError("it cannot be decoded")
    image = pyvips.Image.new_from_array(pixels)
    return image if image.bands < 3 else image[2].bandjoin([image[band] for band in (1, 0, 3)[: image.bands - 1]])
