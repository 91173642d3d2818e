"""A picture is what a viewer shows: its stored pixels, turned as its Exif or TIFF orientation says."""

from pathlib import Path
from typing import TypeVar

import numpy as np
import pyvips
from numpy.typing import NDArray

UPRIGHT = 1
# The orientations from this one on swap width and height.
FIRST_SIDEWAYS = 5
# Only these formats have the tag. Naming the loader keeps a stranger's file away from libvips's other readers.
_LOADERS = {b"\xff\xd8": "jpegload", b"\x89P": "pngload", b"II": "tiffload", b"MM": "tiffload", b"RI": "webpload"}
_Sample = TypeVar("_Sample", bound=np.generic)


def orientation_of(path: Path) -> int:
    """From 1 to 8, as in Exif. A file without a readable tag is upright. No pixel is decoded."""
    with path.open("rb") as file:
        if not (loader := _LOADERS.get(file.read(2))):
            return UPRIGHT
    try:
        image = getattr(pyvips.Image, loader)(str(path), access="sequential", revalidate=True)
    except pyvips.Error:
        return UPRIGHT
    tag = image.get("orientation") if image.get_typeof("orientation") else UPRIGHT
    return tag if tag in range(1, 9) else UPRIGHT


def upright(pixels: NDArray[_Sample], orientation: int) -> NDArray[_Sample]:
    """A view of the stored pixels, which are given by row and column, as a viewer shows them."""
    if orientation >= FIRST_SIDEWAYS:
        pixels = pixels.swapaxes(0, 1)
    return pixels[:: -1 if orientation in (3, 4, 7, 8) else 1, :: -1 if orientation in (2, 3, 6, 7) else 1]
