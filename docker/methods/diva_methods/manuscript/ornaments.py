"""Finds initials and pictures, which are too large to belong to any line."""

from collections.abc import Iterator

import cv2
import numpy as np

from diva_methods.manuscript.images import Raster
from diva_methods.manuscript.ink import WORKING_SIZE, Ink, thickness_percentile

_LEAST_INITIAL = WORKING_SIZE // 32
_LEAST_PICTURE, _LARGEST_PICTURE = WORKING_SIZE // 10, WORKING_SIZE // 2


def find_ornaments(ink: Ink) -> Raster:
    """Marks the area that they cover."""
    ornaments = np.zeros(ink.mask.shape, bool)
    for box, piece in _tall_pieces(ink.red):
        ornaments[box] |= _hull(piece)
    usual_thickness = thickness_percentile(ink.thickness, 50)
    for box, piece in _tall_pieces(ink.mask):
        hull = _hull(piece)
        is_large = min(piece.shape) > _LEAST_PICTURE and max(piece.shape) < _LARGEST_PICTURE
        is_bold = thickness_percentile(ink.thickness[box][piece], 75) > 1.8 * usual_thickness
        is_blot = piece.sum() > 0.8 * hull.sum()
        # Letters that touch across lines, and frames around text, share their hull with much other ink.
        stands_alone = piece.sum() > max(0.6 * ink.mask[box][hull].sum(), 0.15 * hull.sum())
        if stands_alone and (is_large or (is_bold and not is_blot)):
            ornaments[box] |= hull
    return ornaments


def _tall_pieces(mask: Raster) -> Iterator[tuple[tuple[slice, slice], Raster]]:
    """The box of each connected piece that is as tall as an initial, and the piece within it."""
    _, pieces, stats, _ = cv2.connectedComponentsWithStats(mask.astype(np.uint8))
    for number, (x, y, width, height, _) in enumerate(stats[1:].tolist(), start=1):
        if height > _LEAST_INITIAL and height / 2 < width < height * 2:
            box = (slice(y, y + height), slice(x, x + width))
            yield box, pieces[box] == number


def _hull(piece: Raster) -> Raster:
    outline = cv2.convexHull(cv2.findNonZero(piece.astype(np.uint8)))
    return cv2.fillPoly(np.zeros(piece.shape, np.uint8), [outline], (1,)) > 0
