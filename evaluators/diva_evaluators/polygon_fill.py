"""Finds the pixels inside a polygon, by the rule of Java's `Polygon.contains`, which the HisDoc tools use.

A pixel is tested at its integer point by the even-odd rule, so left and top edges are inside, and right and bottom
edges are outside. The fill routines of image libraries follow other rules.
"""

import numpy as np
from numpy.typing import NDArray

Integers = NDArray[np.int64]


def crossing_count(polygon: Integers, height: int) -> int:
    """How often its edges cross the page's rows, which is what filling it costs."""
    rows = polygon[:, 1].clip(0, height)
    return int(np.abs(rows - np.roll(rows, 1)).sum())


def spans(polygon: Integers, width: int, height: int) -> tuple[Integers, Integers, Integers]:
    """The row, first column and end column (not included) of each run of pixels on the page, in reading order."""
    following = np.roll(polygon, -1, axis=0)
    runs_down = (polygon[:, 1] < following[:, 1])[:, None]
    (xa, ya), (xb, yb) = np.where(runs_down, polygon, following).T, np.where(runs_down, following, polygon).T
    first = ya.clip(0, height)
    counts = yb.clip(0, height) - first
    edge = np.repeat(np.arange(len(polygon)), counts)
    rows = np.arange(len(edge)) + (first - (counts.cumsum() - counts))[edge]
    # Dividing first rounds as the official tool does, which decides the points that lie on a slanted edge.
    offsets = np.ceil((rows - ya[edge]) / (yb - ya)[edge] * (xb - xa)[edge]).astype(np.int64)
    crossings = np.sort(rows * (width + 1) + (xa[edge] + offsets).clip(0, width))
    # A closed outline crosses each row an even number of times.
    starts, ends = crossings[0::2], crossings[1::2]
    starts, ends = starts[starts < ends], ends[starts < ends]
    return starts // (width + 1), starts % (width + 1), ends % (width + 1)


def mask(polygon: Integers, width: int, height: int) -> tuple[tuple[slice, slice], NDArray[np.bool_]]:
    """A box on the page that holds the polygon's pixels, and which of the box's pixels they are."""
    rows, starts, ends = spans(polygon, width, height)
    if not len(rows):
        return (slice(0, 0), slice(0, 0)), np.zeros((0, 0), bool)
    top, bottom, left, right = int(rows[0]), int(rows[-1]) + 1, int(starts.min()), int(ends.max())
    steps = np.zeros((bottom - top, right - left + 1), np.int8)
    steps[rows - top, starts - left] += 1
    steps[rows - top, ends - left] -= 1
    return (slice(top, bottom), slice(left, right)), steps.cumsum(axis=1, dtype=np.int8)[:, :-1] > 0
