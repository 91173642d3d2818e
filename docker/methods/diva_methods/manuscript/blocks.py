"""Divides the marks of a text into its columns and the headings across them.

A mark is a letter or a word, given as a row (left, top, right, bottom).
"""

import numpy as np

from diva_methods.manuscript.images import Raster
from diva_methods.manuscript.profiles import best_stretch

_STEEPEST_PAGE = 0.06
_CROSSING_COST, _FEWEST_ROWS = 4, 5


def upright_turn(marks: Raster) -> Raster:
    """The rotation of row vectors (x, y) under which the columns' edges are sharpest."""
    middles, heights = (marks[:, 1] + marks[:, 3]) / 2, marks[:, 3] - marks[:, 1]

    def sharpness(angle: float) -> float:
        return float(np.square(_coverage(marks[:, ::2] + angle * middles[:, None], heights)).sum())

    angle = max(sorted(np.linspace(-_STEEPEST_PAGE, _STEEPEST_PAGE, 61), key=abs), key=sharpness)
    return np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])


def split_at_gutters(marks: Raster, letter_height: float) -> list[Raster]:
    """The marks of each column or heading of an upright page, in reading order."""
    if not len(marks):
        return []
    if not (gutter := _gutter(marks, letter_height)):
        return [marks]
    x, top, bottom = gutter
    xs, ys = (marks[:, :2] + marks[:, 2:]).T / 2
    beside = (top <= ys) & (ys <= bottom)
    parts = ys < top, beside & (xs < x), beside & (xs >= x), ys > bottom
    return [block for part in parts for block in split_at_gutters(marks[part], letter_height)]


def _gutter(marks: Raster, letter_height: float) -> tuple[float, float, float] | None:
    """The x, top and bottom of the tallest bare strip that has a column on each side."""
    (left, top), (right, bottom) = marks[:, :2].min(axis=0), marks[:, 2:].max(axis=0)
    # The capitals that begin verses stand apart too, but make no column.
    narrowest = max(8 * letter_height, (right - left) / 6)
    # Gaps between words may line up by chance, but only for a few lines.
    shortest = np.clip(0.9 * (bottom - top), 6 * letter_height, max(16 * letter_height, (bottom - top) / 5))
    headings = _headings(marks, letter_height)
    obstacles = np.vstack([marks, *headings])
    # A long word or an initial may close a gutter for a line or two, but a heading ends it.
    costs = np.r_[_CROSSING_COST * (marks[:, 3] - marks[:, 1]), [bottom - top] * len(headings)]
    order = obstacles[:, 1].argsort()
    obstacles, costs = obstacles[order], costs[order]
    strips = []
    for x in np.arange(left + narrowest, right - narrowest, max(letter_height / 4, (right - left) / 1000)):
        crosses = (obstacles[:, 0] < x + 0.4 * letter_height) & (obstacles[:, 2] > x - 0.4 * letter_height)
        starts, ends = np.maximum.accumulate(np.r_[top, obstacles[crosses, 3]]), np.r_[obstacles[crosses, 1], bottom]
        gains = np.column_stack([ends - starts, np.r_[-costs[crosses], 0]]).ravel()
        first, last = best_stretch(gains)
        if (gain := gains[first:last].sum()) > shortest:
            start, end = starts[first // 2], ends[(last - 1) // 2]
            strips.append((gain, x, start, end))
    for gain, x, start, end in sorted(strips, reverse=True):
        beside = marks[(marks[:, 1] >= start) & (marks[:, 3] <= end)]
        sides = beside[beside[:, 0] < x], beside[beside[:, 0] >= x]
        if not all(len(side) and np.count_nonzero(_coverage(side[:, ::2])) > 0.8 * narrowest for side in sides):
            continue
        # The ends of a few long lines are no column, unless a wide gap parts them from the rest.
        rows = min(np.count_nonzero(_coverage(side[:, 1::2])) for side in sides)
        gap = sides[1][:, 0].min() - sides[0][:, 2].max()
        if rows > max(_FEWEST_ROWS * letter_height, end - start - gain) or gap > 2.5 * letter_height:
            return x, start, end
    return None


def _headings(marks: Raster, letter_height: float) -> list[Raster]:
    """One box for each unbroken line that is shorter than the text's width, or in larger letters."""
    marks = marks[marks[:, 1].argsort()]
    breaks = np.flatnonzero(marks[1:, 1] > np.maximum.accumulate(marks[:-1, 3])) + 1
    headings = []
    for line in np.split(marks, breaks):
        height = np.median(line[:, 3] - line[:, 1])
        gaps = np.sort(line[:, 0])[1:] - np.sort(line[:, 2])[:-1]
        is_unbroken = np.ptp(line[:, 1::2]) < 2.5 * height and (gaps < 1.2 * height).all()
        if is_unbroken and (height > 1.5 * letter_height or np.ptp(line[:, ::2]) < 0.8 * np.ptp(marks[:, ::2])):
            headings.append(np.r_[line[:, :2].min(axis=0), line[:, 2:].max(axis=0)])
    return headings


def _coverage(spans: Raster, weights: Raster | None = None) -> Raster:
    """For each x from the first on, the weight of the spans (left, right) that cover it."""
    lefts, rights = np.rint(spans - spans.min()).astype(int).T
    size = rights.max() + 1
    return np.asarray(np.cumsum(np.bincount(lefts, weights, size) - np.bincount(rights, weights, size)))
