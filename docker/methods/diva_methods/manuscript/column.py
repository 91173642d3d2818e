"""Finds the column of main text on a page that comes without a region."""

import cv2
import numpy as np

from diva_methods.manuscript.images import Raster
from diva_methods.manuscript.ink import Ink, broad_strokes
from diva_methods.manuscript.profiles import best_stretch, smooth
from diva_methods.manuscript.ruling import find_ruling


def find_column(ink: Ink, area: Raster) -> Raster:
    """The box within `area` where the writing repeats at the main text's spacing, as closer glosses do not."""
    broad = broad_strokes(ink.thickness * area)
    column = np.zeros_like(area)
    if not broad.any():
        return column
    # Glosses keep to the margins, so the middle of the writing tells the spacing.
    ys, xs = np.nonzero(broad)
    top, bottom = np.percentile(ys, (15, 85)).astype(int)
    left, right = np.percentile(xs, (25, 75)).astype(int)
    spacing = find_ruling(broad[top : bottom + 1, left : right + 1]).spacing
    likeness = _likeness_to_next_line(broad, spacing)
    for _ in range(2):
        top, bottom = _strong_stretch(likeness[:, left:right].sum(axis=1), 0.15)
        left, right = _strong_stretch(likeness[top:bottom].sum(axis=0), 0.3)
    rows = np.s_[max(0, top - spacing // 2) : bottom + spacing * 3 // 2]
    # Capitals stand out on the left and long lines on the right, up to the margin's emptiest strip.
    crowding = smooth(ink.mask[rows].sum(axis=0, dtype=np.float32), spacing / 8)
    left -= _emptiest(crowding[:left][::-1][: spacing * 2])
    right += _emptiest(crowding[right:][: spacing * 4])
    column[rows, left:right] = True
    return np.asarray(column & area)


def _likeness_to_next_line(broad: Raster, spacing: int) -> Raster:
    """Positive where ink lies one spacing above ink, and parchment above parchment."""
    along = cv2.blur(broad.astype(np.float32), (spacing * 2, max(1, spacing // 4)))
    ripple = along - cv2.blur(along, (1, spacing))
    whole, half = (
        cv2.blur(ripple * np.roll(ripple, -shift, axis=0), (1, spacing)) for shift in (spacing, spacing // 2)
    )
    # Glosses written two lines to one repeat at the spacing too, but also at half of it.
    return np.asarray(whole - np.maximum(half, 0))


def _strong_stretch(profile: Raster, share: float) -> tuple[int, int]:
    return best_stretch(profile - share * np.percentile(profile, 90))


def _emptiest(crowding: Raster) -> int:
    """The nearest place that is about as bare as any."""
    return int((crowding <= crowding.min() + 0.05 * np.ptp(crowding)).argmax()) if crowding.size else 0
