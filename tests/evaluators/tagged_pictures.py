"""Small pictures that a viewer shows upright, and that are stored in any of the eight orientations."""

import numpy as np
from PIL import Image

from diva_evaluators.page_xml import MAIN_TEXT_REGION, Page, Region, as_points, write_page

TAG = 0x0112
SUFFIXES = ("jpg", "png", "tif", "webp")
# What stores a picture so that this orientation shows it again. It is taken from the Exif standard's figure.
_STORED = {
    1: lambda pixels: pixels,
    2: np.fliplr,
    3: lambda pixels: np.rot90(pixels, 2),
    4: np.flipud,
    5: lambda pixels: pixels.swapaxes(0, 1),
    6: np.rot90,
    7: lambda pixels: np.rot90(pixels, 2).swapaxes(0, 1),
    8: lambda pixels: np.rot90(pixels, -1),
}
# White, 64 wide and 48 high, with a stroke near the top left corner.
PAGE = np.full((48, 64), 255, np.uint8)
PAGE[8:16, 8:24] = 0
INK = PAGE == 0


def stored(pixels, tag):
    return np.ascontiguousarray(_STORED[tag](pixels))


def save(path, tag=1, pixels=PAGE, **options):
    (exif := Image.Exif())[TAG] = tag
    path.parent.mkdir(parents=True, exist_ok=True)
    options |= {".jpg": {"quality": 95}, ".webp": {"lossless": True}}.get(path.suffix, {})
    Image.fromarray(stored(pixels, tag)).save(path, **options, **{"exif": exif} if tag > 1 else {})
    return path


def save_pages(path, *others):
    Image.fromarray(PAGE).save(path, save_all=True, append_images=[Image.fromarray(one) for one in others])
    return path


def write_truth(path, tag=1):
    """A region around the stroke, drawn on the pixels that are stored with this orientation."""
    rows, columns = np.nonzero(ink := stored(INK, tag))
    left, top, right, bottom = columns.min() - 3, rows.min() - 3, columns.max() + 4, rows.max() + 4
    outline = as_points([(left, top), (right, top), (right, bottom), (left, bottom)])
    path.parent.mkdir(parents=True, exist_ok=True)
    write_page(Page("p1.jpg", *ink.shape[::-1], (Region(MAIN_TEXT_REGION, outline),)), path)
    return path


def labels(blue):
    return np.dstack([np.zeros_like(blue), np.zeros_like(blue), blue]).astype(np.uint8)
