"""Finds the baseline of each line of the main text within a region of a manuscript page."""

from collections.abc import Iterator

import numpy as np

from diva_methods.manuscript import line_task
from diva_methods.manuscript.images import Raster
from diva_methods.manuscript.lines import Line, find_lines_within


def baselines(scan: Raster, regions: list[Raster]) -> Iterator[line_task.Shapes]:
    for lines, scale in find_lines_within(scan, regions):
        yield [(_box(line) * scale, line.baseline * scale) for line in lines]


def _box(line: Line) -> Raster:
    """PAGE XML demands an outline of every line, and a box will do here."""
    left, right, top, bottom = line.xs.min(), line.xs.max() + 1, line.ys.min(), line.ys.max() + 1
    return np.array([(left, top), (right, top), (right, bottom), (left, bottom)])


if __name__ == "__main__":
    line_task.run(baselines, __doc__)
