"""Reads one page's truth and detections, and compares them."""

from collections import Counter
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np

from diva_evaluators.measure import PREDICTION, TRUTH, Files
from diva_evaluators.region_detection import coco_files, doubts, masks
from diva_evaluators.region_detection.coco_files import Box, Detection, Malformed, Region, parse_one
from diva_evaluators.region_detection.matching import FIRST_LANE, Located, assign, close_pairs, counted_lanes
from diva_evaluators.region_detection.metrics import Matches


class Comparison:
    """`files` may lack the prediction, which is then empty."""

    def __init__(self, files: Files, *, by_masks: bool, limit: int) -> None:
        self.page, self._by_masks = coco_files.read_page(files[TRUTH]), by_masks
        read_region = partial(self._region, masks.MaskReader(self.page.size))
        self.regions = [
            parse_one(files[TRUTH], "Annotation", number, partial(read_region, number), region)
            for number, region in enumerate(self.page.regions, 1)
            if region.category_id in self.page.classes.by_id
        ]
        self._given = coco_files.read_detections(files[PREDICTION]) if PREDICTION in files else []
        read_detection = partial(self._detection, masks.MaskReader(self.page.size))
        detections = [
            parse_one(files[PREDICTION], "Detection", number, partial(read_detection, number), detection)
            for number, detection in enumerate(self._given, 1)
        ]
        self.assignment = assign(self.regions, detections, limit)

    def matches(self) -> Matches:
        done = self.assignment
        classes = [detection.category for detection in done.detections]
        table = np.array([classes, done.hits, done.ignored, done.ranks], dtype=np.int64).T
        scores, is_known = np.array([detection.score for detection in done.detections]), table[:, 0] >= 0
        regions = np.array([(one.category, counted_lanes(one)) for one in self.regions], dtype=np.int64).reshape(-1, 2)
        return Matches(self.page.image_id, self.page.classes.names, regions, table[is_known], scores[is_known])

    def signs(self) -> doubts.Signs:
        done, regions = self.assignment, [region for region in self.regions if counted_lanes(region) & FIRST_LANE]
        signs = doubts.of_truth(self.page.regions, self.page.classes) + doubts.of_detections(
            self._given, self.page.size, self.page.classes
        )
        lanes = zip(done.detections, done.hits, done.ignored, strict=True)
        signs += Counter(
            regions=len(regions),
            placed=len(done.placed),
            found=sum(hits & FIRST_LANE for hits in done.hits),
            false=sum(one.category >= 0 and not (hits | ignored) & FIRST_LANE for one, hits, ignored in lanes),
            cut=sum(detection.category >= 0 for detection in done.cut),
            unmasked=sum(not one.segmentation for one in self._given) if self._by_masks else 0,
        )
        if signs["unmasked" if self._by_masks else "boxes"] and signs["found"] < len(regions):
            boxes = [detection.box for detection in done.detections]
            if signs["like_corners"] == signs["boxes"]:
                signs["placed_as_corners"] = _placed([[x, y, w - x, h - y] for x, y, w, h in boxes], regions)
            if 2 * len(done.placed) < len(regions):
                signs["placed_as_centres"] = _placed([[x - w / 2, y - h / 2, w, h] for x, y, w, h in boxes], regions)
        return signs

    def _region(self, reader: masks.MaskReader, number: int, region: Region) -> Located:
        if self._by_masks and not region.segmentation:
            raise Malformed("has no `segmentation`. To score boxes, leave the option masks off.")
        box, mask, area = self._geometry(reader, None if self._by_masks else region.box, region.segmentation)
        area = area if region.area is None else region.area
        category = self.page.classes.by_id[region.category_id]
        return Located(number, category, box, mask, area, is_crowd=region.is_crowd, has_id_zero=region.id == "0")

    def _detection(self, reader: masks.MaskReader, number: int, detection: Detection) -> Located:
        box, mask, area = self._geometry(reader, detection.box, detection.segmentation)
        score = 1.0 if detection.score is None else detection.score
        return Located(number, self.page.classes.of(detection), box, mask, area, score)

    def _geometry(self, reader: masks.MaskReader, box: Box | None, segmentation: object) -> tuple[Box, object, float]:
        """As in pycocotools, a box gives the area even where masks are scored, and stands in for a missing mask."""
        if box:
            mask = reader.read(segmentation or masks.polygon_of(box)) if self._by_masks else None
            return box, mask, box[2] * box[3]
        box, area = masks.box_and_area(mask := reader.read(segmentation))
        return box, mask if self._by_masks else None, area


def check_detections(path: Path, size: masks.Size | None, *, by_masks: bool) -> doubts.Signs:
    """Refuses what scoring would refuse on a page of this size, or on any page."""
    reader, detections = masks.MaskReader(size), coco_files.read_detections(path)
    for number, detection in enumerate(detections, 1):
        if by_masks or not detection.box:
            segmentation = detection.segmentation or masks.polygon_of(detection.box or [])
            parse_one(path, "Detection", number, reader.check, segmentation)
    return doubts.of_detections(detections, size, None)


def _placed(boxes: Sequence[Box], regions: Sequence[Located]) -> int:
    """How many regions these boxes would overlap enough, whatever their class."""
    detections = [Located(0, 0, box, None, 0) for box in boxes]
    return len({region for _, region, _ in close_pairs(detections, [one._replace(mask=None) for one in regions])})
