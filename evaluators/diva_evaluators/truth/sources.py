"""Reads what the ground-truth tools start from."""

from pathlib import Path

import cv2
import numpy as np

from diva_evaluators import orientation, polygon_fill
from diva_evaluators.errors import BadFile
from diva_evaluators.images import open_image, strips
from diva_evaluators.page_xml import Page, read_single_page
from diva_evaluators.tiff_pages import has_several_pages
from diva_evaluators.truth.ink import Mask, binarize

# Filling a polygon takes memory for each crossing of its outline with a row of pixels.
MAX_CROSSINGS = 10_000_000
# With so many times the ink in them, outlines were evidently drawn on the other view.
_CLEARLY_MORE = 1.3
_USE_STORED = "use --orientation stored here, and `orientation: stored` in the dataset's manifest."


def read_page_and_ink(truth: Path, image: Path) -> tuple[Page, Mask, list[str]]:
    """Also returns warnings."""
    page, scan = read_single_page(truth), open_image(image)
    if has_several_pages(image):
        raise BadFile(image, f"It is a TIFF of several pages. Save the page of {truth.name} as a file of its own.")
    if page.width and page.height and (scan.width, scan.height) != (page.width, page.height):
        sizes = f"{scan.width}×{scan.height} pixels, but {truth.name} is for a page of {page.width}×{page.height}"
        is_crosswise = (scan.height, scan.width) == (page.width, page.height)
        raise BadFile(image, f"It has the wrong size: {sizes}.{_sideways_hint(image) if is_crosswise else ''}")
    polygons = [region.polygon for region in page.walk()] + [line.polygon for line in page.lines]
    if sum(polygon_fill.crossing_count(polygon, scan.height) for polygon in polygons) > MAX_CROSSINGS:
        raise BadFile(truth, f"Its outlines cross the page's rows more than the limit of {MAX_CROSSINGS:,} times.")
    grey = np.empty((scan.height, scan.width), np.uint8)
    for rows, strip in strips(scan, image):
        grey[rows] = cv2.cvtColor(strip, cv2.COLOR_RGB2GRAY)
    ink = binarize(grey)
    return page, ink, _orientation_warnings(page, ink, image)


def _sideways_hint(image: Path) -> str:
    if (tag := orientation.orientation_of(image)) < orientation.FIRST_SIDEWAYS:
        return ""
    if orientation.is_as_stored():
        return f" It fits as a viewer shows it, by its EXIF orientation ({tag}), so leave out --orientation stored."
    return f" Its EXIF orientation ({tag}) turns it, and the outlines were drawn on its stored pixels. So {_USE_STORED}"


def _orientation_warnings(page: Page, ink: Mask, image: Path) -> list[str]:
    """A half turn or a mirror keeps the size, so only the ink can tell on which view the outlines were drawn."""
    if orientation.is_as_stored() or (tag := orientation.orientation_of(image)) == orientation.UPRIGHT:
        return []
    stored = orientation.upright(ink, orientation.inverse(tag))
    if stored.shape != ink.shape and page.width and page.height:
        return []
    said = f"{image.name} has an EXIF orientation ({tag}), and is read as a viewer shows it."
    as_stored, as_shown = _ink_inside(page, stored), _ink_inside(page, ink)
    if as_shown > _CLEARLY_MORE * as_stored:
        return []
    if as_stored > _CLEARLY_MORE * as_shown:
        return [f"{said} But the outlines hold far more ink on its stored pixels. If they were drawn so, {_USE_STORED}"]
    return [f"{said} If the outlines were drawn on its stored pixels, {_USE_STORED}"]


def _ink_inside(page: Page, ink: Mask) -> int:
    masks = (polygon_fill.mask(part.polygon, ink.shape[1], ink.shape[0]) for part in page.lines or page.regions)
    return sum(int(np.count_nonzero(mask & ink[box])) for box, mask in masks)
