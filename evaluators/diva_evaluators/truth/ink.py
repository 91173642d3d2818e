"""Tells ink from parchment."""

import cv2
import numpy as np
from numpy.typing import NDArray

Mask = NDArray[np.bool_]

# Sauvola's k, well below the usual 0.2: only pixels inside polygons matter, and there faint strokes are ink too.
_K = 0.05
_DYNAMIC_RANGE = 128
_WINDOWS_PER_PAGE = 40
_MIN_WINDOW = 31
_ROWS_AT_ONCE = 1024


def binarize(grey: NDArray[np.uint8]) -> Mask:
    """Sauvola's threshold, with a window of about one line's height on a manuscript page."""
    side = max(max(grey.shape) // _WINDOWS_PER_PAGE, _MIN_WINDOW) | 1
    ink = np.empty(grey.shape, dtype=bool)
    for top in range(0, len(grey), _ROWS_AT_ONCE):
        above = min(top, side // 2)
        band, own = grey[top - above : top + _ROWS_AT_ONCE + side // 2], slice(above, above + _ROWS_AT_ONCE)
        mean = cv2.boxFilter(band, cv2.CV_32F, (side, side))[own]
        squares = cv2.sqrBoxFilter(band.astype(np.float32), cv2.CV_32F, (side, side))[own]
        deviation = np.sqrt(np.maximum(squares - mean * mean, 0))
        ink[top : top + _ROWS_AT_ONCE] = band[own] <= mean * (1 + _K * (deviation / _DYNAMIC_RANGE - 1))
    return ink
