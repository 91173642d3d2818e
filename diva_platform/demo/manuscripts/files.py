"""Saves a page and its ground truth."""

from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from diva_evaluators import page_xml
from diva_evaluators.page_xml import MAIN_TEXT_REGION, Page, Region, TextLine, as_points
from diva_platform.demo.manuscripts.layout import Kind, compose
from diva_platform.demo.manuscripts.painting import Mark, Painting, paint
from diva_platform.demo.manuscripts.styles import HEIGHT, STYLES, WIDTH

_SUFFIXES = {"image": ".jpg", "pixel_truth": ".png", "page_truth": ".xml", "region": ".xml"}
_BACKGROUND, _BOUNDARY = 1, 0x80


def write_page(folder: Path, name: str, *, seed: int, style: str = "psalter", grey: bool = False) -> dict[str, Path]:
    """Writes `folder/ROLE/name.*` for the roles image, pixel_truth, page_truth and region, and returns the paths.

    `style` is one of `STYLES`. With `grey` the image has one channel, as a scan of a microfilm would.
    """
    paths = {role: folder / role / f"{name}{suffix}" for role, suffix in _SUFFIXES.items()}
    for path in paths.values():
        path.parent.mkdir(parents=True, exist_ok=True)
    random = np.random.default_rng(seed)
    painting = paint(random, STYLES[style], compose(random, STYLES[style]))
    Image.fromarray(painting.rgb).convert("L" if grey else "RGB").save(paths["image"], quality=88)
    Image.fromarray(_pixel_labels(painting)).save(paths["pixel_truth"], compress_level=3)
    main_text, *others = _regions(painting.marks)
    for role, regions in ("page_truth", (main_text, *others)), ("region", (Region(main_text.id, main_text.polygon),)):
        page = Page(paths["image"].name, WIDTH, HEIGHT, regions)
        page_xml.write_page(page, paths[role], creator="diva-platform (synthetic page)")
    return paths


def _pixel_labels(painting: Painting) -> NDArray[np.uint8]:
    classes = np.zeros((HEIGHT, WIDTH), np.uint8)
    for mark in painting.marks:
        inside = np.zeros_like(classes)
        cv2.fillPoly(inside, [mark.polygon.astype(np.int32)], (int(mark.kind),))
        classes |= inside
    labels = np.zeros((HEIGHT, WIDTH, 3), np.uint8)
    labels[(classes > 0) & ~painting.ink, 0] = _BOUNDARY
    labels[..., 2] = np.where(classes, classes, _BACKGROUND)
    return labels


def _regions(marks: list[Mark]) -> list[Region]:
    """The main text comes first. Each line of a gloss has a region of its own, as in DIVA-HisDB."""
    main_text = [mark for mark in marks if mark.kind is Kind.MAIN_TEXT]
    vertices = np.vstack([mark.polygon for mark in main_text])
    (left, top), (right, bottom) = vertices.min(axis=0), vertices.max(axis=0)
    lines = tuple(TextLine(f"textline_{n}", mark.polygon, mark.baseline) for n, mark in enumerate(main_text))
    regions = [Region(MAIN_TEXT_REGION, as_points([left, top, right, top, right, bottom, left, bottom]), lines)]
    for n, mark in enumerate(marks):
        if mark.kind is Kind.COMMENT:
            line = TextLine(f"comment_{n}", mark.polygon, mark.baseline)
            regions.append(Region(f"region_{n}", mark.polygon, (line,)))
        elif mark.kind is Kind.DECORATION:
            regions.append(Region(f"region_{n}", mark.polygon, kind="GraphicRegion"))
    return regions
