"""Finds the predicted lines that touch a region of the truth."""

from collections.abc import Sequence

import numpy as np

from diva_evaluators.hisdoc_baselines.chains import batches, ranges, to_chains
from diva_evaluators.page_xml import Points

SPACING = 10

_CROSSINGS_AT_ONCE = 500_000


def lines_in_regions(lines: Sequence[Points], regions: Sequence[Points]) -> list[int]:
    """The positions of the lines with a chain point inside a region, by the even-odd rule."""
    chains = to_chains(lines, SPACING)
    order = chains.y.argsort()
    x, y, owners = chains.x[order], chains.y[order], chains.owners()[order]
    kept = np.zeros(len(lines), dtype=bool)
    for polygon in regions:
        if len(polygon) < 3:
            continue
        top, bottom = y.searchsorted([polygon[:, 1].min(), polygon[:, 1].max()])
        following = np.roll(polygon, -1, axis=0)
        downwards = polygon[:, 1:] < following[:, 1:]
        (ax, ay), (bx, by) = np.where(downwards, polygon, following).T, np.where(downwards, following, polygon).T
        first = y.searchsorted(ay)
        counts = y.searchsorted(by) - first
        crossings = np.zeros(bottom - top, np.int64)
        for batch in batches(counts, _CROSSINGS_AT_ONCE):
            e, p = np.arange(batch.start, batch.stop).repeat(counts[batch]), ranges(first[batch], counts[batch])
            crosses = x[p] - ax[e] < (y[p] - ay[e]) / (by[e] - ay[e]) * (bx[e] - ax[e])
            crossings += np.bincount(p[crosses] - top, minlength=len(crossings))
        kept[owners[top:bottom][crossings % 2 == 1]] = True
    return [int(line) for line in kept.nonzero()[0]]
