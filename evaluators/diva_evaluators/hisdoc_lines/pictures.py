"""The official tool's error picture."""

import numpy as np

from diva_evaluators.hisdoc_lines.comparison import Comparison
from diva_evaluators.hisdoc_lines.matching import Pair
from diva_evaluators.images import Pixels
from diva_evaluators.pictures import palette

LEGEND = {
    "#007f00": "Ink in both the true line and the predicted one",
    "#ff0000": "Ink in the predicted line only, or the outline of an extra line",
    "#0088ff": "Ink in the true line only",
    "#ffff00": "Ink on which several pairs of lines disagree",
    "#00ff00": "The outline of a correct line",
    "#0000ff": "The outline of a missed line",
    "#ffafaf": "The outline of a line that is both extra and missed",
    "#ffffff": "The outline of a line that holds no ink",
}
_BLACK, _GREEN, _RED, _AZURE, _YELLOW, _LIME, _BLUE, _PINK, _WHITE = range(len(LEGEND) + 1)
# OpenCV takes 32-bit coordinates.
_FARTHEST = 2**30


def error_picture(comparison: Comparison, threshold: float) -> Pixels:
    # Scoring alone has no use for OpenCV, which is slow to import.
    import cv2

    canvas = np.zeros((comparison.ink.height, comparison.ink.width), np.uint8)
    pixels, places = canvas.ravel(), comparison.ink.places()
    for pair in comparison.pairs:
        true = places[:0] if pair.true is None else places[comparison.truth[pair.true].numbers()]
        predicted = places[:0] if pair.predicted is None else places[comparison.prediction[pair.predicted].numbers()]
        in_truth, in_prediction = np.isin(predicted, true), np.isin(true, predicted)
        for colour, own in (
            (_GREEN, true[in_prediction]),
            (_RED, predicted[~in_truth]),
            (_AZURE, true[~in_prediction]),
        ):
            pixels[own] = np.where((pixels[own] == _BLACK) | (pixels[own] == colour), colour, _YELLOW)
        if pair.predicted is not None:
            outline = comparison.predicted_outlines.polygons[pair.predicted]
            polygon = outline.clip(-_FARTHEST, _FARTHEST).astype(np.int32)
            cv2.polylines(canvas, [polygon], isClosed=True, color=(_outline_colour(pair, threshold),))
    return palette(["#000000", *LEGEND])[canvas]


def _outline_colour(pair: Pair, threshold: float) -> int:
    if pair.is_extra(threshold):
        return _PINK if pair.is_missed(threshold) else _RED
    return _BLUE if pair.is_missed(threshold) else _LIME if pair.is_correct(threshold) else _WHITE
