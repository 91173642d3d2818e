"""Follows each line up and down from its straight rule, since a leaf buckles and a scribe strays.

A path has the y of the middle of a line's small letters for every x.
"""

import cv2
import numpy as np

from diva_methods.manuscript.images import Raster
from diva_methods.manuscript.profiles import strip_sums
from diva_methods.manuscript.ruling import Ruling

_REACH_SPACINGS, _NEAREST_SPACINGS = 0.3, 0.6
# A letter under the path gains up to 1. Straying has a cost, so that a path does not go on along a gloss.
_BEND_COST, _STRAY_COST = 1, 0.2


def follow(weight: Raster, ruling: Ruling) -> Raster:
    """The path of each rule."""
    height, width = weight.shape
    strips, centres = strip_sums(weight, ruling.x_height)
    bodies = cv2.GaussianBlur(strips, (0, 1), ruling.x_height / 3, borderType=cv2.BORDER_CONSTANT)
    reach = int(_REACH_SPACINGS * ruling.spacing)
    shifts = np.arange(-reach, reach + 1)
    straight = np.array([rule.y(centres) for rule in ruling.rules]).T
    rows = np.rint(straight).astype(int)[..., None] + shifts
    gains = bodies[np.arange(len(centres))[:, None, None], rows.clip(0, height - 1)]
    # A rule that bears nothing must not borrow its neighbour's letters.
    gains[:, 1:] *= rows[:, 1:] > straight[:, :-1, None] + _NEAREST_SPACINGS * ruling.spacing
    gains[:, :-1] *= rows[:, :-1] < straight[:, 1:, None] - _NEAREST_SPACINGS * ruling.spacing
    # An initial or a blot counts for no more than a letter does.
    best = gains.max(axis=2, keepdims=True)
    gains /= np.maximum(best, np.percentile(best, 75) + 1e-6)
    gains -= _STRAY_COST * np.abs(shifts) / ruling.x_height
    chosen = shifts[_best_paths(gains, _BEND_COST / ruling.x_height)].T
    bends = cv2.GaussianBlur(chosen.astype(float), (0, 1), 2, borderType=cv2.BORDER_REPLICATE)
    return np.array([np.interp(np.arange(width), centres, ys) for ys in straight.T + bends])


def along(page: Raster, paths: Raster, reach: int) -> Raster:
    """For each path, the rows from `reach` above it to `reach` below it, straightened. Past the page they are blank."""
    padded = np.pad(page, ((1, 1), (0, 0)))
    width = page.shape[1]
    return np.asarray(padded.take((_rows(paths, reach) + 1) * width + np.arange(width, dtype=np.int32), mode="clip"))


def bands(paths: Raster, spans: list[slice], reach: int, height: int) -> Raster:
    """Marks what lies within `reach` of each path's span."""
    marks = np.zeros((height, paths.shape[1]), bool)
    for rows, span in zip(_rows(paths, reach).clip(0, height - 1), spans, strict=True):
        marks[rows[:, span], np.arange(paths.shape[1])[span]] = True
    return marks


def _rows(paths: Raster, reach: int) -> Raster:
    return np.asarray(np.rint(paths).astype(np.int32)[:, None] + np.arange(-reach, reach + 1, dtype=np.int32)[:, None])


def _best_paths(gains: Raster, step_cost: float) -> Raster:
    """Viterbi's algorithm for all lines at once. `gains` is by strip, line and shift."""
    shifts = np.arange(gains.shape[2])
    costs = (step_cost * np.square(shifts - shifts[:, None])).astype(np.float32)
    totals = [gains[0]]
    for gain in gains[1:]:
        totals.append(gain + (totals[-1].T[:, :, None] - costs[:, None]).max(axis=0))
    path = [totals.pop().argmax(axis=1)]
    while totals:
        path.append((totals.pop() - costs[path[-1]]).argmax(axis=1))
    return np.array(path[::-1])
