"""Reads what the ground-truth tools start from."""

from pathlib import Path

import cv2
import numpy as np

from diva_evaluators.errors import BadFile
from diva_evaluators.images import open_image, strips
from diva_evaluators.page_xml import Page, read_single_page
from diva_evaluators.polygon_fill import crossing_count
from diva_evaluators.truth.ink import Mask, binarize

# Filling a polygon takes memory for each crossing of its outline with a row of pixels.
MAX_CROSSINGS = 10_000_000


def read_page_and_ink(truth: Path, image: Path) -> tuple[Page, Mask]:
    page, scan = read_single_page(truth), open_image(image)
    if page.width and page.height and (scan.width, scan.height) != (page.width, page.height):
        sizes = f"{scan.width}×{scan.height} pixels, but {truth.name} is for a page of {page.width}×{page.height}"
        raise BadFile(image, f"It has the wrong size: {sizes}.")
    polygons = [region.polygon for region in page.walk()] + [line.polygon for line in page.lines]
    if sum(crossing_count(polygon, scan.height) for polygon in polygons) > MAX_CROSSINGS:
        raise BadFile(truth, f"Its outlines cross the page's rows more than the limit of {MAX_CROSSINGS:,} times.")
    grey = np.empty((scan.height, scan.width), np.uint8)
    for rows, strip in strips(scan, image):
        grey[rows] = cv2.cvtColor(strip, cv2.COLOR_RGB2GRAY)
    return page, binarize(grey)
