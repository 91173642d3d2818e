"""The official tool's error picture."""

import numpy as np

from diva_evaluators.hisdoc_layout.figures import class_count
from diva_evaluators.hisdoc_layout.labels import BACKGROUND, Labels
from diva_evaluators.images import Pixels
from diva_evaluators.pictures import palette

# In the order of the conditions below.
LEGEND = {
    "#ffffff": "Predicted as background and as foreground at once",
    "#000000": "Background, predicted rightly",
    "#00ffff": "Foreground, predicted as background",
    "#ff0000": "Background, predicted as foreground",
    "#007f00": "Foreground, predicted rightly",
    "#ffff00": "Foreground, predicted with other classes",
}
_STRIP_ROWS = 64


def error_picture(truth: Labels, prediction: Labels, rules: str) -> Pixels:
    colours = _colours(class_count(int(truth.blue.max()), rules))
    height, width = truth.blue.shape
    picture = np.empty((height, width, 3), np.uint8)
    for top in range(0, height, _STRIP_ROWS):
        rows = slice(top, min(height, top + _STRIP_ROWS))
        keys = (truth.boundary[rows].astype(np.int32) << 8 | truth.blue[rows]) << 8 | prediction.blue[rows, :width]
        picture[rows] = colours.take(keys, axis=0)
    return picture


def _colours(classes: int) -> Pixels:
    """For every boundary flag, true value and predicted value."""
    boundary, true, predicted = np.indices((2, 256, 256)).reshape(3, -1)
    true, predicted = true % 2**classes, predicted % 2**classes
    is_background, says_background = true & BACKGROUND > 0, predicted & BACKGROUND > 0
    conditions = [
        says_background & (predicted != BACKGROUND),
        says_background & (is_background | (boundary == 1)),
        says_background,
        is_background,
        true == predicted,
    ]
    colours: Pixels = palette(LEGEND)[np.select(conditions, range(len(conditions)), len(conditions))]
    return colours
