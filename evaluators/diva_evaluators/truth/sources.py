"""Reads what the ground-truth tools start from."""

import warnings
from pathlib import Path

import numpy as np
from PIL import Image

from diva_evaluators.errors import BadFile
from diva_evaluators.page_xml import Page, Points, read_page
from diva_evaluators.truth.ink import Mask, binarize


def read_single_page(path: Path) -> Page:
    page = read_page(path)
    if page.further_pages:
        raise BadFile(path, f"It holds {page.further_pages + 1} <Page> elements. Write one file for each page.")
    return page


def read_page_and_ink(truth: Path, image: Path) -> tuple[Page, Mask]:
    page = read_single_page(truth)
    try:
        with (
            warnings.catch_warnings(action="error", category=Image.DecompressionBombWarning),
            Image.open(image) as scan,
        ):
            if page.width and page.height and scan.size != (page.width, page.height):
                sizes = (
                    f"{scan.width}×{scan.height} pixels, but {truth.name} is for a page of {page.width}×{page.height}"
                )
                raise BadFile(image, f"It has the wrong size: {sizes}.")
            grey = np.asarray(scan.convert("L"))
    except (OSError, Image.DecompressionBombError, Image.DecompressionBombWarning) as error:
        raise BadFile(image, f"It cannot be read as an image: {error}") from None
    return page, binarize(grey)


def inside(polygon: Points, shape: tuple[int, ...]) -> tuple[tuple[slice, slice], Mask]:
    """The polygon's box on the page, and which of its pixels the polygon holds by the rule of the line measure."""
    if len(polygon) < 3:
        return (slice(0, 0), slice(0, 0)), np.zeros((0, 0), dtype=bool)
    (left, top), (right, bottom) = np.clip([polygon.min(axis=0), polygon.max(axis=0)], 0, (shape[1], shape[0]))
    flips = np.zeros((bottom - top, right - left + 1), np.uint8)
    for ends in zip(polygon.tolist(), np.roll(polygon, -1, axis=0).tolist(), strict=True):
        (xa, ya), (xb, yb) = sorted(ends, key=lambda end: end[1])
        y = np.arange(max(ya, top), min(yb, bottom))
        x = xa + np.ceil((y - ya) / (yb - ya) * (xb - xa)).astype(np.int64)
        flips[y - top, x.clip(left, right) - left] ^= 1
    return (slice(top, bottom), slice(left, right)), np.bitwise_xor.accumulate(flips, axis=1)[:, :-1].astype(bool)
