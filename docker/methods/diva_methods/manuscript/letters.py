"""Picks a line's own ink from the straightened band around it."""

from itertools import pairwise

import cv2
import numpy as np

from diva_methods.manuscript.images import Raster

# These are in heights of the small letters.
_ASCENDER = 0.8
# The most ink beside a line, on average, that its accents alone and that all its own strokes account for.
_ACCENTS, _STEMS = 0.04, 0.3
_WHOLE_SHARE = 0.8


def body_rows(votes: Raster, x_height: int) -> tuple[int, int]:
    """The first and last row of the small letters, which in a heading are higher than usual."""
    middle = len(votes) // 2
    top, bottom = middle - x_height // 2, middle + x_height // 2
    profile = np.maximum(votes, 0).sum(axis=1)
    is_full = profile > 0.6 * np.median(profile[top : bottom + 1])
    while top > middle - x_height and is_full[top - 1]:
        top -= 1
    while bottom < middle + x_height and is_full[bottom + 1]:
        bottom += 1
    return top, bottom


def own_ink(band: Raster, votes: Raster, loose: Raster, top: int, bottom: int) -> Raster:
    """Adds ascenders, descenders and accents to the letters' bodies, but not a gloss that touches them.

    `loose` marks the ink that touches no line. Where there is little of it, there is no gloss to beware of.
    """
    height = bottom - top + 1
    is_clear = np.ones_like(band)
    for side in np.s_[:top], np.s_[bottom + 1 :]:
        amounts = np.array([loose[side].sum(axis=0), band[side].sum(axis=0)]) / height
        accents, strokes = cv2.blur(amounts, (6 * height + 1, 1), borderType=cv2.BORDER_CONSTANT)
        is_clear[side] = (accents < _ACCENTS) & (strokes < _STEMS)
    ours = band & (is_clear | (cv2.blur(votes, (3, 3)) > 0.1))
    ours[top : bottom + 1] = band[top : bottom + 1]
    reach = int(_ASCENDER * height)
    for outwards in ours[top::-1], ours[bottom:]:
        outwards[reach + 1 :] = False
        for inner, outer in pairwise(outwards[: reach + 1]):
            outer &= np.convolve(inner, [True] * 3)[1:-1]

    count, pieces = cv2.connectedComponents(band.astype(np.uint8))

    def pixels(marks: Raster | slice | list[int]) -> Raster:
        return np.bincount(pieces[marks].ravel(), minlength=count)

    # What runs out of the band, or lies well below the letters, belongs to another line.
    is_near = pixels(np.s_[max(0, top - height) : bottom + height // 3]) > 0
    is_apart = is_near & (pixels([0, -1]) == 0) & (pixels(band & ~ours & ~is_clear) == 0)
    is_whole = is_apart | (pixels(ours) > _WHOLE_SHARE * pixels(band))
    return np.asarray(ours | band & is_whole.take(pieces))
