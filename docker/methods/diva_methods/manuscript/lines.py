"""Finds the main text's lines, and the ink that belongs to each."""

from dataclasses import dataclass

import cv2
import numpy as np

from diva_methods.manuscript.images import Raster
from diva_methods.manuscript.ink import Ink, broad_strokes, find_ink, fine_strokes
from diva_methods.manuscript.ornaments import find_ornaments
from diva_methods.manuscript.profiles import best_stretch
from diva_methods.manuscript.ruling import Rule, Ruling, find_ruling


@dataclass(frozen=True)
class Line:
    """All coordinates are in pixels of the page at its working size."""

    baseline: Raster
    # The coordinates of the line's ink.
    xs: Raster
    ys: Raster


def find_lines(ink: Ink, area: Raster) -> list[Line]:
    """From top to bottom. `area` marks where to look."""
    mask, thickness = ink.mask & area, ink.thickness * area
    broad, fine = broad_strokes(thickness), fine_strokes(thickness)
    ruling = find_ruling(broad)
    lines = [_line(mask, fine, broad, rule, ruling) for rule in ruling.rules]
    return [line for line in lines if line]


def find_lines_within(scan: Raster, region: Raster) -> tuple[list[Line], Raster]:
    """The lines inside an outline, and the factors that take their x and y back to the scan's pixels."""
    ink = find_ink(scan)
    scale = np.divide(scan.shape[1::-1], ink.mask.shape[::-1])
    inside = cv2.fillPoly(np.zeros(ink.mask.shape, np.uint8), [np.rint(region / scale).astype(np.int32)], (1,))
    return find_lines(ink, (inside > 0) & ~find_ornaments(ink)), scale


def _line(mask: Raster, fine: Raster, broad: Raster, rule: Rule, ruling: Ruling) -> Line | None:
    half = ruling.x_height // 2
    weight = _along(broad, rule, half).mean(axis=0)
    usual = np.percentile(cv2.blur(weight[None], (ruling.spacing * 2, 1)), 90)
    left, right = best_stretch(weight - 0.5 * _along(fine, rule, half).mean(axis=0) - 0.15 * usual)
    if right - left < ruling.x_height:
        return None
    reach = max(half, int(ruling.spacing * 0.6))
    band = _along(mask, rule, reach)
    bodies = np.zeros_like(band)
    bodies[reach - half : reach + half + 1, max(0, left - half) : right + half] = True
    rows, xs = np.nonzero(_letters(band, bodies & band, reach, ruling.x_height))
    ends = np.array([xs.min(), xs.max()])
    baseline = np.column_stack([ends, rule.y(ends) + ruling.x_height * 0.6])
    return Line(baseline, xs, np.rint(rule.y(xs)).astype(int) + rows - reach)


def _letters(band: Raster, bodies: Raster, middle: int, x_height: int) -> Raster:
    """Adds ascenders and descenders to the letters' bodies, without running on into a gloss that touches them."""
    grown = bodies.copy()
    for distance in range(1, min(middle, int(1.3 * x_height)) + 1):
        for side in (-1, 1):
            row = middle + side * distance
            grown[row] |= band[row] & (np.convolve(grown[row - side], [1, 1, 1])[1:-1] > 0)
    count, pieces = cv2.connectedComponents(band.astype(np.uint8))
    mostly_ours = np.bincount(pieces[grown], minlength=count) > 0.7 * np.bincount(pieces.ravel())
    return np.asarray(grown | mostly_ours[pieces.astype(np.intp)])


def _along(page: Raster, rule: Rule, reach: int) -> Raster:
    """The rows from `reach` above a rule to `reach` below it, straightened. Beyond the page they are blank."""
    xs = np.arange(page.shape[1])
    ys = np.rint(rule.y(xs)).astype(int) + np.arange(-reach, reach + 1)[:, None]
    inside = np.clip(ys, 0, page.shape[0] - 1)
    return np.asarray(page[inside, xs] * (ys == inside))
