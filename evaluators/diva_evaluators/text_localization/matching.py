"""Matches the detections of one image to its words, as the Robust Reading script does."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import shapely
from numpy.typing import NDArray

from diva_evaluators.text_localization.polygons import Numbers, Polygons, areas_of, has_four_corners, polygons_of

FlagParser = NDArray[np.bool_]
Positions = NDArray[np.intp]

NO_WORD = -1
MAX_TOUCHING_PAIRS = 20_000_000
# Intersecting two polygons takes some hundred times as long.
MAX_TOUCHING_POLYGONS = 500_000
_PAIRS_AT_ONCE = 1_000_000


class TooCrowded(ValueError):
    pass


@dataclass(frozen=True)
class Truth:
    """Boxes are rows of left, top, right and bottom, or of four corners, in file order."""

    words: Numbers
    dont_care: Numbers
    transcriptions: Sequence[str] = ()


@dataclass(frozen=True)
class Detections:
    boxes: Numbers
    scores: Numbers
    # The number of each one's line in the file.
    lines: Sequence[int] = ()
    has_scores: bool = True


NO_DETECTIONS = Detections(np.empty((0, 4)), np.empty(0))


@dataclass(frozen=True)
class Matching:
    """`scores` and `hits` hold the detections that count, by falling score."""

    words: int
    ignored: int
    scores: Numbers
    hits: FlagParser


@dataclass(frozen=True)
class Assignment:
    """Which detection has found which word. Each array but the last has a value per detection, by falling score."""

    # The detections' positions in their file.
    order: Positions
    ignored: FlagParser
    # The word that each has found, or `NO_WORD`, and their intersection over union.
    words: Positions
    ious: Numbers
    # The highest intersection over union with any box of the other side, leaving out the ignored detections.
    best_of_detection: Numbers
    best_of_word: Numbers


def match(truth: Truth, detections: Detections, iou_threshold: float = 0.5, dont_care_share: float = 0.5) -> Matching:
    found = assign(truth, detections, iou_threshold, dont_care_share)
    counts = ~found.ignored
    scores, hits = detections.scores[found.order], found.words != NO_WORD
    return Matching(len(truth.words), int(found.ignored.sum()), scores[counts], hits[counts])


def assign(truth: Truth, detections: Detections, iou_threshold: float, dont_care_share: float) -> Assignment:
    order = np.argsort(-detections.scores, kind="stable")
    boxes, count = detections.boxes[order], len(order)
    polygons, word_polygons = polygons_of(boxes), polygons_of(truth.words)
    areas, word_areas = areas_of(boxes, polygons), areas_of(truth.words, word_polygons)
    tree = shapely.STRtree(polygons)

    ignored = np.zeros(count, bool)
    for _, found, shared in _intersections(truth.dont_care, polygons_of(truth.dont_care), boxes, tree):
        ignored[found[shared / areas[found] > dont_care_share]] = True

    result = Assignment(
        order, ignored, np.full(count, NO_WORD), np.zeros(count), np.zeros(count), np.zeros(len(truth.words))
    )
    for words, found, shared in _intersections(truth.words, word_polygons, boxes, tree):
        ious = np.where(ignored[found], 0, shared / (word_areas[words] + areas[found] - shared))
        np.maximum.at(result.best_of_detection, found, ious)
        np.maximum.at(result.best_of_word, words, ious)
        fits = ious > iou_threshold
        _take(words[fits], found[fits], ious[fits], result)
    return result


def _take(words: Positions, found: Positions, ious: Numbers, result: Assignment) -> None:
    """Each word in turn takes the best-scored of its detections that is still free."""
    order = np.lexsort((found, words))
    served, taken = None, result.words
    for word, detection, iou in zip(words[order].tolist(), found[order].tolist(), ious[order].tolist(), strict=True):
        if word != served and taken[detection] == NO_WORD:
            served, taken[detection], result.ious[detection] = word, word, iou


def _intersections(
    truth: Numbers, polygons: Polygons, boxes: Numbers, tree: shapely.STRtree
) -> Iterator[tuple[Positions, Positions, Numbers]]:
    """The pairs that share some area, and that area, a stretch of the truth at a time so that memory stays bounded."""
    step = max(1, _PAIRS_AT_ONCE // max(1, len(boxes)))
    are_upright = not (has_four_corners(truth) or has_four_corners(boxes))
    limit = MAX_TOUCHING_PAIRS if are_upright else MAX_TOUCHING_POLYGONS
    pairs = 0
    for start in range(0, len(truth), step):
        own, found = tree.query(polygons[start : start + step])
        if (pairs := pairs + len(own)) > limit:
            raise TooCrowded(f"Its boxes touch true ones more than the limit of {limit:,} times.")
        if are_upright:
            these, those = truth[own + start], boxes[found]
            shared = (np.minimum(these[:, 2:], those[:, 2:]) - np.maximum(these[:, :2], those[:, :2])).prod(axis=1)
        else:
            shared = shapely.area(shapely.intersection(polygons[own + start], tree.geometries[found]))
        real = shared > 0
        yield own[real] + start, found[real], shared[real]
