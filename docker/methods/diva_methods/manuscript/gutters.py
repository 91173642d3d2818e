"""Parts an area that holds several columns of the main text."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from diva_methods.manuscript.images import Raster
from diva_methods.manuscript.profiles import best_stretch, smooth
from diva_methods.manuscript.ruling import Ruling

# Gaps between words may line up over fewer lines, and a verse's capitals stand in a narrower column of their own.
_FEWEST_LINES, _NARROWEST_COLUMN_SPACINGS = 4, 4


def left_of_gutter(weight: Raster, ruling: Ruling) -> Raster | None:
    """Marks all to the left of the clearest gutter, or gives None for one column. `weight` is the result of `stems`."""
    if len(ruling.rules) < _FEWEST_LINES:
        return None
    # A gutter leans as the lines do.
    height, width = weight.shape
    shifts = np.rint(np.median([rule.slope for rule in ruling.rules]) * np.arange(height)).astype(int)
    shifts -= shifts.min()
    ys, xs = np.nonzero(weight)
    upright, weights = xs + shifts[ys], weight[ys, xs]
    profile = smooth(np.bincount(upright, weights), ruling.spacing / 8)
    narrowest = _NARROWEST_COLUMN_SPACINGS * ruling.spacing
    if len(profile) <= 2 * narrowest:
        return None
    filled = np.percentile(sliding_window_view(profile, narrowest), 20, axis=1)
    sides = np.minimum(
        np.maximum.accumulate(filled)[:-narrowest], np.maximum.accumulate(filled[::-1])[::-1][narrowest:]
    )
    depths = 0.2 * sides - profile[narrowest : narrowest + len(sides)]
    if depths.max() <= 0:
        return None
    start, end = best_stretch(depths)
    gutter = narrowest + (start + end) // 2
    # A block of glosses has lower letters, and is no column.
    left, right = weights[upright < gutter].mean(), weights[upright >= gutter].mean()
    if min(left, right) < 0.55 * max(left, right):
        return None
    return np.asarray(np.arange(width) + shifts[:, None] < gutter)
