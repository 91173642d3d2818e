"""Tells the main text's hand from the glosses' hands."""

import cv2
import numpy as np

from diva_methods.manuscript.images import Raster
from diva_methods.manuscript.ink import Ink
from diva_methods.manuscript.ruling import Ruling

# The heights and widths of upright strokes, from those of the smallest writing to those of capitals.
_STEMS = ((4, 1), (5, 2), (7, 2), (9, 3), (11, 3), (13, 4), (16, 5), (20, 6))
# A gloss is expected in the same ink, with lower stems and a finer pen. These are in deviations of the main hand.
_EXPECTED_GLOSS = np.array([-2.5, -1.5, 0, 0, 0])
_FARTHEST_BORDER = 1.75
_FEWEST_PIXELS, _SAMPLING = 100, 5
# The traits depend on each other, and this keeps the discriminant from leaning on their small differences.
_RIDGE = 0.3
_DOUBT, _SHARPNESS, _DRIFT_SPACINGS = 0.05, 1.4, 3


def stems(strokes: Raster) -> Raster:
    """Weighs ink from 0 to 1 by the size of the upright stroke that it is part of, relative to the rest.

    A gloss may be written with the main text's pen, but its letters are lower, and its tall strokes are thin.
    """
    marks = strokes.astype(np.uint8)
    sizes: Raster = marks.copy()
    for height, width in _STEMS:
        stem = np.ones((height, width), np.uint8)
        sizes += cv2.dilate(cv2.erode(marks, stem), stem, anchor=((width - 1) // 2, (height - 1) // 2))
    counts = np.bincount(sizes[strokes], minlength=len(_STEMS) + 2)
    ranks = (counts.cumsum() - counts / 2) / max(1, counts.sum())
    return np.asarray(cv2.LUT(sizes, np.resize(ranks**3, 256).astype(np.float32)))


class Hands:
    """Learns from one page what sets its main hand apart, since the darker or browner ink may be either hand's."""

    def __init__(self, ink: Ink, weight: Raster, on_lines: Raster, ruling: Ruling) -> None:
        """`weight` is the result of `stems`, and `on_lines` marks where the main text is thought to be."""
        self._strokes = weight > 0
        # Red ink is the rubricator's, whose letters belong to the lines.
        self._places = places = np.divmod(np.flatnonzero(self._strokes & ~ink.red), weight.shape[1])
        self._traits = np.zeros((0, len(_EXPECTED_GLOSS)))
        if not places[0].size:
            return
        blue, green, red = ink.page[places].astype(np.float32).T + 1
        colours = np.array([ink.darkness[places], (red - blue) / green, red / green])
        # Light and stains change the colour of all hands alike.
        reach = _DRIFT_SPACINGS * ruling.spacing
        trust = weight[places] * on_lines[places] + 1e-6
        colours -= _nearby_means(colours, places, trust, reach, reach / 2)
        pen = cv2.blur(self._strokes.astype(np.float32), (5, 5))
        traits = np.array([np.cbrt(weight[places]), pen[places], *colours])
        self._traits = _nearby_means(traits, places, 1, ruling.x_height / 2, ruling.x_height / 4).T

    def votes(self, main: Raster, gloss: Raster) -> Raster:
        """For each pixel of a stroke, from -1 for a gloss to 1 for the main hand. The arguments mark samples."""
        votes = self._strokes.astype(np.float32)
        is_main, is_gloss = main[self._places], gloss[self._places]
        if is_main.sum() >= _FEWEST_PIXELS:
            votes[self._places] = np.tanh(_SHARPNESS * _margins(self._traits, is_main, is_gloss))
        return votes


def _margins(traits: Raster, is_main: Raster, is_gloss: Raster) -> Raster:
    """By Fisher's linear discriminant, how far each row is on the main hand's side, in that hand's deviations."""
    main, gloss = traits[is_main][::_SAMPLING], traits[is_gloss][::_SAMPLING]
    centre, spread = main.mean(axis=0), np.cov(main.T)
    # With few glosses to go by, the expected one counts.
    doubt = _DOUBT * len(main)
    expected = centre + _EXPECTED_GLOSS * np.sqrt(spread.diagonal())
    other = (gloss.sum(axis=0) + doubt * expected) / (len(gloss) + doubt)
    direction = np.linalg.solve(spread + np.diag(_RIDGE * spread.diagonal() + 1e-5), centre - other)
    low, middle = np.percentile(main @ direction, (16, 50))
    deviation = middle - low + 1e-6
    # There may be several glossing hands, so the border keeps near the main hand even if their mean is far from it.
    border = min((middle - other @ direction) / deviation / 2 + 0.2, _FARTHEST_BORDER)
    return np.asarray((traits @ direction - middle) / deviation + border)


def _nearby_means(
    traits: Raster, places: tuple[Raster, Raster], weights: Raster | int, sigma_x: float, sigma_y: float
) -> Raster:
    """Smooths each row of `traits`, which has a value for each pixel of `places`, on a grid no finer than needed."""
    rows, columns = (places[0] * (1.5 / sigma_y)).astype(int), (places[1] * (1.5 / sigma_x)).astype(int)
    height, width = rows.max() + 1, columns.max() + 1
    cells = rows * width + columns
    grids = (np.bincount(cells, weights * trait, height * width) for trait in (np.ones(len(cells)), *traits))
    total, *sums = (cv2.GaussianBlur(grid.astype(np.float32).reshape(height, width), (9, 9), 1.5) for grid in grids)
    return np.asarray([grid.take(cells) for grid in sums] / total.take(cells))
