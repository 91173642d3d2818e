"""A box or an outline for each detection, and for each region that none has found at an overlap of 0.5."""

from collections.abc import Iterator, Sequence

import numpy as np

from diva_evaluators import shapes
from diva_evaluators.region_detection import masks
from diva_evaluators.region_detection.matching import (
    FIRST_LANE,
    THRESHOLDS,
    Assignment,
    Located,
    counted_lanes,
    overlap_tables,
)
from diva_evaluators.report import Metrics
from diva_evaluators.shapes import Shape, Verdict

VERDICTS = {
    "missed": Verdict("Missed region", shapes.RED),
    "false": Verdict("False detection: it overlaps no region by half", shapes.PINK),
    "wrong_class": Verdict("Wrong class: it lies on a region of another class", shapes.PLUM),
    "duplicate": Verdict("Duplicate: another detection has taken its region", shapes.YELLOW),
    "matched": Verdict("Region found", shapes.BLUE, error=False),
    "ignored": Verdict("Detection that is not scored", shapes.CYAN, error=False),
    "crowd": Verdict("Crowd region, which need not be found", shapes.BLACK, error=False),
}


def shapes_of(regions: Sequence[Located], assignment: Assignment, names: Sequence[str]) -> Iterator[Shape]:
    """`best_iou` tells how near a miss was, within its class."""
    detections = assignment.detections
    classes = np.array([-2 if region.is_crowd else region.category for region in regions])
    of_region, of_detection, rivals = np.zeros(len(regions)), np.zeros(len(detections)), {}
    for start, table in overlap_tables(detections, regions):
        for found, row in enumerate(table, start):
            own = row * (classes == detections[found].category)
            of_region, of_detection[found] = np.maximum(of_region, own), own.max()
            if (others := (row - own) * (classes >= 0)).max() >= THRESHOLDS[0]:
                rivals[found] = names[classes[others.argmax()]]
    taken = {region for found, (region, _) in assignment.partners.items() if assignment.hits[found] & FIRST_LANE}
    for place, region in enumerate(regions):
        if not counted_lanes(region) & FIRST_LANE:
            yield from _drawn(region, "crowd", names[region.category], {})
        elif place not in taken:
            yield from _drawn(region, "missed", names[region.category], {"best_iou": float(of_region[place])})
    for found, detection in enumerate(detections):
        figures: Metrics = {"score": detection.score, "best_iou": float(of_detection[found])}
        label = _label(detection, names)
        if assignment.hits[found] & FIRST_LANE:
            verdict, figures = "matched", {"score": detection.score, "iou": assignment.partners[found][1]}
        elif detection.category < 0 or assignment.ignored[found] & FIRST_LANE:
            verdict = "ignored"
        elif found in assignment.partners:
            verdict, label = "false", f"{label}, on the annotation with the id 0"
        elif of_detection[found] >= THRESHOLDS[0]:
            verdict = "duplicate"
        elif found in rivals:
            verdict, label = "wrong_class", f"{label}, on {rivals[found]}"
        else:
            verdict = "false"
        yield from _drawn(detection, verdict, label, figures)
    for detection in assignment.cut:
        yield from _drawn(
            detection, "ignored", f"{_label(detection, names)}, past the limit", {"score": detection.score}
        )


def _label(detection: Located, names: Sequence[str]) -> str:
    name = names[detection.category][:60] if detection.category >= 0 else "Unknown class"
    return f"{name} (detection {detection.number})"


def _drawn(one: Located, verdict: str, label: str, figures: Metrics) -> list[Shape]:
    """A mask in several parts gives a shape for each."""
    if one.mask is not None and (outlines := masks.outlines(one.mask)):
        return [Shape("polygon", points, verdict, label, figures) for points in outlines]
    left, top, width, height = one.box
    return [shapes.box([left, top, left + width, top + height], verdict, label, figures)]
