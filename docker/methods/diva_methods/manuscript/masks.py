"""Works on masks: a truth value for each pixel of a page."""

from collections.abc import Iterator

import cv2
import numpy as np

from diva_methods.manuscript.images import Raster

Box = tuple[slice, slice]


def widen(mask: Raster, width: int, height: int | None = None) -> Raster:
    """Turns each pixel into a box, by default a square."""
    return cv2.dilate(mask.astype(np.uint8), np.ones((height or width, width), np.uint8)) > 0


def narrow(mask: Raster, width: int, height: int | None = None) -> Raster:
    """The middles of the boxes that fit into the mask."""
    return ~widen(~mask, width, height)


def pieces_with(mask: Raster, seeds: Raster, *, at_least: int = 1) -> Raster:
    """The connected pieces that hold that many pixels of `seeds`."""
    count, numbers = cv2.connectedComponents(mask.astype(np.uint8))
    return np.asarray((np.bincount(numbers[seeds & mask], minlength=count) >= at_least).take(numbers))


def pieces(mask: Raster, *, longer_than: float = 0) -> Iterator[tuple[Box, Raster]]:
    """The box of each connected piece, and the piece within it."""
    _, numbers, stats, _ = cv2.connectedComponentsWithStats(mask.astype(np.uint8))
    for number, (x, y, width, height, _) in enumerate(stats[1:].tolist(), start=1):
        if max(width, height) > longer_than:
            box = np.s_[y : y + height, x : x + width]
            yield box, numbers[box] == number


def pieces_mostly_within(mask: Raster, area: Raster, *, share: float = 0.5) -> Raster:
    """The connected pieces of which more than that share lies in `area`."""
    count, numbers = cv2.connectedComponents(mask.astype(np.uint8))
    inside, whole = (np.bincount(numbers[part], minlength=count) for part in (mask & area, mask))
    return np.asarray((inside > share * whole).take(numbers))
