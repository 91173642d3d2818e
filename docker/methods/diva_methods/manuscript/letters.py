"""Picks a line's own ink from the straightened band around it."""

from itertools import pairwise

import cv2
import numpy as np

from diva_methods.manuscript.images import Raster
from diva_methods.manuscript.profiles import smooth

# In heights of the small letters: how far an ascender rises above them, and the loose ink that accents account for.
_ASCENDER, _ACCENTS = 0.8, 0.04
_STEMS = 0.25
_LEAST_VOTE, _WHOLE_SHARE = 0.3, 0.85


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
        is_clear[side] = smooth(loose[side].sum(axis=0) / height, 2 * height) < _ACCENTS
        is_clear[side] &= smooth(band[side].sum(axis=0) / height, 2 * height) < _STEMS
    ours = band & (is_clear | (cv2.blur(votes, (3, 3)) > _LEAST_VOTE))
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
