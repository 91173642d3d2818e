"""Separates ink from parchment."""

from dataclasses import dataclass

import cv2
import numpy as np

from diva_methods.manuscript.images import Raster
from diva_methods.manuscript.masks import pieces_with, widen

# Every page is analysed with its longer side at this length, so that sizes in pixels suit any resolution.
WORKING_SIZE = 2400
DEFAULT_WINDOW = 51
_FAINTEST_INK = 0.16
_SURELY_RED = 0.48
_SPECK_AREA = 8


@dataclass(frozen=True)
class Ink:
    """Maps of a page at working size."""

    mask: Raster
    red: Raster
    # Half the width of the stroke that a pixel belongs to, and 0 on parchment.
    thickness: Raster
    # The share of the parchment's light that a pixel lacks.
    darkness: Raster
    # How much less of the red light it lacks.
    redness: Raster
    # The scan itself, in blue, green and red.
    page: Raster


def to_working_size(image: Raster) -> Raster:
    height, width = image.shape[:2]
    scale = WORKING_SIZE / max(height, width)
    size = (max(1, round(width * scale)), max(1, round(height * scale)))
    return cv2.resize(image, size, interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC)


def find_ink(scan: Raster, window: int = DEFAULT_WINDOW) -> Ink:
    """Ink is what is darker than the parchment around it. `window` must be wider than any stroke."""
    page = to_working_size(scan)
    green, red = (np.maximum(cv2.GaussianBlur(page[..., channel], (0, 0), 0.7), 1) for channel in (1, 2))
    bare_green, bare_red = _parchment(green, window), _parchment(red, window)
    # Red ink is as dark as brown ink in the green channel, and nearly as light as parchment in the red one.
    darkness = 1 - green / bare_green
    redness = red / bare_red - green / bare_green
    darkness[~_leaf(green, bare_green)] = 0
    dark = darkness > _threshold(darkness)
    mask = pieces_with(dark, dark, at_least=_SPECK_AREA)
    # A stroke ends where it is half as dark as at its middle, however pale its ink is.
    strokes = mask & (darkness > 0.5 * cv2.dilate(darkness, np.ones((7, 7), np.uint8)))
    depth = cv2.distanceTransform(strokes.astype(np.uint8), cv2.DIST_L2, 5)
    thickness = cv2.dilate(depth, np.ones((3, 3), np.uint8)) * strokes
    return Ink(mask, _red(mask, darkness, redness), thickness, darkness, redness, page)


def thickness_percentile(thickness: Raster, percent: int) -> float:
    strokes = thickness[thickness > 0]
    return float(np.percentile(strokes, percent)) if strokes.size else 0


def _parchment(channel: Raster, window: int) -> Raster:
    """The page with its writing wiped off."""
    return cv2.morphologyEx(channel, cv2.MORPH_CLOSE, np.ones((window, window), np.uint8)).astype(np.float32)


def _leaf(page: Raster, parchment: Raster) -> Raster:
    """Leaves out the dark cloth that a book is photographed on, the leaf's edges, and its holes."""
    limit = 0.45 * np.percentile(parchment[::8, ::8], 90)
    dark = parchment <= limit
    border = np.ones_like(dark)
    border[1:-1, 1:-1] = False
    # A scanner's black frame may be as narrow as a stroke, but runs along the border as no letter does.
    frame = pieces_with(page <= limit, border, at_least=WORKING_SIZE // 8)
    # The edges are soiled, whereas a scribe writes right up to a hole.
    return ~(widen(pieces_with(dark, border), 61) | widen(dark, 31) | widen(frame, 9))


def _red(mask: Raster, darkness: Raster, redness: Raster) -> Raster:
    """Brown ink has reddish spots, and red shows through from the leaf's back, but neither is strong and sharp."""
    reddish = mask & (redness > 0.07 + 0.3 * darkness)
    edges = cv2.morphologyEx(redness, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
    surely = cv2.dilate(redness, np.ones((3, 3), np.uint8)) + edges > _SURELY_RED
    red = pieces_with(reddish, surely, at_least=3 * _SPECK_AREA)
    # The hairlines and faded letters of a rubric are vouched for by their neighbours.
    red |= pieces_with(reddish, widen(red, 41, 15) & (redness > 0.7 * darkness), at_least=_SPECK_AREA)
    reds, marks = (cv2.boxFilter(part.astype(np.uint8), -1, (7, 7), normalize=False) for part in (red, mask))
    return np.asarray(mask & (reds > marks // 2))


def _threshold(darkness: Raster) -> float:
    levels = np.clip(darkness[::2, ::2] * 255, 0, 255).astype(np.uint8)
    otsu, _ = cv2.threshold(levels, 0, 255, cv2.THRESH_OTSU)
    return max(otsu / 255, _FAINTEST_INK)
