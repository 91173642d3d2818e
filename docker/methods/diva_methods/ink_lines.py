"""Outlines each line of the main text within a region of a manuscript page."""

from collections.abc import Iterator

import numpy as np

from diva_methods.manuscript import line_task
from diva_methods.manuscript.images import Raster
from diva_methods.manuscript.lines import Line, find_lines_within

_STEP, _MARGIN = 4, 2


def outlines(scan: Raster, region: Raster) -> Iterator[tuple[Raster, Raster]]:
    lines, scale = find_lines_within(scan, region)
    for line in lines:
        yield _envelope(line) * scale, line.baseline * scale


def _envelope(line: Line) -> Raster:
    """Follows the top of the line's ink to the right, and its bottom back."""
    steps, step_of_pixel = np.unique(line.xs // _STEP, return_inverse=True)
    tops, bottoms = np.full(steps.size, np.inf), np.full(steps.size, -np.inf)
    np.minimum.at(tops, step_of_pixel, line.ys - _MARGIN)
    np.maximum.at(bottoms, step_of_pixel, line.ys + 1 + _MARGIN)
    xs = (steps + 0.5) * _STEP
    xs = np.concatenate([[xs[0] - _STEP], xs, [xs[-1] + _STEP]])
    upper, lower = (np.column_stack([xs, np.pad(ys, 1, mode="edge")]) for ys in (tops, bottoms))
    return np.vstack([upper, lower[::-1]])


if __name__ == "__main__":
    line_task.run(outlines, __doc__)
