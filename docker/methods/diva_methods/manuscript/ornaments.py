"""Finds initials and pictures, which are too large to belong to any line."""

import cv2
import numpy as np

from diva_methods.manuscript.images import Raster
from diva_methods.manuscript.ink import WORKING_SIZE, Ink

_LEAST_INITIAL = WORKING_SIZE // 30
_LEAST_PICTURE = WORKING_SIZE // 16


def find_ornaments(ink: Ink) -> Raster:
    """Marks the area that they cover."""
    ornaments = np.zeros(ink.mask.shape, np.uint8)
    for outline in _outlines(ink.red):
        _, _, width, height = cv2.boundingRect(outline)
        if height > _LEAST_INITIAL and width > height / 3:
            cv2.fillPoly(ornaments, [cv2.convexHull(outline)], (1,))
    # Writing, however crowded, encloses no large square.
    enclosed = np.zeros_like(ornaments)
    cv2.drawContours(enclosed, _outlines(ink.mask), -1, (1,), cv2.FILLED)
    square = np.ones((_LEAST_PICTURE, _LEAST_PICTURE), np.uint8)
    pictures = cv2.morphologyEx(enclosed, cv2.MORPH_OPEN, square, borderValue=(0,))
    for outline in _outlines(pictures):
        area = cv2.fillPoly(np.zeros_like(ornaments), [outline], (1,))
        # A frame drawn around text encloses a square as well, but one that is mostly bare.
        if ink.mask[area > 0].mean() > 0.35:
            ornaments |= cv2.dilate(area, np.ones((15, 15), np.uint8))
    return ornaments > 0


def _outlines(mask: Raster) -> list[Raster]:
    return list(cv2.findContours(mask.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0])
