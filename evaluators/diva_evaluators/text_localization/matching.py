"""Matches the detections of one image to its words, as the Robust Reading script does."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import shapely
from numpy.typing import NDArray

Numbers = NDArray[np.float64]
FlagParser = NDArray[np.bool_]
Positions = NDArray[np.intp]

MAX_TOUCHING_PAIRS = 20_000_000
_PAIRS_AT_ONCE = 1_000_000


class TooCrowded(ValueError):
    pass


@dataclass(frozen=True)
class Truth:
    """Boxes are rows of left, top, right and bottom, in file order."""

    words: Numbers
    dont_care: Numbers


@dataclass(frozen=True)
class Detections:
    boxes: Numbers
    scores: Numbers


NO_DETECTIONS = Detections(np.empty((0, 4)), np.empty(0))


@dataclass(frozen=True)
class Matching:
    """`scores` and `hits` hold the detections that count, by falling score."""

    words: int
    ignored: int
    scores: Numbers
    hits: FlagParser


def match(truth: Truth, detections: Detections, iou_threshold: float = 0.5, dont_care_share: float = 0.5) -> Matching:
    order = np.argsort(-detections.scores, kind="stable")
    boxes, scores = detections.boxes[order], detections.scores[order]
    areas, word_areas = _areas(boxes), _areas(truth.words)
    tree = shapely.STRtree(np.asarray(shapely.box(*boxes.T)))

    ignored = np.zeros(len(boxes), bool)
    for _, found, shared in _intersections(truth.dont_care, boxes, tree):
        ignored[found[shared / areas[found] > dont_care_share]] = True

    hits = np.zeros(len(boxes), bool)
    for words, found, shared in _intersections(truth.words, boxes, tree):
        fits = ~ignored[found] & (shared / (word_areas[words] + areas[found] - shared) > iou_threshold)
        _take(words[fits], found[fits], hits)
    return Matching(len(truth.words), int(ignored.sum()), scores[~ignored], hits[~ignored])


def _take(words: Positions, found: Positions, hits: FlagParser) -> None:
    """Each word in turn takes the best-scored of its detections that is still free."""
    order = np.lexsort((found, words))
    served = None
    for word, detection in zip(words[order].tolist(), found[order].tolist(), strict=True):
        if word != served and not hits[detection]:
            served, hits[detection] = word, True


def _intersections(
    truth: Numbers, boxes: Numbers, tree: shapely.STRtree
) -> Iterator[tuple[Positions, Positions, Numbers]]:
    """The pairs that share some area, and that area, a stretch of the truth at a time so that memory stays bounded."""
    step = max(1, _PAIRS_AT_ONCE // max(1, len(boxes)))
    shapes = np.asarray(shapely.box(*truth.T))
    pairs = 0
    for start in range(0, len(truth), step):
        own, found = tree.query(shapes[start : start + step])
        if (pairs := pairs + len(own)) > MAX_TOUCHING_PAIRS:
            raise TooCrowded(f"Its boxes touch true ones more than the limit of {MAX_TOUCHING_PAIRS:,} times.")
        these, those = truth[own + start], boxes[found]
        shared = (np.minimum(these[:, 2:], those[:, 2:]) - np.maximum(these[:, :2], those[:, :2])).prod(axis=1)
        real = shared > 0
        yield own[real] + start, found[real], shared[real]


def _areas(boxes: Numbers) -> Numbers:
    return (boxes[:, 2] - boxes[:, 0]) * (boxes[:, 3] - boxes[:, 1])
