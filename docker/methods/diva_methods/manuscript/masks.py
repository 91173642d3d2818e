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


def pieces(mask: Raster, *, longer_than: float = 0) -> Iterator[tuple[Box, Raster]]:
    """The box of each connected piece, and the piece within it."""
    marks = mask.astype(np.uint8)
    _, numbers = cv2.connectedComponents(marks)
    # Outlines give the boxes several times sooner than OpenCV's statistics of components do.
    outlines, hierarchy = cv2.findContours(marks, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    for index, outline in enumerate(outlines):
        x, y, width, height = cv2.boundingRect(outline)
        if hierarchy[0, index, 3] < 0 and max(width, height) > longer_than:
            box = np.s_[y : y + height, x : x + width]
            yield box, numbers[box] == numbers[tuple(outline[0, 0, ::-1])]


def pieces_with(mask: Raster, seeds: Raster, *, at_least: int = 1, share: float = 0) -> Raster:
    """The connected pieces that hold that many pixels of `seeds`, and more than that share of their own."""
    count, numbers = cv2.connectedComponents(mask.astype(np.uint8))
    places = np.flatnonzero(mask)
    piece_of_place = numbers.take(places).astype(np.intp)
    seeded, sizes = (np.bincount(piece_of_place, weights, count) for weights in (seeds.take(places), None))
    kept = np.zeros(mask.shape, bool)
    kept.put(places, ((seeded >= at_least) & (seeded > share * sizes))[piece_of_place])
    return kept
