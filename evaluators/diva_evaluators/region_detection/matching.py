"""Matches a page's detections with its regions, by the rules of pycocotools' `COCOeval.evaluateImg`.

COCO matches 40 times, for 4 ranges of area and 10 thresholds of overlap. Here each of those is a *lane*, one bit of
an integer, so that a single pass over the overlapping pairs serves them all.
"""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from pycocotools import mask as coco_mask

from diva_evaluators.region_detection.coco_files import Box

# Computed as pycocotools computes them, since 0.9 comes out a little less.
THRESHOLDS: list[float] = np.linspace(0.5, 0.95, 10).tolist()
# All, small, medium and large.
AREAS = ((0, 1e10), (0, 32**2), (32**2, 96**2), (96**2, 1e10))
# The lane of any area and an overlap of 0.5, by which errors are counted and shown.
FIRST_LANE = 1

_LANES_OF_AREA = [(2 ** len(THRESHOLDS) - 1) << len(THRESHOLDS) * area for area in range(len(AREAS))]
_ALL_LANES = sum(_LANES_OF_AREA)
# By the number of thresholds that an overlap reaches.
_REACHED = [_ALL_LANES // _LANES_OF_AREA[0] * (2**count - 1) for count in range(len(THRESHOLDS) + 1)]
_PAIRS_AT_ONCE = 2_000_000


class Located(NamedTuple):
    """A region or a detection, ready to be compared."""

    # Its place among the page's regions or detections, from 1.
    number: int
    # Its place among the classes, or -1.
    category: int
    box: Box
    # None where boxes are scored.
    mask: Any
    area: float
    score: float = 1.0
    is_crowd: bool = False
    has_id_zero: bool = False


@dataclass
class Assignment:
    # The detections that count, by class and falling score, and each one's place within its class.
    detections: list[Located] = field(default_factory=list)
    ranks: list[int] = field(default_factory=list)
    # Those past the limit.
    cut: list[Located] = field(default_factory=list)
    # For each detection, the lanes in which it is right, and those in which it is neither right nor wrong.
    hits: list[int] = field(default_factory=list)
    ignored: list[int] = field(default_factory=list)
    # For each detection, the region that it has taken in the first lane, and their overlap.
    partners: dict[int, tuple[int, float]] = field(default_factory=dict)
    # The regions that a detection of any class overlaps enough.
    placed: set[int] = field(default_factory=set)


def assign(regions: Sequence[Located], detections: Sequence[Located], limit: int) -> Assignment:
    result, seen = Assignment(), Counter[int]()
    for detection in sorted(detections, key=lambda one: (one.category, -one.score)):
        if (rank := seen[detection.category]) < limit:
            result.detections.append(detection)
            result.ranks.append(rank)
        else:
            result.cut.append(detection)
        seen[detection.category] = rank + 1
    candidates = defaultdict(list)
    for found, region, overlap in close_pairs(result.detections, regions):
        if not regions[region].is_crowd:
            result.placed.add(region)
        if regions[region].category == result.detections[found].category:
            candidates[found].append((overlap, region))
    counted, free = [counted_lanes(region) for region in regions], [_ALL_LANES] * len(regions)
    for found, detection in enumerate(result.detections):
        unmatched, hits, ignored = _ALL_LANES, 0, 0
        if found in candidates:
            # The best overlap wins, and of equal ones the last. A region that counts goes before any that does not.
            best_first = sorted(candidates[found], reverse=True)
            for counts in (True, False):
                for overlap, region in best_first:
                    lanes = unmatched & free[region] & _REACHED[bisect_right(THRESHOLDS, overlap)]
                    if not (lanes := lanes & (counted[region] if counts else ~counted[region])):
                        continue
                    unmatched &= ~lanes
                    if not regions[region].is_crowd:
                        free[region] &= ~lanes
                    if lanes & FIRST_LANE:
                        result.partners[found] = region, overlap
                    if not counts:
                        ignored |= lanes
                    # pycocotools notes a match by the region's id, and takes 0 for no match.
                    elif not regions[region].has_id_zero:
                        hits |= lanes
        result.hits.append(hits)
        result.ignored.append(ignored | (_ALL_LANES & ~hits & ~counted_lanes(detection)))
    return result


def counted_lanes(one: Located) -> int:
    """The lanes whose range holds its area."""
    lanes = 0
    for (least, most), of_area in zip(AREAS, _LANES_OF_AREA, strict=True):
        if least <= one.area <= most:
            lanes |= of_area
    return 0 if one.is_crowd else lanes


def close_pairs(detections: Sequence[Located], regions: Sequence[Located]) -> Iterator[tuple[int, int, float]]:
    """The places of each detection and region that reach the lowest threshold, and their overlap."""
    for start, table in overlap_tables(detections, regions):
        rows, columns = np.nonzero(table >= THRESHOLDS[0])
        yield from zip((rows + start).tolist(), columns.tolist(), table[rows, columns].tolist(), strict=True)


def overlap_tables(
    detections: Sequence[Located], regions: Sequence[Located]
) -> Iterator[tuple[int, NDArray[np.float64]]]:
    """The overlaps, with a row for each detection from the given place on, and a column for each region."""
    if not regions:
        return
    step, truth, crowds = (
        max(1, _PAIRS_AT_ONCE // len(regions)),
        _outlines(regions),
        [int(one.is_crowd) for one in regions],
    )
    for start in range(0, len(detections), step):
        yield start, np.asarray(coco_mask.iou(_outlines(detections[start : start + step]), truth, crowds))


def _outlines(located: Sequence[Located]) -> Any:
    return np.array([one.box for one in located]) if located[0].mask is None else [one.mask for one in located]
