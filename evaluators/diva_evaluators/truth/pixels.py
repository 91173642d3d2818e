"""Pixel labels from polygons and the page image, in DIVA-HisDB's encoding."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from diva_evaluators import polygon_fill
from diva_evaluators.page_xml import MAIN_TEXT_REGION, Page, Region, TextLine
from diva_evaluators.pictures import save_png
from diva_evaluators.truth.ink import Mask
from diva_evaluators.truth.sources import read_page_and_ink

BACKGROUND, COMMENT, DECORATION, MAIN_TEXT = 1, 2, 4, 8
BOUNDARY = 0x80

_DECORATION_KINDS = {"GraphicRegion", "ImageRegion", "LineDrawingRegion"}
_COMMENT_TYPES = {"marginalia", "footnote", "footnote-continued", "endnote"}


def make_pixels(truth: Path, image: Path, output: Path, *, region_id: str = MAIN_TEXT_REGION) -> list[str]:
    """Writes the labels as a PNG file. Returns warnings."""
    page, ink, warnings = read_page_and_ink(truth, image)
    save_png(pixel_labels(page, ink, region_id), output)
    warnings += [
        f"There is no outline for {part.label}, so it labels no pixel."
        for part, _ in _classes(page, region_id)
        if len(part.polygon) < 3
    ]
    if not page.regions_named(region_id):
        warnings.append(
            f"No region has the id {region_id!r}, so all text is main text, but for marginalia and notes by their type."
        )
    return warnings


def pixel_labels(page: Page, ink: Mask, region_id: str = MAIN_TEXT_REGION) -> NDArray[np.uint8]:
    """Red, green and blue. Blue holds the classes, and red flags the pixels of a polygon that are not ink."""
    classes = np.zeros(ink.shape, np.uint8)
    for part, label in _classes(page, region_id):
        box, mask = polygon_fill.mask(part.polygon, ink.shape[1], ink.shape[0])
        classes[box] |= mask * np.uint8(label)
    labels = np.zeros((*ink.shape, 3), np.uint8)
    labels[..., 0] = ((classes > 0) & ~ink) * np.uint8(BOUNDARY)
    labels[..., 2] = np.maximum(classes, BACKGROUND)
    return labels


def _classes(page: Page, region_id: str) -> Iterator[tuple[Region | TextLine, int]]:
    main = {inner for region in page.regions_named(region_id) for inner in region.walk()}
    notes = {inner for region in page.walk() if region.type in _COMMENT_TYPES for inner in region.walk()}
    has_lines = bool(page.lines)
    for region in page.walk():
        text = MAIN_TEXT if (region in main if main else region not in notes) else COMMENT
        if region.kind in _DECORATION_KINDS or region.type == "drop-capital":
            yield region, DECORATION
        elif region.kind == "TextRegion" and not has_lines:
            yield region, text
        for line in region.own_lines:
            yield line, text
