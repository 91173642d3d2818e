"""Cuts a region into equal bands, as many as its brightness has waves from top to bottom, and calls each a line."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from diva_methods.manuscript import line_task
from diva_methods.manuscript.images import Raster

_FEWEST_LINES = 5
_BASELINE_DEPTH = 0.65


def bands(scan: Raster, regions: list[Raster]) -> Iterator[line_task.Shapes]:
    return (_bands(scan, region) for region in regions)


def _bands(scan: Raster, region: Raster) -> Iterator[tuple[Raster, Raster]]:
    (left, top), (right, bottom) = region.min(axis=0), region.max(axis=0)
    block = scan[top:bottom, left:right]
    if min(block.shape[:2]) < 2 * _FEWEST_LINES or (block == block[0]).all():
        return
    waves = np.abs(np.fft.rfft(block.mean(axis=(1, 2))))
    count = _FEWEST_LINES + int(waves[_FEWEST_LINES:].argmax())
    for upper, lower in pairwise(np.linspace(top, bottom, count + 1)):
        baseline = upper + (lower - upper) * _BASELINE_DEPTH
        outline = [(left, upper), (right, upper), (right, lower), (left, lower)]
        yield np.array(outline), np.array([(left, baseline), (right, baseline)])


if __name__ == "__main__":
    line_task.run(bands, __doc__)
