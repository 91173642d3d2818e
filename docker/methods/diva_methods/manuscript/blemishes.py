"""Finds what is as dark as ink but was not written: the fold, holes, blots and stains."""

import cv2
import numpy as np

from diva_methods.manuscript.images import Raster
from diva_methods.manuscript.ink import WORKING_SIZE, Ink, thickness_percentile
from diva_methods.manuscript.masks import narrow, pieces, pieces_with, widen

_SHORTEST_SEAM = WORKING_SIZE // 20 | 1


def find_blemishes(ink: Ink) -> Raster:
    """Marks the area that they cover."""
    if not ink.mask.any():
        return ink.mask
    return np.asarray(~ink.red & (_fold(ink) | _seams(ink.mask) | _blots(ink) | _stains(ink)))


def _fold(ink: Ink) -> Raster:
    """A shadow down most of the image, and the edge of the facing page where it shows."""
    fold = np.zeros_like(ink.mask)
    shadow = narrow(widen(ink.darkness > 0.1, 5, 1), 1, _SHORTEST_SEAM) & ~ink.red
    height, width = fold.shape
    for box, piece in pieces(widen(shadow, 9, 3 * _SHORTEST_SEAM), longer_than=0.8 * height):
        if piece.sum() < height * WORKING_SIZE / 40:
            fold[box] |= piece
            if box[1].stop < width / 12:
                fold[:, : box[1].start + piece.shape[1] // 2] = True
            elif box[1].start > width * 11 / 12:
                fold[:, box[1].start + piece.shape[1] // 2 :] = True
    return fold


def _seams(mask: Raster) -> Raster:
    """Upright lines that are longer than any letter, such as a rule between columns."""
    return widen(narrow(widen(mask, 3, 1), 1, 2 * _SHORTEST_SEAM + 1), 5, 2 * _SHORTEST_SEAM + 1)


def _blots(ink: Ink) -> Raster:
    """Pieces that are mostly far broader than the pen, and as compact as no letter is."""
    blots = np.zeros_like(ink.mask)
    broad = pieces_with(ink.mask, ink.thickness > 3 * thickness_percentile(ink.thickness, 50))
    for box, group in pieces(widen(broad, _SHORTEST_SEAM // 2 | 1, 1)):
        # The letters of a bold heading stand in a row.
        if group.shape[1] < 3 * len(group) + _SHORTEST_SEAM // 2:
            for place, piece in pieces(broad[box] & group):
                if piece.sum() < 16 * ink.thickness[box][place][piece].max() ** 2 and not ink.red[box][place].any():
                    # Words that run into the blot are spared.
                    blots[box][place] |= piece & widen(narrow(np.pad(piece, 1), 9), 21)[1:-1, 1:-1]
    return blots


def _stains(ink: Ink) -> Raster:
    """Dirt, and writing on the leaf's back, have no sharp edge anywhere."""
    contrast = cv2.morphologyEx(ink.darkness, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
    return ink.mask & ~pieces_with(ink.mask, contrast > min(0.55 * np.percentile(contrast[ink.mask], 60), 0.17))
