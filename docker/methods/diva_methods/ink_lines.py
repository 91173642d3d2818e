"""Outlines each line of the main text within a region of a manuscript page."""

from collections.abc import Iterator

import numpy as np

from diva_methods.manuscript import line_task
from diva_methods.manuscript.images import Raster
from diva_methods.manuscript.lines import Line, find_lines_within

_STEP, _MARGIN = 4, 2


def outlines(scan: Raster, regions: list[Raster]) -> Iterator[line_task.Shapes]:
    for lines, scale in find_lines_within(scan, regions):
        yield [(_envelope(line) * scale, line.baseline * scale) for line in lines]


def _envelope(line: Line) -> Raster:
    """Follows the top of the line's ink to the right, and its bottom back."""
    xs, tops, bottoms = line.body.T.copy()
    left, right = xs[0], xs[-1]
    places = line.xs - int(left)
    np.minimum.at(tops, places, line.ys)
    np.maximum.at(bottoms, places, line.ys)
    starts = np.arange(0, len(xs), _STEP)
    tops, bottoms = np.minimum.reduceat(tops, starts) - _MARGIN, np.maximum.reduceat(bottoms, starts) + 1 + _MARGIN
    xs = np.concatenate([[left - _MARGIN], np.minimum(xs[starts] + _STEP / 2, right), [right + 1 + _MARGIN]])
    upper, lower = (np.column_stack([xs, np.pad(ys, 1, mode="edge")]) for ys in (tops, bottoms))
    outline = np.vstack([upper, lower[::-1]])
    # Points along a straight stretch would only swell the file.
    turns = np.diff(outline, axis=0, prepend=outline[-1:], append=outline[:1])[:, 1] != 0
    return np.asarray(outline[turns[:-1] | turns[1:]])


if __name__ == "__main__":
    line_task.run(outlines, __doc__)
