"""The official tool's error picture."""

import numpy as np

from diva_evaluators.hisdoc_layout.labels import BACKGROUND, Labels, combined_runs, tally
from diva_evaluators.hisdoc_layout.metrics import class_count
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


def error_picture(truth: Labels, prediction: Labels, rules: str) -> Pixels:
    colours = _colours(class_count(int(tally(truth, prediction).true.max()), rules))
    width, height = truth.size
    picture, start = np.empty((height * width, 3), np.uint8), 0
    for lengths, keys in combined_runs(truth, prediction):
        strip = colours[keys].repeat(lengths, axis=0)
        picture[start : start + len(strip)] = strip
        start += len(strip)
    return picture.reshape(height, width, 3)


def _colours(classes: int) -> Pixels:
    """Returns the colour of every combination of boundary flag, true value and predicted value."""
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
